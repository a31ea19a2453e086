"""Areas under the tails and the density of any frozen distribution of one response."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Floats, Ints
from distboost.families.quadrature import Rule, counts_rule, panel_rule, sums

#: Panels run between the quantiles at these Normal scores, and at their negatives.
_SCORES = (1.0, 2.0, 3.2, 4.8, 7.0)
#: The area under a heavy tail that has no end needs these too.
_FAR_SCORES = (9.5, 12.5, 17.0, 24.0)
#: These serve a distribution whose tails are dear beyond them, as a conditional one's are.
NEAR_SCORES = (1.0, 2.0, 3.1, 4.2)
_ORDER = 6
#: A panel that spans many orders of magnitude is cut this far below the log of its end.
_CUTS = np.array([3.0, 8.0, 16.0])
#: Further cuts lie these shares of a bounded support below its end, where a pole may be.
_END_SHARES = (0.2, 0.03, 0.003)
_ROWS_AT_A_TIME = 512
#: Up to this count, summing every tail is quicker than finding the panels.
_FEW_COUNTS = 100


def restricted_mean(distribution: Any, t: Floats) -> Floats:
    """E min(Y, t)."""
    if not (distribution.family.discrete and distribution.family.support.lower == 0):
        return _by_panels(distribution, t)
    rows, t = np.broadcast_arrays(distribution._rows(distribution.shape), t)
    values, is_few = np.empty(t.shape), (t > 0) & (t <= _FEW_COUNTS)
    for own, method in (is_few, _by_counts), (~is_few, _by_panels):
        if own.any():
            values[own] = method(distribution._take(rows[own]), t[own])
    return values[()]


def _by_counts(distribution: Any, t: Floats) -> Floats:
    """For a vector of distributions. The survival function is flat between counts."""
    values = np.empty(len(t))
    for first in range(0, len(t), _ROWS_AT_A_TIME):
        at = slice(first, first + _ROWS_AT_A_TIME)
        rows, counts = np.nonzero(np.arange(_FEW_COUNTS) < t[at, None])
        areas = distribution._take(first + rows).sf(counts) * np.minimum(t[at][rows] - counts, 1)
        values[at] = sums(rows, areas, len(t[at]))
    return values


@np.errstate(all="ignore")
def _by_panels(distribution: Any, t: Floats) -> Floats:
    """From the median outwards, so that each area is under the smaller tail."""
    is_discrete, is_real = (
        distribution.family.discrete,
        distribution.family.support.lower == -np.inf,
    )
    panels = _Panels(distribution, _SCORES + _FAR_SCORES * is_real)
    finite = np.where(np.isinf(t), np.nan, t)
    end = np.floor(finite) if is_discrete else finite
    middle = np.minimum(panels.centre, end)
    values = middle - panels.area(lambda own, x: own.cdf(x), -np.inf, middle)
    values = values + panels.area(lambda own, x: own.sf(x), middle, end)
    if is_discrete:
        values = values + (finite - end) * distribution.sf(end)
    if np.isinf(t).any() or is_real:
        mean = distribution.mean()
        # A mean of NaN or -inf tells of a lower tail without a finite area.
        values = np.where(np.isnan(values) | (mean > -np.inf), values, -np.inf)
        values = np.where(np.isinf(t), np.minimum(mean, t), values)
    return np.asarray(values)[()]


@np.errstate(all="ignore")
def censored_crps(
    distribution: Any, y: Floats, left: Floats, right: Floats, scores: Sequence[float] = _SCORES
) -> Floats:
    """The CRPS of a response that is recorded as its limit wherever it lies beyond that."""
    panels = _Panels(distribution, scores)
    if distribution.family.discrete:
        left, right = np.floor(left), np.ceil(right)
    y = np.fmin(np.fmax(y, left), right)
    # Beyond the panels one square is all but zero, and the other is one.
    inside = np.clip(y, *panels.reach)
    start, end = np.fmax(left, panels.reach[0]), np.fmin(right, panels.reach[1])
    below = panels.area(lambda own, x: own.cdf(x) ** 2, start, inside)
    above = panels.area(lambda own, x: own.sf(x) ** 2, inside, end)
    beyond = np.maximum(y - np.fmax(inside, left), 0) + np.maximum(np.fmin(inside, right) - y, 0)
    return below + above + beyond


@np.errstate(all="ignore")
def mean_and_variance(distribution: Any, outer: Any) -> tuple[Floats, Floats]:
    """From the areas on both sides of the median, and further out from the density.

    That is at most a multiple of the density of ``outer``, whose quantiles show how far it goes.
    """
    panels, step = _Panels(distribution, NEAR_SCORES), float(distribution.family.discrete)
    centre, (low, high) = panels.centre, panels.quantiles[[0, -1]]
    moments = np.zeros((2, centre.size))

    def add(
        method: str, start: Any, end: Any, factors: Callable[..., Any], *columns: Floats
    ) -> None:
        for at, own, rows, x, weights in panels.nodes(start, end):
            terms = weights * getattr(own, method)(x)
            pair = factors(*(x - column.flat[at][rows] for column in columns))
            for total, factor in zip(moments, pair, strict=True):
                total[at] += sums(rows, factor * terms, len(total[at]))

    add("cdf", low, centre, lambda gap: (-1, -2 * gap - step), centre)
    add("sf", centre, high, lambda gap: (1, 2 * gap + step), centre)

    def beyond(gap: Floats, excess: Floats) -> tuple[Floats, Floats]:
        return excess, excess * (2 * gap - excess)

    least, greatest = panels.extend(outer)
    add("pdf", least, low, beyond, centre, low)
    add("pdf", high, greatest + step, beyond, centre, high)
    for atom in distribution.family.support.atoms:
        own = beyond(atom - centre, atom - np.clip(atom, low, high))
        moments += np.reshape(distribution.mass(atom) * np.array(own), (2, -1))
    shift, square = moments.reshape(2, *centre.shape)
    return centre + shift, square - shift**2


class _Panels:
    """Quantiles that cut each row's distribution into pieces on which its tails are smooth."""

    def __init__(self, distribution: Any, scores: Sequence[float]) -> None:
        support = self._support = distribution.family.support
        self._distribution, is_real = distribution, support.lower == -np.inf
        self.quantiles = _quantiles(distribution, scores, len(distribution.shape))
        below, centre, above = self.quantiles[len(scores) - 1 : len(scores) + 2]
        self.centre, self._spread = np.asarray(centre), (above - below) / 2
        greatest = support.upper if support.upper in support.atoms else self.quantiles[-1]
        self.reach = self.quantiles[0] if is_real else support.lower, greatest
        self._cut_at(self.quantiles)

    def extend(self, outer: Any) -> tuple[Floats, Floats]:
        """By some widths of the outermost panels, and to far quantiles. Gives the new reach."""
        own, support = self.quantiles, self._support
        is_open = support.upper == np.inf and not support.discrete
        far = _quantiles(outer, (5.0, 6.0, 7.5, *_FAR_SCORES * is_open), self.centre.ndim)
        far = np.broadcast_to(far, (len(far), *self.centre.shape))
        least, greatest = np.fmin(far[0], own[0]), np.fmax(far[-1], own[-1])
        ends, widths = own[[0, -1]], own[[0, -1]] - own[[1, -2]]
        near = np.concatenate([ends + count * widths for count in (1, 2, 5)]).clip(least, greatest)
        self._cut_at(np.sort(np.concatenate([own, near, far]), axis=0))
        return support.lower if support.discrete else least, greatest

    def _cut_at(self, edges: Floats) -> None:
        if (support := self._support).lower > -np.inf:
            first, last = (np.full_like(edges[:1], end) for end in (support.lower, support.upper))
            is_bounded = support.upper < np.inf and not support.discrete
            graded = [last + share * (first - last) for share in _END_SHARES * is_bounded]
            edges = np.sort(np.concatenate([first, edges, *graded, last]), axis=0)
        self._edges = edges.reshape(len(edges), -1).T

    def area(self, function: Callable[[Any, Floats], Floats], start: Any, end: Any) -> Floats:
        """Under ``function(distributions, x)``.

        For counts, the sum from a whole ``start`` up to, but without, a whole ``end``.
        """
        shape = np.broadcast_shapes(self.centre.shape, np.shape(start), np.shape(end))
        total = np.zeros(int(np.prod(shape)))
        for at, own, rows, x, weights in self.nodes(start, end):
            total[at] = sums(rows, weights * function(own, x), len(total[at]))
        return total.reshape(shape)

    def nodes(self, start: Any, end: Any) -> Iterator[tuple[slice, Any, Ints, Floats, Floats]]:
        """For each run of the flattened rows: each node's distribution, row, place and weight."""
        arrays = self._distribution._rows(self.centre.shape), start, end, self.centre, self._spread
        owners, *columns = (own.reshape(-1, 1) for own in np.broadcast_arrays(*arrays))
        for first in range(0, len(owners), _ROWS_AT_A_TIME):
            at = slice(first, first + _ROWS_AT_A_TIME)
            low, high, centre, spread = (own[at] for own in columns)
            edges = np.clip(self._edges[owners[at, 0]], low, high)
            rows, x, weights = self._rule(edges, centre, spread)
            if len(rows):
                yield at, self._distribution._take(owners[at, 0][rows]), rows, x, weights

    def _rule(self, edges: Floats, centre: Floats, unit: Floats) -> Rule:
        """On a scale on which a tail that falls as a power is smooth."""
        lower = self._support.lower
        if self._support.discrete:
            return counts_rule(edges, 2 * _ORDER)
        if lower == -np.inf:
            rows, u, weights = panel_rule(np.arcsinh((edges - centre) / unit), _ORDER)
            unit = unit[rows, 0]
            return rows, centre[rows, 0] + unit * np.sinh(u), weights * unit * np.cosh(u)
        starts, ends = np.log(edges[:, 1:-1] - lower), np.log(edges[:, 2:] - lower)
        # Less than rounding of the area lies so far below a panel's end.
        starts = np.maximum(starts, ends - 37).reshape(-1, 1)
        cuts = np.maximum(ends.reshape(-1, 1) - np.append(_CUTS[::-1], 0), starts)
        panels, u, weights = panel_rule(np.hstack([starts, cuts]), _ORDER)
        first, x, first_weights = panel_rule(edges[:, :2], _ORDER)
        rows, distances = np.append(first, panels // ends.shape[1]), np.exp(u)
        return rows, np.append(x, lower + distances), np.append(first_weights, weights * distances)


def _quantiles(distribution: Any, scores: Sequence[float], axes: int) -> Floats:
    """Rising along a first axis, through the median of what lies between any point masses."""
    support = distribution.family.support
    first, last = (
        distribution.mass(end) if end in support.atoms else 0.0
        for end in (support.lower, support.upper)
    )
    tails = (1 - first - last) * special.ndtr(-np.reshape([0.0, *scores], (-1, *[1] * axes)))
    # A calibration's own quantiles stop where its rows do, but its tails go on.
    below = distribution._quantile(first + tails[::-1], False)
    return np.concatenate([below, distribution._quantile(last + tails[1:], True)])
