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
    shape,
    size,
    skewness,
)
from distboost.families.sample import Sample
from distboost.families.support import REAL

_MU_SIGMA = (location(), size("sigma"))
_HALF_NORMAL = HalfPower(np.array(2.0))


def _normal_crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    x = (y - mu) / (sigma * np.sqrt(2))
    return (y - mu) * special.erf(x) + sigma * (np.sqrt(2) * np.exp(-(x**2)) - 1) / np.sqrt(np.pi)


def _logistic_crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    z = np.abs(y - mu) / sigma
    return sigma * (z + 2 * np.log1p(np.exp(-z)) - 1)


def _extreme(name: str, title: str, sign: int) -> Definition:
    """sign (y - mu) / sigma is the log of a standard exponential."""

    def start(sample: Sample) -> tuple[float, float]:
        sigma = sample.sd * np.sqrt(6) / np.pi
        return sample.log_mean_exp(sign / sigma), sigma

    def crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
        z = sign * (y - mu) / sigma
        integral = np.where(z < -40, -z - np.euler_gamma, special.exp1(np.exp(z)))
        return sigma * (z + np.euler_gamma - np.log(2) + 2 * integral)

    return Definition(
        name,
        title,
        REAL,
        _MU_SIGMA,
        nouns=("mode", "scale"),
        start=start,
        mean=lambda mu, sigma: mu - sign * np.euler_gamma * sigma,
        var=lambda mu, sigma: (np.pi * sigma) ** 2 / 6,
        crps=crps,
    )


def _power_crps(y: Floats, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    half = HalfPower(nu)
    return two_piece.crps(half, y, mu, sigma / np.sqrt(half.mean_square()), 1.0)


def _skew_normal_shift(nu: Floats | float) -> Floats:
    return np.sqrt(2 / np.pi) * nu / np.hypot(1, nu)


def _skew_normal_start(sample: Sample, side: int = 1) -> tuple[float, float, float]:
    # The score of every sample vanishes at nu = 0, so the start keeps to the side of its skewness.
    skew = side * sample.average(((sample.y - sample.mean) / sample.sd) ** 3)
    nu = float(np.copysign(np.interp(abs(skew), [0.05, 0.45, 0.8], [0.7, 2.0, 4.0]), skew))
    shift = float(_skew_normal_shift(nu))
    sigma = sample.sd / np.sqrt(1 - shift**2)
    return sample.mean - sigma * shift, sigma, nu


def _mean_cosh(order: Floats) -> Floats:
    """E cosh(order asinh Z) for a standard normal Z."""
    bessel = special.kve((order + 1) / 2, 0.25) + special.kve((order - 1) / 2, 0.25)
    return bessel / np.sqrt(8 * np.pi)


def _sinh_arcsinh_var(mu: Floats, sigma: Floats, nu: Floats, tau: Floats) -> Floats:
    mean_square = (np.cosh(2 * nu / tau) * _mean_cosh(2 / tau) - 1) / 2
    return sigma**2 * (mean_square - (np.sinh(nu / tau) * _mean_cosh(1 / tau)) ** 2)


def _johnson_crps(y: Floats, mu: Floats, sigma: Floats, nu: Floats, tau: Floats) -> Floats:
    # x = sinh((score + nu) / tau) is a difference of two log-normal variables.
    a, tilt, growth = np.where(tau < 1e6, 1 / tau, np.nan), nu / tau, np.exp(tau**-2 / 2)
    sd = np.sqrt(np.expm1(a**2) * (growth**2 * np.cosh(2 * tilt) + 1) / 2)
    x = growth * np.sinh(tilt) + sd * (y - mu) / sigma
    score = tau * np.arcsinh(x) - nu
    rising = special.ndtr(-a / np.sqrt(2)) - special.ndtr(score - a)
    falling = special.ndtr(-a / np.sqrt(2)) - special.ndtr(-score - a)
    halves = np.exp(tilt) * rising + np.exp(-tilt) * falling
    return sigma / sd * (x * special.erf(score / np.sqrt(2)) + growth * halves)


FAMILIES = (
    Definition(
        "NO",
        "Normal",
        REAL,
        _MU_SIGMA,
        nouns=("mean", "standard deviation"),
        start=lambda s: (s.mean, s.sd),
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: sigma**2,
        crps=_normal_crps,
        normal_as="identity",
    ),
    Definition(
        "LO",
        "Logistic",
        REAL,
        _MU_SIGMA,
        nouns=("mean", "scale"),
        start=lambda s: (s.median, s.average(np.abs(s.y - s.median)) / np.log(4)),
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: (np.pi * sigma) ** 2 / 3,
        crps=_logistic_crps,
    ),
    _extreme("GU", "Gumbel, skewed to the left", 1),
    _extreme("RG", "Reverse Gumbel, skewed to the right", -1),
    Definition(
        "TF",
        "Student t",
        REAL,
        (*_MU_SIGMA, degrees_of_freedom("nu")),
        nouns=("median", "scale", "degrees of freedom"),
        start=lambda s: (s.median, 0.95 * s.spread, 8.0),
        mean=lambda mu, sigma, nu: two_piece.mean(HalfT(nu), mu, sigma, 1.0),
        var=lambda mu, sigma, nu: two_piece.var(HalfT(nu), sigma, 1.0),
        crps=lambda y, mu, sigma, nu: two_piece.crps(HalfT(nu), y, mu, sigma, 1.0),
    ),
    Definition(
        "PE",
        "Power exponential",
        REAL,
        (*_MU_SIGMA, power("nu")),
        nouns=("mean", "standard deviation", "tail power"),
        start=lambda s: (s.mean, s.sd, 1.5),
        mean=lambda mu, sigma, nu: mu,
        var=lambda mu, sigma, nu: sigma**2,
        crps=_power_crps,
    ),
    Definition(
        "SN1",
        "Skew normal type 1",
        REAL,
        (*_MU_SIGMA, shape("nu", hard=(-200, 200), soft=(-10, 10), scale="identity")),
        nouns=("location", "scale", "skewness parameter"),
        start=_skew_normal_start,
        mirrored_start=lambda s: _skew_normal_start(s, -1),
        mean=lambda mu, sigma, nu: mu + sigma * _skew_normal_shift(nu),
        var=lambda mu, sigma, nu: sigma**2 * (1 - _skew_normal_shift(nu) ** 2),
    ),
    Definition(
        "SN2",
        "Skew normal type 2",
        REAL,
        (*_MU_SIGMA, skewness("nu")),
        nouns=("mode", "scale", "skewness parameter"),
        start=lambda s: (s.mean, s.sd, 1.0),
        mean=lambda mu, sigma, nu: two_piece.mean(_HALF_NORMAL, mu, sigma, nu),
        var=lambda mu, sigma, nu: two_piece.var(_HALF_NORMAL, sigma, nu),
        crps=lambda y, mu, sigma, nu: two_piece.crps(_HALF_NORMAL, y, mu, sigma, nu),
    ),
    Definition(
        "SEP3",
        "Skew exponential power type 3",
        REAL,
        (*_MU_SIGMA, skewness("nu"), power("tau")),
        nouns=("mode", "scale", "skewness parameter", "tail power"),
        start=lambda s: (s.mean, 0.82 * s.sd, 1.0, 1.5),
        mean=lambda mu, sigma, nu, tau: two_piece.mean(HalfPower(tau), mu, sigma, nu),
        var=lambda mu, sigma, nu, tau: two_piece.var(HalfPower(tau), sigma, nu),
        crps=lambda y, mu, sigma, nu, tau: two_piece.crps(HalfPower(tau), y, mu, sigma, nu),
    ),
    Definition(
        "ST3",
        "Skew t type 3",
        REAL,
        (*_MU_SIGMA, skewness("nu"), degrees_of_freedom("tau")),
        nouns=("mode", "scale", "skewness parameter", "degrees of freedom"),
        start=lambda s: (s.median, 0.95 * s.spread, 1.0, 8.0),
        mean=lambda mu, sigma, nu, tau: two_piece.mean(HalfT(tau), mu, sigma, nu),
        var=lambda mu, sigma, nu, tau: two_piece.var(HalfT(tau), sigma, nu),
        crps=lambda y, mu, sigma, nu, tau: two_piece.crps(HalfT(tau), y, mu, sigma, nu),
    ),
    Definition(
        "SHASHo",
        "Sinh-arcsinh",
        REAL,
        (
            *_MU_SIGMA,
            shape("nu", hard=(-10, 10), soft=(-2, 2), scale="identity"),
            shape("tau", hard=(0.05, 100), soft=(0.1, 4)),
        ),
        nouns=("location", "scale", "skewness parameter", "tail parameter"),
        start=lambda s: (s.median, 0.7 * s.sd, 0.0, 0.8),
        mean=lambda mu, sigma, nu, tau: mu + sigma * np.sinh(nu / tau) * _mean_cosh(1 / tau),
        var=_sinh_arcsinh_var,
    ),
    Definition(
        "JSU",
        "Johnson SU",
        REAL,
        (
            *_MU_SIGMA,
            shape("nu", hard=(-30, 30), soft=(-4, 4), scale="identity"),
            shape("tau", hard=(0.25, 1e3), soft=(0.5, 8)),
        ),
        nouns=("mean", "standard deviation", "skewness parameter", "tail parameter"),
        start=lambda s: (s.median, 1.1 * s.spread, 0.0, 2.0),
        mean=lambda mu, sigma, nu, tau: mu,
        var=lambda mu, sigma, nu, tau: sigma**2,
        crps=_johnson_crps,
    ),
)
