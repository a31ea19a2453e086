"""Limits for any quantity of a fit, or for a mean or a contrast of one over rows.

They are the least and the greatest value that it takes while the coefficients stay within the
critical number of standard errors of their estimates, in the metric of their covariance. For a
linear function this is Wald's interval. It commutes with monotone transformations, so for a GLM's
mean it is the link's interval carried over, and it never leaves the quantity's range.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from distboost._arrays import Bools, Floats, Ints
from distboost.diagnostics.quantities import Quantity
from distboost.inference.predictors import Predictors

#: Of central differences, in a predictor's standard errors. The second spans a function's jumps.
_STEP, _WIDE_STEP = 0.02, 1.0
#: A predictor that changes a quantity by less than this share of what another does, does not.
_ROUNDING = 1e-7
#: The search for a limit ends once the slope there has this correlation with the direction taken.
_ALIGNED, _MOST_ROUNDS = 0.9995, 6
#: A quantity is taken as linear where no predictor moves by this share of the fit's largest step.
_LINEAR = 0.025
_MOST_NEWTON_STEPS, _SETTLED = 25, 1e-4
#: A shape no longer matters if a factor of e in it moves a quantity by this many standard errors.
_FAINT = 0.5


@dataclass(frozen=True)
class Comparison:
    """What is made of a set's weighted means, which are the columns of its argument."""

    value: Callable[[Floats], Floats]
    slopes: Callable[[Floats], Floats]


MEAN = Comparison(lambda means: means[:, 0], np.ones_like)


class Estimands:
    """One for each set of rows. ``weights`` has a row for each mean, and a column for each row."""

    def __init__(
        self,
        predictors: Predictors,
        quantity: Quantity,
        weights: Floats,
        comparison: Comparison = MEAN,
    ) -> None:
        self._predictors, self._quantity = predictors, quantity
        self._weights, self._comparison, self.posterior = weights, comparison, predictors.posterior
        count, _, width = predictors.shape
        self._all, still = np.arange(count), np.zeros(predictors.shape)
        #: By set, the predictors that matter to it. The first slopes will show.
        self.reads: Bools = np.ones((count, width), np.bool_)
        self._is_held, self._is_tempered = np.zeros((2, count, 1, width), np.bool_)
        with np.errstate(all="ignore"):
            values = self._values(self._all, still)
            self.estimate = comparison.value(values @ weights.T)
            self._slopes = self._slopes_at(self._all, still, values, comparison)
        is_finite = np.isfinite(self.estimate) & np.isfinite(self._slopes).all(axis=(1, 2))
        self._slopes[~is_finite] = 0.0
        #: The slopes in the coefficients, and the delta method's standard error or NaN.
        self.gradient, self.se = self._errors(self._all, self._slopes)
        if np.isnan(self.se[is_finite]).any():
            self._hold_limiting_shapes(np.flatnonzero(np.isnan(self.se) & is_finite))
        self.se[~is_finite] = np.nan
        self.reads = np.asarray(self._slopes.any(axis=1))
        self._is_tempered[self.reads.sum(axis=1) > 1] = predictors.is_log_shape

    @np.errstate(all="ignore")
    def limits(self, alpha: float) -> tuple[Floats, Floats]:
        radius = self.posterior.critical_values(self.gradient, alpha)
        ends = np.tile(np.where(np.isnan(self.se), np.nan, self.estimate), (2, 1))
        sets = np.flatnonzero(self.se > 0)
        if not len(sets):
            return ends[0], ends[1]
        slopes, unit = self._directions(sets, self._slopes[sets])
        shifts = [sign * radius[sets, None, None] * unit for sign in (-1, 1)]
        values = [self._values(sets, own) for own in shifts]
        low, high = (self._comparison.value(own @ self._weights.T) for own in values)
        middle = self.estimate[sets]
        ends[:, sets] = np.minimum(low, middle), np.maximum(high, middle)
        reach = radius[sets, None] * self._predictors.sd[sets] * self.reads[sets]
        is_bent = (reach > _LINEAR * self._predictors.units).any(axis=1)
        is_bent &= (self.reads[sets].sum(axis=1) > 1) | (self._predictors.size > 1)
        own = np.flatnonzero(is_bent | (len(self._weights) > 1))
        for sign, end, shift, value in zip((-1, 1), ends, shifts, values, strict=True):
            self._search(end, sign, radius, sets[own], slopes[own], shift[own], value[own])
        return ends[0], ends[1]

    @np.errstate(all="ignore")
    def distance_to_zero(self, comparison: Comparison) -> Floats:
        """In standard errors, to the nearest coefficients at which ``comparison`` is zero.

        By Hasofer and Lind's iteration. Where that does not settle, by its first step: Wald's.
        """
        distances, last = np.full(len(self._all), np.nan), np.full(len(self._all), np.inf)
        sets = np.flatnonzero(self.se > 0)
        shifts = np.zeros((len(sets), *self._predictors.shape[1:]))
        for step in range(_MOST_NEWTON_STEPS):
            if not len(sets):
                break
            values = self._values(sets, shifts)
            slopes = np.nan_to_num(
                self._slopes_at(sets, shifts, values, comparison), False, 0, 0, 0
            )
            moves = self._predictors.covariances(sets, slopes)
            se = np.sqrt(_inner(slopes, moves))
            now = (_inner(slopes, shifts) - comparison.value(values @ self._weights.T)) / se
            is_settled = np.abs(now - last[sets]) < _SETTLED
            distances[sets] = np.where(is_settled | (step == 0), np.abs(now), distances[sets])
            last[sets], stays = now, np.isfinite(now) & ~is_settled
            sets, shifts = sets[stays], (moves * (now / se)[:, None, None])[stays]
        return distances

    def first_may_vanish(self, alpha: float) -> Bools:
        """Whether the limits of the first mean alone hold zero."""
        first = Estimands(self._predictors, self._quantity, self._weights[:1])
        lower, upper = first.limits(alpha)
        return (lower <= 0) & (upper >= 0)

    def _errors(self, sets: Ints, slopes: Floats) -> tuple[sparse.csr_array, Floats]:
        predictors = self._predictors
        gradient = predictors.gradient(sets, slopes)
        variances = self.posterior.variances(gradient) + predictors.mixing_variances(slopes)
        if len(flat := np.flatnonzero(~slopes.any(axis=(1, 2)))):
            # A probability that has rounded to 1 may have done so by separation.
            everything = predictors.gradient(sets[flat], np.ones_like(slopes[flat]))
            variances[flat] = 0 * self.posterior.variances(everything)
        return gradient, np.sqrt(variances)

    def _hold_limiting_shapes(self, sets: Ints) -> None:
        """A shape that has run to its limit, as a t's degrees of freedom may, has no trusted error.

        If it no longer matters there, it is held, and the interval is that of the limiting family.
        """
        slopes, is_held = self._slopes[sets], self._is_held[sets]
        for k in np.flatnonzero(self._predictors.is_log_shape & slopes.any(axis=(0, 1))):
            own = slopes * (np.arange(slopes.shape[2]) == k)
            is_held[:, 0, k] = np.isnan(self._errors(sets, own)[1])
        se = self._errors(sets, slopes * ~is_held)[1]
        is_faint = np.abs(slopes * is_held).sum(axis=(1, 2)) < _FAINT * se
        self._is_held[sets[is_faint]] = is_held[is_faint]
        self._slopes *= ~self._is_held
        self.gradient, self.se = self._errors(self._all, self._slopes)

    def _search(
        self,
        end: Floats,
        sign: int,
        radius: Floats,
        sets: Ints,
        slopes: Floats,
        shifts: Floats,
        values: Floats,
    ) -> None:
        """Turn towards the slope at each limit for as long as that differs from the direction."""
        gained = np.ones(len(sets), np.bool_)
        for _ in range(_MOST_ROUNDS):
            if not len(sets):
                return
            new = np.nan_to_num(
                self._slopes_at(sets, shifts, values, self._comparison), False, 0, 0, 0
            )
            new, unit = self._directions(sets, new)
            stays = _inner(slopes, unit) < _ALIGNED
            if not stays.any():
                return
            # Half a turn after one that went too far.
            new = np.where(gained[:, None, None], new, new + slopes)[stays]
            sets = sets[stays]
            slopes, unit = self._directions(sets, new)
            shifts = sign * radius[sets, None, None] * np.nan_to_num(unit)
            values = self._values(sets, shifts)
            found = self._comparison.value(values @ self._weights.T)
            gained = sign * found > sign * end[sets]
            end[sets[gained]] = found[gained]

    def _directions(self, sets: Ints, slopes: Floats) -> tuple[Floats, Floats]:
        """Slopes scaled to a variance of one, and the shifts of one standard error along them."""
        largest = np.abs(slopes).max(axis=(1, 2), keepdims=True)
        slopes = slopes / np.where(largest > 0, largest, 1.0)
        moves = self._predictors.covariances(sets, slopes)
        se = np.sqrt(_inner(slopes, moves))[:, None, None]
        return slopes / se, moves / se

    def _values(self, sets: Ints, shifts: Floats) -> Floats:
        distribution = self._predictors.distribution(sets, self._tempered(sets, shifts))
        return self._quantity.of(distribution, self._predictors.rows_of(sets)).reshape(
            len(sets), -1
        )

    def _tempered(self, sets: Ints, shifts: Floats) -> Floats:
        """Beyond a factor of e, a scale or shape moves linearly and no longer on its log scale.

        One that the data cannot tell from its limit, such as the overdispersion of nearly Poisson
        counts, has a huge error on that scale, where its likelihood is far from quadratic.
        """
        sizes = np.abs(shifts)
        is_far = self._is_tempered[sets] & (sizes > 1)
        return (
            np.where(is_far, np.sign(shifts) * (1 + np.log(sizes)), shifts) * ~self._is_held[sets]
        )

    def _slopes_at(
        self, sets: Ints, shifts: Floats, values: Floats, comparison: Comparison
    ) -> Floats:
        """Of the ``comparison`` in each row's predictors, where the rows have these ``values``."""
        guide, factor = self._guide(sets, shifts, values)
        steps, changes = self._steps[sets], np.zeros(shifts.shape)
        for k in np.flatnonzero(self.reads[sets].any(axis=0)):
            step = steps * (np.arange(shifts.shape[2]) == k)
            changes[:, :, k] = guide(shifts + step) - guide(shifts - step)
        sizes = np.abs(changes)
        changes[sizes < _ROUNDING * sizes.max(axis=2, keepdims=True)] = 0.0
        outer = comparison.slopes(values @ self._weights.T) @ self._weights
        return changes / (2 * steps) * (factor * outer)[:, :, None]

    def _guide(
        self, sets: Ints, shifts: Floats, values: Floats
    ) -> tuple[Callable[[Floats], Floats], Floats | float]:
        """A smooth function of the shifts, and what turns its slopes into the quantity's.

        A quantile's follow from the cdf's, which is quicker and also moves for counts.
        """
        quantity, predictors = self._quantity, self._predictors
        if not quantity.is_quantile:
            return lambda own: self._values(sets, own), 1.0
        here = predictors.distribution(sets, self._tempered(sets, shifts))
        divisor = quantity.divisor(here)
        y = np.round(values.ravel() * divisor) if quantity.per_trial else values.ravel()

        def middle_cdf(own: Floats) -> Floats:
            margin = quantity.part(predictors.distribution(sets, self._tempered(sets, own)))
            half = 0.0 if margin.family.continuous else margin.mass(y) / 2
            return (margin.cdf(y) - half).reshape(values.shape)

        margin = quantity.part(here)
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


def _inner(slopes: Floats, shifts: Floats) -> Floats:
    return np.einsum("sik,sik->s", slopes, shifts)
