"""A margin's probabilities as logits, which keep both tails."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Floats

#: The logits of the probabilities at the ends of an interval. They are equal for a point.
Ends = tuple[Floats, Floats]


@np.errstate(invalid="ignore")
def logits_of_ends(margin: Any, lower: Floats, upper: Floats) -> Ends:
    """Where (lower, upper] lies in a margin. A value with a mass is the whole step of its cdf."""

    def logit(y: Floats) -> Floats:
        return y if np.isinf(y).all() else margin._logit(y)

    family, is_exact, high = margin.family, lower == upper, logit(upper)
    is_point = is_exact if family.continuous else is_exact & ~margin._has_mass(upper)
    if np.all(is_point):
        return high, high
    if not is_exact.any():
        return logit(lower), high
    before = upper - 1 if family.discrete else np.nextafter(upper, -np.inf)
    start = np.where(is_exact, np.where(is_point, np.nan, before), lower)
    return np.where(is_point, high, logit(start)), high


@np.errstate(all="ignore")
def log_between(lower: Floats, upper: Floats) -> Floats:
    """The log of the probability between two logits."""
    gap = lower - upper
    rest = np.where(gap < -1, np.log1p(-np.exp(gap)), np.log(-np.expm1(gap)))
    logs = special.log_expit(upper) + special.log_expit(-lower) + rest
    return np.where(lower >= upper, -np.inf, logs)
