"""The Joe copula: upper-tail dependence, and less elsewhere than Gumbel's.

With x = (1 - u)^theta and y = (1 - v)^theta, it is 1 - (x + y - x y)^(1 / theta).
"""

from __future__ import annotations

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.copulas.base import (
    CopulaFamily,
    descend_to_root,
    inverse_log_softplus,
    log_softplus,
    norm_gap,
    softplus,
)


class Joe(CopulaFamily):
    name = "joe"
    link = "logshiftto1"
    one_sided = True
    bounds = (-20.0, 10.0, -4.7, 3.6, 2.0)

    def kendall_tau(self, theta: Floats) -> Floats:
        # A difference quotient of digamma, which is 0 / 0 at theta = 2.
        step = 2 / theta - 1
        quotient = np.where(
            np.abs(step) < 1e-4,
            special.polygamma(1, 2 + step / 2),
            (special.digamma(2 + step) - special.digamma(2)) / step,
        )
        return 1 - 2 * quotient / theta

    def both_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return -np.expm1(_log_union(u, v, theta) / theta)

    def above_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        log_ratio = softplus(-_logit_power(v, theta) - theta * softplus(u))
        return np.exp(_log_union(u, v, theta) / theta) * -np.expm1(-log_ratio / theta)

    def both_above(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        log_u, log_v = -softplus(u), -softplus(v)
        log_sum = np.logaddexp(theta * log_u, theta * log_v)
        overlap = np.exp(theta * (log_u + log_v) - log_sum)
        correction = np.exp(log_sum / theta) * -np.expm1(np.log1p(-overlap) / theta)
        return norm_gap(log_u, log_v, theta) + correction

    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        y = _logit_power(v, theta)
        shifted = np.log(theta - 1) + log_softplus(y + theta * softplus(u))
        return -inverse_log_softplus(np.logaddexp(log_softplus(y), shifted) - np.log(theta))

    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        shift, target, excess = theta * softplus(u), theta * softplus(-w), theta - 1

        def newton_step(y: Floats) -> Floats:
            slope = special.expit(y) + excess * special.expit(y + shift)
            return (softplus(y) + excess * softplus(y + shift) - target) / slope

        first = inverse_log_softplus(np.log(target))
        second = inverse_log_softplus(np.log(target / excess)) - shift
        y = descend_to_root(newton_step, np.minimum(first, second))
        return inverse_log_softplus(log_softplus(-y) - np.log(theta))


def _logit_power(v: Floats, theta: Floats) -> Floats:
    """The logit of y."""
    return -inverse_log_softplus(np.log(theta) + log_softplus(v))


def _log_union(u: Floats, v: Floats, theta: Floats) -> Floats:
    """log(x + y - x y)."""
    log_x, log_y = -theta * softplus(u), -theta * softplus(v)
    neither = np.expm1(log_x) * np.expm1(log_y)
    return np.where(
        neither < 0.5, np.log1p(-neither), np.logaddexp(log_y, log_x + np.log(-np.expm1(log_y)))
    )
