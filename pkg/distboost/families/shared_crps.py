"""The CRPS of one distribution at many responses, where each would cost a quadrature."""

from __future__ import annotations

from typing import Any

import numpy as np

from distboost._arrays import Floats

#: Fewer responses lie too far apart to gain.
_MANY = 500
#: A step may hold this probability, and its cdf may bend by this share of the quartiles' range.
_MOST_MASS, _MOST_BEND = 0.02, 1e-8


def shared_crps(distribution: Any, y: Floats) -> Floats:
    """Its slope in y is 2F - 1, so Simpson's rule leads from each response to the next."""
    if len(y) < _MANY or np.prod(distribution.shape) > 1 or not np.isfinite(y).all():
        return distribution.crps(y)
    values, places = np.unique(y, return_inverse=True)
    if distribution.family.discrete:
        return distribution.crps(values)[places]
    gaps, ends = np.diff(values), distribution.cdf(values)
    left, middle, right = ends[:-1], distribution.cdf(values[:-1] + gaps / 2), ends[1:]
    spread = np.ptp(values[[len(values) // 4, 3 * len(values) // 4]])
    is_smooth = np.abs(left - 2 * middle + right) * gaps < _MOST_BEND * spread
    is_smooth &= (right - left < _MOST_MASS) & (gaps < spread) & ~distribution._has_mass(values[1:])
    steps = np.where(is_smooth, gaps * ((left + 4 * middle + right) / 3 - 1), 0)
    rises, is_start = np.append(0, steps.cumsum()), np.append(True, ~is_smooth)
    starts = distribution.crps(values[is_start]) - rises[is_start]
    return (starts[is_start.cumsum() - 1] + rises)[places]
