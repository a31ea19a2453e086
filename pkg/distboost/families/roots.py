"""Quantiles of a distribution that has only a cdf, for many rows at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost.families.support import Support

_MOST_ITERATIONS = 200


@np.errstate(all="ignore")
def least_root(
    excess: Callable[[Any, Floats], Floats], low: Floats, high: Floats, support: Support
) -> Floats:
    """The least y at which the rising ``excess(rows, y)`` reaches zero, by the Illinois method."""
    low = low.copy()
    at_low, at_high = excess(slice(None), low), excess(slice(None), high)
    high = np.where(at_low >= 0, low, high)
    rows, last_side = np.flatnonzero(low < high), np.zeros(len(low))
    for iteration in range(_MOST_ITERATIONS):
        gaps = high[rows] - low[rows]
        rows = rows[gaps > (1 if support.discrete else 1e-14 * np.abs(high[rows]))]
        if not len(rows):
            break
        share = at_low[rows] / (at_low[rows] - at_high[rows])
        # Halving now and then gets past point masses, where the secant stalls.
        share = np.where((share > 0) & (share < 1) & (iteration % 6 != 5), share, 0.5)
        y = _between(support, low[rows], high[rows], share)
        gap = excess(rows, y)
        side = np.where(gap >= 0, 1.0, -1.0)
        for ends, values, own in ((low, at_low, side < 0), (high, at_high, side > 0)):
            values[rows[~own & (side == last_side[rows])]] /= 2
            ends[rows[own]], values[rows[own]] = y[own], gap[own]
        last_side[rows] = side
        found = (np.abs(gap) < 1e-9) & (not support.discrete)
        high[rows[found]], rows = y[found], rows[~found]
    return high


def _between(support: Support, low: Floats, high: Floats, share: Floats) -> Floats:
    """On a log scale if the support has a lower end, as effects there are mostly factors."""
    if support.lower == -np.inf:
        y = low + share * (high - low)
    else:
        origin = support.lower - support.discrete
        first = np.log(np.where(low > origin, low - origin, 1e-10 * (high - origin)))
        y = origin + np.exp(first + share * (np.log(high - origin) - first))
    return np.clip(np.round(y), low + 1, high - 1) if support.discrete else y
