"""The distribution of one response in a new group, whose random effects are unknown."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distboost._arrays import Bools, Floats, Ints
from distboost.families.effects import Effects
from distboost.families.frozen import FrozenDistribution
from distboost.families.quadrature import Rule, both_sides, counts_rule, log_sums, panel_rule, sums
from distboost.families.roots import least_root
from distboost.families.rows import as_floats
from distboost.families.trapezoid import log_normal_means

#: Rows times their nodes over scales and shapes, at a time. Each has about 100 over the location.
_BATCH = 8000
#: The CRPS has panels between the responses at which effect and residual both have these scores.
_CRPS_EDGES = both_sides(0.7, 1.5, 2.4, 3.5, 5)
#: And these, where a tail is so heavy that its square still counts.
_HEAVY_SCORES = np.array([-20.0, -14.0, -10.0, -7.0, 7.0, 10.0, 14.0, 20.0])
_CRPS_ORDER = 6
#: It averages over the tails, so it needs fewer nodes over scales and shapes than they do.
_CRPS_NODES = 9
#: And it squares them, so those below this need few digits.
_CRPS_FLOOR = 0.5


class MixedDistribution(FrozenDistribution):
    """A family's mixture over Normal effects on its predictors. ``params`` are at zero effects."""

    def __init__(self, effects: Effects) -> None:
        super().__init__(effects.family, effects.parameters())
        self._effects, self._exact = effects, effects.frozen()
        self._is_open = (effects.open_sd.sum(axis=1) > 0) & ~self._missing

    def __repr__(self) -> str:
        return f"<{super().__repr__()}, mixed over random effects>"

    def logpdf(self, y: ArrayLike) -> Floats:
        return self._each("logpdf", partial(_log_mean, "logpdf"), y)

    def crps(self, y: ArrayLike) -> Floats:
        return self._each("crps", _crps, y, keeps_infinite=True)

    def restricted_mean(self, t: ArrayLike) -> Floats:
        t = as_floats(t)
        values = self._each("restricted_mean", partial(_in_batches, _restricted_mean), t)
        return np.where(np.isposinf(t), self.mean(), values) if np.isposinf(t).any() else values

    def _log_tail(self, y: ArrayLike, upper: bool) -> Floats:
        name = "logsf" if upper else "logcdf"
        return self._each(name, lambda *at: np.minimum(_log_mean(name, *at), 0.0), y)

    def _quantile(self, q: ArrayLike, upper: bool) -> Floats:
        return self._each("isf" if upper else "ppf", partial(_quantile, upper=upper), q)

    def _moment(self, name: str) -> Floats:
        values, rows = np.array(getattr(self._exact, name)()), np.flatnonzero(self._is_open)
        if len(rows):
            values[rows] = _in_batches(partial(_moment, name), self._effects.take(rows), rows)
        return values

    def _take(self, rows: Ints) -> MixedDistribution:
        return MixedDistribution(self._effects.take(rows))

    def _draw(self, generator: Any, shape: tuple[int, ...]) -> Floats:
        rows = np.broadcast_to(np.arange(len(self._effects)), shape).ravel()
        drawn = self._effects.take(rows).drawn(generator)
        return drawn.frozen().rvs(random_state=generator).reshape(shape)

    def _each(
        self,
        name: str,
        integral: Callable[[Effects, Floats], Floats],
        points: ArrayLike,
        keeps_infinite: bool = False,
    ) -> Floats:
        """The family's own method where that is exact, and the ``integral`` elsewhere."""
        values = np.array(getattr(self._exact, name)(points))
        x, rows = np.broadcast_arrays(as_floats(points), np.arange(len(self._effects)))
        wanted = self._is_open[rows] & np.isfinite(x) & ~np.isnan(values)
        wanted &= ~(np.isinf(values) & keeps_infinite)
        if wanted.any():
            values[wanted] = integral(self._effects.take(rows[wanted]), x[wanted])
        return values


def _in_batches(
    function: Callable[[Effects, Any], Floats], effects: Effects, points: Any
) -> Floats:
    widest = effects.take([np.argmax(effects.sd[:, 1:].sum(axis=1))])
    size = max(_BATCH // len(widest.smooth_nodes().rows), 1)
    batches = (slice(first, first + size) for first in range(0, len(effects), size))
    return np.concatenate([function(effects.take(own), points[own]) for own in batches])


def _log_mean(name: str, effects: Effects, y: Floats, floor: float = 0.0) -> Floats:
    """The log of the mean density or tail, given the name of the method for its log."""

    def batch(effects: Effects, y: Floats) -> Floats:
        outer = effects.smooth_nodes()
        logs = _over_location(name, outer.effects, y[outer.rows], floor)
        return log_sums(outer.rows, np.log(outer.weights) + logs, len(y))

    return _in_batches(batch, effects, y)


@np.errstate(all="ignore")
def _over_location(name: str, effects: Effects, y: Floats, floor: float) -> Floats:
    """As `_log_mean`, over the location's effect alone."""
    effects = replace(effects, sd=effects.sd * (np.arange(effects.sd.shape[1]) == 0))
    logs, moves = np.array(getattr(effects.frozen(), name)(y)), effects.open_sd[:, 0] > 0
    if not moves.any():
        return logs
    # In a tail near one, the trapezoid rule could miss a step without showing it.
    other = {"logcdf": "logsf", "logsf": "logcdf"}.get(name, name)
    is_large = (logs > -np.log(2)) & (other != name)
    # The square of such a tail keeps the whole error of the other, which needs a lower floor.
    for method, rows, least in (
        (name, moves & ~is_large, floor),
        (other, moves & is_large, floor / 5),
    ):
        if not rows.any():
            continue
        integrand = partial(_logs_along, method, effects.take(rows), y[rows])
        logs[rows] = log_normal_means(integrand, int(rows.sum()), floor=least)
    flipped = moves & is_large
    logs[flipped] = np.where(logs[flipped] < -0.01, np.log1p(-np.exp(logs[flipped])), np.nan)
    if len(at := np.flatnonzero(moves & np.isnan(logs))):
        nodes = effects.take(at).nodes(y[at])
        terms = getattr(nodes.effects.frozen(), name)(y[at][nodes.rows])
        logs[at] = log_sums(nodes.rows, np.log(nodes.weights) + terms, len(at))
    return logs


def _logs_along(method: str, effects: Effects, y: Floats, rows: Ints, scores: Floats) -> Floats:
    return getattr(effects.take(rows).along(scores), method)(y[rows])


@np.errstate(all="ignore")
def _moment(name: str, effects: Effects, _: Any) -> Floats:
    nodes = effects.nodes()
    given = nodes.effects.frozen()
    means = given.mean()
    mean = sums(nodes.rows, nodes.weights * means, len(effects))
    if name == "mean":
        return mean
    squares = given.var() + (means - mean[nodes.rows]) ** 2
    return np.where(np.isinf(mean), np.inf, sums(nodes.rows, nodes.weights * squares, len(mean)))


def _restricted_mean(effects: Effects, t: Floats) -> Floats:
    nodes = effects.nodes(t)
    means = nodes.effects.frozen().restricted_mean(t[nodes.rows])
    return sums(nodes.rows, nodes.weights * means, len(t))


def _quantile(effects: Effects, q: Floats, upper: bool) -> Floats:
    """Each is sought in its smaller tail."""
    values = effects.frozen().isf(q) if upper else effects.frozen().ppf(q)
    tails = np.minimum(q, 1 - q)
    for side in (False, True):
        if len(own := np.flatnonzero((tails > 0) & (((q > 0.5) != upper) == side))):
            values[own] = _solve(effects.take(own), tails[own], side)
    return values


def _bracket(effects: Effects, tails: Floats, upper: bool) -> list[Floats]:
    """Half of each tail is left to the residual, and half to the location's effect."""
    nodes = effects.smooth_nodes()
    below, above = (1 - tails, tails) if upper else (tails, 1 - tails)
    ends = []
    for method, tail, extreme, start in (
        ("ppf", below[nodes.rows], np.minimum, np.inf),
        ("isf", above[nodes.rows], np.maximum, -np.inf),
    ):
        ends.append(np.full(len(tails), start))
        for sign in (-1, 1):
            given = nodes.effects.moved(sign * special.ndtri(tail / 4)).frozen()
            extreme.at(ends[-1], nodes.rows, getattr(given, method)(tail / 2))
    return ends


def _solve(effects: Effects, tails: Floats, upper: bool) -> Floats:
    """The least y that reaches each tail, sought on its Normal score."""
    support, targets = effects.family.support, special.ndtri(tails)

    def excess(rows: Any, y: Floats) -> Floats:
        logs = _log_mean("logsf" if upper else "logcdf", effects.take(rows), y)
        gap = special.ndtri_exp(np.clip(logs, -1e3, -1e-17)) - targets[rows]
        # At a point mass, a rounded probability must find the y that it came from.
        return (-gap if upper else gap) + 1e-10 * (not effects.family.continuous)

    low, high = np.clip(_bracket(effects, tails, upper), -1e300, 1e300)
    return least_root(excess, low, high, support)


def _crps(effects: Effects, y: Floats) -> Floats:
    """The integral of the squared cdf below y, and of the squared survival function above it."""
    effects = replace(effects, most_nodes=_CRPS_NODES)
    edges = _landmarks(effects)
    support = effects.family.support
    inside = np.clip(y, support.lower, support.upper if effects.trials is None else effects.trials)
    whole = np.floor(inside) if support.discrete else inside
    lowest, highest = np.minimum(edges.min(axis=1), whole), np.maximum(edges.max(axis=1), whole)
    rule = partial(counts_rule, order=_CRPS_ORDER) if support.discrete else _stretched_rule(edges)
    scores = np.abs(y - inside)
    for name, start, end in (
        ("logcdf", lowest, whole),
        ("logsf", whole, highest + support.discrete),
    ):
        own = np.column_stack([start, np.clip(edges, start[:, None], end[:, None]), end])
        rows, x, weights = rule(own)
        if len(rows):
            squares = np.exp(2 * _log_mean(name, effects.take(rows), x, _CRPS_FLOOR))
            scores += sums(rows, weights * squares, len(y))
    if (inside != whole).any():
        scores += (inside - whole) * (2 * np.exp(_log_mean("logcdf", effects, whole)) - 1)
    return scores


def _stretched_rule(landmarks: Floats) -> Callable[[Floats], Rule]:
    """On an axis that is logarithmic far from the middle, where a panel may span many decades."""
    before, centre, after = landmarks[:, len(_CRPS_EDGES) // 2 + np.arange(-1, 2)].T
    # At a point mass, landmarks coincide.
    gaps = np.abs(landmarks - centre[:, None])
    unit = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    unit = np.where(np.isfinite(unit), np.maximum(unit, (after - before) / 2), 1.0)

    def rule(edges: Floats) -> Rule:
        places = np.arcsinh((edges - centre[:, None]) / unit[:, None])
        rows, t, weights = panel_rule(places, _CRPS_ORDER)
        return rows, centre[rows] + unit[rows] * np.sinh(t), weights * unit[rows] * np.cosh(t)

    return rule


def _landmarks(effects: Effects) -> Floats:
    """A row for each distribution: responses at `_CRPS_EDGES`, and then any further out."""
    columns = [_landmark(effects, score) for score in _CRPS_EDGES]
    if len(rows := np.flatnonzero(_is_heavy(effects))):
        for score in _HEAVY_SCORES:
            columns.append(columns[0].copy())
            columns[-1][rows] = _landmark(effects.take(rows), score).clip(-1e250, 1e250)
    # Effects on a scale or shape lengthen the tails.
    if len(rows := np.flatnonzero(effects.sd[:, 1:].any(axis=1))):
        for tail, upper in product((1e-2, 1e-4), (False, True)):
            columns.append(columns[0].copy())
            columns[-1][rows] = _bracket(effects.take(rows), np.full(len(rows), tail), upper)[upper]
    return np.column_stack(columns)


def _landmark(effects: Effects, score: float) -> Floats:
    method, extreme = ("isf", np.maximum) if score > 0 else ("ppf", np.minimum)
    tail = special.ndtr(-abs(score))
    return extreme(*(getattr(effects.moved(s).frozen(), method)(tail) for s in (-score, score)))


def _is_heavy(effects: Effects) -> Bools:
    """Whether the upper tail's index is below about 1.5. A mean could cost a quadrature."""
    if effects.family.discrete:
        return np.zeros(len(effects), np.bool_)
    middle, far, further = effects.frozen().isf(np.array([[0.5], [1e-3], [1e-6]]))
    return further - middle > 100 * (far - middle)
