"""Families of a positive response."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from distboost import _core
from distboost._arrays import Floats
from distboost.families.catalogue.shared import (
    log_gamma_moment,
    lower_gamma,
    share_of,
    thinned_crps,
    thinned_var,
    variance_from_logs,
)
from distboost.families.definition import Definition, exponent, location, rare, shape, size
from distboost.families.rows import in_core
from distboost.families.sample import Sample
from distboost.families.support import NON_NEGATIVE, POSITIVE

_MU_SIGMA = (size("mu"), size("sigma"))


def _log_normal_crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    z = (np.log(y) - mu) / sigma
    partial = special.ndtr(z - sigma) - special.ndtr(-sigma / np.sqrt(2))
    return y * special.erf(z / np.sqrt(2)) - 2 * np.exp(mu + sigma**2 / 2) * partial


def _log_normal_restricted(t: Floats, mu: Floats, sigma: Floats) -> Floats:
    z = (np.log(t) - mu) / sigma
    return np.exp(mu + sigma**2 / 2 + special.log_ndtr(z - sigma)) + t * special.ndtr(-z)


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


def _log_logistic_restricted(t: Floats, mu: Floats, sigma: Floats) -> Floats:
    z, b = sigma * np.log(t / mu), np.where(sigma > 1.0001, 1 / sigma, np.nan)
    first = np.where(z > 0, 1 - b, b)
    near_tail = special.betainc(first, 1 - first, special.expit(-np.abs(z)))
    share = np.where(z > 0, 1 - near_tail, near_tail)
    return np.where(z < -40, t, _log_logistic_moment(mu, sigma, 1) * share)


def _gamma_restricted(t: Floats, mu: Floats, sigma: Floats) -> Floats:
    a = np.where(sigma > 3e-3, sigma**-2, np.nan)
    return mu * special.gammainc(a + 1, a * t / mu) + t * special.gammaincc(a, a * t / mu)


def _gamma_start(sample: Sample) -> tuple[float, float]:
    # Minka's approximation to the maximum-likelihood shape.
    gap = np.log(sample.mean) - sample.log.mean
    if gap < 1e-8:
        return sample.mean, sample.log.sd
    return sample.mean, np.sqrt(12 * gap / (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)))


def _gamma_crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    # SciPy's incomplete gamma function loses digits at larger shapes.
    a = np.where(sigma > 3e-3, sigma**-2, np.nan)
    log_x = np.log(a * y / mu)
    spread = special.poch(a, 0.5) / (a * np.sqrt(np.pi))
    return y * (2 * lower_gamma(a, log_x) - 1) + mu * (1 - 2 * lower_gamma(a + 1, log_x) - spread)


def _weibull_start(sample: Sample) -> tuple[float, float]:
    sigma = np.pi / np.sqrt(6) / sample.log.sd
    return np.exp(sample.log.log_mean_exp(sigma)), sigma


def _weibull(
    name: str, title: str, noun: str, log_mean_over_mu: Callable[..., Floats]
) -> Definition:
    def start(sample: Sample) -> tuple[float, float]:
        scale, sigma = _weibull_start(sample)
        return scale * np.exp(special.gammaln(1 + 1 / sigma) - log_mean_over_mu(sigma)), sigma

    def mean(mu: Floats, sigma: Floats) -> Floats:
        return mu * np.exp(log_mean_over_mu(sigma))

    def var(mu: Floats, sigma: Floats) -> Floats:
        log_ratio = special.gammaln(1 + 2 / sigma) - 2 * special.gammaln(1 + 1 / sigma)
        return mean(mu, sigma) ** 2 * np.expm1(log_ratio)

    def restricted(t: Floats, mu: Floats, sigma: Floats) -> Floats:
        b, average = 1 / sigma, mean(mu, sigma)
        return average * lower_gamma(b, sigma * (np.log(t / average) + special.gammaln(1 + b)))

    def crps(y: Floats, mu: Floats, sigma: Floats) -> Floats:
        return y + mean(mu, sigma) * 2 ** (-1 / sigma) - 2 * restricted(y, mu, sigma)

    nouns = noun, "shape"
    return Definition(name, title, POSITIVE, _MU_SIGMA, nouns, start, mean, var, crps, restricted)


def _gg_log_moment(order: int, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    nu = np.where(np.abs(nu) < 1e-30, 1e-30, nu)
    return order * np.log(mu) + log_gamma_moment((sigma * nu) ** -2, order / nu)


def _gg_crps(y: Floats, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    a = np.where(np.abs(sigma * nu) > 3e-3, (sigma * nu) ** -2, np.nan)
    biased = np.where(a + 1 / nu > 1e-4 * a, a + 1 / nu, np.nan)
    log_x, mean = np.log(a) + nu * np.log(y / mu), np.exp(_gg_log_moment(1, mu, sigma, nu))
    partial = special.betainc(biased, a, 0.5) - lower_gamma(biased, log_x)
    return np.sign(nu) * (y * (2 * lower_gamma(a, log_x) - 1) + 2 * mean * partial)


def _gb2_log_moment(order: int, mu: Floats, sigma: Floats, nu: Floats, tau: Floats) -> Floats:
    step = order / sigma
    shift = order * np.log(mu) + step * np.log(nu / tau)
    return shift + log_gamma_moment(nu, step) + log_gamma_moment(tau, -step)


def _zero_adjusted(base: Definition, title: str, zero: str) -> Definition:
    """A zero with the chance that is named ``zero``, and otherwise a draw from ``base``."""

    def mean(**p: Floats) -> Floats:
        return (1 - p.pop(zero)) * base.mean(**p)

    def var(**p: Floats) -> Floats:
        return thinned_var(1 - p.pop(zero), base.mean(**p), base.var(**p))

    def crps(y: Floats, **p: Floats) -> Floats:
        kept = 1 - p.pop(zero)
        if (closed := base.crps) is not None:
            return thinned_crps(kept, lambda at: closed(at, **p), y)
        natural = [_core.link(own.scale, p[own.name]) for own in base.parameters]
        return thinned_crps(kept, lambda at: in_core(_core.crps, base.name, natural, at), y)

    return Definition(
        f"ZA{base.name}",
        title,
        NON_NEGATIVE,
        (*base.parameters, rare(zero)),
        nouns=(*(f"{noun} if positive" for noun in base.nouns), "probability of zero"),
        start=lambda s: (*base.start(s.where(s.y > 0)), share_of(s, 0)),
        mean=mean,
        var=var,
        crps=crps,
        hurdle=zero,
    )


_ABOVE_ZERO = (
    Definition(
        "LOGNO",
        "Log-normal",
        POSITIVE,
        (location(), size("sigma")),
        nouns=("log median", "SD of the log"),
        start=lambda s: (s.log.mean, s.log.sd),
        mean=lambda mu, sigma: np.exp(mu + sigma**2 / 2),
        var=lambda mu, sigma: np.expm1(sigma**2) * np.exp(2 * mu + sigma**2),
        crps=_log_normal_crps,
        restricted_mean=_log_normal_restricted,
        normal_as="log",
    ),
    Definition(
        "LOGLOG",
        "Log-logistic",
        POSITIVE,
        _MU_SIGMA,
        nouns=("median", "shape"),
        start=lambda s: (np.exp(s.log.mean), np.pi / np.sqrt(3) / s.log.sd),
        mean=lambda mu, sigma: _log_logistic_moment(mu, sigma, 1),
        var=_log_logistic_var,
        crps=_log_logistic_crps,
        restricted_mean=_log_logistic_restricted,
    ),
    Definition(
        "GA",
        "Gamma",
        POSITIVE,
        _MU_SIGMA,
        nouns=("mean", "coefficient of variation"),
        start=_gamma_start,
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: (mu * sigma) ** 2,
        crps=_gamma_crps,
        restricted_mean=_gamma_restricted,
    ),
    Definition(
        "EXP",
        "Exponential",
        POSITIVE,
        (size("mu"),),
        nouns=("mean",),
        start=lambda s: (s.mean,),
        mean=lambda mu: mu,
        var=lambda mu: mu**2,
        crps=lambda y, mu: y + mu * (2 * np.exp(-y / mu) - 1.5),
        restricted_mean=lambda t, mu: -mu * np.expm1(-t / mu),
    ),
    Definition(
        "IG",
        "Inverse Gaussian",
        POSITIVE,
        _MU_SIGMA,
        nouns=("mean", "dispersion"),
        start=lambda s: (s.mean, np.sqrt(s.average((s.y / s.mean - 1) ** 2 / s.y))),
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: sigma**2 * mu**3,
    ),
    _weibull(
        "WEI", "Weibull, with scale mu", "scale", lambda sigma: special.gammaln(1 + 1 / sigma)
    ),
    _weibull("WEI3", "Weibull, with mean mu", "mean", np.zeros_like),
    Definition(
        "GG",
        "Generalised gamma",
        POSITIVE,
        (*_MU_SIGMA, exponent("nu")),
        nouns=("scale", "relative spread", "shape"),
        start=lambda s: (np.exp(s.log.mean), s.log.sd, 0.0),
        mean=lambda **p: np.exp(_gg_log_moment(1, **p)),
        var=lambda **p: variance_from_logs(_gg_log_moment(1, **p), _gg_log_moment(2, **p)),
        crps=_gg_crps,
    ),
    Definition(
        "GB2",
        "Generalised beta type 2",
        POSITIVE,
        (*_MU_SIGMA, *(shape(name, hard=(0.01, 1e3), soft=(0.1, 10)) for name in ("nu", "tau"))),
        nouns=("scale", "power", "lower-tail shape", "upper-tail shape"),
        start=lambda s: (s.median, np.pi / np.sqrt(3) / s.log.sd, 1.0, 1.0),
        mean=lambda **p: np.exp(_gb2_log_moment(1, **p)),
        var=lambda **p: variance_from_logs(_gb2_log_moment(1, **p), _gb2_log_moment(2, **p)),
    ),
)
_BY_NAME = {definition.name: definition for definition in _ABOVE_ZERO}

FAMILIES = (
    *_ABOVE_ZERO,
    _zero_adjusted(_BY_NAME["GA"], "Zero-adjusted gamma", "nu"),
    _zero_adjusted(_BY_NAME["IG"], "Zero-adjusted inverse Gaussian", "nu"),
    _zero_adjusted(_BY_NAME["GB2"], "Zero-adjusted generalised beta type 2", "xi0"),
)
