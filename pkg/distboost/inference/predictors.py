"""The predictors of some rows, and how they move together when the coefficients do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Floats, Ints
from distboost.data import Frame
from distboost.diagnostics.quantities import stated_trials
from distboost.inference.covariance import Posterior
from distboost.records.base import mixture
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import predictor_matrix

#: About as many numbers as the design of a block of rows, or its product with a root, may have.
_BLOCK = 8_000_000
#: The design of this many blocks is kept between uses.
_KEPT_BLOCKS = 12
#: Of a mean over many rows, this many show how uncertain a predictor is.
_SAMPLE = 200


def rows_per_block(record: JointRecord) -> int:
    # A larger term is sparse, both in the design and in the covariance.
    width = sum(min(len(own), 400) for own in record.coefficients.values()) + 1
    return int(np.clip(_BLOCK // (width * len(record.start)), 256, 20_000))


class Predictors:
    """Complete rows in sets of ``size``, one set after another.

    Slopes and shifts are arrays by set, row and predictor; ``sets`` says which sets they are of.
    """

    def __init__(self, posterior: Posterior, rows: Frame, eta: Floats, size: int) -> None:
        self.posterior, self.record, self.rows, self.size = posterior, posterior.record, rows, size
        self._effects = self.record.effects(rows, eta, stated_trials(self.record, rows))
        self.shape = len(rows) // size, size, eta.shape[1]
        self.eta = eta.reshape(self.shape)
        self._kept: dict[int, list[sparse.csr_array]] = {}

    def rows_of(self, sets: Ints) -> Frame:
        return self.rows if len(sets) == self.shape[0] else self.rows.take(self._positions(sets))

    def distribution(self, sets: Ints, shifts: Floats) -> Any:
        effects = self._effects.take(self._positions(sets))
        return mixture(replace(effects, eta=effects.eta + shifts.reshape(effects.eta.shape)))

    @cached_property
    def sd(self) -> Floats:
        """Each row's, or for a mean over rows a typical row's."""
        if self.size == 1:
            return np.sqrt(np.einsum("ikk->ik", self._blocks))[:, None]
        sample = self.rows.take(np.linspace(0, len(self.rows) - 1, _SAMPLE).astype(np.intp))
        variances = np.einsum("ikk->ik", self.posterior.blocks(self._design(sample)))
        return np.broadcast_to(
            np.sqrt(np.median(variances, axis=0)), (self.shape[0], 1, self.shape[2])
        )

    def gradient(self, sets: Ints, slopes: Floats) -> sparse.csr_array:
        """From slopes in the predictors to a row of slopes in the coefficients for each set."""
        owners, positions = np.arange(len(sets)).repeat(self.size), self._positions(sets)
        total = sparse.csr_array((len(sets), len(self.posterior.mean)))
        for own, matrices in self._designs():
            here = (positions >= own.start) & (positions < own.stop)
            places = owners[here], positions[here] - own.start
            for matrix, values in zip(matrices, slopes.reshape(len(owners), -1).T, strict=True):
                if values.any():
                    sums = sparse.csr_array((values[here], places), (len(sets), matrix.shape[0]))
                    total = total + sums @ matrix
        total.eliminate_zeros()
        return total

    def covariances(self, sets: Ints, slopes: Floats) -> Floats:
        """Of each predictor with its set's sum of predictors times ``slopes``."""
        if self.size == 1:
            return slopes @ self._blocks[sets]
        moves = np.zeros((self.shape[0], len(self.posterior.mean)))
        moves[sets] = self.posterior.times(self.gradient(sets, slopes).toarray())
        shifts = np.empty((len(self.rows), self.shape[2]))
        for own, matrices in self._designs():
            owners = np.arange(own.start, own.stop) // self.size
            for k, matrix in enumerate(matrices):
                along = moves[owners.repeat(np.diff(matrix.indptr)), matrix.indices]
                products = matrix.data * along, matrix.indices, matrix.indptr
                shifts[own, k] = sparse.csr_array(products, matrix.shape).sum(axis=1)
        return shifts.reshape(self.shape)[sets]

    @cached_property
    def _blocks(self) -> Floats:
        return np.concatenate([self.posterior.blocks(matrices) for _, matrices in self._designs()])

    def _designs(self) -> Iterator[tuple[slice, list[sparse.csr_array]]]:
        step = rows_per_block(self.record)
        for first in range(0, len(self.rows), step):
            own = slice(first, min(first + step, len(self.rows)))
            matrices = self._kept.get(first)
            if matrices is None:
                matrices = self._design(self.rows.take(np.arange(own.start, own.stop)))
                if len(self._kept) < _KEPT_BLOCKS:
                    self._kept[first] = matrices
            yield own, matrices

    def _design(self, rows: Frame) -> list[sparse.csr_array]:
        return [predictor_matrix(self.record, rows, k) for k in range(self.shape[2])]

    def _positions(self, sets: Ints) -> Ints:
        return (sets[:, None] * self.size + np.arange(self.size)).ravel()
