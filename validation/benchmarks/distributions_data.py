"""Ordinary parameters of every family and copula, with their twins in SciPy and in NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special, stats

import distboost as db

_BOX_COX = {"BCCG": (3, 0.15, 0.5), "BCT": (3, 0.15, 0.5, 6), "BCPE": (3, 0.15, 0.5, 1.5)}
TYPICAL = {
    "NO": (1, 2), "LO": (1, 2), "GU": (1, 2), "RG": (1, 2), "TF": (1, 2, 6), "PE": (1, 2, 1.5),
    "SN1": (1, 2, 2), "SN2": (1, 2, 1.5), "SEP3": (1, 2, 1.5, 1.5), "ST3": (1, 2, 1.5, 6),
    "SHASHo": (1, 2, 0.5, 0.8), "JSU": (1, 2, 0.5, 2), "LOGNO": (1, 0.5), "LOGLOG": (3, 4),
    "GA": (3, 0.5), "EXP": (3,), "IG": (3, 0.3), "WEI": (3, 1.5), "WEI3": (3, 1.5),
    "GG": (3, 0.5, 0.7), "GB2": (3, 3, 1.5, 2), "ZAGA": (3, 0.5, 0.2), "ZAIG": (3, 0.3, 0.2),
    "ZAGB2": (3, 3, 1.5, 2, 0.2), **_BOX_COX, **{f"{k}o": v for k, v in _BOX_COX.items()},
    "GEV": (1, 2, 0.1), "GPD": (2, 0.1), "PARETO2": (3, 0.2), "TW": (3, 1.5, 1.5),
    "BE": (0.4, 0.3), "BEINF": (0.4, 0.3, 0.1, 0.2), "PO": (5,), "NBI": (5, 0.5), "NBII": (5, 1.5),
    "PIG": (5, 0.5), "ZIP": (5, 0.2), "ZINBI": (5, 0.5, 0.2), "ZANBI": (5, 0.5, 0.2),
    "ZALG": (0.6, 0.2), "BI": (0.4,), "BB": (0.4, 0.2),
}  # fmt: skip
TRIALS = 20.0
#: Each has a Kendall's tau of a third.
DEPENDENCE = {
    "gaussian": [0.5],
    "t": [0.5, 5],
    "clayton": [1.0],
    "gumbel": [1.5],
    "frank": [3.3],
    "joe": [1.9],
}


def _beta(mu: Any, sigma: Any) -> Any:
    precision = sigma**-2 - 1
    return stats.beta(mu * precision, (1 - mu) * precision)


def _power(mu: Any, sigma: Any, nu: Any) -> Any:
    return stats.gennorm(nu, mu, sigma * np.sqrt(special.gamma(1 / nu) / special.gamma(3 / nu)))


def _johnson(mu: Any, sigma: Any, nu: Any, tau: Any) -> Any:
    w = np.exp(tau**-2.0)
    unit = sigma / np.sqrt((w - 1) * (w * np.cosh(2 * nu / tau) + 1) / 2)
    return stats.johnsonsu(-nu, tau, mu - unit * np.sqrt(w) * np.sinh(nu / tau), unit)


def _generalised_gamma(mu: Any, sigma: Any, nu: Any) -> Any:
    a = (sigma * nu) ** -2
    return stats.gengamma(a, nu, 0, mu * a ** (-1 / nu))


SCIPY = {
    "NO": stats.norm,
    "LO": stats.logistic,
    "GU": stats.gumbel_l,
    "RG": stats.gumbel_r,
    "TF": lambda mu, sigma, nu: stats.t(nu, mu, sigma),
    "PE": _power,
    "SN1": lambda mu, sigma, nu: stats.skewnorm(nu, mu, sigma),
    "JSU": _johnson,
    "LOGNO": lambda mu, sigma: stats.lognorm(sigma, 0, np.exp(mu)),
    "LOGLOG": lambda mu, sigma: stats.fisk(sigma, 0, mu),
    "GA": lambda mu, sigma: stats.gamma(sigma**-2, 0, mu * sigma**2),
    "EXP": lambda mu: stats.expon(0, mu),
    "IG": lambda mu, sigma: stats.invgauss(mu * sigma**2, 0, sigma**-2),
    "WEI": lambda mu, sigma: stats.weibull_min(sigma, 0, mu),
    "WEI3": lambda mu, sigma: stats.weibull_min(sigma, 0, mu / special.gamma(1 + 1 / sigma)),
    "GG": _generalised_gamma,
    "GEV": lambda mu, sigma, nu: stats.genextreme(-nu, mu, sigma),
    "GPD": lambda sigma, nu: stats.genpareto(nu, 0, sigma),
    "PARETO2": lambda mu, sigma: stats.lomax(1 / sigma, 0, mu),
    "BE": _beta,
    "PO": stats.poisson,
    "NBI": lambda mu, sigma: stats.nbinom(1 / sigma, 1 / (1 + mu * sigma)),
    "NBII": lambda mu, sigma: stats.nbinom(mu / sigma, 1 / (1 + sigma)),
    "BI": lambda mu, bd: stats.binom(bd, mu),
    "BB": lambda mu, sigma, bd: stats.betabinom(bd, mu / sigma, (1 - mu) / sigma),
}


def parameters(name: str, rows: int | None, seed: int = 0) -> list[Any]:
    """The typical ones, and any trials. On ``rows`` rows, each varies by about a tenth."""
    rng = np.random.default_rng(seed)
    values = [v * np.exp(rng.uniform(-0.2, 0.2, rows)) if rows else float(v) for v in TYPICAL[name]]
    return values + [TRIALS] * db.family(name).has_trials


def _gamma_logpdf(y: Any, mu: Any, sigma: Any) -> Any:
    a = 1 / sigma**2
    return a * np.log(a * y / mu) - a * y / mu - np.log(y) - special.gammaln(a)


def _t_logpdf(y: Any, mu: Any, sigma: Any, nu: Any) -> Any:
    constant = special.gammaln((nu + 1) / 2) - special.gammaln(nu / 2) - np.log(np.pi * nu) / 2
    return constant - np.log(sigma) - (nu + 1) / 2 * np.log1p(((y - mu) / sigma) ** 2 / nu)


def _weibull_logpdf(y: Any, mu: Any, sigma: Any) -> Any:
    z = sigma * np.log(y / mu)
    return np.log(sigma / y) + z - np.exp(z)


def _negative_binomial_logpdf(y: Any, mu: Any, sigma: Any) -> Any:
    ways = special.gammaln(y + 1 / sigma) - special.gammaln(1 / sigma) - special.gammaln(y + 1)
    return ways + y * np.log(mu * sigma) - (y + 1 / sigma) * np.log1p(mu * sigma)


#: The log density and the cdf, as a user would write them.
_IN_NUMPY = {
    "NO": (
        lambda y, mu, sigma: -(((y - mu) / sigma) ** 2) / 2 - np.log(sigma * np.sqrt(2 * np.pi)),
        lambda y, mu, sigma: special.ndtr((y - mu) / sigma),
    ),
    "WEI": (_weibull_logpdf, lambda y, mu, sigma: -np.expm1(-((y / mu) ** sigma))),
    "GA": (_gamma_logpdf, lambda y, mu, sigma: special.gammainc(sigma**-2, y / mu / sigma**2)),
    "TF": (_t_logpdf, lambda y, mu, sigma, nu: special.stdtr(nu, (y - mu) / sigma)),
    "PO": (
        lambda y, mu: y * np.log(mu) - mu - special.gammaln(y + 1),
        lambda y, mu: special.gammaincc(y + 1, mu),
    ),
    "NBI": (
        _negative_binomial_logpdf,
        lambda y, mu, sigma: special.betainc(1 / sigma, y + 1, 1 / (1 + mu * sigma)),
    ),
}
TWINS = tuple(_IN_NUMPY)


def custom_twin(name: str) -> db.CustomFamily:
    family, (logpdf, cdf) = db.family(name), _IN_NUMPY[name]
    support = family.support.lower, family.support.upper
    return db.CustomFamily(logpdf, family.links, support=support, discrete=family.discrete, cdf=cdf)
