"""Means over Normal effects by the trapezoid rule, where it can be seen to be exact."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np

from distboost._arrays import Bools, Floats, Ints

#: The steps that are tried in turn, and how far out the nodes go, in standard deviations.
_STEPS, _REACH, _FLOORED_REACH = (0.5, 0.25, 0.125), 7.5, 5.0
#: The rule's error is the integrand's spectrum at one cycle a step. It is measured at this many
#: cycles, where aliasing cannot cancel it, and where it is about the error to this same power.
_FREQUENCY = 0.4
#: By the number of dimensions. The errors are then about 5e-7 and 6e-5.
_MOST_AMPLITUDES = {1: 3e-3, 2: 2e-2}
#: The outermost nodes may hold this share of the sum.
_MOST_AT_ENDS = 1e-8
_NODES_AT_A_TIME = 2**15


@np.errstate(all="ignore")
def log_normal_means(
    log_integrand: Callable[[Ints, Floats], Floats],
    count: int,
    dimensions: int = 1,
    floor: float = 0.0,
) -> Floats:
    """The log mean of ``count`` functions of standard Normal scores; NaN where it is in doubt.

    ``log_integrand(rows, scores)`` has an axis of the scores for each dimension, and then the rows.
    A mean below ``floor`` need only be as exact as one of that size.
    """
    means, rows = np.full(count, np.nan), np.arange(count)
    reach = _FLOORED_REACH if floor else _REACH
    for step in _STEPS[: len(_STEPS) + 1 - dimensions]:
        scores = np.arange(-reach, reach + step / 2, step)
        own = np.log(step / np.sqrt(2 * np.pi)) - scores**2 / 2
        log_weights = reduce(np.add.outer, [own] * dimensions)[..., None]
        size = max(_NODES_AT_A_TIME // log_weights.size, 1)
        for start in range(0, len(rows), size):
            logs = log_integrand(at := rows[start : start + size], scores) + log_weights
            peaks = np.maximum(logs.reshape(-1, len(at)).max(axis=0), np.log(floor))
            terms = np.exp(np.maximum(logs - peaks, -100))
            # Along rows of memory, a sum has the same order whatever other rows there are.
            totals = terms.reshape(-1, len(at)).T.copy().sum(axis=1)
            sizes = totals + np.exp(np.log(floor) - peaks)
            is_resolved = _is_resolved(terms, sizes, np.inf if floor else _MOST_AT_ENDS)
            means[at] = np.where(is_resolved, peaks + np.log(totals), np.nan)
        rows = rows[np.isnan(means[rows])]
    return means


def _is_resolved(terms: Floats, totals: Floats, most_at_ends: float) -> Bools:
    phases = 2 * np.pi * _FREQUENCY * np.arange(len(terms))
    weights = np.array([np.cos(phases), np.sin(phases), np.isin(phases, phases[[0, -1]])])
    is_resolved, most = np.ones(len(totals), bool), _MOST_AMPLITUDES[terms.ndim - 1]
    for axis in range(terms.ndim - 1):
        cosine, sine, ends = np.tensordot(weights, terms, (1, axis))
        spectrum = np.fft.fftn(cosine + 1j * sine, axes=range(terms.ndim - 2))
        is_resolved &= np.abs(spectrum).reshape(-1, len(totals)).max(0) < most * totals
        is_resolved &= ends.reshape(-1, len(totals)).sum(axis=0) < most_at_ends * totals
    return is_resolved
