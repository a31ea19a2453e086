"""Families of a positive response."""

from __future__ import annotations

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.catalogue.two_piece import lower_gamma
from distboost.families.definition import Definition, location, size
from distboost.families.sample import Sample
from distboost.families.support import POSITIVE

_MU_SIGMA = (size("mu"), size("sigma"))


def _log_normal_crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    z = (np.log(y) - mu) / sigma
    partial = special.ndtr(z - sigma) - special.ndtr(-sigma / np.sqrt(2))
    return y * special.erf(z / np.sqrt(2)) - 2 * np.exp(mu + sigma**2 / 2) * partial


def _log_logistic_moment(mu: Floats, sigma: Floats, order: int) -> Floats:
    return np.where(sigma > order, mu**order / np.sinc(order / sigma), np.inf)


def _log_logistic_var(mu: Floats, sigma: Floats) -> Floats:
    angle = np.pi / sigma
    excess = np.where(angle < 1e-3, angle**2 / 3 + 2 * angle**4 / 15, np.tan(angle) / angle - 1)
    return np.where(sigma > 2, _log_logistic_moment(mu, sigma, 1) ** 2 * excess, np.inf)


def _log_logistic_crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    z, b = sigma * np.log(y / mu), np.where(sigma > 1.0001, 1 / sigma, np.nan)
    sign = np.where(z > 0, -1, 1)
    near_tail = special.betainc(1 + sign * b, 1 - sign * b, special.expit(sign * z))
    below = np.where(z > 0, 1 - near_tail, near_tail)
    return y * np.tanh(z / 2) + _log_logistic_moment(mu, sigma, 1) * (1 - b - 2 * below)


def _gamma_start(sample: Sample) -> tuple[float, float]:
    # Minka's approximation to the maximum-likelihood shape.
    gap = np.log(sample.mean) - sample.log.mean
    if gap < 1e-8:
        return sample.mean, sample.log.sd
    return sample.mean, np.sqrt(12 * gap / (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)))


def gamma_crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    # SciPy's incomplete gamma function loses digits at larger shapes.
    a = np.where(sigma > 3e-3, sigma**-2, np.nan)
    log_x = np.log(a * y / mu)
    spread = special.poch(a, 0.5) / (a * np.sqrt(np.pi))
    return y * (2 * lower_gamma(a, log_x) - 1) + mu * (1 - 2 * lower_gamma(a + 1, log_x) - spread)


FAMILIES = (
    Definition(
        "LOGNO",
        "Log-normal",
        POSITIVE,
        (location(), size("sigma")),
        start=lambda s: (s.log.mean, s.log.sd),
        mean=lambda mu, sigma: np.exp(mu + sigma**2 / 2),
        var=lambda mu, sigma: np.expm1(sigma**2) * np.exp(2 * mu + sigma**2),
        crps=_log_normal_crps,
    ),
    Definition(
        "LOGLOG",
        "Log-logistic",
        POSITIVE,
        _MU_SIGMA,
        start=lambda s: (np.exp(s.log.mean), np.pi / np.sqrt(3) / s.log.sd),
        mean=lambda mu, sigma: _log_logistic_moment(mu, sigma, 1),
        var=_log_logistic_var,
        crps=_log_logistic_crps,
    ),
    Definition(
        "GA",
        "Gamma",
        POSITIVE,
        _MU_SIGMA,
        start=_gamma_start,
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: (mu * sigma) ** 2,
        crps=gamma_crps,
    ),
)
