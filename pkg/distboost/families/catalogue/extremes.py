"""Families of block maxima, of excesses over a threshold, and of losses with a Pareto tail."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.definition import Definition, Limits, Parameter, location, shape, size
from distboost.families.observed import Observed
from distboost.families.sample import Sample
from distboost.families.support import EXCESSES, POSITIVE, REAL

#: Below -1 the likelihood has no maximum, and below -1/2 its maximum is not asymptotically Normal.
#: The short step also sets the weak prior that keeps a selected fit to a short record from them.
_NU = Parameter("nu", "identity", "identity", lambda *_: Limits(-0.95, 5.0, -0.5, 1.0, 0.4))

#: The Taylor series of `_log_gamma_bend`, and where it is exact to rounding.
_BEND, _NEAR_ZERO = special.zeta(np.arange(2, 16)) / np.arange(2, 16), 0.05
#: Within this of zero, where the closed form cancels, the CRPS is a straight line in nu.
_STRAIGHT = 2e-5
#: Excesses are refused if their least is so far above zero this rarely.
_CHANCE = 1e-4


def _log_gamma_bend(nu: Floats) -> Floats:
    """(log Gamma(1 - nu) - Euler's constant nu) / nu^2."""
    direct = (special.gammaln(1 - nu) - np.euler_gamma * nu) / nu**2
    return np.where(np.abs(nu) < _NEAR_ZERO, np.polynomial.polynomial.polyval(nu, _BEND), direct)


def _gev_mean(mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    slope = np.euler_gamma + nu * _log_gamma_bend(nu)
    return np.where(nu < 1, mu + sigma * slope * special.exprel(nu * slope), np.inf)


def _gev_var(mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    bend = 4 * _log_gamma_bend(2 * nu) - 2 * _log_gamma_bend(nu)
    finite = (sigma * special.gamma(1 - nu)) ** 2 * bend * special.exprel(nu**2 * bend)
    return np.where(nu < 0.5, finite, np.inf)


def _reduced(z: Floats, nu: Floats) -> Floats:
    """log(1 + nu z) / nu, which is infinite beyond the end point."""
    return np.where(nu == 0, z, np.log1p(np.maximum(nu * z, -1)) / nu)


def _through_zero(function: Callable[[Floats], Floats], nu: Floats) -> Floats:
    is_near = np.abs(nu) < _STRAIGHT
    result = function(np.where(is_near, _STRAIGHT, nu))
    if not is_near.any():
        return result
    below = function(np.array(-_STRAIGHT))
    return np.where(is_near, result + (below - result) * (1 - nu / _STRAIGHT) / 2, result)


def _gev_crps(y: Floats, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    z = (y - mu) / sigma

    def standard(nu: Floats) -> Floats:
        """Friederichs and Thorarinsdottir (2012)."""
        hazard = np.exp(-_reduced(z, nu))
        spread = special.gamma(1 - nu) * (2**nu - 2 * special.gammainc(1 - nu, hazard))
        return (z + 1 / nu) * (2 * np.exp(-hazard) - 1) - spread / nu

    return np.where(nu < 0.999, sigma * _through_zero(standard, nu), np.nan)


def _gev_start(sample: Sample) -> tuple[float, float, float]:
    """A Gumbel, under which every response is possible."""
    sigma = sample.sd * np.sqrt(6) / np.pi
    return sample.log_mean_exp(-1 / sigma), sigma, 0.0


def _gpd_mean(sigma: Floats, nu: Floats) -> Floats:
    return np.where(nu < 1, sigma / (1 - nu), np.inf)


def _gpd_var(sigma: Floats, nu: Floats) -> Floats:
    return np.where(nu < 0.5, _gpd_mean(sigma, nu) ** 2 / (1 - 2 * nu), np.inf)


def _gpd_crps(y: Floats, sigma: Floats, nu: Floats) -> Floats:
    w = _reduced(y / sigma, nu)
    capped_mean = np.where(nu == 1, w, np.expm1((nu - 1) * w) / (nu - 1))
    return np.where(nu < 2, y + sigma * (1 / (2 - nu) - 2 * capped_mean), np.inf)


def _check_excesses(seen: Observed, column: str) -> None:
    """Any mixture of these densities falls, so half of it is spread at least evenly to the median.

    One step between recorded values is allowed, as excesses are often rounded.
    """
    values = np.unique(seen.lower)
    if values[0] <= 0:
        return
    gap = values[0] - np.diff(values[:10]).min(initial=values[0])
    if len(seen.y) * np.log1p(-gap / (2 * np.median(seen.upper))) < np.log(_CHANCE):
        raise ValueError(
            f"the GPD family is for excesses over a threshold, which begin at 0, but the response "
            f"{column!r} begins at {values[0]:.6g}.{EXCESSES.advice}"
        )


FAMILIES = (
    Definition(
        "GEV",
        "Generalised extreme value",
        REAL,
        (location(), size("sigma"), _NU),
        nouns=("location", "scale", "shape"),
        start=_gev_start,
        mean=_gev_mean,
        var=_gev_var,
        crps=_gev_crps,
        end_moves=True,
    ),
    Definition(
        "GPD",
        "Generalised Pareto",
        EXCESSES,
        (size("sigma"), _NU),
        nouns=("scale", "shape"),
        start=lambda s: (s.mean, 0.0),
        mean=_gpd_mean,
        var=_gpd_var,
        crps=_gpd_crps,
        end_moves=True,
        first_shape=1,
        check=_check_excesses,
    ),
    Definition(
        "PARETO2",
        "Pareto type 2",
        POSITIVE,
        (size("mu"), shape("sigma", hard=(1e-6, 100.0), soft=(0.02, 5.0))),
        nouns=("scale", "inverse tail index"),
        start=lambda s: (s.median / (np.sqrt(2) - 1), 0.5),
        mean=lambda mu, sigma: _gpd_mean(mu * sigma, sigma),
        var=lambda mu, sigma: _gpd_var(mu * sigma, sigma),
        crps=lambda y, mu, sigma: _gpd_crps(y, mu * sigma, sigma),
        first_shape=1,
    ),
)
