"""The likelihood of a callback family, as the core's ``callback_margin`` calls it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from distboost._arrays import Floats
from distboost.families.callback.density import DensityFamily, Distribution
from distboost.families.callback.tails import log_tails
from distboost.families.copulas.gaussian import normal_score

#: A function of rows of the response and of the predictors.
RowFunction = Callable[[Floats, Floats], Floats]

#: Differences over one step and two should agree to this share; the error left is its square.
_AGREEMENT = 3e-5
_SHRINKAGE = 64.0
#: As in the core, a finite stand-in for a tail that is empty.
_FAR_LOGIT = 1e130


class CallbackLikelihood:
    """Each method gives a column of values and then, ``with_slopes``, those of the parameters."""

    def __init__(self, family: DensityFamily, bounds: Floats) -> None:
        self.family = family
        self.lower, self.upper = np.array(bounds[:, :2]).T
        # The soft bounds carry the response's units. A power of two adds without rounding.
        self.steps = 2 ** np.round(np.log2(bounds[:, 3] - bounds[:, 2]) - 16)

    def density(self, response: Floats, eta: Floats, with_slopes: bool) -> Floats:
        """The log density, the scores and the curvatures."""
        return self._columns(self._log_density, response, eta, with_slopes, with_curvatures=True)

    def logit(self, response: Floats, eta: Floats, with_slopes: bool) -> Floats:
        return self._columns(self._logit, response, eta, with_slopes)

    def normal_score(self, response: Floats, eta: Floats, with_slopes: bool) -> Floats:
        return self._columns(
            lambda *rows: normal_score(self._logit(*rows)), response, eta, with_slopes
        )

    def _log_density(self, response: Floats, eta: Floats) -> Floats:
        return distribution_of_rows(self.family, response, eta).log_density(response[:, 0])

    def _logit(self, response: Floats, eta: Floats) -> Floats:
        distribution = distribution_of_rows(self.family, response, eta)
        below, above = log_tails(distribution, response[:, 0], np.arange(len(eta)))
        return (below - above).clip(-_FAR_LOGIT, _FAR_LOGIT)

    @np.errstate(all="ignore")
    def _columns(
        self,
        function: RowFunction,
        response: Floats,
        eta: Floats,
        with_slopes: bool,
        with_curvatures: bool = False,
    ) -> Floats:
        inside = eta.clip(self.lower, self.upper)
        values = function(response, inside)
        if not with_slopes:
            return values
        rows = np.isfinite(values)
        slopes, second_derivatives = np.zeros((2, *eta.shape))
        for k, step in enumerate(self.steps if rows.any() else ()):
            slopes[rows, k], second_derivatives[rows, k] = _derivatives(
                function, response[rows], inside[rows], values[rows], k, step
            )
        columns = [values, np.where(inside == eta, slopes, 0.0)]
        if with_curvatures:
            # Each has the information as its expectation, but alone is often near 0 by chance,
            # and trees then fit noise. The larger errs towards shorter steps.
            columns.append(np.maximum(slopes**2, -second_derivatives))
        return np.column_stack(columns)


def distribution_of_rows(family: DensityFamily, response: Floats, eta: Floats) -> Distribution:
    trials = {"bd": response[:, 1]} if family.has_trials else {}
    return Distribution(family, family.inverse_link(eta) | trials)


def _derivatives(
    function: RowFunction, response: Floats, eta: Floats, values: Floats, k: int, step: float
) -> tuple[Floats, Floats]:
    """The first and second derivative in predictor k, by central differences.

    Where those over one step and two disagree, the row is near a kink or an edge of the support,
    or has a much smaller scale than most, and is done again with a shorter step. A second
    derivative that never agrees is given as 0.
    """
    slopes, second_derivatives, doubts = (
        np.zeros(len(eta)),
        np.zeros(len(eta)),
        np.full(len(eta), np.inf),
    )
    rows, typical = np.arange(len(eta)), 1e-4 / step
    for _ in range(4):
        moved = np.tile(eta[rows], (4, 1))
        moved[:, k] += np.repeat([step, -step, 2 * step, -2 * step], len(rows))
        around = function(np.tile(response[rows], (4, 1)), moved).reshape(4, -1) - values[rows]
        up, down, far_up, far_down = around
        smooth = np.abs(4 * (up + down) - (far_up + far_down)) < 0.01 * np.abs(up + down)
        second_derivatives[rows[smooth]] = (up + down)[smooth] / step**2
        near, far = (up - down) / (2 * step), (far_up - far_down) / (4 * step)
        doubt = np.abs(near - far) / (np.abs(near) + typical)
        better = doubt < doubts[rows]
        slopes[rows[better]] = (near + (near - far) / 3)[better]
        # If a shorter step did not help, the function is noisy, and one shorter still is worse.
        again = np.where(better, doubt > _AGREEMENT, np.isinf(doubts[rows]))
        doubts[rows[better]] = doubt[better]
        rows, step = rows[again], step / _SHRINKAGE
        if not len(rows):
            break
    return slopes, second_derivatives
