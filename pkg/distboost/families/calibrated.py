"""A fitted distribution whose Normal scores are mapped to those that held-out rows had."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distboost._arrays import Floats, Ints
from distboost._util.messages import warn
from distboost._util.saved import Vector, require, require_shape
from distboost.families.copulas.gaussian import normal_score
from distboost.families.frozen import FrozenDistribution
from distboost.families.quadrature import panel_rule
from distboost.families.rows import as_floats

#: The smallest tail that is calibrated is one of these, which has two rows beyond it.
OUTER_TAILS = (0.1, 0.05, 0.025, 0.01, 0.005, 0.0025, 0.001, 0.0005)
#: Further out, a Normal tail is no longer a float.
FURTHEST = 37.0
_CRPS_EDGES, _CRPS_ORDER = np.linspace(-5, 5, 41), 3


def rows_for(tail: float) -> int:
    return math.ceil(2 / tail - 1 - 1e-9)


@dataclass(frozen=True, eq=False)
class ScoreMap:
    """Piecewise linear, between the fit's Normal scores and the calibrated ones."""

    rows: int
    #: Increasing probabilities, and for each the score of its quantile under the fit.
    levels: Vector
    scores: Vector

    def validate(self) -> None:
        require_shape(self, self.levels.shape, "scores")
        is_sorted = (np.diff([self.levels, self.scores]) > 0).all() and len(self.levels) > 1
        require(is_sorted and 0 < self.levels[0] < 0.5 < self.levels[-1] < 1, "levels")
        require(self.rows > 0 and np.abs(self.scores).max() < 2 * FURTHEST, "scores")

    def fitted(self, calibrated: Floats) -> Floats:
        return _continued(calibrated, self._nominal, self.scores, self._outer_slopes)

    def calibrated(self, fitted: Floats) -> Floats:
        return _continued(fitted, self.scores, self._nominal, 1 / self._outer_slopes)

    def log_slope(self, fitted: Floats) -> Floats:
        """Of `calibrated`."""
        low, high = self._outer_slopes
        slopes = np.r_[low, np.diff(self.scores) / np.diff(self._nominal), high]
        return -np.log(slopes)[self.scores.searchsorted(fitted)]

    def is_beyond(self, below: Floats, above: Floats) -> Floats:
        """Given both tails: -1 or 1 where a level lies outside ``levels``, and else 0."""
        low, high = self.levels[0] * (1 - 1e-9), (1 - self.levels[-1]) * (1 - 1e-9)
        return 1.0 * ((above > 0) & (above < high)) - ((below > 0) & (below < low))

    @cached_property
    def _nominal(self) -> Floats:
        return special.ndtri(self.levels)

    @cached_property
    def _outer_slopes(self) -> Floats:
        """Each tail stays as stretched as it is from the median on, and is never shortened."""
        median = np.interp(0, self._nominal, self.scores)
        return np.maximum((self.scores[[0, -1]] - median) / self._nominal[[0, -1]], 1)


def _continued(x: Floats, knots: Floats, values: Floats, slopes: Floats) -> Floats:
    below, above = np.minimum(x - knots[0], 0), np.maximum(x - knots[-1], 0)
    return np.interp(x, knots, values) + slopes[0] * below + slopes[1] * above


class CalibratedDistribution(FrozenDistribution):
    """One response after ``calibrate``. Its ``params``, mean and variance are those of the fit.

    A quantile further out than the calibration rows can show is the end of the support.
    """

    def __init__(self, fitted: Any, maps: Sequence[ScoreMap], groups: Ints) -> None:
        """``groups`` has each row's place in ``maps``, or -1 if it is unknown."""
        known = {name: np.where(groups < 0, np.nan, own) for name, own in fitted.params.items()}
        super().__init__(fitted.family, known)
        self._fitted, self._maps, self._groups = fitted, maps, groups

    def __repr__(self) -> str:
        return f"<{self._fitted!r}, calibrated>"

    def ppf(self, q: ArrayLike) -> Floats:
        return self._conformal(as_floats(q), upper=False)

    def isf(self, q: ArrayLike) -> Floats:
        return self._conformal(as_floats(q), upper=True)

    @np.errstate(all="ignore")
    def logpdf(self, y: ArrayLike) -> Floats:
        y = as_floats(y)
        own, fitted = self._fitted.logpdf(y), _scores_at(self._fitted, y)
        score = self._by_group("calibrated", fitted)
        values = own + self._by_group("log_slope", fitted) + (fitted - score) * (fitted + score) / 2
        if not self.family.continuous:
            step = y - 1 if self.family.discrete else np.nextafter(y, -np.inf)
            before = self._by_group("calibrated", _scores_at(self._fitted, step))
            # The difference is taken in the smaller tail.
            ends = np.where(before > 0, [-score, -before], [before, score])
            least, most = special.log_ndtr(ends)
            values = np.where(self._has_mass(y), most + np.log(-np.expm1(least - most)), values)
        return np.where(np.isinf(own) & ~np.isnan(score), own, values)[()]

    def crps(self, y: ArrayLike) -> Floats:
        """Twice the pinball loss, integrated over the levels."""
        _, scores, weights = panel_rule(_CRPS_EDGES[None], _CRPS_ORDER)
        total: Any = 0.0
        for score, weight in zip(scores, weights * np.exp(-(scores**2) / 2), strict=True):
            miss = as_floats(y) - self.at_score(score, limit=FURTHEST)
            total = total + weight * miss * (special.ndtr(score) - (miss < 0))
        return total * np.sqrt(2 / np.pi)

    def score_of(self, y: ArrayLike) -> Floats:
        """The Normal quantile of ``cdf(y)``."""
        return self._by_group("calibrated", _scores_at(self._fitted, y))

    def at_score(self, score: Any, limit: float = np.inf) -> Floats:
        """The inverse of `score_of`."""
        return at_scores(self._fitted, np.clip(self._by_group("fitted", score), -limit, limit))

    def _log_tail(self, y: ArrayLike, upper: bool) -> Floats:
        return special.log_ndtr(-self.score_of(y) if upper else self.score_of(y))

    def _quantile(self, q: ArrayLike, upper: bool) -> Floats:
        return self.at_score(special.ndtri(q) * (-1 if upper else 1))

    def _moment(self, name: str) -> Floats:
        return np.where(self._missing, np.nan, getattr(self._fitted, name)())

    def _take(self, rows: Ints) -> CalibratedDistribution:
        groups = self._taken(self._groups, rows)
        return CalibratedDistribution(self._fitted._take(rows), self._maps, groups)

    def _at_level(self, q: Floats) -> Floats:
        return self.at_score(special.ndtri(q), limit=FURTHEST)

    def _conformal(self, q: Floats, upper: bool) -> Floats:
        side = self._by_group("is_beyond", *((1 - q, q) if upper else (q, 1 - q)))
        if (beyond := np.abs(side) == 1).any():
            tail = np.broadcast_to(np.minimum(q, 1 - q), side.shape)[beyond].min()
            groups = np.unique(np.broadcast_to(self._groups, side.shape)[beyond])
            _warn_of_few_rows(tail, min(self._maps[group].rows for group in groups))
            q = np.where(beyond, (side > 0) != upper, q)
        return self._quantile(q, upper)

    def _by_group(self, method: str, *arguments: Any) -> Floats:
        groups, *arrays = np.broadcast_arrays(self._groups, *arguments)
        values = np.full(groups.shape, np.nan)
        for group in np.unique(self._groups[self._groups >= 0]):
            own = groups == group
            values[own] = getattr(self._maps[group], method)(*(array[own] for array in arrays))
        return values


def _scores_at(distribution: Any, y: ArrayLike) -> Floats:
    return normal_score(distribution._logit(y))


def at_scores(distribution: Any, scores: Floats) -> Floats:
    return distribution._in_tails(np.asarray(special.ndtr(-np.abs(scores))), scores > 0)


def _warn_of_few_rows(tail: float, rows: int) -> None:
    outer = next((own for own in OUTER_TAILS if own <= tail * (1 + 1e-9)), None)
    need = (
        f"No tail below {OUTER_TAILS[-1]:.2%} is calibrated."
        if outer is None
        else f"That needs {rows_for(outer):,} rows."
    )
    if outer is not None and rows >= rows_for(outer):
        need = "Their weights are too uneven, or too many lie where the fit has no probability."
    warn(
        f"{rows:,} calibration rows cannot place a quantile with a tail of {100 * tail:.3g}%, so "
        f"it is the end of the support. {need}"
    )
