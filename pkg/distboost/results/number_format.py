"""How a journal prints estimates, intervals and p-values."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from distboost._util.arguments import whole_number
from distboost.plots.forest import Writer


def checked_digits(digits: int | None) -> int | None:
    return None if digits is None else whole_number("digits", digits, least=0, most=7)


def interval_writer(table: pd.DataFrame, digits: int | None) -> Writer:
    """For a table's ``lower`` and ``upper``, which share two or three decimals by default.

    An interval that is narrower still gets as many as it needs.
    """
    widths = (table["upper"] - table["lower"]).to_numpy()
    shared = min(max(map(_decimals, widths[widths > 0]), default=2), 3)

    def write(estimate: float, lower: float, upper: float) -> str:
        own = max(min(shared, 2 if upper - lower > 2 else 3), _decimals(upper - lower))
        own = own if digits is None else digits
        middle, low, high = (number(value, own) for value in (estimate, lower, upper))
        return f"{middle} ({'no interval' if np.isnan(lower + upper) else f'{low} to {high}'})"

    return write


def _decimals(width: float) -> int:
    if not 0 < width < 200:
        return 0
    return max(math.ceil(-math.log10(width / 2)), 2)


def number(value: float, digits: int) -> str:
    if digits > 7 or abs(value) >= 1e7:
        return f"{value:.3g}" if abs(value) < 0.1 or abs(value) >= 1e7 else f"{value:.{digits}f}"
    text = f"{value:.{digits}f}"
    return text if float(text) else text.lstrip("-")


def p_value(value: float) -> str:
    return "" if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"
