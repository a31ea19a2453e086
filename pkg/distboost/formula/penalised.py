"""Terms with a general basis and penalty: splines, maps, and linear models of several columns."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from distboost._arrays import Floats
from distboost.data.frame import Frame
from distboost.design import Basis, Learner, PenalisedLearner, Smoothness, bases, penalties
from distboost.formula.terms import Report, Term, coefficient_names, degrees_of_freedom
from distboost.formula.variables import Factor, Number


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


class Splines(Effect):
    """P-splines in one number, or their tensor product in two. ``shapes`` has one per axis."""

    def __init__(
        self,
        numbers: tuple[Number, ...],
        axes: tuple[bases.SplineAxis, ...],
        differences: int,
        center: bool,
        shapes: tuple[str, ...],
    ) -> None:
        self.numbers, self.axes, self.shapes = numbers, axes, shapes
        self.differences, self.center = differences, center
        self.sizes = tuple(axis.n_columns for axis in axes)
        self.n_columns = math.prod(self.sizes)
        self.row_width = math.prod(axis.degree + 1 for axis in axes)
        self._free = (min(differences, 1) if axes[0].cyclic else differences) ** len(axes)
        self.nullity = 0 if center else self._free
        self.dense = center or any(shape != "none" for shape in shapes)

    def basis(self, frame: Frame) -> Basis:
        pairs = zip(self.axes, self.numbers, strict=True)
        return reduce(bases.row_products, (axis.basis(x.values(frame)) for axis, x in pairs))

    def matrices(self) -> tuple[Floats, Floats | None]:
        penalty = penalties.difference_penalty(self.sizes, self.differences, self.axes[0].cyclic)
        return _centred(penalty, self._free) if self.center else (penalty, None)

    def names(self) -> list[str]:
        return [",".join(map(str, position)) for position in np.ndindex(*self.sizes)]

    def constraint(self) -> Floats | None:
        rows = [
            penalties.along_axis(
                penalties.shape_constraint(shape, self.axes[axis].centres()), self.sizes, axis
            )
            for axis, shape in enumerate(self.shapes)
            if shape != "none"
        ]
        return sparse.vstack(rows).toarray() if rows else None


class Regions(Effect):
    """A Markov random field: a coefficient for each region of a map, close to its neighbours'."""

    def __init__(self, regions: Factor, borders: list[tuple[int, int]], center: bool) -> None:
        self.regions, self.borders, self.center = regions, borders, center
        self.n_columns = len(regions.levels)
        first, second = np.array(borders).reshape(-1, 2).T
        graph = sparse.coo_matrix((np.ones(len(first)), (first, second)), (self.n_columns,) * 2)
        self._pieces = int(connected_components(graph, directed=False)[0])
        self.nullity = 0 if center else self._pieces
        self.dense = center

    def basis(self, frame: Frame) -> Basis:
        return bases.indicator_basis(self.regions.codes(frame), self.n_columns)

    def matrices(self) -> tuple[Floats, Floats | None]:
        penalty = penalties.graph_penalty(self.n_columns, self.borders)
        return _centred(penalty, self._pieces) if self.center else (penalty, None)

    def names(self) -> list[str]:
        return list(self.regions.levels)


class Steps(Effect):
    """An ordered factor as a centred effect, with a ridge on the steps between its levels."""

    dense = True

    def __init__(self, factor: Factor) -> None:
        self.factor = factor
        self.n_columns = len(factor.levels)

    def basis(self, frame: Frame) -> Basis:
        return bases.indicator_basis(self.factor.codes(frame), self.n_columns)

    def matrices(self) -> tuple[Floats, Floats | None]:
        steps = np.tri(self.n_columns, self.n_columns - 1, -1)
        return np.eye(self.n_columns - 1), steps - np.array(self.factor.shares) @ steps

    def names(self) -> list[str]:
        return list(self.factor.levels)


class Columns(Effect):
    """mboost's ``bols``: an intercept, numbers, and factors coded against their first level."""

    def __init__(
        self, parts: tuple[Number | Factor, ...], intercept: bool, steps: bool, shape: str = "none"
    ) -> None:
        #: Whether the penalty is on the differences of neighbouring coefficients.
        self.steps = steps
        self.parts, self.has_intercept, self.shape = parts, intercept, shape
        self._widths = [len(part.levels) - 1 if isinstance(part, Factor) else 1 for part in parts]
        self.n_columns = intercept + sum(self._widths)
        self.row_width = intercept + len(parts)
        self.dense = steps or shape != "none"

    def basis(self, frame: Frame) -> Basis:
        blocks = [bases.number_basis(np.ones(len(frame)))] if self.has_intercept else []
        for part, width in zip(self.parts, self._widths, strict=True):
            if isinstance(part, Factor):
                blocks.append(bases.indicator_basis(part.codes(frame) - 1, width))
            else:
                blocks.append(bases.number_basis(part.values(frame)))
        return bases.side_by_side(blocks)

    def matrices(self) -> tuple[Floats, Floats | None]:
        if not self.steps:
            return np.eye(self.n_columns), None
        differences = np.diff(np.eye(self.n_columns), axis=0, prepend=0.0)
        return differences.T @ differences, None

    def names(self) -> list[str]:
        names = ["1"] if self.has_intercept else []
        for part in self.parts:
            if isinstance(part, Number):
                names.append(part.node.text)
            else:
                prefix = f"{part.node.text}=" if len(self.parts) > 1 else ""
                names += [prefix + level for level in part.levels[1:]]
        return names

    def constraint(self) -> Floats | None:
        if self.shape == "none":
            return None
        n_levels = self._widths[0] + 1
        level_effects = np.eye(n_levels)
        level_effects[:, 0] = 1.0
        rows = penalties.shape_constraint(self.shape, np.arange(float(n_levels))) @ level_effects
        rows = rows[:, n_levels - self.n_columns :]
        return rows[rows.any(axis=1)]


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedTerm(Term):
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


def _centred(penalty: Floats, nullity: int) -> tuple[Floats, Floats]:
    transform = penalties.penalised_directions(penalty, nullity)
    return np.eye(transform.shape[1]), transform
