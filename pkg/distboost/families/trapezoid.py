"""Means over Normal effects by the trapezoid rule, where it can be seen to be exact."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import special

from distboost._arrays import Bools, Floats, Ints
from distboost.families.quadrature import normal_rule

#: The steps that are tried in turn, and how far out the nodes go, in standard deviations.
_STEPS, _REACH, _FLOORED_REACH = (0.5, 0.25, 0.125), 7.5, 5.0
#: The rule's error is the integrand's spectrum at one cycle a step. It is measured at this many
#: cycles, where aliasing cannot cancel it, and where it is about the error to this same power.
_FREQUENCY = 0.4
#: By the number of dimensions. The errors are then about 5e-7 and 6e-5.
_MOST_AMPLITUDES = {1: 3e-3, 2: 2e-2}
#: The outermost nodes may hold this share of the sum.
_MOST_AT_ENDS = 1e-8
#: A mean with a floor is first tried on a Gauss-Hermite rule of this order, whose error is about
#: the square of the last two coefficients that it finds. They may be this share of the mean.
_HERMITE_ORDER, _MOST_COEFFICIENTS = 9, 4e-4
#: For `normal_moments`. Its amplitudes are lower, so that even a kink leaves six digits.
_MOMENT_STEPS, _MOMENT_REACH, _MOST_MOMENT_AMPLITUDE = (0.4, 0.2), 7.6, 2e-5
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
    A mean below ``floor`` need only be as exact as one of that size; the functions must then be
    monotone.
    """
    means, rows = np.full(count, np.nan), np.arange(count)
    reach = _FLOORED_REACH if floor else _REACH
    if floor and dimensions == 1:
        for at in _runs(rows, _HERMITE_ORDER):
            means[at] = _by_hermite(log_integrand(at, normal_rule(_HERMITE_ORDER)[0]), floor)
        rows = rows[np.isnan(means)]
    for step in _STEPS[: len(_STEPS) + 1 - dimensions]:
        scores = np.arange(-reach, reach + step / 2, step)
        own = np.log(step / np.sqrt(2 * np.pi)) - scores**2 / 2
        log_weights = reduce(np.add.outer, [own] * dimensions)[..., None]
        for at in _runs(rows, log_weights.size):
            logs = log_integrand(at, scores) + log_weights
            peaks = np.maximum(logs.reshape(-1, len(at)).max(axis=0), np.log(floor))
            terms = np.exp(np.maximum(logs - peaks, -100))
            totals = _sums(terms.reshape(-1, len(at)))
            sizes = totals + np.exp(np.log(floor) - peaks)
            most = _MOST_AMPLITUDES[dimensions], np.inf if floor else _MOST_AT_ENDS
            is_resolved = _is_resolved(terms, sizes, *most)
            means[at] = np.where(is_resolved, peaks + np.log(totals), np.nan)
        rows = rows[np.isnan(means[rows])]
    return means


@np.errstate(all="ignore")
def normal_moments(
    values_and_factors: Callable[[Ints, Floats], tuple[Floats, Floats]], count: int, power: int
) -> Floats:
    """The mean, or with a ``power`` of two the variance, of ``count`` functions of a Normal score.

    The score's density is multiplied by the factors. It gives NaN where it is in doubt.
    """
    moments, rows = np.full(count, np.nan), np.arange(count)
    for step in _MOMENT_STEPS:
        scores = np.arange(-_MOMENT_REACH, _MOMENT_REACH + step / 2, step)
        density = (step * np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi))[:, None]
        for at in _runs(rows, len(scores)):
            values, factors = values_and_factors(at, scores)
            weights = np.broadcast_to(density * factors, values.shape)
            total = _sums(weights)
            mean = _sums(weights * values) / total
            terms = weights * (values - mean) ** power
            size, most = _sums(np.abs(terms)), (_MOST_MOMENT_AMPLITUDE, _MOST_AT_ENDS)
            is_resolved = _is_resolved(terms, size, *most) & (np.abs(total - 1) < _MOST_AT_ENDS)
            moments[at] = np.where(is_resolved, mean if power == 1 else size, np.nan)
        rows = rows[np.isnan(moments[rows])]
    return moments


def _runs(rows: Ints, nodes: int) -> list[Ints]:
    size = max(_NODES_AT_A_TIME // nodes, 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _sums(terms: Floats) -> Floats:
    """Over the first axis, in the same order whatever other rows there are."""
    return reduce(np.add, terms) if len(terms) <= _HERMITE_ORDER else terms.T.copy().sum(axis=1)


def _by_hermite(logs: Floats, floor: float) -> Floats:
    """Of a function that only rises or falls, so that it can hide nothing between the nodes."""
    scores, weights = normal_rule(len(logs))
    terms, degrees = weights[:, None] * np.exp(logs), len(logs) - np.array([[1], [2]])
    polynomials = special.eval_hermitenorm(degrees, scores) / np.sqrt(special.factorial(degrees))
    means, last = _sums(terms), np.abs(polynomials @ terms).sum(axis=0)
    return np.where(last < _MOST_COEFFICIENTS * (means + floor), np.log(means), np.nan)


def _is_resolved(terms: Floats, totals: Floats, most: float, most_at_ends: float) -> Bools:
    phases = 2 * np.pi * _FREQUENCY * np.arange(len(terms))
    weights = np.array([np.cos(phases), np.sin(phases)])
    is_resolved = np.ones(len(totals), bool)
    for axis in range(terms.ndim - 1):
        cosine, sine = np.tensordot(weights, terms, (1, axis))
        ends = np.abs(terms.take([0, -1], axis))
        spectrum = np.fft.fftn(cosine + 1j * sine, axes=range(terms.ndim - 2))
        is_resolved &= np.abs(spectrum).reshape(-1, len(totals)).max(0) < most * totals
        is_resolved &= ends.reshape(-1, len(totals)).sum(axis=0) < most_at_ends * totals
    return is_resolved
