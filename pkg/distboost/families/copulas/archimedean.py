"""The Archimedean copulas."""

from __future__ import annotations

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.copulas.base import ABOVE_ONE, IDENTITY, LOG, CopulaFamily, Dependence


def _frank_tau(theta: Floats) -> Floats:
    t = np.abs(theta)
    # The Debye integral is a dilogarithm. It cancels near zero, where its series does not.
    series = t / 9 - t**3 / 900 + t**5 / 52920 - t**7 / 2721600
    exact = 1 - 4 / t + 4 * special.spence(np.exp(-t)) / t**2
    return np.sign(theta) * np.where(t < 0.2, series, exact)


def _joe_tau(theta: Floats) -> Floats:
    # A difference quotient of digamma, which is 0 / 0 at theta = 2.
    step = 2 / theta - 1
    quotient = np.asarray((special.digamma(2 + step) - special.digamma(2)) / step)
    is_near = np.abs(step) < 1e-4
    quotient[is_near] = special.polygamma(1, 2 + np.asarray(step)[is_near] / 2)
    return 1 - 2 * quotient / theta


INDEPENDENCE = CopulaFamily("independence", (), lambda theta: 0 * theta)
FRANK = CopulaFamily(
    "frank", (Dependence("theta", IDENTITY, (-4e4, 4e4, -78.0, 78.0, 10.0)),), _frank_tau
)
CLAYTON = CopulaFamily(
    "clayton",
    (Dependence("theta", LOG, (-20.0, 10.0, -4.6, 3.6, 2.0)),),
    lambda theta: theta / (theta + 2),
    one_sided=True,
)
GUMBEL = CopulaFamily(
    "gumbel",
    (Dependence("theta", ABOVE_ONE, (-20.0, 9.3, -5.3, 2.9, 2.0)),),
    lambda theta: (theta - 1) / theta,
    one_sided=True,
)
JOE = CopulaFamily(
    "joe",
    (Dependence("theta", ABOVE_ONE, (-20.0, 10.0, -4.7, 3.6, 2.0)),),
    _joe_tau,
    one_sided=True,
)
