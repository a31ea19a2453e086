"""Terms with a general sparse basis and a penalty. Each kind of term brings its `Effect`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import Basis, GroupLearner, PenalisedLearner, Smoothness, bases, penalties
from distboost.design.bases import SplineAxis
from distboost.design.joint import JointDesign, Prior
from distboost.terms.base import (
    Adaptation,
    AdditiveTerm,
    Report,
    centre_notes,
    centre_of,
    coefficient_names,
    degrees_of_freedom,
)
from distboost.terms.hierarchy import Monomial
from distboost.terms.syntax import columns_of
from distboost.terms.variables import Factor, Number


@dataclass(frozen=True, eq=False)
class Bins:
    """All the values that a number has, in order."""

    number: Number
    values: Floats

    def learner(self, frame: Frame) -> GroupLearner:
        # The nearest, as one file may hold as a float32 what the others hold in full.
        edges = self.values[:-1] / 2 + self.values[1:] / 2
        codes = edges.searchsorted(self.number.values(frame)).astype(np.int32)
        return GroupLearner(codes, len(self.values), Smoothness())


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
    dense: bool = False

    @abstractmethod
    def basis(self, frame: Frame) -> Basis: ...

    @abstractmethod
    def matrices(self) -> tuple[Floats, Floats | None]:
        """The penalty and the transform, as `PenalisedLearner` defines them."""

    @abstractmethod
    def names(self) -> list[str]: ...

    def constraint(self) -> Floats | None:
        return None

    # The rest is for the joint fit.

    #: Whether its columns add up to one, and its penalty leaves that constant free.
    spans_constant: bool = False
    #: Whether it has no penalty unless the user gives one, or the term is selected.
    is_linear: bool = False

    def adapted_axes(self, frame: Frame, typed: Container[str]) -> tuple[SplineAxis, ...]:
        """``typed`` has the names of the options that the user gave."""
        return ()

    def takes(self, axes: tuple[SplineAxis, ...]) -> bool:
        return not axes

    def on_axes(self, axes: tuple[SplineAxis, ...], trend_goes_on: bool) -> Effect:
        return self

    def bins(self, frame: Frame) -> tuple[Bins, Basis] | None:
        """If few rows of the basis differ: the values that give those, and those."""
        return None

    def monomial(self) -> Monomial | None:
        return None

    def bounded_numbers(self) -> Sequence[Number]:
        return ()

    def notes(self, label: str) -> list[str]:
        return []


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedTerm(AdditiveTerm):
    """An effect, times a number ``by`` or once for each level of a factor but the first."""

    effect: Effect
    smoothness: Smoothness
    by: Number | Factor | None = None
    #: The names of the options that the user gave.
    typed: Container[str] = ()
    #: The first level of a factor ``by`` that has an effect, and what is taken from a number.
    first_level: int = 1
    centre: float = 0.0
    without_means: bool = False
    #: The `block_sums` of all the training rows, if the design is made on a stand-in for them.
    sums: Floats | None = None

    @property
    def n_blocks(self) -> int:
        return len(self.by.levels) - self.first_level if isinstance(self.by, Factor) else 1

    @property
    def n_coefficients(self) -> int:
        return self.n_blocks * self.effect.n_columns

    @property
    def df(self) -> float | None:
        return degrees_of_freedom(self.smoothness, self.n_coefficients)

    def design_bytes(self, n_rows: int) -> int:
        return 8 * (n_rows * (self.effect.row_width + 1) + 4 * self.n_coefficients**2)

    def learner(self, frame: Frame) -> PenalisedLearner:
        basis = self.effect.basis(frame)
        if isinstance(self.by, Factor):
            blocks = bases.indicator_basis(self.by.codes(frame) - self.first_level, self.n_blocks)
            basis = bases.row_products(blocks, basis)
        elif self.by is not None:
            basis = bases.row_products(
                bases.number_basis(self.by.values(frame) - self.centre), basis
            )
        penalty, transform, constraint = self._matrices
        assert penalty is not None
        return PenalisedLearner(basis, penalty, self.smoothness, transform, constraint)

    def report(self, coefficients: Floats) -> Report:
        names = coefficient_names(self.label, self.effect.names(), self.by, self.first_level)
        if self.effect.has_intercept and self.by is None:
            return float(coefficients[0]), names[1:], coefficients[1:]
        return 0.0, names, coefficients

    def joint_design(self, frame: Frame, weights: Floats, kept: bool, centred: bool) -> JointDesign:
        effect, is_alone = self.effect, self.by is None
        penalty, transform, constraint = self._matrices
        nullity = free = self.n_blocks * effect.nullity
        unpenalised = kept and effect.is_linear and not self.smoothness.is_typed
        if unpenalised:
            penalty = transform = None
        elif effect.is_linear and not (effect.dense or self.smoothness.is_typed):
            penalty, nullity = None, self.n_coefficients
        elif effect.has_intercept and is_alone and centred:
            free += 1
        if is_alone and effect.spans_constant and not self._has_free_level:
            centred = False
        prior = Prior(
            transform, penalty, nullity, constraint, centred=centred, unpenalised=unpenalised,
            spans_constant=centred and is_alone and effect.spans_constant,
            is_spatial=self.kind in ("spatial", "mrf"),
        ).fixed_by(self.smoothness, free)  # fmt: skip
        if is_alone and (bins := effect.bins(frame)):
            on, rows = bins[0].learner, bins[1].to_array()
            prior = replace(prior, transform=rows if transform is None else rows @ transform)
            return JointDesign(on(frame), prior, transform, on)
        if penalty is not None:
            prior = prior.sparse_if_large(self.n_coefficients)
        if self.without_means and prior.penalty is not None:
            transform = self._without_means(frame, weights)
            prior = replace(
                prior, transform=transform, penalty=transform.T @ prior.penalty @ transform,
                nullity=nullity - self.n_blocks,
                constraint=None if constraint is None else constraint @ transform,
            )  # fmt: skip
        return JointDesign(self.learner(frame), prior, transform)

    def block_sums(self, frame: Frame, weights: Floats) -> Floats:
        """For each block, the weighted sums of the effect's columns over its rows."""
        basis, blocks = self.effect.basis(frame), np.zeros(len(frame), np.int32)
        if isinstance(self.by, Factor):
            blocks = self.by.codes(frame) - self.first_level
        return np.array([basis.cross(weights * (blocks == j)) for j in range(self.n_blocks)])

    def monomial(self) -> Monomial | None:
        return self.effect.monomial() if self.by is None else None

    def adaptation(self, frame: Frame, companions: Iterable[AdditiveTerm]) -> Adaptation | None:
        adaptation = Adaptation(self.effect.adapted_axes(frame, self.typed))
        if self.by is None:
            return adaptation if adaptation.axes else None
        by, companions = set(columns_of(self.by.node)), list(companions)
        own = set(self.columns) - by
        stands_alone = any(set(t.columns) == by and t.kind != "random" for t in companions)
        adaptation = replace(adaptation, without_means=stands_alone and self._has_free_level)
        has_main = any(
            set(term.columns) == own and (self.effect.is_linear or term.kind == self.kind)
            for term in companions
        )
        if isinstance(self.by, Factor):
            return replace(adaptation, every_level=not has_main)
        return replace(adaptation, centre=centre_of(self.by, frame) if has_main else 0.0)

    def takes(self, adaptation: Adaptation) -> bool:
        return self.effect.takes(adaptation.axes)

    def adapted(self, adaptation: Adaptation, trend_goes_on: bool) -> PenalisedTerm:
        return replace(
            self,
            effect=self.effect.on_axes(adaptation.axes, trend_goes_on),
            first_level=int(not adaptation.every_level),
            centre=adaptation.centre,
            without_means=adaptation.without_means,
        )

    def bounded_numbers(self) -> Sequence[Number]:
        return self.effect.bounded_numbers()

    def notes(self) -> list[str]:
        return self.effect.notes(self.label) + centre_notes(self.label, self.centre)

    @property
    def _has_free_level(self) -> bool:
        """Whether a constant can be added to the effect, free of any penalty or constraint."""
        constraint = self.effect.constraint()
        is_level_bound = constraint is not None and constraint.sum(axis=1).round(9).any()
        return self.effect.spans_constant and not is_level_bound

    def _without_means(self, frame: Frame, weights: Floats) -> Floats:
        """A basis of the coefficients whose effect has mean zero over the rows of each block."""
        # The small term keeps a level without rows from leaving its constant in.
        sums = (self.block_sums(frame, weights) if self.sums is None else self.sums) + 1e-300
        return linalg.block_diag(*(linalg.null_space(own[None] / own.sum()) for own in sums))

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
