"""How return periods and levels translate into the chances and values of one observation."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from distboost._arrays import Floats
from distboost.families.base import MarginFamily
from distboost.families.rows import as_floats
from distboost.families.support import EXCESSES


def rate_and_threshold(
    family: MarginFamily, rate: ArrayLike | None, threshold: ArrayLike | None
) -> tuple[Floats, Floats]:
    """By default there is one maximum in each unit of time. Excesses have no such default."""
    if family.support is EXCESSES and (rate is None or threshold is None):
        raise ValueError(
            f"{family.name} describes excesses, so a return level needs the threshold that was "
            "subtracted, and the rate: the mean number of excesses in a year, or in whichever "
            "unit the periods have."
        )
    rates = as_floats(1.0 if rate is None else rate)
    if (wrong := rates[(rates <= 0) | np.isinf(rates)]).size:
        raise ValueError(f"rate must be positive and finite, not {wrong[0]:g}")
    thresholds = as_floats(0.0 if threshold is None else threshold)
    if np.isinf(thresholds).any():
        raise ValueError("threshold must be finite")
    return rates, thresholds


def exceedance_chance(period: Floats, rate: Floats) -> Floats:
    """Of one observation, for the level that is exceeded once in a period on average."""
    counts = period * rate
    if (is_short := counts < 1 - 1e-12).any():
        period, rate = (np.broadcast_to(own, counts.shape)[is_short][0] for own in (period, rate))
        raise ValueError(
            f"A return period must be at least the mean time between observations, {1 / rate:g}, "
            f"not {period:g}."
        )
    return np.minimum(1 / counts, 1.0)
