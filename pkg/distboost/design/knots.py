"""Knots that follow the data, for the joint fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distboost._arrays import Floats
from distboost.design.bases import SplineAxis

#: An axis is compressed beyond Tukey's outer fences, so many interquartile ranges out.
_FENCE = 3.0
#: A few values whose mean gap is so many median gaps, such as tenfold doses, are the knots
#: themselves. With any others, the curve would swing widely across the long gaps.
_GEOMETRIC = 4.0
#: Of more distinct values, about so many evenly ranked ones place the knots.
_MOST = 2**16


def following(axis: SplineAxis, distinct: Floats, count: int, compress: bool) -> SplineAxis:
    """At most ``count`` knots, at the quantiles of a mixture of the values and the whole range."""
    first, third = _quartiles(distinct)
    below, above = first - _FENCE * (third - first), third + _FENCE * (third - first)
    fences = (below, above) if compress else (axis.low, axis.high)
    axis = replace(axis, fences=(*fences, third - first))
    count = max(min(count, len(distinct) - 2), 0)
    ranks = np.append(
        np.arange(0, len(distinct) - 1, 1 + len(distinct) // _MOST), len(distinct) - 1
    )
    unit = np.concatenate([[0.0], axis.to_unit(distinct[ranks[1:-1]]), [1.0]])
    shares, gaps = ranks * (1 / ranks[-1]), np.diff(distinct[ranks])
    if count < len(distinct) - 2 or gaps.mean() < _GEOMETRIC * np.median(gaps):
        shares = (unit + shares) / 2
    knots = axis.from_unit(np.interp(np.arange(1, count + 1) / (count + 1), shares, unit))
    is_increasing = (np.diff([axis.low, *knots, axis.high]) > 0).all()
    return replace(axis, knots=tuple(knots.tolist()) if is_increasing else count)


def reach_of(distinct: Floats) -> float:
    """How far a trend goes on: half the range of even values, and next to nothing for a tail."""
    first, third = _quartiles(distinct)
    return third - first


def with_whole_period(axis: SplineAxis, distinct: Floats) -> SplineAxis:
    """Values on a grid, such as months, come round again one step after the last."""
    gaps = np.diff(distinct)
    steps = gaps / gaps.min()
    is_grid = np.abs(steps - steps.round()).max() < 1e-4 and steps.max() < 1e3
    return replace(axis, high=axis.high + float(gaps.min())) if is_grid else axis


def _quartiles(distinct: Floats) -> list[float]:
    places = np.array([0.25, 0.75]) * (len(distinct) - 1)
    ranks = np.unique([np.floor(places), np.ceil(places)]).astype(np.intp)
    return np.interp(places, ranks, distinct[ranks]).tolist()
