"""The Frank copula: dependence of either sign, and none in the tails."""

from __future__ import annotations

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.copulas.base import CopulaFamily, softplus


class Frank(CopulaFamily):
    name = "frank"
    link = "identity"
    bounds = (-4e4, 4e4, -78.0, 78.0, 10.0)

    def kendall_tau(self, theta: Floats) -> Floats:
        t = np.abs(theta)
        # The Debye integral is a dilogarithm. It cancels near zero, where its series does not.
        series = t / 9 - t**3 / 900 + t**5 / 52920 - t**7 / 2721600
        exact = 1 - 4 / t + 4 * special.spence(np.exp(-t)) / t**2
        return np.sign(theta) * np.where(t < 0.2, series, exact)

    def both_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        p, q = special.expit(u), special.expit(v)
        # C = -log(1 - theta r) / theta, and r is the product p q at theta = 0.
        log_r = _log_integral(u, theta) + _log_integral(v, theta) - _log_exprel(-theta)
        r = np.exp(log_r)
        x = -theta * r
        near = r * np.where(x == 0, 1, np.log1p(x) / x)
        opposed = softplus(np.log(-theta) + log_r) / -theta
        # Under strong dependence 1 - theta r cancels; this is it as a sum of positive terms.
        log_sum = np.logaddexp(
            _log_integral(v, theta) - theta * p, _log_integral(-v, theta) - theta * q
        )
        aligned = (_log_exprel(-theta) - log_sum) / theta
        return np.select([x > 1, x < -0.5], [opposed, aligned], near)

    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        gap = special.expit(v) - special.expit(u)
        return _log_integral(v, theta) - _log_integral(-v, theta) + theta * gap

    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        # v and 1 - v come apart, each from its own end, so that neither loses its tail.
        return np.log(_quantile(u, w, theta)) - np.log(_quantile(-u, -w, theta))


def _log_exprel(x: Floats) -> Floats:
    """The log of (exp(x) - 1) / x."""
    return np.maximum(x, 0) + np.log(special.exprel(-np.abs(x)))


def _log_integral(u: Floats, theta: Floats) -> Floats:
    """The log of (1 - exp(-theta u)) / theta."""
    return special.log_expit(u) + _log_exprel(-theta * special.expit(u))


def _quantile(u: Floats, w: Floats, theta: Floats) -> Floats:
    """The conditional quantile as a probability, which is -log(1 - s + s exp(-theta)) / theta."""
    logit = w + theta * special.expit(u)
    share = special.expit(logit)
    x = share * np.expm1(-theta)
    near = share * special.exprel(-theta) * np.where(x == 0, 1, np.log1p(x) / x)
    return np.where(np.abs(x) < 0.5, near, (softplus(logit) - softplus(logit - theta)) / theta)
