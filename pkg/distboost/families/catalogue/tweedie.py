"""The Tweedie: the sum of a Poisson number of gamma jumps."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy import special

from distboost._arrays import Floats
from distboost.families.definition import FAR, Definition, Limits, Parameter, shape, size
from distboost.families.sample import Sample
from distboost.families.support import NON_NEGATIVE

#: The CRPS sums over pairs of at most so many jumps, and over at most so many pairs for each row
#: that shares them. Beyond that the core's quadrature is quicker.
_MOST_JUMPS, _PAIRS_PER_ROW = 1000, 6000
_BATCH = 2048
#: Where the power varies, the pairs are interpolated in the log shape, in bands of this width.
_BAND, _NODES = 0.5, chebpts1(8)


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
    """y - 2 E min(Y, y) + 2 mu P(Y + G <= Y'), for a size-biased jump G."""
    rate, a, _ = np.broadcast_arrays(*_jumps(mu, sigma, nu))
    chances = _chances_of_less(rate.ravel(), a.ravel()).reshape(a.shape)
    wanted = np.where(np.isnan(chances), np.nan, y)
    return y - 2 * _restricted_mean(wanted, mu, sigma, nu) + 2 * mu * chances


def _chances_of_less(rate: Floats, a: Floats) -> Floats:
    """P(Y + G <= Y'), from that for each pair of counts of jumps."""
    needed, bands = _jumps_needed(rate), np.floor(np.log(a) / _BAND)
    chances, is_usable = np.full(len(a), np.nan), needed <= _MOST_JUMPS
    for band in np.unique(bands[is_usable]):
        same = np.flatnonzero(is_usable & (bands == band))
        same = same[np.argsort(needed[same])]
        nodes, weights = a[same[:1]], np.ones((len(same), 1))
        if np.ptp(a[same]):
            nodes = np.exp(_BAND * (band + (_NODES + 1) / 2))
            terms = chebvander(2 * (np.log(a[same]) / _BAND - band) - 1, len(nodes) - 1)
            weights = terms @ np.linalg.inv(chebvander(_NODES, len(nodes) - 1))
        if len(nodes) * needed[same[-1]] ** 2 > _PAIRS_PER_ROW * len(same):
            continue
        shapes = np.outer(nodes, np.arange(1, needed[same[-1]] + 1))
        tables = special.betainc(shapes[:, :, None] + 1, shapes[:, None, :-1], 0.5)
        for start in range(0, len(same), _BATCH):
            rows = same[start : start + _BATCH]
            masses = _poisson_masses(rate[rows], count := int(needed[rows[-1]]))
            at_nodes = (masses @ tables[:, :count, : count - 1] * masses[:, 1:]).sum(axis=-1)
            chances[rows] = (at_nodes.T * weights[start : start + _BATCH]).sum(axis=1)
    return chances


def _restricted_mean(t: Floats, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    """t P(Y > t) + mu P(Y + G <= t)."""
    arrays = np.broadcast_arrays(t, mu, *_jumps(mu, sigma, nu))
    t, mu, rate, a, scale = (array.ravel() for array in arrays)
    needed, means = np.where(np.isnan(t), np.nan, _jumps_needed(rate)), np.full(len(t), np.nan)
    for count in np.unique(needed[needed <= _MOST_JUMPS]).astype(int):
        same = np.flatnonzero(needed == count)
        for rows in np.split(same, range(_BATCH, len(same), _BATCH)):
            masses, x = _poisson_masses(rate[rows], count), (t[rows] / scale[rows])[:, None]
            shapes = np.outer(a[rows], np.arange(1, count + 1))
            above = (masses[:, 1:] * special.gammaincc(shapes[:, :-1], x)).sum(axis=1)
            biased = (masses * special.gammainc(shapes + 1, x)).sum(axis=1)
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
