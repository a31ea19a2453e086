"""The columns of a ridge, as a matrix that is only ever multiplied."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Floats, Ints
from distboost.data.genotypes.products import Genotypes


@dataclass(frozen=True, eq=False)
class Values:
    """Numbers less their origins, or the sparse indicators of levels."""

    matrix: Any

    def times(self, slopes: Floats, threads: int) -> Floats:
        return self.matrix @ slopes

    def sums(self, values: Floats, threads: int) -> Floats:
        return self.matrix.T @ values

    def squares(self, weights: Floats, threads: int) -> Floats:
        if sparse.issparse(self.matrix):
            return self.matrix.power(2).T @ weights
        return np.einsum("ij,ij,i->j", self.matrix, self.matrix, weights)

    def take(self, rows: Ints) -> Values:
        return Values(self.matrix[rows])


@dataclass(frozen=True, eq=False)
class Calls:
    """Genotypes less the ``means``, which also stand for missing calls."""

    genotypes: Genotypes
    means: Floats

    def times(self, slopes: Floats, threads: int) -> Floats:
        return self.genotypes.times(slopes, self.means, threads)

    def sums(self, values: Floats, threads: int) -> Floats:
        return self.genotypes.sums(values, self.means, threads)

    def squares(self, weights: Floats, threads: int) -> Floats:
        return self.genotypes.squares(weights[:, None], self.means, threads)[:, 0]

    def take(self, rows: Ints) -> Calls:
        return replace(self, genotypes=self.genotypes.take(rows))


@dataclass(frozen=True, eq=False)
class RidgeLearner:
    """Its coefficients are an intercept, and a slope for each column.

    In `times` and `sums` each column is measured from its origin, which keeps its digits.
    """

    n_rows: int
    #: Each with the places of its columns.
    blocks: tuple[tuple[Ints, Values | Calls], ...]
    origins: Floats
    #: The levels of one factor have one number here, and any other column its own.
    groups: Ints

    @property
    def n_coefficients(self) -> int:
        return 1 + len(self.origins)

    def predict(self, coefficients: Floats) -> Floats:
        slopes = coefficients[1:]
        return coefficients[0] + self.origins @ slopes + self.times(slopes[:, None])[:, 0]

    def take(self, rows: Ints) -> RidgeLearner:
        blocks = tuple((places, block.take(rows)) for places, block in self.blocks)
        return replace(self, n_rows=len(rows), blocks=blocks)

    def times(self, slopes: Floats, threads: int = 1) -> Floats:
        out = np.zeros((self.n_rows, slopes.shape[1]), order="F")
        for places, block in self.blocks:
            out += block.times(slopes[places], threads)
        return out

    def sums(self, values: Floats, threads: int = 1) -> Floats:
        out = np.empty((len(self.origins), values.shape[1]), order="F")
        for places, block in self.blocks:
            out[places] = block.sums(values, threads)
        return out

    def to_array(self) -> Floats:
        """The columns, from their origins."""
        return self.times(np.eye(len(self.origins)))

    def moments(self, weights: Floats, threads: int = 1) -> Floats:
        """Three rows: for each column the weight, its weighted sum, and that of its squares."""
        sums, squares = self.sums(weights[:, None], threads)[:, 0], np.empty(len(self.origins))
        for places, block in self.blocks:
            squares[places] = block.squares(weights, threads)
        return np.array([np.full(len(sums), weights.sum()), sums, squares])

    def standardised(
        self, weights: Floats, centred: bool, threads: int = 1, moments: Floats | None = None
    ) -> Standardised:
        """The `moments` may be given, of more rows than these."""
        moments = self.moments(weights / weights.sum(), threads) if moments is None else moments
        means, squares = moments[1:] / moments[0]
        variances = squares - means**2
        # Of a column that is constant in these rows, only rounding error is left.
        variances[variances <= 1e-8 * squares + 1e-13 * self._is_call()] = 0.0
        totals = np.bincount(self.groups, variances)[self.groups]
        scales = (variances > 0) / np.sqrt(np.where(totals > 0, totals, 1.0))
        centres = means if centred else -self.origins
        trace = (variances + (means - centres) ** 2) @ scales**2
        return Standardised(self, centres, scales, float(trace))

    def _is_call(self) -> Floats:
        flags = np.zeros(len(self.origins))
        for places, block in self.blocks:
            flags[places] = isinstance(block, Calls)
        return flags


@dataclass(frozen=True, eq=False)
class Standardised:
    """The columns at variance one. A factor's levels have that together, and a constant is zero."""

    learner: RidgeLearner
    centres: Floats
    scales: Floats
    #: The mean over the rows of the sum of their squares.
    trace: float

    def times(self, slopes: Floats, threads: int) -> Floats:
        slopes = self.scales[:, None] * slopes
        return self.learner.times(slopes, threads) - self.centres @ slopes

    def sums(self, values: Floats, threads: int) -> Floats:
        sums = self.learner.sums(values, threads) - np.outer(self.centres, values.sum(axis=0))
        return self.scales[:, None] * sums

    def coefficients(self, slopes: Floats) -> Floats:
        """The learner's, for each column of slopes."""
        slopes = self.scales[:, None] * slopes
        return np.vstack([-(self.learner.origins + self.centres) @ slopes, slopes])
