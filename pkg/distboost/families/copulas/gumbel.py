"""The Gumbel copula, whose dependence is strongest in the upper tail."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from distboost._arrays import Floats
from distboost.families.copulas.base import (
    CopulaFamily,
    descend_to_root,
    inverse_log_softplus,
    log_softplus,
    norm_gap,
    softplus,
)


class Gumbel(CopulaFamily):
    name = "gumbel"
    link = "logshiftto1"
    one_sided = True
    bounds = (-20.0, 9.3, -5.3, 2.9, 2.0)

    def kendall_tau(self, theta: Floats) -> Floats:
        return (theta - 1) / theta

    def both_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return expit(v) * np.exp(-np.exp(_log_rise(v, u, theta)))

    def above_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return expit(v) * -np.expm1(-np.exp(_log_rise(v, u, theta)))

    def both_above(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        lift = norm_gap(log_softplus(-u), log_softplus(-v), theta)
        return expit(-u) * expit(-v) - self.both_below(u, v, theta) * np.expm1(-lift)

    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        stretch = np.log(theta - 1) + _log_stretch(u, v, theta)
        return -inverse_log_softplus(np.logaddexp(_log_rise(u, v, theta), stretch))

    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        a, target, excess = softplus(-u), softplus(-w), theta - 1
        stretch = descend_to_root(
            lambda s: (a * np.expm1(s) + excess * s - target) / (a * np.exp(s) + excess),
            np.minimum(np.log1p(target / a), target / excess),
        )
        log_b = np.log(a) + inverse_log_softplus(np.log(theta * stretch)) / theta
        return -inverse_log_softplus(log_b)


def _log_stretch(u: Floats, v: Floats, theta: Floats) -> Floats:
    """log log(A / a), where a = -log u and A = -log C(u, v)."""
    return log_softplus(theta * (log_softplus(-v) - log_softplus(-u))) - np.log(theta)


def _log_rise(u: Floats, v: Floats, theta: Floats) -> Floats:
    """log(A - a)."""
    return log_softplus(-u) + inverse_log_softplus(_log_stretch(u, v, theta))
