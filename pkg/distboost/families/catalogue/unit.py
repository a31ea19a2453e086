"""Families of a proportion."""

from __future__ import annotations

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.catalogue.shared import share_of
from distboost.families.definition import Definition, proportion, rare
from distboost.families.sample import Sample
from distboost.families.support import CLOSED_UNIT, UNIT


def _beta_start(sample: Sample) -> tuple[float, float]:
    return sample.mean, min(sample.sd / np.sqrt(sample.mean * (1 - sample.mean)), 0.99)


def _inflated_start(sample: Sample) -> tuple[float, ...]:
    inside = (sample.y > 0) & (sample.y < 1)
    odds = (share_of(sample, end) / sample.average(inside) for end in (0, 1))
    return *_beta_start(sample.where(inside)), *odds


def _shortfall_and_crps(y: Floats, mu: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    """E max(y - Y, 0) and the CRPS of the beta."""
    precision = (1 - sigma) * (1 + sigma) / sigma**2
    a, b = mu * precision, (1 - mu) * precision
    shortfall = y * special.betainc(a, b, y) - mu * special.betainc(a + 1, b, y)
    ratio = special.poch(a, 0.5) * special.poch(b, 0.5) / special.poch(precision, 0.5)
    return shortfall, 2 * shortfall + mu - y - ratio / (precision * np.sqrt(np.pi))


def _inflated_var(mu: Floats, sigma: Floats, nu: Floats, tau: Floats) -> Floats:
    total = 1 + nu + tau
    between_parts = nu * mu**2 + tau * (1 - mu) ** 2 + nu * tau
    return sigma**2 * mu * (1 - mu) / total + between_parts / total**2


def _inflated_crps(y: Floats, mu: Floats, sigma: Floats, nu: Floats, tau: Floats) -> Floats:
    shortfall, inner = _shortfall_and_crps(y, mu, sigma)
    crossed = 2 * (nu * shortfall + tau * (shortfall + mu - y))
    return (inner + crossed + nu**2 * y + tau**2 * (1 - y)) / (1 + nu + tau) ** 2


_MU_SIGMA = (proportion("mu"), proportion("sigma"))

FAMILIES = (
    Definition(
        "BE",
        "Beta",
        UNIT,
        _MU_SIGMA,
        nouns=("mean", "dispersion"),
        start=_beta_start,
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: sigma**2 * mu * (1 - mu),
        crps=lambda y, mu, sigma: _shortfall_and_crps(y, mu, sigma)[1],
    ),
    Definition(
        "BEINF",
        "Beta inflated at 0 and 1",
        CLOSED_UNIT,
        (*_MU_SIGMA, rare("nu", "log"), rare("tau", "log")),
        nouns=("mean between 0 and 1", "dispersion", "odds of 0", "odds of 1"),
        start=_inflated_start,
        mean=lambda mu, sigma, nu, tau: (mu + tau) / (1 + nu + tau),
        var=_inflated_var,
        crps=_inflated_crps,
    ),
)
