"""The independence copula. It has no parameter, and ignores the theta that it is passed."""

from __future__ import annotations

from scipy.special import expit

from distboost._arrays import Floats
from distboost.families.copulas.base import CopulaFamily


class Independence(CopulaFamily):
    name = "independence"
    link = None

    def kendall_tau(self, theta: Floats) -> Floats:
        return 0 * theta

    def both_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return expit(u) * expit(v)

    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return v

    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        return w
