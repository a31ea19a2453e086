"""The independence copula. It has no parameter, and ignores the theta that it is passed."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from distboost._arrays import Bools, Floats
from distboost.families.copulas.base import Dependence


class Independence(Dependence):
    name = "independence"
    link = None
    domain = "0"

    def allows(self, theta: Floats) -> Bools:
        return theta == 0

    def theta(self, eta: Floats) -> Floats:
        return np.zeros_like(eta)

    def eta(self, theta: Floats) -> Floats:
        return np.zeros_like(theta)

    def kendall_tau(self, theta: Floats) -> Floats:
        return 0 * theta

    def both_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return expit(u) * expit(v)

    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        return v

    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        return w
