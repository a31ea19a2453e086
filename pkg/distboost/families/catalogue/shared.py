"""Formulas that several groups of families use."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.sample import Sample


def lower_gamma(a: Floats | float, log_x: Floats) -> Floats:
    """The regularised incomplete gamma function, also where x underflows."""
    leading = np.exp(a * log_x - special.gammaln(1 + a))
    return np.where(log_x < -40, leading, special.gammainc(a, np.exp(log_x)))


def log_gamma_moment(a: Floats | float, order: Floats) -> Floats:
    """log E (G / a)^order for a gamma G of shape a, however large. inf if it does not exist."""
    u, end = order / a, a + order
    series = u**2 * (1 / 2 - u * (1 / 6 - u * (1 / 12 - u * (1 / 20 - u / 30))))
    entropy = np.where(np.abs(u) < 1e-3, series, (1 + u) * np.log1p(u) - u)
    stirling = -u / (12 * end) + (a**-3.0 - end**-3.0) / 360
    large = a * entropy - np.log1p(u) / 2 + stirling
    direct = special.gammaln(end) - special.gammaln(a) - order * np.log(a)
    return np.where(end > 0, np.where(np.minimum(a, end) > 200, large, direct), np.inf)


def variance_from_logs(log_mean: Floats, log_mean_square: Floats) -> Floats:
    finite = np.exp(2 * log_mean) * np.expm1(log_mean_square - 2 * log_mean)
    return np.where(log_mean_square < np.inf, finite, np.inf)


def thinned_var(kept: Floats, mean: Floats, var: Floats) -> Floats:
    """The variance once every chance above zero is multiplied by ``kept``."""
    return kept * (var + (1 - kept) * mean**2)


def thinned_crps(kept: Floats, crps: Callable[[Floats], Floats], y: Floats) -> Floats:
    """The CRPS once every chance above zero is multiplied by ``kept``, which may exceed 1."""
    return (1 - kept) * (y - kept * crps(np.zeros(()))) + kept * crps(y)


def share_of(sample: Sample, value: float) -> float:
    """The share of the sample at a point mass; small, if none of it is."""
    return sample.average(sample.y == value) or 1e-3
