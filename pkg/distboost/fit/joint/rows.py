"""The fitted rows of a joint fit, as its covariance needs them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Floats, Ints
from distboost.data import Frame
from distboost.design import Learner
from distboost.fit.joint.fitted import FittedPart, StoredFit
from distboost.fit.joint.run import Run
from distboost.records import Pair
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import as_column, predictor_matrix

#: Rows are worked on in batches with about this many dense entries.
_BATCH = 2**21
#: Of a difference of scores, in units of what one row says about the predictor.
_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class AllRows:
    record: JointRecord
    fitted: Run
    frame: Frame
    #: Each row's cluster, if those are not the problem's groups.
    clusters: Ints | None = None

    @property
    def size(self) -> float:
        return self.fitted.problem.total_weight / self.fitted.unit

    def total(self, work: Callable[[FittedRows], Any]) -> Any:
        """The sum of what ``work`` makes of each part."""
        if self.fitted.problem.parts is None:
            return work(self._held)
        return self.fitted.total(partial(_on_stored, self.record, self.fitted.unit, work))

    @cached_property
    def _held(self) -> FittedRows:
        fitted, problem = self.fitted, self.fitted.problem
        pairs = ((own.parameter, own.term) for own in problem.grown)
        given = {pair: problem.learners[problem.members[pair].design] for pair in pairs}
        for pair, own in fitted.out["wide"].items():
            given[pair] = as_column(problem.learners[problem.members[pair].design], own[0])
        return FittedRows(self.record, fitted.held, fitted.unit, self.frame, self.clusters, given)


def _on_stored(
    record: JointRecord, unit: float, work: Callable[[FittedRows], Any], fit: StoredFit
) -> Any:
    return work(FittedRows(record, fit, unit, fit.frame))


@dataclass(frozen=True, eq=False)
class FittedRows:
    """One part."""

    record: JointRecord
    fit: FittedPart
    unit: float
    frame: Frame
    own_clusters: Ints | None = None
    #: Trees' predictions out of fold, which the record cannot give; and wide ridges' effects.
    given: dict[Pair, Learner] = field(default_factory=dict)

    @cached_property
    def weights(self) -> Floats:
        """As the likelihood had them. Rows that were left out have zero."""
        return self.fit.rows.weights / self.unit

    @property
    def clusters(self) -> Ints:
        groups: Any = self.fit.rows.groups
        return groups.codes if self.own_clusters is None else self.own_clusters

    @property
    def log_likelihoods(self) -> Floats:
        return self._at_fit[0][self.weights > 0]

    @property
    def scores(self) -> Floats:
        """Those that the fit set to zero: beside random effects, a count's are averaged."""
        averaged = self.fit.averaged_scores
        if not averaged.size:
            return self._at_fit[1]
        return averaged / np.where(self.weights > 0, self.weights, np.inf)[:, None]

    @property
    def curvatures(self) -> Floats:
        return self._at_fit[2]

    def information(self, k: int) -> Floats:
        """Minus the derivative of each row's scores in predictor k."""
        eta, shift = self.fit.eta, np.zeros(len(self.record.start))
        curvature = float(self.weights @ self.curvatures[:, k] / (self.weights.sum() or 1.0))
        shift[k] = _STEP * min(1 / np.sqrt(max(curvature, 1e-300)), self.record.bounds[k, 4])
        return (self._evaluate(eta - shift)[1] - self._evaluate(eta + shift)[1]) / (2 * shift[k])

    def batches(self, width: int) -> Iterator[tuple[slice, list[sparse.csr_array]]]:
        """Some rows and each predictor's matrix in them, for a caller with this many columns."""
        size = max(_BATCH // max(width, 64), 256)
        for first in range(0, len(self.frame), size):
            rows = slice(first, first + size)
            places = np.arange(*rows.indices(len(self.frame)))
            frame, parameters = self.frame.take(places), range(len(self.record.start))
            given = {pair: own.take(places) for pair, own in self.given.items()}
            yield rows, [predictor_matrix(self.record, frame, k, given=given) for k in parameters]

    @cached_property
    def _at_fit(self) -> list[Floats]:
        return self._evaluate(self.fit.eta)

    def _evaluate(self, eta: Floats) -> list[Floats]:
        likelihood = self.record.family.likelihood(self.record.bounds)
        values, *derivatives = likelihood.evaluate(self.fit.rows.response, eta)
        used = self.weights[:, None] > 0
        return [values, *(np.where(used & np.isfinite(own), own, 0.0) for own in derivatives)]
