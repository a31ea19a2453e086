"""The score statistics of all variants, for all parameters in one pass over their calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats
from distboost._util.runtime import Job
from distboost.data.genotypes.products import Genotypes, Sums
from distboost.fit.genome.adjustment import Adjustment, RowScores

#: A row for each variant, and a column for each parameter.
Statistics = NDArray[np.float32]

#: The rounding of a row's score adds to a statistic about 1e-5 times the largest score in sds.
_BITS, _WEIGHT_BITS = 16, 32
#: A variant of which the covariates leave less than this share, or less in all, has no statistic.
_LEAST_SHARE, _LEAST_VARIANCE = 1e-3, 1e-10


class Spread(NamedTuple):
    """Of each variant: its mean, and its variance after the covariates of each parameter."""

    means: Floats
    variances: Statistics


def first_pass(
    genotypes: Genotypes, adjustments: Sequence[Adjustment], job: Job
) -> list[tuple[Spread, Statistics]]:
    """For each fit of the covariates, the spread and the statistics. NaN if nothing varies."""
    rows = [own.at(own.eta) for own in adjustments]
    flat = [each for own in rows for each in own]
    # The shares come first, as their squares are needed too.
    blocks = [own.shares[:, None] for own in flat] + [own.weights[:, None] for own in adjustments]
    blocks += [np.column_stack([own.scores, own.shares[:, None] * own.basis]) for own in flat]
    ends = np.cumsum([own.shape[1] for own in blocks]).tolist()
    bits = np.full(ends[-1], _BITS)
    bits[len(flat) : len(flat) + len(rows)] = _WEIGHT_BITS
    values, count = np.column_stack(blocks), genotypes.n_variants
    del blocks
    found = [
        (Spread(np.empty(count), _statistics(count, own)), _statistics(count, own)) for own in rows
    ]
    for sums in _scan(genotypes, values, bits, len(flat), job):
        parts = [sums.of(slice(*own)) for own in zip([0, *ends], ends, strict=False)]
        squared, products = iter(parts), iter(parts[len(flat) + len(rows) :])
        for (spread, z), own, weights in zip(found, rows, parts[len(flat) :], strict=False):
            means = weights.means()
            spread.means[sums.variants] = means[:, 0]
            for c, each in enumerate(own):
                shares, centred = next(squared), next(products).centred(means)
                whole = (shares.squares(means) - shares.centred(means) ** 2)[:, 0]
                left = whole - np.square(centred[:, 1:]).sum(axis=1)
                left[left <= np.maximum(_LEAST_SHARE * whole, _LEAST_VARIANCE)] = np.nan
                spread.variances[sums.variants, c] = left
                z[sums.variants, c] = centred[:, 0] / np.sqrt(left * each.variance)
    return found


def later_pass(
    genotypes: Genotypes, weights: Floats, sets: Sequence[list[RowScores]], spread: Spread, job: Job
) -> list[Statistics] | None:
    """The statistics of each set of scores; None if ``spread`` is not that of these calls."""
    flat = [each for own in sets for each in own]
    values = np.column_stack([weights, *(own.scores / np.sqrt(own.variance) for own in flat)])
    z, bits = _statistics(genotypes.n_variants, flat), [_WEIGHT_BITS] + [_BITS] * len(flat)
    for sums in _scan(genotypes, values, bits, 0, job):
        means = sums.of(slice(1)).means()
        if not np.allclose(means[:, 0], spread.means[sums.variants], rtol=0, atol=1e-9):
            return None
        z[sums.variants] = sums.centred(means)[:, 1:]
    z /= np.tile(np.sqrt(spread.variances), len(sets))
    return np.hsplit(z, len(sets))


def evidence(z: Statistics) -> Floats:
    """The gain in log marginal likelihood of a line under its best ridge."""
    squares = np.fmax(np.square(z, dtype=np.float64), 1.0)
    return (squares - 1 - np.log(squares)) / 2


def _statistics(count: int, parameters: Sequence[RowScores]) -> Statistics:
    return np.empty((count, len(parameters)), np.float32, order="F")


def _scan(
    genotypes: Genotypes, values: Floats, bits: object, squared: int, job: Job
) -> Iterator[Sums]:
    with job.bar("Scoring", genotypes.n_variants, "variant") as bar:
        yield from genotypes.scan(values, bits, squared, job.threads, bar.update)
