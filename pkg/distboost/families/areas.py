"""Areas under the tails of any frozen distribution of one response."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Floats, Ints
from distboost.families.quadrature import counts_rule, panel_rule, sums

#: Panels run between the quantiles at these Normal scores, and at their negatives.
_SCORES = (1.0, 2.0, 3.2, 4.8, 7.0)
#: A heavy tail that has no end needs these too.
_FAR_SCORES = (9.5, 12.5, 17.0, 24.0)
_ORDER = 6
#: A panel that spans many orders of magnitude is cut this far below the log of its end.
_CUTS = np.array([3.0, 8.0, 16.0])


@np.errstate(all="ignore")
def restricted_mean(distribution: Any, t: Floats) -> Floats:
    """E min(Y, t), from the median outwards so that each area is under the smaller tail."""
    panels, is_discrete = _Panels(distribution), distribution.family.discrete
    finite = np.where(np.isinf(t), np.nan, t)
    end = np.floor(finite) if is_discrete else finite
    middle = np.minimum(panels.centre, end)
    values = middle - panels.area(distribution.cdf, -np.inf, middle)
    values = values + panels.area(distribution.sf, middle, end)
    if is_discrete:
        values = values + (finite - end) * distribution.sf(end)
    if np.isinf(t).any() or distribution.family.support.lower == -np.inf:
        mean = distribution.mean()
        # A mean of NaN or -inf tells of a lower tail without a finite area.
        values = np.where(np.isnan(values) | (mean > -np.inf), values, -np.inf)
        values = np.where(np.isinf(t), np.minimum(mean, t), values)
    return np.asarray(values)[()]


@np.errstate(all="ignore")
def censored_crps(distribution: Any, y: Floats, left: Floats, right: Floats) -> Floats:
    """The CRPS of a response that is recorded as its limit wherever it lies beyond that."""
    panels = _Panels(distribution)
    if distribution.family.discrete:
        left, right = np.floor(left), np.ceil(right)
    y = np.fmin(np.fmax(y, left), right)
    # Beyond the panels one square is all but zero, and the other is one.
    inside = np.clip(y, *panels.reach)
    start, end = np.fmax(left, panels.reach[0]), np.fmin(right, panels.reach[1])
    below = panels.area(lambda x: distribution.cdf(x) ** 2, start, inside)
    above = panels.area(lambda x: distribution.sf(x) ** 2, inside, end)
    beyond = np.maximum(y - np.fmax(inside, left), 0) + np.maximum(np.fmin(inside, right) - y, 0)
    return below + above + beyond


@np.errstate(all="ignore")
def mean_and_variance(distribution: Any) -> tuple[Floats, Floats]:
    """From the areas on both sides of the median, if they exist."""
    panels, step = _Panels(distribution), float(distribution.family.discrete)
    centre, ends = panels.centre, [panels.centre, panels.reach[1]]
    if distribution.family.support.lower > -np.inf and not step:
        ends += [distribution._quantile(special.ndtr(-score), True) for score in _FAR_SCORES]

    def moment(slope: Callable[[Floats], Any]) -> Floats:
        """The mean of the function with this slope that is zero at the median."""
        above = sum(
            panels.area(lambda x: slope(x) * distribution.sf(x), *own) for own in pairwise(ends)
        )
        return above - panels.area(lambda x: slope(x) * distribution.cdf(x), -np.inf, centre)

    shift = moment(lambda _: 1.0)
    return centre + shift, moment(lambda x: 2 * (x - centre) + step) - shift**2


class _Panels:
    """Quantiles that cut each row's distribution into pieces on which its tails are smooth."""

    def __init__(self, distribution: Any) -> None:
        support = self._support = distribution.family.support
        # A calibration's own quantiles stop where its rows do, but its tails go on.
        quantile = distribution._quantile
        is_real = support.lower == -np.inf
        tails = special.ndtr(-np.array(_SCORES + _FAR_SCORES * is_real))
        mass = distribution.cdf(support.lower) if support.lower in support.atoms else 0.0
        below = [quantile(mass + (1 - mass) * tail, False) for tail in (*tails[::-1], 0.5)]
        above = [quantile((1 - mass) * tail, True) for tail in tails]
        self.centre, self._spread = below[-1], (above[0] - below[-2]) / 2
        self.reach = below[0] if is_real else support.lower, above[-1]
        self._edges = [*below, *above] if is_real else [support.lower, *below, *above, np.inf]

    def area(self, function: Callable[[Floats], Floats], start: Any, end: Any) -> Floats:
        """For counts, the sum from a whole ``start`` up to, but without, a whole ``end``."""
        shape = np.broadcast_shapes(np.shape(self.centre), np.shape(start), np.shape(end))
        total = np.zeros(int(np.prod(shape)))
        for number, ends in enumerate(pairwise(self._edges)):
            edges = [np.broadcast_to(np.clip(own, start, end), shape).ravel() for own in ends]
            rows, x, weights = self._rule(np.column_stack(edges), shape, number == 0)
            if len(rows):
                total += sums(rows, weights * _at_nodes(function, rows, x, shape), len(total))
        return total.reshape(shape)

    def _rule(
        self, edges: Floats, shape: tuple[int, ...], is_first: bool
    ) -> tuple[Ints, Floats, Floats]:
        """On a scale on which a tail that falls as a power is smooth."""
        lower = self._support.lower
        if self._support.discrete:
            return counts_rule(edges, 2 * _ORDER)
        if lower > -np.inf and is_first:
            return panel_rule(edges, _ORDER)
        if lower > -np.inf:
            # Less than rounding of the area lies below this share of a panel's end.
            distances = np.maximum(edges - lower, 1e-16 * (edges[:, 1:] - lower))
            logs = np.log(distances)
            cuts = np.maximum(logs[:, 1:] - _CUTS, logs[:, :1])
            rows, u, weights = panel_rule(np.hstack([logs, cuts]), _ORDER)
            return rows, lower + np.exp(u), weights * np.exp(u)
        centre, unit = (np.broadcast_to(v, shape).ravel() for v in (self.centre, self._spread))
        scaled = np.arcsinh((edges - centre[:, None]) / unit[:, None])
        rows, u, weights = panel_rule(scaled, _ORDER)
        return rows, centre[rows] + unit[rows] * np.sinh(u), weights * unit[rows] * np.cosh(u)


def _at_nodes(
    function: Callable[[Floats], Floats], rows: Ints, x: Floats, shape: tuple[int, ...]
) -> Floats:
    """A distribution takes each row's nodes along a first axis, where NaN costs nothing."""
    order = np.argsort(rows, kind="stable")
    counts = np.bincount(rows, minlength=int(np.prod(shape)))
    places = np.empty_like(rows)
    places[order] = np.arange(len(rows)) - (counts.cumsum() - counts)[rows[order]]
    points = np.full((counts.max(), len(counts)), np.nan)
    points[places, rows] = x
    return function(points.reshape(-1, *shape)).reshape(points.shape)[places, rows]
