"""The Normal approximation to a joint fit's coefficients, from which all inference follows."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, stats

from distboost._arrays import Floats
from distboost._util.arguments import checked_share
from distboost.records import FitRecord
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import vector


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

    def variances(self, weights: Any) -> Floats:
        weights = sparse.csr_array(weights)
        return np.square(weights @ self._root).sum(axis=1) + weights.power(2) @ self._rest

    def covariance(self, weights: Any) -> Floats:
        weights = sparse.csr_array(weights)
        shared, own = weights @ self._root, weights * np.sqrt(self._rest)
        return shared @ shared.T + (own @ own.T).toarray()

    def times(self, weights: Floats) -> Floats:
        """Each combination's covariance with every coefficient; finite even if not trusted."""
        return weights @ self._root @ self._root.T + weights * self._rest

    def blocks(self, weights: list[sparse.csr_array]) -> Floats:
        """For each row, the covariance of its combinations, which share no coefficient; finite."""
        shared = np.stack([own @ self._root for own in weights], axis=1)
        rest = np.column_stack([own.power(2) @ self._rest for own in weights])
        return shared @ shared.swapaxes(1, 2) + rest[:, :, None] * np.eye(len(weights))

    def deviations(self, weights: Any, count: int, rng: np.random.Generator) -> Floats:
        """A column for each draw of the combinations, less their estimates."""
        draws = self._root @ rng.standard_normal((self._root.shape[1], count))
        large = np.flatnonzero(self._rest)
        draws[large] += np.sqrt(self._rest[large, None]) * rng.standard_normal((len(large), count))
        return sparse.csr_array(weights) @ draws

    def degrees_of_freedom(self, weights: Any) -> Floats:
        """Of the t distribution of each combination over its standard error; perhaps infinite."""
        record = self.record
        left = record.training.total_weight - record.solution.edf.sum() - 1
        return np.full(weights.shape[0], max(left, 1) if len(record.start) > 1 else np.inf)

    def critical_values(self, weights: Any, alpha: float) -> Floats:
        """What multiplies each standard error in a pointwise 1 - alpha interval."""
        return stats.t.isf(checked_share("alpha", alpha) / 2, self.degrees_of_freedom(weights))

    @cached_property
    def _root(self) -> Floats:
        covariance = self._covariance
        own = matrix_root(covariance.matrix)
        root = np.zeros((len(self.mean), own.shape[1]))
        root[covariance.covered] = own
        return root

    @cached_property
    def _rest(self) -> Floats:
        rest = self._covariance.variances.copy()
        rest[self._covariance.covered] -= self._covariance.matrix.diagonal()
        return np.maximum(rest, 0.0)


def matrix_root(matrix: Floats) -> Floats:
    """R of full column rank with RR' = ``matrix``, whatever the units of its coefficients."""
    scales = np.sqrt(np.maximum(matrix.diagonal(), 0.0))
    units = np.where(scales > 0, scales, 1.0)
    values, vectors = np.linalg.eigh(matrix / units / units[:, None])
    stays = values > np.finfo(float).eps * values.max(initial=0.0)
    return scales[:, None] * vectors[:, stays] * np.sqrt(values[stays])
