"""The Gaussian copula, and Student's, which tends to it."""

from __future__ import annotations

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.copulas.base import ATANH, LOG, CopulaFamily, Dependence, at_least_one


def normal_score(logit: Floats) -> Floats:
    """The standard normal quantile of the probability with this logit."""
    return -np.sign(logit) * special.ndtri_exp(special.log_expit(-np.abs(logit)))


def logit_of_normal_score(score: Floats) -> Floats:
    return special.log_ndtr(score) - special.log_ndtr(-score)


def _kendall_tau(theta: Floats) -> Floats:
    return 2 / np.pi * np.arcsin(theta)


_CORRELATION = Dependence("theta", ATANH, (-10.0, 10.0, -3.2, 3.2, 1.0), "correlation")
_FREEDOM = Dependence(
    "df",
    # Beyond 1e8 the copula is nearer to the Gaussian than to its own rounding errors.
    LOG._replace(
        eta=lambda df: LOG.eta(np.minimum(df, 1e8)), allows=at_least_one, domain="at least 1"
    ),
    (0.0, np.log(1e4), np.log(2.0), np.log(100.0), 1.0),
    "degrees of freedom",
    start=np.log(10.0),
)

GAUSSIAN = CopulaFamily("gaussian", (_CORRELATION,), _kendall_tau)
STUDENT = CopulaFamily("t", (_CORRELATION, _FREEDOM), _kendall_tau)
