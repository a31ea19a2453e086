"""Families of counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from distboost import _core
from distboost._arrays import Floats
from distboost.families.catalogue.shared import share_of, thinned_crps, thinned_var
from distboost.families.definition import Definition, Limits, Parameter, proportion, rare, size
from distboost.families.rows import in_core
from distboost.families.sample import Sample
from distboost.families.support import COUNTS, TRIALS


def _dispersion(doubling: Callable[[Sample, float], float]) -> Parameter:
    """A sigma that about doubles the variance when it equals ``doubling(sample, start of mu)``."""

    def limits(sample: Sample, start: dict[str, float]) -> Limits:
        unit = doubling(sample, start["mu"])
        large = max(unit, 1.0, start["sigma"])
        return Limits(1e-7 * unit, 1e6 * large, 0.02 * unit, 100 * large, 1.0)

    return Parameter("sigma", "log", "log", limits)


def _excess_variance(sample: Sample) -> float:
    """The variance over the Poisson's, less 1. It is kept positive."""
    return max(sample.sd**2 / sample.mean - 1, 0.1)


def _quadratic_start(sample: Sample) -> tuple[float, float]:
    return sample.mean, _excess_variance(sample) / sample.mean


def _above_zero_start(sample: Sample) -> tuple[float, float]:
    above = sample.where(sample.y > 0)
    mu = above.mean - 0.9 / above.mean
    return mu, min(_excess_variance(above) / mu, 2.0)


def _inflation_start(sample: Sample, mu: float) -> float:
    return max(1 - sample.mean / mu, 0.05)


def _zip_start(sample: Sample) -> tuple[float, float]:
    mu, _ = _above_zero_start(sample)
    return mu, _inflation_start(sample, mu)


def _zinbi_start(sample: Sample) -> tuple[float, float, float]:
    mu, sigma = _above_zero_start(sample)
    return mu, sigma, _inflation_start(sample, mu)


def _success_rate(sample: Sample) -> float:
    return sample.mean / sample.average(sample.trials)


def _beta_binomial_start(sample: Sample) -> tuple[float, float]:
    mu, trials = _success_rate(sample), sample.trials
    excess = sample.average((sample.y - mu * trials) ** 2 / (mu * (1 - mu)) - trials)
    pairs = sample.average(trials * (trials - 1))
    correlation = min(excess / pairs, 0.9) if pairs else 0.0
    return mu, max(correlation / (1 - correlation), 0.1 / max(sample.average(trials), 1.0))


def _poisson_crps(y: Floats, mu: Floats) -> Floats:
    whole, natural = np.floor(y), [np.log(mu)]
    cdf = np.exp(in_core(_core.log_tail, "PO", natural, whole, False))
    mass = np.exp(in_core(_core.log_density, "PO", natural, whole))
    spread = special.i0e(2 * mu) + special.i1e(2 * mu)
    # For a tiny mean the terms cancel, and the core's sum is short.
    score = (y - mu) * (2 * cdf - 1) + mu * (2 * mass - spread)
    return np.where(
        mu > 1e-4, score, in_core(_core.crps, "PO", natural, np.where(mu > 1e-4, np.nan, y))
    )


def _thinned_nbi_crps(y: Floats, mu: Floats, sigma: Floats, kept: Floats) -> Floats:
    natural = [np.log(mu), np.log(sigma)]
    return thinned_crps(kept, lambda at: in_core(_core.crps, "NBI", natural, at), y)


def _hurdle_factor(mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    return (nu - 1) / np.expm1(-np.log1p(sigma * mu) / sigma)


def _quadratic_var(mu: Floats, sigma: Floats) -> Floats:
    return mu + sigma * mu**2


def _logarithmic_start(sample: Sample) -> tuple[float, float]:
    """The mean above zero is m = odds / log(1 + odds), which this nearly inverts."""
    mean = max(sample.where(sample.y > 0).mean, 1.001)
    odds = (mean - 1) * (2 + np.log(mean))
    return odds / (1 + odds), share_of(sample, 0)


def _logarithmic_mean(mu: Floats) -> Floats:
    return mu / ((mu - 1) * np.log1p(-mu))


def _logarithmic_var(mu: Floats) -> Floats:
    beyond_one = np.where(mu < 1e-5, mu / 2 + mu**2 / 12, 1 + mu / np.log1p(-mu))
    return _logarithmic_mean(mu) * beyond_one / (1 - mu)


def _draw_logarithmic(generator: Any, shape: tuple[int, ...], mu: Floats, sigma: Floats) -> Floats:
    return generator.logseries(mu, shape) * (generator.random(shape) >= sigma)


def _draw_beta_binomial(
    generator: Any, shape: tuple[int, ...], mu: Floats, sigma: Floats, bd: Floats
) -> Floats:
    chance = generator.beta(mu / sigma, (1 - mu) / sigma, shape)
    return generator.binomial(bd.astype(np.int64), chance)


_MU_SIGMA = (size("mu"), _dispersion(lambda _, mu: 1 / mu))

FAMILIES = (
    Definition(
        "PO",
        "Poisson",
        COUNTS,
        (size("mu"),),
        nouns=("mean",),
        start=lambda s: (s.mean,),
        mean=lambda mu: mu,
        var=lambda mu: mu,
        crps=_poisson_crps,
    ),
    Definition(
        "NBI",
        "Negative binomial type I",
        COUNTS,
        _MU_SIGMA,
        nouns=("mean", "overdispersion"),
        start=_quadratic_start,
        mean=lambda mu, sigma: mu,
        var=_quadratic_var,
    ),
    Definition(
        "NBII",
        "Negative binomial type II",
        COUNTS,
        (size("mu"), _dispersion(lambda *_: 1.0)),
        nouns=("mean", "overdispersion"),
        start=lambda s: (s.mean, _excess_variance(s)),
        mean=lambda mu, sigma: mu,
        var=lambda mu, sigma: mu * (1 + sigma),
    ),
    Definition(
        "PIG",
        "Poisson inverse Gaussian",
        COUNTS,
        _MU_SIGMA,
        nouns=("mean", "overdispersion"),
        start=_quadratic_start,
        mean=lambda mu, sigma: mu,
        var=_quadratic_var,
        sampler=lambda rng, shape, mu, sigma: rng.poisson(mu * rng.wald(1.0, 1 / sigma, shape)),
    ),
    Definition(
        "ZIP",
        "Zero-inflated Poisson",
        COUNTS,
        (size("mu"), rare("sigma")),
        nouns=("mean of the count part", "probability of an excess zero"),
        start=_zip_start,
        mean=lambda mu, sigma: (1 - sigma) * mu,
        var=lambda mu, sigma: thinned_var(1 - sigma, mu, mu),
        crps=lambda y, mu, sigma: thinned_crps(1 - sigma, lambda at: _poisson_crps(at, mu), y),
    ),
    Definition(
        "ZINBI",
        "Zero-inflated negative binomial",
        COUNTS,
        (*_MU_SIGMA, rare("nu")),
        nouns=("mean of the count part", "overdispersion", "probability of an excess zero"),
        start=_zinbi_start,
        mean=lambda mu, sigma, nu: (1 - nu) * mu,
        var=lambda mu, sigma, nu: thinned_var(1 - nu, mu, _quadratic_var(mu, sigma)),
        crps=lambda y, mu, sigma, nu: _thinned_nbi_crps(y, mu, sigma, 1 - nu),
    ),
    Definition(
        "ZANBI",
        "Zero-adjusted negative binomial",
        COUNTS,
        (*_MU_SIGMA, rare("nu")),
        nouns=("mean of the count part", "overdispersion", "probability of zero"),
        start=lambda s: (*_above_zero_start(s), share_of(s, 0)),
        mean=lambda mu, sigma, nu: _hurdle_factor(mu, sigma, nu) * mu,
        var=lambda mu, sigma, nu: thinned_var(
            _hurdle_factor(mu, sigma, nu), mu, _quadratic_var(mu, sigma)
        ),
        crps=lambda y, mu, sigma, nu: _thinned_nbi_crps(
            y, mu, sigma, _hurdle_factor(mu, sigma, nu)
        ),
        hurdle="nu",
    ),
    Definition(
        "ZALG",
        "Zero-adjusted logarithmic",
        COUNTS,
        (proportion("mu"), rare("sigma")),
        nouns=("parameter of the count part", "probability of zero"),
        start=_logarithmic_start,
        mean=lambda mu, sigma: (1 - sigma) * _logarithmic_mean(mu),
        var=lambda mu, sigma: thinned_var(1 - sigma, _logarithmic_mean(mu), _logarithmic_var(mu)),
        sampler=_draw_logarithmic,
        hurdle="sigma",
    ),
    Definition(
        "BI",
        "Binomial",
        TRIALS,
        (proportion("mu"),),
        nouns=("probability",),
        start=lambda s: (_success_rate(s),),
        mean=lambda mu, bd: bd * mu,
        var=lambda mu, bd: bd * mu * (1 - mu),
    ),
    Definition(
        "BB",
        "Beta binomial",
        TRIALS,
        (proportion("mu"), _dispersion(lambda s, _: 1 / max(s.average(s.trials), 1.0))),
        nouns=("probability", "overdispersion"),
        start=_beta_binomial_start,
        mean=lambda mu, sigma, bd: bd * mu,
        var=lambda mu, sigma, bd: bd * mu * (1 - mu) * (1 + sigma * bd) / (1 + sigma),
        sampler=_draw_beta_binomial,
    ),
)
