"""Families of counts."""

from __future__ import annotations

from collections.abc import Callable

from distboost.families.definition import Definition, Limits, Parameter, size
from distboost.families.sample import Sample
from distboost.families.support import COUNTS


def _dispersion(unit: Callable[[Sample], float]) -> Parameter:
    """A sigma that about doubles the variance when it equals ``unit(sample)``."""

    def limits(sample: Sample, _: dict[str, float]) -> Limits:
        doubling = unit(sample)
        large = max(doubling, 1.0, sample.mean * doubling)
        return Limits(1e-7 * doubling, 1e6 * large, 0.02 * doubling, 100 * large, 1.0)

    return Parameter("sigma", "log", "log", limits)


def _excess_variance(sample: Sample) -> float:
    """The variance over the Poisson's, less 1. It is kept positive."""
    return max(sample.sd**2 / sample.mean - 1, 0.1)


_MU_SIGMA = (size("mu"), _dispersion(lambda s: 1 / s.mean))

FAMILIES = (
    Definition(
        "NBI",
        "Negative binomial type I",
        COUNTS,
        _MU_SIGMA,
        start=lambda s: (s.mean, _excess_variance(s) / s.mean),
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: mu + sigma * mu**2,
    ),
)
