"""What a float of few bits stands for: 6.1 in float32 is 6.1, not 6.099999904632568."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats

#: From here on, a float no longer holds every whole number.
LARGEST_EXACT = 2**53
#: Larger powers of ten are not exact as floats.
_LARGEST_POWER = 22


def shortest_decimals(values: NDArray[Any]) -> Floats:
    """For each float32 or float16, the decimal that prints for it. Whole numbers are kept."""
    result = values.astype(np.float64)
    rows = np.flatnonzero(np.isfinite(result) & (result != np.rint(result)))
    exponents = np.floor(np.log10(np.abs(result[rows])))
    least = np.finfo(values.dtype).precision
    # Printing every value would do, but takes twenty times as long.
    for digits in range(least, least + 4):
        powers = digits - 1 - exponents
        rounded = np.rint(result[rows] * 10.0**powers) / 10.0**powers
        found = (rounded.astype(values.dtype) == values[rows]) & (powers <= _LARGEST_POWER)
        result[rows[found]] = rounded[found]
        rows, exponents = rows[~found], exponents[~found]
    result[rows] = values[rows].astype(str).astype(np.float64)
    return result


def rounded_to(value: float, precision: type) -> float:
    """The decimal that a column of this type holds for a number."""
    with np.errstate(over="ignore"):
        return float(shortest_decimals(np.array([value]).astype(precision))[0])
