"""A margin's quantiles in the middle of equally likely strata, from few calls of its functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Floats, Ints

STRATA = 256
LEVELS = (np.arange(STRATA) + 0.5) / STRATA
_REACH = special.ndtri(LEVELS[-1])

#: The numbers of quantiles that are tried in turn, at evenly spaced Normal scores.
_NODES = (9, 17, 33, 65)
#: Each polynomial goes through so many. Its error is about this share of their next difference.
_STENCIL, _ERROR_SHARE = 6, 0.005
#: Of the mean error, over the distance between the two nodes next to the quartiles.
_TOLERANCE = 4e-4
#: The cdf of counts is computed at every one of so many, and interpolated in a wider range.
_MOST_COUNTS = 60

#: Gives the quantiles of a few rows at a time, so that they stay in the cache.
Batches = Callable[[slice], Floats]
Transform = Callable[[Floats], Floats]


@np.errstate(all="ignore")
def stratum_quantiles(margin: Any) -> Batches:
    """At the ``LEVELS``, in a row for each of a vector of distributions."""
    support, (rows,) = margin.family.support, margin.shape
    if support.discrete:
        return _of_counts(margin)
    if not support.atoms:
        return _interpolated(margin, np.zeros(rows), np.ones(rows))
    at_levels = level_quantiles(margin)
    return lambda at: at_levels(at, LEVELS)


@np.errstate(all="ignore")
def level_quantiles(margin: Any) -> Callable[[slice, Floats], Floats]:
    """At any levels, with the rows second last. A continuous part gives its nearest stratum's."""
    support, (rows,) = margin.family.support, margin.shape
    if support.discrete:
        # A mixture is always a vector, so the rows go last.
        return lambda at, levels: (
            margin._take(np.arange(rows)[at])._at_level(levels.swapaxes(-1, -2)).swapaxes(-1, -2)
        )
    first, last = (
        margin.mass(end) if end in support.atoms else np.zeros(rows)
        for end in (support.lower, support.upper)
    )
    inner = _interpolated(margin, first, share := np.maximum(1 - first - last, 1e-300))

    def of_batch(at: slice, levels: Floats) -> Floats:
        places = (levels - first[at, None]) * (STRATA / share[at, None])
        nearest = np.fmin(np.fmax(places, 0), STRATA - 1).astype(int)
        values = inner(at).take(nearest + STRATA * np.arange(places.shape[-2])[:, None])
        for end, is_beyond in ((support.lower, places < 0), (support.upper, places > STRATA)):
            values[is_beyond & (end in support.atoms)] = end
        return values

    return of_batch


def _interpolated(margin: Any, first: Floats, share: Floats) -> Batches:
    """Those of the continuous part, which has this ``share`` above the ``first`` point mass.

    They are interpolated on a scale that has no ends. A row that stays rough gets exact ones.
    """
    to_line, from_line = _scale(margin.family.support.lower, margin.family.support.upper)

    def quantiles(rows: Ints, levels: Floats) -> Floats:
        return margin._take(rows)._at_level(first[rows] + share[rows] * levels[:, None])

    rows, nodes = np.arange(len(first)), np.empty(0)
    settled: list[tuple[Ints, Floats, Floats]] = []
    for count in _NODES:
        levels, weights, errors = _rule(count)
        new = to_line(quantiles(rows, levels))
        nodes = np.insert(nodes, np.arange(1, len(nodes)), new, axis=0) if settled else new
        settled.append((rows, nodes, weights))
        spread = nodes[count // 2 + count // 8] - nodes[count // 2 - count // 8]
        error = errors @ np.abs(np.diff(nodes, _STENCIL, axis=0))
        is_rough = ~np.isnan(nodes[0]) & ~(error / spread <= _TOLERANCE)
        rows, nodes = rows[is_rough], nodes[:, is_rough]
        if not len(rows):
            break

    @np.errstate(all="ignore")
    def of_batch(at: slice) -> Floats:
        (_, coarse, weights), *finer = settled
        values = coarse[:, at].T @ weights
        for own, nodes, weights in finer:
            within = slice(*own.searchsorted([at.start, at.stop]))
            values[own[within] - at.start] = nodes[:, within].T @ weights
        values = from_line(values)
        if len(rough := rows[slice(*rows.searchsorted([at.start, at.stop]))]):
            values[rough - at.start] = quantiles(rough, LEVELS).T
        return values

    return of_batch


def _scale(lower: float, upper: float) -> tuple[Transform, Transform]:
    """Takes the support to the whole line, and back again in place."""
    if np.isfinite(lower) and np.isfinite(upper):
        return (
            lambda y: np.log((y - lower) / (upper - y)),
            lambda t: lower + (upper - lower) / (1 + np.exp(np.negative(t, out=t), out=t)),
        )
    if np.isfinite(lower):
        return (
            lambda y: np.log(y - lower),
            lambda t: np.exp(t, out=t) + lower if lower else np.exp(t, out=t),
        )
    return np.asarray, np.asarray


@cache
def _rule(count: int) -> tuple[Floats, Floats, Floats]:
    """The levels that are new among so many nodes; and the weights of all in values and errors."""
    scores = np.linspace(-_REACH, _REACH, count)
    places = np.interp(special.ndtri(LEVELS), scores, np.arange(count))
    first = np.clip(places.astype(int) + 1 - _STENCIL // 2, 0, count - _STENCIL)
    own, weights = np.arange(_STENCIL), np.zeros((count, STRATA))
    lagrange = np.vander(places - first, _STENCIL) @ np.linalg.inv(np.vander(own))
    weights[first + own[:, None], np.arange(STRATA)] = lagrange.T
    errors = _ERROR_SHARE * special.softmax(-(scores[_STENCIL // 2 : -_STENCIL // 2] ** 2) / 2)
    return special.ndtr(scores if count == _NODES[0] else scores[1::2]), weights, errors


def _of_counts(margin: Any) -> Batches:
    """By inverting the cdf, which is taken to be linear between knots."""
    family = margin.family
    if family.has_classes:
        knots = np.tile(np.arange(-1.0, len(family.values))[:, None], margin.shape)
        cdf = margin.cdf(np.append(-np.inf, family.values)[:, None])
    else:
        knots = _count_knots(margin)
        is_new = np.diff(knots, axis=0, prepend=-2) > 0
        cdf = np.fmax.accumulate(margin.cdf(np.where(is_new, knots, np.nan)))
    is_unknown = np.isnan(cdf[-1])
    cdf[-1] = np.fmax(cdf[-1], LEVELS[-1])
    cdf[:, is_unknown] = knots[:, is_unknown] = 0

    def of_batch(at: slice) -> Floats:
        # Rows are laid end to end, so that one call serves them all.
        starts = 2.0 * np.arange(len(is_unknown[at]))[:, None]
        edges = (cdf[:, at].T + starts).ravel()
        counts = np.ceil(np.interp(starts + LEVELS, edges, knots[:, at].T.ravel()))
        values = family.values[counts.astype(int)] if family.has_classes else counts
        values[is_unknown[at]] = np.nan
        return values

    return of_batch


def _count_knots(margin: Any) -> Floats:
    """-1, 0, and the range of the quantiles above zero: all of it, or closest at its ends."""
    above_zero = np.searchsorted(LEVELS[:-1], margin.cdf(0.0), side="right")
    low, high = margin._at_level(LEVELS[[above_zero, np.full(margin.shape, -1)]])
    low = np.maximum(low - 1, 0)
    width, most = high - low, np.ceil(_MOST_COUNTS * np.pi / 2)
    widest = np.fmax.reduce(width, initial=0)
    steps = np.arange(1 + (widest if widest <= _MOST_COUNTS else most))[:, None]
    curved = np.round(width * np.sin(steps / most * np.pi / 2) ** 2)
    inner = low + np.where(width <= _MOST_COUNTS, np.minimum(steps, width), curved)
    return np.vstack([np.full(margin.shape, -1.0), np.zeros(margin.shape), inner])
