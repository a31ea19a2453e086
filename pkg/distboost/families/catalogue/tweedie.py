"""The Tweedie: the sum of a Poisson number of gamma jumps."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.definition import FAR, Definition, Limits, Parameter, shape, size
from distboost.families.sample import Sample
from distboost.families.support import NON_NEGATIVE

#: The CRPS sums over pairs of at most so many jumps, and over at most so many pairs for each row
#: that shares them. Beyond that the core's quadrature is quicker.
_MOST_JUMPS, _PAIRS_PER_ROW = 1000, 6000
_BATCH = 2048


def _jumps(mu: Floats, sigma: Floats, nu: Floats) -> tuple[Floats, Floats, Floats]:
    """Their rate, and the shape and the scale of each."""
    return (
        mu ** (2 - nu) / (sigma * (2 - nu)),
        (2 - nu) / (nu - 1),
        sigma * (nu - 1) * mu ** (nu - 1),
    )


def _dispersion_limits(_: Sample, start: dict[str, float]) -> Limits:
    """The dispersion has the units of y^(2 - nu), so it must be free to follow the power."""
    room = abs(np.log(start["mu"])) / 2 + np.array([FAR, 20])
    (lower, soft_lower), (upper, soft_upper) = start["sigma"] * np.exp([-room, room])
    return Limits(lower, upper, soft_lower, soft_upper, 2.0)


def _start(sample: Sample) -> tuple[float, float, float]:
    """At a power of 3/2, the mean deviance or the rate of jumps that gives the share of zeros."""
    zeros, root = sample.average(sample.y == 0), np.sqrt(sample.mean)
    if zeros > 0.05:
        return sample.mean, -2 * root / np.log(zeros), 1.5
    return sample.mean, 4 * root * sample.average((np.sqrt(sample.y) / root - 1) ** 2), 1.5


def _draw(generator: Any, shape: tuple[int, ...], mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    rate, a, scale = _jumps(mu, sigma, nu)
    # Beyond NumPy's largest rate a count is its mean to nine digits.
    counts = np.where(rate < 1e18, generator.poisson(np.minimum(rate, 1e18), shape), rate)
    return generator.gamma(counts * a, scale)


def _crps(y: Floats, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    """y (2 F(y) - 1) - 2 mu P(Y + G <= y) + 2 mu P(Y + G <= Y'), for a size-biased jump G."""
    arrays = np.broadcast_arrays(y, mu, *_jumps(mu, sigma, nu))
    y, mu, rate, a, scale = (array.ravel() for array in arrays)
    needed = _jumps_needed(rate)
    score = np.full(len(y), np.nan)
    usable = np.flatnonzero(needed <= _MOST_JUMPS)
    usable = usable[np.lexsort((needed[usable], a[usable]))]
    for same in np.split(usable, np.flatnonzero(np.diff(a[usable])) + 1):
        if not len(same) or needed[same[-1]] ** 2 > _PAIRS_PER_ROW * len(same):
            continue
        shapes = a[same[0]] * np.arange(1, needed[same[-1]] + 1)
        smaller = special.betainc(shapes[:, None] + 1, shapes[:-1], 0.5)
        for rows in np.split(same, range(_BATCH, len(same), _BATCH)):
            count = int(needed[rows[-1]])
            chances = _poisson_masses(rate[rows], count)
            x = (y[rows] / scale[rows])[:, None]
            below = special.gammainc(shapes[:count], x)
            cdf = chances[:, 0] + (chances[:, 1:] * below[:, :-1]).sum(axis=1)
            biased = chances[:, 1:] @ smaller[:count, : count - 1].T
            biased -= special.gammainc(shapes[:count] + 1, x)
            score[rows] = y[rows] * (2 * cdf - 1) + 2 * mu[rows] * (chances * biased).sum(axis=1)
    return score.reshape(arrays[0].shape)


def _restricted_mean(t: Floats, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    """t P(Y > t) + mu P(Y + G <= t)."""
    arrays = np.broadcast_arrays(t, mu, *_jumps(mu, sigma, nu))
    t, mu, rate, a, scale = (array.ravel() for array in arrays)
    needed, means = _jumps_needed(rate), np.full(len(t), np.nan)
    for count in np.unique(needed[needed <= _MOST_JUMPS]).astype(int):
        same = np.flatnonzero(needed == count)
        for rows in np.split(same, range(_BATCH, len(same), _BATCH)):
            chances, x = _poisson_masses(rate[rows], count), (t[rows] / scale[rows])[:, None]
            shapes = np.outer(a[rows], np.arange(1, count + 1))
            above = (chances[:, 1:] * special.gammaincc(shapes[:, :-1], x)).sum(axis=1)
            biased = (chances * special.gammainc(shapes + 1, x)).sum(axis=1)
            means[rows] = t[rows] * above + mu[rows] * biased
    return means.reshape(arrays[0].shape)


def _jumps_needed(rate: Floats) -> Floats:
    return np.ceil(rate + 8 * np.sqrt(rate) + 8)


def _poisson_masses(rate: Floats, count: int) -> Floats:
    k = np.arange(count)
    return np.exp(special.xlogy(k, rate[:, None]) - rate[:, None] - special.gammaln(k + 1))


FAMILIES = (
    Definition(
        "TW",
        "Tweedie",
        NON_NEGATIVE,
        (
            size("mu"),
            Parameter("sigma", "log", "log", _dispersion_limits, follows_data=True),
            # Near 1 the density has a mode at each count of jumps.
            shape("nu", hard=(1.01, 1.99), soft=(1.05, 1.95), scale="logit1to2"),
        ),
        nouns=("mean", "dispersion", "variance power"),
        start=_start,
        mean=lambda mu, sigma, nu: mu,
        var=lambda mu, sigma, nu: sigma * mu**nu,
        crps=_crps,
        restricted_mean=_restricted_mean,
        sampler=_draw,
        # With terms in the power, the model would depend on the units of the response.
        constant_parameters=("nu",),
    ),
)
