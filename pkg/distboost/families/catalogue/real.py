"""Families on the whole real line."""

from __future__ import annotations

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.catalogue import two_piece
from distboost.families.catalogue.two_piece import HalfPower, HalfT
from distboost.families.definition import (
    Definition,
    degrees_of_freedom,
    location,
    power,
    size,
    skewness,
)
from distboost.families.support import REAL

_MU_SIGMA = (location(), size("sigma"))


def _normal_crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    x = (y - mu) / (sigma * np.sqrt(2))
    return (y - mu) * special.erf(x) + sigma * (np.sqrt(2) * np.exp(-(x**2)) - 1) / np.sqrt(np.pi)


FAMILIES = (
    Definition(
        "NO",
        "Normal",
        REAL,
        _MU_SIGMA,
        start=lambda s: (s.mean, s.sd),
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: sigma**2,
        crps=_normal_crps,
    ),
    Definition(
        "TF",
        "Student t",
        REAL,
        (*_MU_SIGMA, degrees_of_freedom("nu")),
        start=lambda s: (s.median, 0.95 * s.spread, 8.0),
        mean=lambda mu, sigma, nu: two_piece.mean(HalfT(nu), mu, sigma, 1.0),
        var=lambda mu, sigma, nu: two_piece.var(HalfT(nu), sigma, 1.0),
        crps=lambda y, mu, sigma, nu: two_piece.crps(HalfT(nu), y, mu, sigma, 1.0),
    ),
    Definition(
        "SEP3",
        "Skew exponential power type 3",
        REAL,
        (*_MU_SIGMA, skewness("nu"), power("tau")),
        start=lambda s: (s.mean, 0.82 * s.sd, 1.0, 1.5),
        mean=lambda mu, sigma, nu, tau: two_piece.mean(HalfPower(tau), mu, sigma, nu),
        var=lambda mu, sigma, nu, tau: two_piece.var(HalfPower(tau), sigma, nu),
        crps=lambda y, mu, sigma, nu, tau: two_piece.crps(HalfPower(tau), y, mu, sigma, nu),
    ),
)
