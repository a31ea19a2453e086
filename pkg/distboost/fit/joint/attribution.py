"""Shares a joint fit's risk reduction among its terms, whatever the order in which they entered."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from distboost._arrays import Bools, Floats, Ints
from distboost.families.roles import roles
from distboost.fit.problem import Problem
from distboost.fit.start import Start

#: Of the refitted constants, in log-likelihood a row.
_PRECISION = 1e-7


def attribute(
    problem: Problem,
    start: Start,
    risk_with: Callable[[Bools, float], float],
    risk: float,
    parameters: Ints,
    signals: Floats,
) -> Floats:
    """The locations' terms are put in first, then the scales', and so on, with refitted constants.

    ``signals`` has half of each term's information-weighted sum of squares. ``risk_with`` takes
    the predictors that are in, and a precision.
    """
    role = roles(problem.family)
    present = np.unique(role[parameters]).tolist()
    risks = [start.risk, *(risk_with(role <= last, _PRECISION) for last in present[:-1])]
    gains = np.zeros(len(signals))
    for own, total in zip(present, -np.diff([*risks, risk]), strict=False):
        terms = role[parameters] == own
        # A location that was fitted beside a varying scale can do harm beside a constant one.
        least = min(0.01 * abs(start.risk - risk), signals[terms].sum())
        gains[terms] = _level_off(
            signals[terms], max(total, least) if np.isfinite(total) else least
        )
    if not gains.sum() > 0:
        gains[:] = 1.0
    return gains / max(gains.sum(), 1e-300) * (start.risk - risk)


def _level_off(signals: Floats, total: float) -> Floats:
    """Each term's part of the ``total`` if what is still unexplained is always cut from the top.

    That is the limit of small greedy steps. With E unexplained, the risk is taken to exceed its
    least by a log(1 + E / a), as it does for a Normal's mean; the total fixes a.
    """
    whole = signals.sum()
    if not 0 < total < 0.999 * whole:
        return signals / (whole or 1.0) * total
    share = total / whole
    scale = whole * brentq(lambda a: a * np.log1p(1 / a) - share, 1e-4 * share, 1e3)
    order = np.argsort(signals, kind="stable")
    left = np.arange(len(signals), 0, -1)
    unexplained = np.cumsum(np.diff(signals[order], prepend=0.0) * left)
    gains = np.empty(len(signals))
    gains[order] = np.cumsum(np.diff(scale * np.log1p(unexplained / scale), prepend=0.0) / left)
    return gains
