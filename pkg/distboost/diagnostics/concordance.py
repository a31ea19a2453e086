"""How often, of two times whose order is known, the earlier had the shorter prediction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distboost._arrays import Floats, Ints
from distboost.diagnostics.nonparametric import Times


class Concordance(NamedTuple):
    """The ``estimate`` counts a ``tied`` pair as half. Pairs are weighted as their rows are."""

    estimate: float
    se: float
    concordant: float
    discordant: float
    tied: float


def concordance(
    sample: Times, predicted: Floats, factors: Floats, units: Ints | None
) -> Concordance:
    """A pair's weight is multiplied by the ``factors`` of its earlier row.

    The standard error is the infinitesimal jackknife's over the ``units``. Without any, a weight
    counts people.
    """
    lower, upper, entry, _ = sample.ranks()
    ranks, weights = np.unique(predicted, return_inverse=True)[1], sample.weights
    # A later row was at risk when the earlier ended: it had entered, and it outlasted that.
    as_earlier = _counts(-lower, ranks, weights, -upper)
    as_later = _counts(upper, ranks, weights * factors, lower)
    if np.isfinite(sample.entry).any():
        as_earlier -= _counts(-entry, ranks, weights, -upper)
        as_later -= _counts(upper, ranks, weights * factors, entry)
    pairs = as_earlier[::-1] * factors + as_later
    concordant, tied, discordant = np.maximum(pairs @ weights / 2, 0).tolist()
    if (total := concordant + tied + discordant) <= 1e-12 * weights.max() ** 2:
        raise ValueError("No two of these rows have times whose order is known.")
    estimate = (concordant + tied / 2) / total
    influence = (np.array([1, 0.5, 0]) - estimate) @ pairs / total
    if units is None:
        variance = weights @ influence**2
    else:
        variance = np.square(np.bincount(units, weights * influence)).sum()
    return Concordance(estimate, float(np.sqrt(variance)), concordant, discordant, tied)


def _counts(keys: Ints, ranks: Ints, weights: Floats, limits: Ints) -> Floats:
    """For each row, among those with a key below its limit: the weight of lower ranks than its
    own, of the same, and of higher ones.

    The rows are partitioned by one bit of their ranks after another, as in a wavelet matrix. Each
    bit takes linear time.
    """
    order = np.argsort(keys, kind="stable")
    start, end = np.zeros(len(keys), np.intp), keys[order].searchsorted(limits)
    values, weights = ranks[order], weights[order]
    below, total = np.zeros(len(keys)), np.append(0, weights.cumsum())[end]
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_low, goes_high = (values >> bit) & 1 == 0, (ranks >> bit) & 1 == 1
        lows, sums = np.append(0, is_low.cumsum()), np.append(0, (weights * is_low).cumsum())
        below += (sums[end] - sums[start]) * goes_high
        start, end = (
            np.where(goes_high, lows[-1] + at - lows[at], lows[at]) for at in (start, end)
        )
        order = np.append(np.flatnonzero(is_low), np.flatnonzero(~is_low))
        values, weights = values[order], weights[order]
    sums = np.append(0, weights.cumsum())
    same = sums[end] - sums[start]
    return np.array([below, same, total - below - same])
