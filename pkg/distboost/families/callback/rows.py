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
_MOVES = np.array([[1], [-1], [2], [-2]])
#: As in the core, a finite stand-in for a tail that is empty.
_FAR_LOGIT = 1e130


class CallbackLikelihood:
    """Its derivatives are central differences."""

    def __init__(self, family: DensityFamily, bounds: Floats) -> None:
        self.family = family
        self.lower, self.upper = np.array(bounds[:, :2]).T
        # The soft bounds carry the response's units. A power of two adds without rounding.
        self.steps = 2 ** np.round(np.log2(bounds[:, 3] - bounds[:, 2]) - 16)

    @np.errstate(all="ignore")
    def columns(self, kind: str, response: Floats, eta: Floats, with_slopes: bool) -> Floats:
        """The ``"density"`` in logs, or the cdf's ``"logit"`` or ``"normal_score"``.

        ``with_slopes``, a column for each parameter follows, and for a density also the curvatures.
        """
        kinds = {"density": self._density, "logit": self._logit, "normal_score": self._normal_score}
        function, inside = kinds[kind], eta.clip(self.lower, self.upper)
        values = function(response, inside)
        if not with_slopes:
            return values[:, None]
        groups = 2 if kind == "density" else 1
        result = np.zeros((len(eta), 1 + groups * eta.shape[1]), order="F")
        result[:, 0], (slopes, *curvatures) = values, np.hsplit(result[:, 1:], groups)
        rows = slice(None) if np.isfinite(values).all() else np.flatnonzero(np.isfinite(values))
        for k, step in enumerate(self.steps if values[rows].size else ()):
            slope, second = _derivatives(
                function, response[rows], inside[rows], values[rows], k, step
            )
            slopes[rows, k] = slope
            for own in curvatures:
                # Each has the information as its expectation, but alone is often near 0 by chance,
                # and trees then fit noise. The larger errs towards shorter steps.
                own[rows, k] = np.maximum(slope**2, -second)
        slopes[inside != eta] = 0
        return result

    def _density(self, response: Floats, eta: Floats) -> Floats:
        return _distribution_of_rows(self.family, response, eta).log_density(response[:, 0])

    def _logit(self, response: Floats, eta: Floats) -> Floats:
        distribution = _distribution_of_rows(self.family, response, eta)
        below, above = log_tails(distribution, response[:, 0], np.arange(len(eta)))
        return (below - above).clip(-_FAR_LOGIT, _FAR_LOGIT)

    def _normal_score(self, response: Floats, eta: Floats) -> Floats:
        return normal_score(self._logit(response, eta))


def _distribution_of_rows(family: DensityFamily, response: Floats, eta: Floats) -> Distribution:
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
    typical = 1e-4 / step
    slopes, seconds, doubts = _differences(function, response, eta, values, k, step, typical)
    rows = np.flatnonzero(doubts > _AGREEMENT)
    for shorter in step / _SHRINKAGE ** np.arange(1, 4):
        if not len(rows):
            break
        own = response[rows], eta[rows], values[rows]
        slope, second, doubt = _differences(function, *own, k, shorter, typical)
        seconds[rows[second != 0]] = second[second != 0]
        better = doubt < doubts[rows]
        # If a shorter step did not help, the function is noisy, and one shorter still is worse.
        again = np.where(better, doubt > _AGREEMENT, np.isinf(doubts[rows]))
        slopes[rows[better]], doubts[rows[better]] = slope[better], doubt[better]
        rows = rows[again]
    return slopes, seconds


def _differences(
    function: RowFunction,
    response: Floats,
    eta: Floats,
    values: Floats,
    k: int,
    step: float,
    typical: float,
) -> tuple[Floats, Floats, Floats]:
    """Both derivatives at this step, and how far the slopes over one step and two disagree."""
    moved = np.tile(eta.T, 4)
    moved[k].reshape(4, -1)[...] += step * _MOVES
    up, down, far_up, far_down = function(np.tile(response.T, 4).T, moved.T).reshape(4, -1) - values
    bend, near = up + down, (up - down) / (2 * step)
    seconds = np.where(np.abs(4 * bend - (far_up + far_down)) < 0.01 * np.abs(bend), bend, 0.0)
    gap = near - (far_up - far_down) / (4 * step)
    slopes, doubts = near + gap / 3, np.abs(gap) / (np.abs(near) + typical)
    lost = ~(doubts < np.inf)
    slopes[lost], doubts[lost] = 0.0, np.inf
    return slopes, seconds / step**2, doubts
