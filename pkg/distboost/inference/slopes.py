"""A quantity of each row as a function of shifts in its predictors, and the slopes of that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special
from scipy.stats import qmc

from distboost._arrays import Bools, Floats, Ints
from distboost.diagnostics.quantities import Quantity
from distboost.inference.predictors import Predictors

#: Of differences, in a predictor's standard errors. The second spans a function's jumps.
_STEP, _WIDE_STEP = 0.02, 1.0
#: A predictor that changes a quantity by less than this share of what another does, does not.
_ROUNDING = 1e-7
#: The least number of quasi-random effects that stand in for quadrature in one mean over rows.
_DRAWS = 4096
#: Several differences are taken in one call, up to about so many rows.
_AT_ONCE = 4096

#: Takes the sets, perhaps several times over, and their shifts.
Guide = Callable[[Ints, Floats], Floats]


class ShiftedQuantity:
    """The rows of a set fall into ``parts`` equal runs, each of which is averaged."""

    def __init__(self, predictors: Predictors, quantity: Quantity, parts: int) -> None:
        self._predictors, self._parts = predictors, parts
        # Of several responses, only the one that is read is ever made.
        self._margin, self._quantity = quantity.margin, replace(quantity, margin=None)
        count, size, width = predictors.shape
        #: By set: the predictors that matter, those that stay still, and those that `_moved` slows.
        self.reads: Bools = np.tile(predictors.read_by(quantity.margin), (count, 1))
        self.is_held, self.is_tempered = np.zeros((2, count, 1, width), np.bool_)
        #: Whether `values` are right only on average. Quadrature in each row would take minutes.
        self.is_rough = size > 1 and quantity.is_expectation and predictors.needs_quadrature
        family = predictors.record.family.margins[quantity.margin or 0]
        # Differences in each of many classes' predictors would take minutes.
        is_plain = family is predictors.record.family and family.has_classes
        self._class = quantity.of_class if is_plain and not predictors.needs_quadrature else None
        #: Whether it is a quantile that a point mass can hold still.
        self.may_rest = quantity.is_quantile and not (family.continuous or family.discrete)

    def values(self, sets: Ints, shifts: Floats, exact: bool = False) -> Floats:
        predictors, moved = self._predictors, self._moved(sets, shifts)
        if self._class is not None:
            return predictors.class_probability(sets, moved, self._class)[0]
        rows = predictors.rows_of(sets)
        if exact or not self.is_rough:
            fitted = predictors.distribution(sets, moved, self._margin)
            return self._quantity.of(fitted, rows).reshape(len(sets), -1)
        fitted = predictors.drawn(sets, moved, self._margin, self._scores)
        draws = self._scores.shape[1]
        values = self._quantity.of(fitted, rows.take(np.arange(len(rows)).repeat(draws)))
        return values.reshape(len(sets), -1, draws).mean(axis=2)

    def slopes(self, sets: Ints, shifts: Floats, values: Floats, exact: bool = True) -> Floats:
        """In each predictor, where the rows have these ``values``.

        Unless ``exact`` they serve only as a direction, so differences on one side will do.
        """
        if self._class is not None:
            moved = self._moved(sets, shifts)
            slopes = self._predictors.class_probability(sets, moved, self._class)[1]
            if moved is shifts:
                return slopes
            is_slowed = moved != shifts * ~self.is_held[sets]
            return slopes * ~self.is_held[sets] / np.where(is_slowed, np.abs(shifts), 1.0)
        guide, factor = self._guide(sets, shifts, values)
        steps, changes = self._steps[sets], np.zeros(shifts.shape)
        read = np.flatnonzero(self.reads[sets].any(axis=0))
        moves = [steps * (np.arange(shifts.shape[2]) == k) for k in read]
        if exact or self._quantity.is_foreign:
            found = self._at_each(guide, sets, shifts, [*moves, *(-own for own in moves)])
            differences = (found[: len(read)] - found[len(read) :]) / 2
        elif self._quantity.is_quantile:
            found = self._at_each(guide, sets, shifts, [*moves, 0 * steps])
            differences = found[:-1] - found[-1]
        else:
            differences = self._at_each(guide, sets, shifts, moves) - values
        changes[:, :, read] = np.moveaxis(differences, 0, 2)
        sizes = np.abs(changes)
        changes[sizes < _ROUNDING * sizes.max(axis=2, keepdims=True)] = 0.0
        return changes / steps * factor[:, :, None]

    def _moved(self, sets: Ints, shifts: Floats) -> Floats:
        """Beyond a factor of e, a tempered scale or shape moves linearly and not on its log scale.

        One that the data cannot tell from its limit, such as the overdispersion of nearly Poisson
        counts, has a huge error on that scale, where its likelihood is far from quadratic.
        """
        if not (self.is_held.any() or (self.is_tempered.any() and (np.abs(shifts) > 1).any())):
            return shifts
        moved = shifts * ~self.is_held[sets]
        is_far = self.is_tempered[sets] & (np.abs(moved) > 1)
        moved[is_far] = np.sign(moved[is_far]) * (1 + np.log(np.abs(moved[is_far])))
        return moved

    def _at_each(self, guide: Guide, sets: Ints, shifts: Floats, moves: list[Floats]) -> Floats:
        """By move, set and row. A user's function sees each row once."""
        count = 1 if self._quantity.is_foreign else max(_AT_ONCE // shifts[:, :, 0].size, 1)
        found = np.empty((len(moves), *shifts.shape[:2]))
        for first in range(0, len(moves), count):
            moved = [shifts + own for own in moves[first : first + count]]
            values = guide(np.tile(sets, len(moved)), np.concatenate(moved))
            found[first : first + count] = values.reshape(len(moved), *shifts.shape[:2])
        return found

    def _guide(self, sets: Ints, shifts: Floats, values: Floats) -> tuple[Guide, Floats]:
        """A smooth function of the shifts, and what turns its slopes into the quantity's.

        A quantile's follow from the cdf's, which is quicker and also moves for counts.
        """
        quantity, predictors = self._quantity, self._predictors
        if not quantity.is_quantile:
            return self.values, np.ones(values.shape)
        margin = predictors.distribution(sets, self._moved(sets, shifts), self._margin)
        divisor = quantity.divisor(margin)
        y = np.round(values.ravel() * divisor) if quantity.per_trial else values.ravel()

        def middle_cdf(copies: Ints, own: Floats) -> Floats:
            moved = predictors.distribution(copies, self._moved(copies, own), self._margin)
            at = np.tile(y, len(copies) // len(sets))
            return moved.cdf(at) - (0.0 if moved.family.continuous else moved.mass(at) / 2)

        factor = -1 / (margin.pdf(y) * divisor)
        if not (margin.family.continuous or margin.family.discrete):
            # On a point mass it stays put at first, but its limits need the direction.
            factor *= np.where(margin.mass(y) > 0, 1e-9, 1.0)
        return middle_cdf, factor.reshape(values.shape)

    @cached_property
    def _steps(self) -> Floats:
        predictors = self._predictors
        share = _WIDE_STEP if self._quantity.is_foreign else _STEP
        sizes = np.abs(predictors.eta).max(axis=1, keepdims=True)
        steps = share * np.minimum(predictors.sd[:, None], predictors.units)
        return np.where(steps > 0, np.maximum(steps, 1e-11 * sizes), 1e-4 * (sizes + (sizes == 0)))

    @cached_property
    def _scores(self) -> Floats:
        """By row of a set, draw and predictor. Like rows share Sobol's points evenly."""
        predictors = self._predictors
        size, width = predictors.size // self._parts, len(predictors.record.start)
        draws = -(-_DRAWS // size)
        points = qmc.Sobol(width, seed=0).random_base2((size * draws - 1).bit_length())
        scores = special.ndtri(points[: size * draws].clip(1e-12)).reshape(size, draws, width)
        ranks = np.argsort(np.argsort(predictors.eta[0, :size, 0], kind="stable"))
        return np.tile(scores[ranks], (self._parts, 1, 1))
