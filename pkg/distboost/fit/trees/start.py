"""The constants that a fit starts from, and the robust loss that limits gross outliers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost.data import Rows
from distboost.data.rows import feature_frame
from distboost.families import Family
from distboost.families.classes import first_class_bounds
from distboost.families.roles import DEPENDENCE, LOCATION, SHAPE, roles
from distboost.fit.outliers import (
    GAP,
    MOST_REFITS,
    Codes,
    extreme_rows,
    is_predictable,
    unit_shifts,
    varies,
)
from distboost.fit.start import find_start, side_of_residuals
from distboost.fit.trees.codes import fitted_weights
from distboost.formula import Candidates, ModelSpec
from distboost.terms.kinds.feature import feature_values

#: The constants are fitted to at most this many rows. Every round corrects them.
_SAMPLE_ROWS = 50_000
#: `cross_fit`, which itself needs a start.
Pilot = Callable[..., tuple[Any, Floats]]


@dataclass(frozen=True, eq=False)
class RobustStart:
    """Constants on the link scale, and the log-likelihood below which a row's pull fades."""

    constants: Floats
    bounds: Floats
    floor: float
    #: That for held-out rows. It also limits a long tail, or its last row would decide the stop.
    held_out_floor: float
    #: As in `FitRecord`.
    constant_fit: Floats | None = None
    #: A copula's predictors where the responses are independent.
    independence: tuple[float, ...] = ()

    def widened(self, count: int) -> RobustStart:
        """For the predictors of `symmetric_form`. One that is added starts at zero."""
        if count == len(self.constants):
            return self
        constants = np.append(self.constants, 0.0)
        return replace(self, constants=constants, bounds=first_class_bounds(self.bounds))

    def predictors(self, rows: Rows) -> Floats:
        """Before any tree."""
        added = len(self.constants) - rows.offsets.shape[1]
        offsets = np.pad(rows.offsets, ((0, 0), (0, added))) if added else rows.offsets
        return offsets + self.constants

    def risk(self, log_likelihood: Floats, weights: Floats) -> float:
        return _core.robust_risk(log_likelihood, weights, self.floor)[0]

    def held_out_risk(self, log_likelihood: Floats, weights: Floats) -> float:
        return _core.robust_risk(log_likelihood, weights, self.held_out_floor)[0]

    def derivatives(
        self, likelihood: Any, response: Floats, eta: Floats, weights: Floats, k: int | None = None
    ) -> tuple[float, Floats, Floats]:
        """The `risk`, and the weighted scores and curvatures of predictor k, or else of all."""
        values, scores, curvatures = likelihood.evaluate(response, eta)
        if k is not None:
            scores, curvatures = scores[:, k : k + 1], curvatures[:, k : k + 1]
        risk, influence = _core.robust_risk(values, weights, self.floor)
        if not values.min() > self.floor:
            scores, curvatures = (np.where(np.isfinite(d), d, 0.0) for d in (scores, curvatures))
        return risk, scores * influence[:, None], curvatures * influence[:, None]


def feature_rows(spec: ModelSpec, rows: Rows, codes: Codes | None = None) -> Rows:
    """The rows of positive weight and without ``codes``, with the features as their columns."""
    frame = feature_frame(feature_values(spec.terms, rows.frame), len(rows))
    own = Rows(frame, rows.response, fitted_weights(rows, codes), rows.offsets, rows.groups)
    used = own if own.weights.all() else own.take(np.flatnonzero(own.weights))
    return used.without_lone_group()


def relative_weights(rows: Rows) -> Floats:
    """Only the weights' proportions matter, and at this size their squares stay in range."""
    return rows.weights / rows.weights.max()


def robust_start(
    family: Family,
    rows: Rows,
    ranges: Floats,
    candidates: Candidates,
    threads: int,
    pilot: Pilot | None = None,
) -> RobustStart:
    """Maximum-likelihood constants without the gross outliers, but for the shapes.

    Those keep the family's neutral values if a location has features. The shape of the response
    is then not that of the residuals, and can be one under which the location cannot move.
    For a family with `Family.mirrors`, the residuals of ``pilot`` choose among them.
    """
    if len(rows) > _SAMPLE_ROWS:
        sample = np.random.default_rng(0).choice(len(rows), _SAMPLE_ROWS, replace=False)
        if varies(rows.response[sample], family.n_responses):
            rows = rows.take(np.sort(sample))
    rows = replace(rows, weights=relative_weights(rows))
    start, rows = _without_outliers(family, rows, ranges, threads)
    role = roles(family)
    if DEPENDENCE in role and family.censoring == "independent":
        neutral = family.neutral(rows.response, rows.weights)[role == DEPENDENCE]
        start = replace(start, independence=tuple(neutral.tolist()))
    if SHAPE not in role or not any(candidates[k] for k in np.flatnonzero(role == LOCATION)):
        return start
    shapes = np.flatnonzero(role == SHAPE).tolist()
    arrays = rows.response, rows.weights
    find = partial(find_start, family, *arrays, rows.offsets, neutral=shapes, threads=threads)
    start = replace(start, constants=find().constants, constant_fit=start.constants)
    mirrors = family.mirrors(*arrays, np.ones(len(role), np.bool_))
    if pilot is None or not mirrors or rows.units.count < 2:
        return start
    usable = tuple(own if role[k] == LOCATION else () for k, own in enumerate(candidates))
    eta = start.predictors(rows) + pilot(family, rows, ranges, usable, start, threads, None)[1]
    side = side_of_residuals(family, start.bounds, *arrays, eta, role == SHAPE, mirrors, threads)
    return replace(start, constants=find(side=side).constants) if side.any() else start


def _without_outliers(
    family: Family, rows: Rows, ranges: Floats, threads: int
) -> tuple[RobustStart, Rows]:
    """Each fit of the constants may reveal more outliers, which the next leaves out."""
    for _ in range(MOST_REFITS):
        start = find_start(family, rows.response, rows.weights, rows.offsets, threads=threads)
        likelihood = family.likelihood(start.bounds)
        values = likelihood.log_likelihood(rows.response, rows.offsets + start.constants)
        shifts = unit_shifts(family, rows.response, rows.weights)
        values += shifts
        extreme, floor, median = extreme_rows(values)
        floors = np.array([floor, floor])
        if values.min() > floor or not varies(rows.response[~extreme], family.n_responses):
            break
        columns = zip(rows.features, ranges[:, 2] > 0, strict=True)
        if not extreme.any() or is_predictable(extreme, columns, len(ranges)):
            floors[: 1 + extreme.any()] = median - GAP * (median - values.min())
            break
        rows = rows.take(np.flatnonzero(~extreme))
    return RobustStart(start.constants, start.bounds, *(floors - shifts.max()).tolist()), rows
