"""The shapes that a base-learner can take. None depends on the weights.

Each has ``n_coefficients``, ``predict(coefficients)`` and ``take(rows)``.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats, Ints
from distboost.data.calls import MISSING_CALL
from distboost.design.ridge import RidgeLearner


@dataclass(frozen=True)
class Smoothness:
    """How hard a penalty acts: ``lam`` if given, else whatever gives ``df``, else not at all."""

    df: float | None = None
    lam: float | None = None
    #: Whether the user gave it. The joint fit estimates any other.
    is_typed: bool = False


@dataclass(frozen=True, eq=False)
class LinearLearner:
    """One number column. Its coefficients are an intercept and a slope.

    ``form`` says where the line is pinned: at the weighted mean of the column (``"centred"``),
    at zero (``"origin"``) or nowhere (``"free"``). int8 values stay int8, and ``fill``
    stands in for their `MISSING_CALL`.
    """

    values: Floats | NDArray[np.int8]
    form: Literal["centred", "origin", "free"]
    fill: float | None = None

    @property
    def n_coefficients(self) -> int:
        return 2

    def predict(self, coefficients: Floats) -> Floats:
        values = self.values.astype(np.float64, copy=False)
        if self.fill is not None:
            values = np.where(self.values == MISSING_CALL, self.fill, values)
        return coefficients[0] + coefficients[1] * values

    def take(self, rows: Ints) -> LinearLearner:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class GroupLearner:
    """One coefficient per group under a ridge, after an intercept; cheap for any number of groups.

    Row i has ``values[i]`` (or 1) in the column of group ``codes[i]``; code -1 is in no group.
    If ``centred``, the columns are centred by their weighted means, which gives the intercept.
    Otherwise the intercept is zero.
    """

    codes: NDArray[np.int32]
    n_groups: int
    smoothness: Smoothness
    centred: bool = False
    values: Floats | None = None

    @property
    def n_coefficients(self) -> int:
        return 1 + self.n_groups

    def predict(self, coefficients: Floats) -> Floats:
        effect = np.append(coefficients[1:], 0.0)[self.codes]
        return coefficients[0] + (effect if self.values is None else effect * self.values)

    def take(self, rows: Ints) -> GroupLearner:
        values = None if self.values is None else self.values[rows]
        return replace(self, codes=self.codes[rows], values=values)


@dataclass(frozen=True, eq=False)
class Basis:
    """A matrix whose rows are a few runs of neighbouring non-zeros, as B-splines are.

    ``values[i, r, c]`` adds to row i in column ``starts[i, r] + c``. Both are C-contiguous.
    """

    starts: NDArray[np.int32]
    values: Floats
    n_columns: int

    def dot(self, coefficients: Floats) -> Floats:
        runs = np.lib.stride_tricks.sliding_window_view(coefficients, self.values.shape[2])
        return np.einsum("irc,irc->i", self.values, runs[self.starts])

    def cross(self, weights: Floats) -> Floats:
        """The weighted sum of the rows."""
        products = self.values * weights[:, None, None]
        sums = np.bincount(self.columns().ravel(), products.ravel(), self.n_columns)
        return sums.astype(np.float64)

    def to_array(self) -> Floats:
        out = np.zeros((len(self.starts), self.n_columns))
        np.add.at(out, (np.arange(len(out))[:, None, None], self.columns()), self.values)
        return out

    def take(self, rows: Ints) -> Basis:
        return replace(self, starts=self.starts[rows], values=self.values[rows])

    def columns(self) -> Ints:
        """That of each of the ``values``."""
        return self.starts[:, :, None] + np.arange(self.values.shape[2])


@dataclass(frozen=True, eq=False)
class PenalisedLearner:
    """Penalised least squares on a basis B. It has one coefficient per column of B.

    With a ``transform`` T the design is BT, and ``penalty`` acts on its coefficients g; the core
    reports Tg. With a ``constraint`` C, every step's coefficients b satisfy Cb >= 0.
    """

    basis: Basis
    penalty: Floats
    smoothness: Smoothness
    transform: Floats | None = None
    constraint: Floats | None = None

    @property
    def n_coefficients(self) -> int:
        return self.basis.n_columns

    def predict(self, coefficients: Floats) -> Floats:
        return self.basis.dot(coefficients)

    def take(self, rows: Ints) -> PenalisedLearner:
        return replace(self, basis=self.basis.take(rows))


Learner = LinearLearner | GroupLearner | PenalisedLearner | RidgeLearner
