"""The energy score where a margin has most of its probability at one value.

The score then rests on the rare other values, which equally weighted points would round or miss.
Each such margin gets a set of points of its own, drawn given that it is away from its mass. One
more set serves where no margin is. A point that several sets could give counts less in each.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost.families.logits import Ends, log_between, logits_of_ends
from distboost.families.strata import STRATA, level_quantiles

#: Equal weights serve while their rounding can move the score by no more than this share.
_TOLERANCE = 0.005
#: A pair of counts is summed if so many values of each hold all but this share of what is rare.
#: With few values that is done even where equal weights would serve.
_MOST_VALUES, _FEW_VALUES, _LEFT_OUT = 10, 5, 1e-5
_BATCH = 32


class Mass(NamedTuple):
    """A margin's value of a probability above one half, or NaN; and the tails to either side."""

    value: Floats
    below: Floats
    above: Floats

    @classmethod
    def at(cls, margin: Any, value: Floats) -> Mass:
        lower, upper = logits_of_ends(margin, value, value)
        return cls(value, special.expit(lower), special.expit(-upper))

    @classmethod
    def of(cls, margin: Any) -> Mass:
        value = np.full(margin.shape, np.nan)
        if margin.family.continuous:
            return cls(value, value, value)
        for own in [margin.median()] if margin.family.discrete else margin.family.support.atoms:
            value = np.where(margin.mass(own) > 0.5, own, value)
        return cls.at(margin, value)

    @property
    def rest(self) -> Floats:
        return self.below + self.above

    @property
    def ends(self) -> Ends:
        return special.logit(self.below), -special.logit(self.above)

    def take(self, rows: Any) -> Mass:
        return Mass(*(own[rows] for own in self))

    def logit_elsewhere(self, share: Floats) -> Floats:
        """Of the level that has this share of the other values below it."""
        lower, upper = share * self.rest, (1 - share) * self.rest
        return np.where(lower < self.below, special.logit(lower), -special.logit(upper))


@np.errstate(all="ignore")
def refine_beside_masses(
    scores: Floats,
    copula: Any,
    params: Mapping[str, Floats],
    margins: Sequence[Any],
    y: Floats,
    logits: Floats,
) -> None:
    """Replaces those of a vector of scores at equal weights that the masses may have spoilt.

    ``logits`` has a row of points more than there are margins.
    """
    masses = list(map(Mass.of, margins))
    is_rough = sum(map(_rounding_error, margins, masses)) > _TOLERANCE * scores
    if len(margins) == 2 and all(margin.family.discrete for margin in margins):
        sizes = np.maximum(*map(_values_needed, margins, masses))
        is_summed = (sizes <= np.where(is_rough, _MOST_VALUES, _FEW_VALUES)) & np.isfinite(scores)
        for size in np.unique(sizes[is_summed]):
            rows = np.flatnonzero(is_summed & (sizes == size))
            own = [margin._take(rows) for margin in margins]
            scores[rows] = _summed(copula, _of_rows(params, rows), own, int(size), y[rows])
        is_rough &= ~is_summed
    rows = np.flatnonzero(is_rough)
    quantiles = [level_quantiles(margin._take(rows)) for margin in margins if len(rows)]
    for start in range(0, len(rows), _BATCH):
        at = slice(start, start + _BATCH)
        own = [mass.take(rows[at, None]) for mass in masses]
        scores[rows[at]] = weighted_energy(
            copula,
            _of_rows(params, rows[at, None]),
            [partial(of, at) for of in quantiles],
            own,
            [mass.rest for mass in own],
            y[rows[at]],
            logits,
        )


@np.errstate(all="ignore")
def weighted_energy(
    copula: Any,
    params: Mapping[str, Floats],
    quantiles: Sequence[Callable[[Floats], Floats]],
    masses: Sequence[Mass],
    rests: Sequence[Floats],
    y: Floats,
    logits: Floats,
) -> Floats:
    """Arrays have a row for each of ``y``, and one column or one for each point of a set.

    In a mixture each point has parameters and tails of its own, and ``rests`` are those of the
    whole. The ``quantiles`` get levels with the sets along a first axis.
    """
    shape, share = (len(y), logits.shape[1]), special.expit(logits[0])
    heavy = [k for k, mass in enumerate(masses) if (mass.rest > 0).any()]
    sets = [copula.coupled(logits[:-1], params)] + [
        copula.coupled_with(k, masses[k].logit_elsewhere(share), logits[1:], params) for k in heavy
    ]
    points, are_away = [], []
    is_drawn = np.ones((len(sets), *shape), bool)
    for k, mass in enumerate(masses):
        drawn = np.array([np.broadcast_to(own[k], shape) for own in sets])
        lower, upper = mass.ends
        stays, levels = (lower <= drawn) & (drawn <= upper), 1 / (1 + np.exp(-drawn))
        levels = np.where(stays, np.nan, levels.clip(1e-300, 1 - 2**-53))
        points.append(np.where(stays, mass.value, quantiles[k](levels)))
        are_away.append((drawn < lower) | (drawn > upper))
        is_drawn &= np.isfinite(drawn)
    density = sum((np.where(are_away[k], 1 / masses[k].rest, 0) for k in heavy), 0.0 * is_drawn)
    weights = np.where(is_drawn, 1 / density, 0)
    weights[0] = density[0] == 0
    weights /= weights.sum(axis=(0, 2))[:, None]
    if len(heavy) == 2:
        _fit_cells(weights, [are_away[k] for k in heavy], _cells(copula, params, masses, heavy))
    # Iterative proportional fitting gives each margin its exact chance to leave its mass.
    for k in heavy * len(heavy):
        _fit_cells(weights, [are_away[k]], [1 - rests[k], rests[k]])
    *columns, weights = (own.swapaxes(0, 1).reshape(len(y), -1).T for own in (*points, weights))
    return _core.weighted_energy_scores(columns, y, weights)


def _rounding_error(margin: Any, mass: Mass) -> Floats:
    """A tail of probability p, a distance d away, adds p^2 d, and p is off by half a stratum."""
    error = np.zeros(margin.shape)
    for tail, upper in ((mass.below, False), (mass.above, True)):
        if (tail > 0).any():
            typical = margin._quantile(np.where(tail > 0, tail / 3, np.nan), upper)
            error += np.nan_to_num(tail * np.abs(typical - mass.value)) / STRATA
    return error


def _cells(
    copula: Any, params: Mapping[str, Floats], masses: Sequence[Mass], places: Sequence[int]
) -> list[Floats]:
    """The chances that neither of two margins leaves its mass, the first, the second, and both."""
    (pair, own), (first, second) = copula.of_pair(*places, params), (masses[k] for k in places)
    factor = pair.log_mean_density([first.ends, second.ends], own)
    either = -np.expm1(np.log1p(-first.rest) + np.log1p(-second.rest) + factor)
    chances = (
        1 - either,
        either - second.rest,
        either - first.rest,
        first.rest + second.rest - either,
    )
    return [np.maximum(own, 0).mean(axis=1, keepdims=True) for own in chances]


def _fit_cells(weights: Floats, are_away: Sequence[Bools], chances: Sequence[Floats]) -> None:
    """Scales the weights to the ``chances`` of the cells, as far as those have points."""
    rows, count = len(chances[0]), len(chances)
    cells = count * np.arange(rows)[:, None] + sum(own * 2**k for k, own in enumerate(are_away))
    found = np.bincount(cells.ravel(), weights.ravel(), rows * count).reshape(rows, count)
    factors = np.where(found > 0, np.hstack(chances) / found, 0)
    factors /= (factors * found).sum(axis=1, keepdims=True)
    weights *= np.where(np.isfinite(factors), factors, 1).take(cells)


def _of_rows(params: Mapping[str, Floats], rows: Ints) -> dict[str, Floats]:
    return {name: values[rows] for name, values in params.items()}


def _values_needed(margin: Any, mass: Mass) -> Floats:
    if margin.family.has_classes:
        return np.full(margin.shape, len(margin.family.values))
    return 1 + margin.isf(_LEFT_OUT * np.where(mass.rest > 0, mass.rest, 1))


def _summed(
    copula: Any, params: Mapping[str, Floats], margins: Sequence[Any], size: int, y: Floats
) -> Floats:
    """Over the table of a pair's first ``size`` values. The last of each takes its whole tail."""
    values, sides = [], []
    for k, margin in enumerate(margins):
        own = margin.family.values if margin.family.has_classes else np.arange(float(size))
        far = np.full((1, len(y)), np.inf)
        edges = np.expand_dims(np.vstack([-far, margin._logit(own[:-1, None]), far]), 1 - k)
        values.append(np.expand_dims(own[:, None], 1 - k))
        sides.append((np.delete(edges, -1, k), np.delete(edges, 0, k)))
    logs = log_between(*sides[0]) + log_between(*sides[1])
    weights = np.where(logs > -np.inf, np.exp(logs + copula.log_mean_density(sides, params)), 0)
    *points, weights = (own.reshape(-1, len(y)) for own in np.broadcast_arrays(*values, weights))
    return _core.weighted_energy_scores(points, y, weights)
