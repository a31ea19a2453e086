"""The constants that a fit starts from, and the robust loss that limits gross outliers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Bools, Floats, Ints
from distboost.data import Rows
from distboost.data.rows import feature_frame
from distboost.families import Family
from distboost.fit.start import find_start
from distboost.formula import Candidates, ModelSpec
from distboost.records.trees import feature_values

LOCATION, SCALE, SHAPE, DEPENDENCE = range(4)

#: A row is a gross outlier if its log-likelihood is this far below the median, plus so many
#: times the range between the deciles. For a Normal that is about nine standard deviations.
_OUTLIER_MARGIN = 25.0
_OUTLIER_SPREADS = 10.0
#: It must also be this many times further below the median than the rows that are kept.
_GAP = 4.0
#: A far outlier then pulls on a Normal's scale only as a row at 1.7 standard deviations does.
_SOFTNESS = 1.0
_MOST_REFITS = 5
#: The constants are fitted to at most this many rows. Every round corrects them.
_SAMPLE_ROWS = 50_000
#: Extreme rows are signal if they crowd into a level, or between two of these quantiles of a
#: number, more than they would by this chance.
_CELL_EDGES = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 0.999)
_CHANCE = 1e-3


@dataclass(frozen=True, eq=False)
class RobustStart:
    """Constants on the link scale, and the log-likelihood below which a row's pull fades."""

    constants: Floats
    bounds: Floats
    floor: float
    softness: float = _SOFTNESS

    def derivatives(
        self, likelihood: Any, response: Floats, eta: Floats, weights: Floats
    ) -> tuple[float, Floats, Floats]:
        """The total `loss`, and the weighted scores and curvatures that go with it."""
        values, scores, curvatures = likelihood.evaluate(response, eta)
        if values.min() > self.floor:
            return (
                -float(weights @ values),
                scores * weights[:, None],
                curvatures * weights[:, None],
            )
        pull = (weights / (1 + self._shortfall(values)))[:, None]
        scores, curvatures = (pull * np.where(np.isfinite(d), d, 0.0) for d in (scores, curvatures))
        return float(weights @ self.loss(values)), scores, curvatures

    def loss(self, log_likelihood: Floats) -> Floats:
        """Each row's negative log-likelihood, which below the floor grows only as its log."""
        tail = self.softness * np.log1p(self._shortfall(log_likelihood))
        return tail - np.fmax(log_likelihood, self.floor)

    def _shortfall(self, log_likelihood: Floats) -> Floats:
        return np.maximum(np.fmin(self.floor - log_likelihood, 1e300), 0) / self.softness


def feature_rows(spec: ModelSpec, rows: Rows) -> Rows:
    """The rows of positive weight, with the model's features as their columns."""
    frame = feature_frame(feature_values(spec, rows.frame, range(len(spec.terms))), len(rows))
    own = Rows(frame, rows.response, rows.weights, rows.offsets, rows.groups)
    return (
        own if own.weights.all() else own.take(np.flatnonzero(own.weights))
    ).without_lone_group()


def roles(family: Family) -> Ints:
    """What each parameter is taken to be, from its place in its margin."""
    margins = getattr(family, "margins", [family])
    own = [min(k, SHAPE) for margin in margins for k in range(len(margin.parameters))]
    return np.array(own + [DEPENDENCE] * (len(family.parameters) - len(own)))


def robust_start(
    family: Family, rows: Rows, ranges: Floats, candidates: Candidates, threads: int
) -> RobustStart:
    """Maximum-likelihood constants without the gross outliers, but for the shapes.

    Those keep the family's neutral values if a location has features. The shape of the response
    is then not that of the residuals, and can be one under which the location cannot move.
    """
    if len(rows) > _SAMPLE_ROWS:
        sample = np.random.default_rng(0).choice(len(rows), _SAMPLE_ROWS, replace=False)
        rows = rows.take(np.sort(sample)) if _varies(family, rows.response[sample]) else rows
    start, rows = _without_outliers(family, rows, ranges, threads)
    role = roles(family)
    if SHAPE not in role or not any(candidates[k] for k in np.flatnonzero(role == LOCATION)):
        return start
    neutral = family.initial(rows.response, rows.weights) - rows.offsets.mean(axis=0)
    given = {family.parameters[k]: neutral[k] for k in np.flatnonzero(role == SHAPE)}
    refit = find_start(
        family, rows.response, rows.weights, rows.offsets, given=given, threads=threads
    )
    return replace(start, constants=refit.constants)


def _without_outliers(
    family: Family, rows: Rows, ranges: Floats, threads: int
) -> tuple[RobustStart, Rows]:
    """Each fit of the constants may reveal more outliers, which the next leaves out."""
    for _ in range(_MOST_REFITS):
        start = find_start(family, rows.response, rows.weights, rows.offsets, threads=threads)
        likelihood = family.likelihood(start.bounds)
        values = likelihood.log_likelihood(rows.response, rows.offsets + start.constants)
        low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
        floor = median - _OUTLIER_MARGIN - _OUTLIER_SPREADS * (high - low)
        if values.min() > floor:
            break
        extreme = _beyond_a_gap(median - values, median - floor)
        if not _varies(family, rows.response[~extreme]):
            break
        if not extreme.any() or _is_predictable(extreme, rows, ranges):
            floor = median - _GAP * (median - values.min())
            break
        rows = rows.take(np.flatnonzero(~extreme))
    return RobustStart(start.constants, start.bounds, float(floor)), rows


def _beyond_a_gap(deficits: Floats, least: float) -> Bools:
    """A long tail has no gap. It belongs to the data, and the mean would be too low without it."""
    ordered = np.sort(deficits)
    starts = ordered[1:][(ordered[1:] >= least) & (ordered[1:] > _GAP * ordered[:-1])]
    return deficits >= starts.min(initial=np.inf)


def _is_predictable(extreme: Bools, rows: Rows, ranges: Floats) -> bool:
    for values, levels in zip(rows.features, ranges[:, 2], strict=True):
        if levels:
            cells = values.astype(np.intp) + 2
        else:
            present = np.append(values[~np.isnan(values)], 0.0)
            edges = np.append(np.quantile(present, _CELL_EDGES, method="lower"), np.inf)
            # Ties with an edge get a cell of their own, and so do missing values.
            cells = edges.searchsorted(values) + edges.searchsorted(values, side="right")
        shares, counts = np.bincount(cells) / len(cells), np.bincount(cells, extreme).astype(int)
        chance = special.bdtrc(counts - 1, int(counts.sum()), shares)[counts > 1].min(initial=1)
        if chance * np.count_nonzero(shares) * len(ranges) < _CHANCE:
            return True
    return False


def _varies(family: Family, response: Floats) -> bool:
    return bool(np.ptp(response[:, : family.n_responses], axis=0).all())
