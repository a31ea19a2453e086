"""The Clayton copula, whose dependence is strongest in the lower tail."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from distboost._arrays import Floats
from distboost.families.copulas.base import (
    CopulaFamily,
    inverse_log_softplus,
    log_softplus,
    softplus,
)


class Clayton(CopulaFamily):
    name = "clayton"
    link = "log"
    one_sided = True
    bounds = (-20.0, 10.0, -4.6, 3.6, 2.0)

    def kendall_tau(self, theta: Floats) -> Floats:
        return theta / (theta + 2)

    def both_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return expit(v) * np.exp(-softplus(_log_ratio(v, u, theta)) / theta)

    def above_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return expit(v) * -np.expm1(-softplus(_log_ratio(v, u, theta)) / theta)

    def both_above(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        a, b = softplus(-u), softplus(-v)
        product = np.expm1(-theta * a) * np.expm1(-theta * b)
        # The log of C(u, v) / (u v).
        lift = np.where(
            product < 0.5,
            -np.log1p(-product) / theta,
            a - softplus(_log_ratio(v, u, theta)) / theta,
        )
        return expit(-u) * expit(-v) - self.both_below(u, v, theta) * np.expm1(-lift)

    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return -inverse_log_softplus(np.log1p(1 / theta) + log_softplus(_log_ratio(u, v, theta)))

    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        log_ratio = inverse_log_softplus(log_softplus(-w) - np.log1p(1 / theta))
        return -inverse_log_softplus(log_softplus(log_ratio + theta * softplus(-u)) - np.log(theta))


def _log_ratio(u: Floats, v: Floats, theta: Floats) -> Floats:
    """The log of (v^-theta - 1) / u^-theta."""
    return inverse_log_softplus(np.log(theta) + log_softplus(-v)) - theta * softplus(-u)
