"""What keeps a joint fit within a parameter's range, under a link that would let it leave."""

from __future__ import annotations

import numpy as np

from distboost._arrays import Bools, Floats
from distboost.families.base import Family
from distboost.families.links import linked_ends
from distboost.families.univariate import UnivariateFamily

#: A constraint lies this share of the way from the end of the range to the start.
_GAP = 1e-6


def _range_ends(family: Family) -> Floats:
    """A row per parameter: the least and the greatest predictor that gives it a value."""
    ends = np.tile([-np.inf, np.inf], (len(family.parameters), 1))
    for margin, own in family.margin_slices():
        if isinstance(margin, UnivariateFamily):
            pairs = zip(margin.links.values(), margin.definition.parameters, strict=True)
            ends[own] = [linked_ends(*pair) for pair in pairs]
    return ends


def constrained_bounds(
    family: Family, bounds: Floats, response: Floats, weights: Floats, is_plain: Bools
) -> tuple[Floats, Floats]:
    """The bounds for the record, and those for `Family.likelihood` in the fit.

    A clamp would hold a row beyond the end for good, as it has no score. A density falls towards
    a size of zero, so that bound goes, and the line search refuses the NaN beyond it. But the
    probability of a zero or of an interval can be greatest at the end, and a predictor that is not
    ``is_plain`` (with an offset, or without a constant) may start beyond it. Those get a penalty,
    whose unit is a typical row's information, in two more columns.
    """
    is_open = np.isinf(bounds[:, 4]) & (bounds[:, 0] > 0) & is_plain
    for margin, own in family.margin_slices():
        is_open[own] &= margin.continuous and margin.is_exact and not margin.calls_back
    ends = _range_ends(family)
    ends[is_open, 0] = -np.inf
    bounds, information = bounds.copy(), np.zeros((len(bounds), 2))
    if np.isfinite(ends).any():
        start, used = family.initial(response, weights), weights > 0
        eta = np.tile(start, (used.sum(), 1))
        curvatures = family.likelihood(bounds).evaluate(response[used], eta)[2]
        for k, side in np.argwhere(np.isfinite(ends)):
            gap = _GAP * (start[k] - ends[k, side])
            # A bound that is further from the end is a limit of the family.
            if abs(bounds[k, side] - ends[k, side]) < 10 * abs(gap):
                bounds[k, side] = ends[k, side] + gap
                information[k, side] = np.average(curvatures[:, k], weights=weights[used])
        bounds[:, 2:4] = bounds[:, 2:4].clip(bounds[:, :1], bounds[:, 1:2])
    of_fit = np.hstack([bounds, information])
    of_fit[is_open, 0] = -np.inf
    return bounds, of_fit
