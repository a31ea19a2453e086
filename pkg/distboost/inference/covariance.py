"""The Normal approximation to a joint fit's coefficients, from which all inference follows."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from scipy import sparse, stats

from distboost._arrays import Floats
from distboost._util.arguments import checked_share
from distboost.records import FitRecord, Pair
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import combined, places, times_dense, vector

#: A log sd with a larger standard error is at its bound, where the Normal approximation fails.
_AT_ZERO = 1.5
_ROUNDING = 1e-7
_CACHED_ROWS = 128


def joint_record(record: FitRecord, what: str) -> JointRecord:
    """The record, if it has a covariance. ``what`` names the request in the refusal."""
    if not isinstance(record, JointRecord) or record.covariance is None:
        raise ValueError(
            f"{what} needs the covariance of a joint fit, which small steps and trees do not have. "
            'Use BoostedGAMLSS with fit(step="joint"), and keep() for the terms to be tested.'
        )
    return record


class Posterior:
    """The coefficients of `linear_maps.vector`, under the covariance that the fit was asked for.

    It is given the terms in use, and allows for the uncertainty of their smoothness. Each method
    takes ``weights``, dense or sparse, with a row for each linear combination of the coefficients.
    A combination whose variance cannot be trusted gets NaN.
    """

    def __init__(self, record: FitRecord, what: str = "An interval") -> None:
        self.record = joint_record(record, what)
        assert self.record.covariance is not None
        self.mean, self._covariance = vector(self.record), self.record.covariance
        self._root = np.hstack([self._covariance.root, self._covariance.smoothing])
        self._large = self._covariance.large.array()

    def variances(self, weights: Any) -> Floats:
        shared, own = self._moves(weights)
        large = own.power(2).sum(axis=1) if own.nnz else 0.0
        return np.einsum("ij,ij->i", shared, shared) + large + self.doubts(weights)

    def covariance(self, weights: Any) -> Floats:
        (shared, own), doubts = self._moves(weights), self.doubts(weights)
        return shared @ shared.T + (own @ own.T).toarray() + doubts + doubts[:, None]

    def times(self, weights: Floats) -> Floats:
        """Each combination's covariance with every coefficient; finite even if not trusted."""
        shared = weights @ self._root @ self._root.T
        return shared + weights @ self._large @ self._large.T if self._large.nnz else shared

    def blocks(self, weights: list[sparse.csr_array]) -> Floats:
        """For each row, the covariance of its combinations; finite even if not trusted."""
        moves, own = zip(*map(self._moves, weights), strict=True)
        blocks = np.empty((len(moves[0]), len(moves), len(moves)))
        for first in range(0, len(blocks), _CACHED_ROWS):
            shared = np.stack([each[first : first + _CACHED_ROWS] for each in moves], axis=1)
            blocks[first : first + _CACHED_ROWS] = shared @ shared.swapaxes(1, 2)
        used = [k for k, a in enumerate(own) if a.nnz]
        for a, b in itertools.combinations_with_replacement(used, 2):
            blocks[:, a, b] = blocks[:, b, a] = blocks[:, a, b] + (own[a] * own[b]).sum(axis=1)
        return blocks

    def deviations(self, weights: Any, count: int, rng: np.random.Generator) -> Floats:
        """A column for each draw of the combinations, less their estimates."""
        shared, own = self._moves(weights)
        own = own[:, np.unique(own.indices)]
        draws = shared @ rng.standard_normal((shared.shape[1], count))
        draws += own @ rng.standard_normal((own.shape[1], count))
        return draws + self.doubts(weights)[:, None]

    def root(self, weights: Any) -> Floats:
        """R with RR' = `covariance`; finite even if not trusted."""
        shared, own = self._moves(weights)
        return np.hstack([shared, own[:, np.unique(own.indices)].toarray()])

    @property
    def cov_type(self) -> str:
        return self._covariance.cov_type

    @property
    def n_clusters(self) -> int:
        return self._covariance.n_clusters

    @property
    def df_resid(self) -> float:
        """The rows less the edf, in which only the first predictor's constant counts."""
        return self._covariance.size - self.record.edf + np.count_nonzero(self.record.constants[1:])

    @property
    def use_t(self) -> bool:
        own, asked = self._covariance, self.record.settings.covariance.use_t
        default = self.record.has_scale or own.n_clusters > 0 or len(own.random) > 0
        return default if asked is None else asked

    def degrees_of_freedom(self, weights: Any, use_t: bool | None = None) -> Floats:
        """Of the t distribution of each combination over its standard error; perhaps infinite."""
        own, count = self._covariance, weights.shape[0]
        if not (self.use_t if use_t is None else use_t):
            return np.full(count, np.inf)
        if own.n_clusters:
            return np.full(count, own.n_clusters - 1.0)
        if not len(own.random):
            return np.full(count, max(self.df_resid, 1.0))
        return np.clip(self._satterthwaite(sparse.csr_array(weights)), 1.0, max(own.size, 1.0))

    def critical_values(self, weights: Any, alpha: float) -> Floats:
        """What multiplies each standard error in a pointwise 1 - alpha interval."""
        distinct, index = np.unique(self.degrees_of_freedom(weights), return_inverse=True)
        return stats.t.isf(checked_share("alpha", alpha) / 2, distinct)[index]

    def log_sd_errors(self) -> dict[Pair, float]:
        """The standard error of the log of each estimated sd of a random effect.

        It is NaN for an sd that is all but zero, or whose term is not trusted.
        """
        own, pairs, place = self._covariance, self.record.updates(), places(self.record)
        errors = np.sqrt(own.log_variances.diagonal()[: len(own.random)]) / 2
        errors[errors > _AT_ZERO] = np.nan
        return {
            pairs[i]: np.nan if np.isin(place[pairs[i]], own.untrusted).any() else float(error)
            for i, error in zip(own.random, errors, strict=True)
        }

    def _satterthwaite(self, weights: sparse.csr_array) -> Floats:
        """2 v^2 / Var(v). The slope of v in a random effect's log variance is its share of v."""
        record, root = self.record, self._covariance.root
        shared, own = times_dense(weights, root), weights @ self._large
        total = np.square(shared).sum(axis=1) + own.power(2).sum(axis=1)
        pairs, place, pulls, shares = record.updates(), places(record), {}, []
        for i in self._covariance.random.tolist():
            (tie,) = record.solution.priors([i])
            rows = [place[pairs[j]] for j in tie.entries]
            (pull,) = tie.precision[tie.entries == i]
            pulls[i] = [combined(each, rows, pull) for each in (root, self._large)]

        def inner(i: int, j: int) -> Floats:
            """The slope of v in the covariance of two effects."""
            (dense, large), (other, other_large) = pulls[i], pulls[j]
            crossed = large.T @ other + other_large.T @ dense
            products = np.sum((shared @ (dense.T @ other) + own @ crossed) * shared, axis=1)
            return products + ((own @ large.T) * (own @ other_large.T)).sum(axis=1)

        residual, covariances = total, record.random_covariances
        for i, j in record.solution.components(self._covariance.random):
            a, b, slope = pairs[i], pairs[j], inner(i, j) * (1 + (i != j))
            shares.append(slope * np.sqrt(covariances[a, a]) * np.sqrt(covariances[b, b]))
            residual = residual - slope * covariances[a, b]
        slopes = np.column_stack([*shares, residual])
        slopes /= np.where(total > 0, total, 1.0)[:, None]
        spread = np.sum(slopes @ self._covariance.log_variances * slopes, axis=1)
        return 2 / np.maximum(spread, 1e-300)

    def _moves(self, weights: Any) -> tuple[Floats, sparse.csr_array]:
        weights = sparse.csr_array(weights)
        return times_dense(weights, self._root), weights @ self._large

    def doubts(self, weights: Any) -> Floats:
        """NaN for each combination that has an untrusted coefficient, and else zero."""
        doubts = np.zeros(weights.shape[0])
        if len(untrusted := self._covariance.untrusted):
            weights, sds = abs(sparse.csr_array(weights)), np.sqrt(self._covariance.variances)
            own = weights[:, untrusted]
            # In a contrast, the weights of terms that cancel leave only rounding error.
            cancels = own.sum(axis=1) <= _ROUNDING * weights.sum(axis=1)
            cancels &= own @ sds[untrusted] <= _ROUNDING * (weights @ sds)
            doubts[(own.sum(axis=1) > 0) & ~cancels] = np.nan
        return doubts


def matrix_root(matrix: Floats) -> Floats:
    """R of full column rank with RR' = ``matrix``, whatever the units of its coefficients."""
    scales = np.sqrt(np.maximum(matrix.diagonal(), 0.0))
    units = np.where(scales > 0, scales, 1.0)
    values, vectors = np.linalg.eigh(matrix / units / units[:, None])
    stays = values > np.finfo(float).eps * values.max(initial=0.0)
    return scales[:, None] * vectors[:, stays] * np.sqrt(values[stays])
