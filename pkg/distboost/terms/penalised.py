"""Terms with a general sparse basis and a penalty. Each kind of term brings its `Effect`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import Basis, Learner, PenalisedLearner, Smoothness, bases, penalties
from distboost.terms.base import AdditiveTerm, Report, coefficient_names, degrees_of_freedom
from distboost.terms.variables import Factor, Number


class Effect(ABC):
    """A penalised term without its ``by`` variable."""

    n_columns: int
    #: The number of non-zeros in a row of the basis.
    row_width: int = 1
    #: The number of directions that the penalty leaves free.
    nullity: int = 0
    #: Whether the first coefficient is an intercept.
    has_intercept: bool = False
    #: Whether the term is centred, constrained or ordered, which makes its system dense.
    dense: bool

    @abstractmethod
    def basis(self, frame: Frame) -> Basis: ...

    @abstractmethod
    def matrices(self) -> tuple[Floats, Floats | None]:
        """The penalty and the transform, as `PenalisedLearner` defines them."""

    @abstractmethod
    def names(self) -> list[str]: ...

    def constraint(self) -> Floats | None:
        return None


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedTerm(AdditiveTerm):
    """An effect, times a number ``by`` or once for each level of a factor but the first."""

    effect: Effect
    smoothness: Smoothness
    by: Number | Factor | None = None

    @property
    def n_blocks(self) -> int:
        return len(self.by.levels) - 1 if isinstance(self.by, Factor) else 1

    @property
    def n_coefficients(self) -> int:
        return self.n_blocks * self.effect.n_columns

    @property
    def df(self) -> float | None:
        return degrees_of_freedom(self.smoothness, self.n_coefficients)

    def design_bytes(self, n_rows: int) -> int:
        return 8 * (n_rows * (self.effect.row_width + 1) + 4 * self.n_coefficients**2)

    def learner(self, frame: Frame) -> Learner:
        basis = self.effect.basis(frame)
        if isinstance(self.by, Factor):
            blocks = bases.indicator_basis(self.by.codes(frame) - 1, self.n_blocks)
            basis = bases.row_products(blocks, basis)
        elif self.by is not None:
            basis = bases.row_products(bases.number_basis(self.by.values(frame)), basis)
        penalty, transform, constraint = self._matrices
        assert penalty is not None
        return PenalisedLearner(basis, penalty, self.smoothness, transform, constraint)

    def report(self, coefficients: Floats) -> Report:
        names = coefficient_names(self.label, self.effect.names(), self.by)
        if self.effect.has_intercept and self.by is None:
            return float(coefficients[0]), names[1:], coefficients[1:]
        return 0.0, names, coefficients

    @cached_property
    def _matrices(self) -> list[Floats | None]:
        matrices = [*self.effect.matrices(), self.effect.constraint()]
        if self.n_blocks == 1:
            return matrices
        return [
            None if block is None else linalg.block_diag(*[block] * self.n_blocks)
            for block in matrices
        ]


def centred_matrices(penalty: Floats, nullity: int) -> tuple[Floats, Floats]:
    transform = penalties.penalised_directions(penalty, nullity)
    return np.eye(transform.shape[1]), transform
