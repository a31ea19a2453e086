"""Limits for any quantity of a fit, or for a mean or a contrast of one over rows.

They are the least and the greatest value that it takes while the coefficients stay within the
critical number of standard errors of their estimates, in the metric of their covariance. For a
linear function this is Wald's interval. It commutes with monotone transformations, so for a GLM's
mean it is the link's interval carried over, and it never leaves the quantity's range.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from distboost._arrays import Floats, Ints
from distboost.diagnostics.quantities import Quantity
from distboost.inference.predictors import Predictors
from distboost.inference.slopes import ShiftedQuantity

#: The search for a limit ends once the slope there has this correlation with the direction taken.
_ALIGNED, _MOST_ROUNDS = 0.9995, 6
#: A quantity is taken as linear where no predictor moves by this share of the fit's largest step.
_LINEAR = 0.025
_MOST_NEWTON_STEPS, _SETTLED = 25, 1e-3
#: A shape no longer matters if a factor of e in it moves a quantity by this many standard errors.
_FAINT = 0.5


@dataclass(frozen=True)
class Comparison:
    """What is made of a set's weighted means, which are the columns of its argument."""

    value: Callable[[Floats], Floats]
    slopes: Callable[[Floats], Floats]


MEAN = Comparison(lambda means: means[:, 0], lambda means: np.eye(1, means.shape[1]) + 0 * means)
#: The second mean over the first.
RATIO = Comparison(lambda m: m[:, 1] / m[:, 0], lambda m: m[:, ::-1] * (-1, 1) / m[:, :1] ** 2)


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
        self._all, still = np.arange(predictors.shape[0]), np.zeros(predictors.shape)
        self._shifted = ShiftedQuantity(predictors, quantity, len(weights))
        with np.errstate(all="ignore"):
            values = self._shifted.values(self._all, still)
            self.estimate = comparison.value(values @ weights.T)
            self._slopes = self._slopes_at(self._all, still, values, comparison)
        is_finite = np.isfinite(self.estimate) & np.isfinite(self._slopes).all(axis=(1, 2))
        self._slopes[~is_finite] = 0.0
        #: The slopes in the coefficients, and the delta method's standard error or NaN.
        self.gradient, self.se = self._errors(self._all, self._slopes)
        if np.isnan(self.se[is_finite]).any():
            self._hold_limiting_shapes(np.flatnonzero(np.isnan(self.se) & is_finite))
        self.se[~is_finite] = np.nan
        #: By set, the predictors that matter to it.
        self.reads = self._shifted.reads = np.asarray(self._slopes.any(axis=1))
        self._shifted.is_tempered[self.reads.sum(axis=1) > 1] = predictors.is_log_shape

    @np.errstate(all="ignore")
    def limits(self, alpha: float) -> tuple[Floats, Floats]:
        radius = self.posterior.critical_values(self.gradient, alpha)
        ends = np.tile(np.where(np.isnan(self.se), np.nan, self.estimate), (2, 1))
        sets = np.flatnonzero(self.se > 0)
        if not len(sets):
            return ends[0], ends[1]
        slopes, unit = self._directions(sets, self._slopes[sets])
        reach = radius[sets, None] * self._predictors.sd[sets] * self.reads[sets]
        is_bent = (reach > _LINEAR * self._predictors.units).any(axis=1)
        is_bent &= (self.reads[sets].sum(axis=1) > 1) | (self._predictors.size > 1)
        bent = np.flatnonzero(is_bent | (len(self._weights) > 1))
        for end, sign, outer in zip(ends, (-1, 1), (np.minimum, np.maximum), strict=True):
            found = self._extreme(sets, sign * radius[sets, None, None], slopes, unit, bent)
            for start in self._other_starts(sets):
                other = self._extreme(sets, sign * radius[sets, None, None], *start, bent)
                found = np.where(np.isnan(other), found, outer(found, other))
            end[sets] = outer(found, end[sets]) if not self._shifted.is_rough else found
        return ends[0], ends[1]

    def _other_starts(self, sets: Ints) -> Iterator[tuple[Floats, Floats]]:
        """Each mean's own direction, if one may rest on a point mass and so hide its slope."""
        for weights in self._weights if self._shifted.may_rest and len(self._weights) > 1 else ():
            slopes, unit = self._directions(sets, self._slopes[sets] * (weights > 0)[:, None])
            yield _finite(slopes), _finite(unit)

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
            values = self._shifted.values(sets, shifts)
            slopes = _finite(self._slopes_at(sets, shifts, values, comparison))
            moves = self._predictors.covariances(sets, slopes)
            se = np.sqrt(_inner(slopes, moves))
            now = (_inner(slopes, shifts) - comparison.value(values @ self._weights.T)) / se
            is_settled = np.abs(now - last[sets]) < _SETTLED
            distances[sets] = np.where(is_settled | (step == 0), np.abs(now), distances[sets])
            last[sets], stays = now, np.isfinite(now) & ~is_settled
            sets, shifts = sets[stays], (moves * (now / se)[:, None, None])[stays]
        return distances

    def first_may_vanish(self, alpha: float) -> bool:
        """For one set, whether the limits of its first mean alone hold zero."""
        first = Estimands(self._predictors, self._quantity, self._weights, MEAN)
        radius = self.posterior.critical_values(first.gradient, alpha)
        if abs(first.estimate[0]) > 4 * radius[0] * first.se[0]:
            return False
        (lower,), (upper,) = first.limits(alpha)
        return bool(lower <= 0 <= upper)

    def _errors(self, sets: Ints, slopes: Floats) -> tuple[sparse.csr_array, Floats]:
        predictors = self._predictors
        gradient = predictors.gradient(sets, slopes)
        variances = predictors.variances(sets, slopes, gradient)
        if len(flat := np.flatnonzero(~slopes.any(axis=(1, 2)))):
            # A probability that has rounded to 1 may have done so by separation.
            everything = predictors.gradient(sets[flat], np.ones_like(slopes[flat]))
            variances[flat] = 0 * self.posterior.variances(everything)
        return gradient, np.sqrt(variances)

    def _hold_limiting_shapes(self, sets: Ints) -> None:
        """A shape that has run to its limit, as a t's degrees of freedom may, has no trusted error.

        If it no longer matters there, it is held, and the interval is that of the limiting family.
        """
        slopes, is_held = self._slopes[sets], self._shifted.is_held[sets]
        for k in np.flatnonzero(self._predictors.is_log_shape & slopes.any(axis=(0, 1))):
            own = slopes * (np.arange(slopes.shape[2]) == k)
            is_held[:, 0, k] = np.isnan(self._errors(sets, own)[1])
        se = self._errors(sets, slopes * ~is_held)[1]
        # A constant shape moves all rows alike, so its slopes may cancel in a contrast.
        held, is_constant = slopes * is_held, np.ptp(self._predictors.eta[sets], axis=1) == 0
        sizes = np.where(is_constant, np.abs(held.sum(axis=1)), np.abs(held).sum(axis=1))
        is_faint = sizes.sum(axis=1) < _FAINT * se
        self._shifted.is_held[sets[is_faint]] = is_held[is_faint]
        self._slopes *= ~self._shifted.is_held
        self.gradient, self.se = self._errors(self._all, self._slopes)

    def _extreme(
        self, sets: Ints, radius: Floats, slopes: Floats, unit: Floats, bent: Ints
    ) -> Floats:
        """The value a signed ``radius`` away along the slopes.

        The ``bent`` among the sets turn towards the slope there, until that is their direction.
        """
        best = radius * unit
        values = self._shifted.values(sets, best)
        found, signs = self._compared(values), np.sign(radius).ravel()
        slopes, shifts, values, gained = slopes[bent], best[bent], values[bent], bent >= 0
        for _ in range(_MOST_ROUNDS):
            if not len(bent):
                break
            new = _finite(self._slopes_at(sets[bent], shifts, values, self._comparison, False))
            new, unit = self._directions(sets[bent], new)
            if not (stays := _inner(slopes, unit) < _ALIGNED).any():
                break
            # Half a turn after one that went too far.
            bent, new = bent[stays], np.where(gained[:, None, None], new, new + slopes)[stays]
            slopes, unit = self._directions(sets[bent], new)
            shifts = radius[bent] * _finite(unit)
            values = self._shifted.values(sets[bent], shifts)
            now = self._compared(values)
            gained = signs[bent] * now > signs[bent] * found[bent]
            found[bent[gained]], best[bent[gained]] = now[gained], shifts[gained]
        if self._shifted.is_rough:
            return self._compared(self._shifted.values(sets, best, exact=True))
        return found

    def _directions(self, sets: Ints, slopes: Floats) -> tuple[Floats, Floats]:
        """Slopes scaled to a variance of one, and the shifts of one standard error along them."""
        sizes = np.einsum("sik->s", np.abs(slopes))[:, None, None]
        slopes = slopes / np.where(sizes > 0, sizes, 1.0)
        moves = self._predictors.covariances(sets, slopes)
        se = np.sqrt(_inner(slopes, moves))[:, None, None]
        return slopes / se, moves / se

    def _slopes_at(
        self, sets: Ints, shifts: Floats, values: Floats, comparison: Comparison, exact: bool = True
    ) -> Floats:
        """Of the ``comparison`` in each row's predictors, where the rows have these ``values``."""
        outer = comparison.slopes(values @ self._weights.T) @ self._weights
        return self._shifted.slopes(sets, shifts, values, exact) * outer[:, :, None]

    def _compared(self, values: Floats) -> Floats:
        return self._comparison.value(values @ self._weights.T)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)


def _inner(slopes: Floats, shifts: Floats) -> Floats:
    return np.einsum("sik,sik->s", slopes, shifts)
