"""The Gaussian copula."""

from __future__ import annotations

import numpy as np
from scipy import special

from distboost._arrays import Bools, Floats
from distboost.families.bisection import bisect
from distboost.families.copulas.base import CopulaFamily

_NODES, _WEIGHTS = special.roots_sh_legendre(48)
#: An integrand is followed until its log has fallen by this much.
_DEPTH = 36.0


class Gaussian(CopulaFamily):
    name = "gaussian"
    link = "atanh"
    bounds = (-10.0, 10.0, -3.2, 3.2, 1.0)

    def kendall_tau(self, theta: Floats) -> Floats:
        return 2 / np.pi * np.arcsin(theta)

    def both_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        # The value at correlation -1 is max(0, P(U <= u) - P(V > v)).
        least = special.expit(u) * special.expit(v) * -np.expm1(-np.maximum(u + v, 0))
        return least + _growth(normal_score(u), normal_score(v), np.arctanh(theta))

    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        spread = np.sqrt((1 - theta) * (1 + theta))
        return _normal_logit((normal_score(v) - theta * normal_score(u)) / spread)

    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        spread = np.sqrt((1 - theta) * (1 + theta))
        return _normal_logit(theta * normal_score(u) + spread * normal_score(w))

    def coordinate(self, u: Floats) -> Floats:
        return normal_score(u)


def normal_score(logit: Floats) -> Floats:
    """The standard normal quantile of the probability with this logit."""
    return -np.sign(logit) * special.ndtri_exp(special.log_expit(-np.abs(logit)))


def _normal_logit(score: Floats) -> Floats:
    return special.log_ndtr(score) - special.log_ndtr(-score)


def _growth(a: Floats, b: Floats, eta: Floats) -> Floats:
    """How much the bivariate normal cdf at (a, b) grows from correlation -1 to tanh(eta).

    Its slope in the correlation is the density (Plackett's identity), which is positive and
    log-concave in eta. So quadrature on each side of the peak keeps its digits in the far tails,
    where formulas built on Owen's T cancel.
    """
    along, across = (a + b) ** 2 / 8, (a - b) ** 2 / 8

    def log_integrand(t: Floats) -> Floats:
        odds = np.exp(2 * t)
        return t - np.log1p(odds) - along * (1 + 1 / odds) - across * (1 + odds)

    def rising(t: Floats) -> Bools:
        odds = np.exp(2 * t)
        return 2 * (along / odds - across * odds) > np.tanh(t)

    far = np.minimum(eta, -20) - 2 * _DEPTH
    peak = bisect(rising, far, eta, 32)
    floor = log_integrand(peak) - _DEPTH
    total = np.zeros(peak.shape)
    for limit in (far, eta):
        width = bisect(lambda t: log_integrand(t) > floor, peak, limit, 32) - peak
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            total += weight * np.abs(width) * np.exp(log_integrand(peak + node * width))
    return total / np.pi
