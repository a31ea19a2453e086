"""Bounds under which a fit's line search refuses to take a size past zero."""

from __future__ import annotations

import numpy as np

from distboost._arrays import Bools, Floats
from distboost.families.base import Family


def with_barriers(family: Family, bounds: Floats, is_plain: Bools) -> Floats:
    """Without the lower bounds of sizes under power links, so that beyond zero the risk is NaN.

    A clamp would hold a row there for good, as it has no score. Only a density falls towards that
    end; the probability of a zero or of an interval can be greatest at it, and keeps its clamp.
    So does a predictor that may start beyond zero: one not ``is_plain``, with an offset or without
    a constant.
    """
    is_open = np.isinf(bounds[:, 4]) & (bounds[:, 0] > 0) & is_plain
    for margin, own in family.margin_slices():
        is_open[own] &= margin.continuous and margin.is_exact and not margin.calls_back
    opened = bounds.copy()
    opened[is_open, 0] = -np.inf
    return opened
