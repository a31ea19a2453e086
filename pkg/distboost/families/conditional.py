"""The distribution of one response, given what is known of another."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distboost._arrays import Floats, Ints
from distboost.families.areas import NEAR_SCORES, censored_crps, mean_and_variance
from distboost.families.copulas.gaussian import logit_of_normal_score, normal_score
from distboost.families.frozen import FrozenDistribution
from distboost.families.logits import log_between, logits_of_ends
from distboost.families.roots import least_root
from distboost.families.rows import as_floats, taken
from distboost.families.support import REAL
from distboost.families.trapezoid import normal_moments

Self = TypeVar("Self", bound="ConditionalDistribution")

#: A quantile is sought between the margin's own at the first of these tails that holds it.
_BRACKETS = (1e-3, 1e-12, 1e-60, 1e-300)
#: A logit that was found numerically is lowered by this, so that it stays within a point mass.
_ROUNDING = 1e-8


class ConditionalDistribution(FrozenDistribution):
    """Made by ``JointDistribution.given``. Its ``family`` and ``params`` are the margin's.

    Where the condition is impossible, every method gives NaN. So do the mean and the variance
    where the margin has none.
    """

    def __init__(self, joint: Any, known: int, wanted: int, lower: Floats, upper: Floats) -> None:
        self._places, self._margin = [known, wanted], joint.margins[wanted]
        total = joint.margins[known].log_probability(lower, upper)
        self._log_total = np.where(np.isfinite(total) & ~joint._missing, total, np.nan)
        params = {name: own + 0 * self._log_total for name, own in self._margin.params.items()}
        super().__init__(self._margin.family, params)

    def __repr__(self) -> str:
        return f"<{self._margin!r}, given response {self._places[0]}>"

    def logpdf(self, y: ArrayLike) -> Floats:
        return self.log_probability(y, y)

    @abstractmethod
    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats: ...

    def cdf(self, y: ArrayLike) -> Floats:
        return np.exp(np.minimum(self.log_probability(-np.inf, y), 0.0))

    def sf(self, y: ArrayLike) -> Floats:
        return np.exp(np.minimum(self.log_probability(y, np.inf), 0.0))

    def crps(self, y: ArrayLike) -> Floats:
        y = as_floats(y)
        scores = censored_crps(self, y, np.array(-np.inf), np.array(np.inf), NEAR_SCORES)
        return np.where(np.isnan(y) | self._missing, np.nan, scores)[()]

    @np.errstate(invalid="ignore")
    def _logit(self, y: ArrayLike) -> Floats:
        return self.log_probability(-np.inf, y) - self.log_probability(y, np.inf)

    def _log_tail(self, y: ArrayLike, upper: bool) -> Floats:
        return special.log_expit(-self._logit(y) if upper else self._logit(y))

    @np.errstate(all="ignore")
    def _quantile(self, q: ArrayLike, upper: bool) -> Floats:
        q = as_floats(q) + 0 * self._log_total
        is_inner = (q > 0) & (q < 1)
        # At 0 and 1 they are the ends of the support.
        values = np.array(self._margin._quantile(np.where(is_inner, np.nan, q), upper))
        if is_inner.any():
            own = self._take(self._rows(q.shape)[is_inner])
            values[is_inner] = own._at_logits(special.logit(q[is_inner]) * (-1 if upper else 1))
        return values[()]

    @abstractmethod
    def _at_logits(self, logits: Floats) -> Floats:
        """The quantiles of a vector of distributions."""

    def _moment(self, name: str) -> Floats:
        exists = np.isfinite(getattr(self._margin, name)()) & ~self._missing
        values, rows = np.full(self.shape, np.nan), self._rows(self.shape)[exists]
        if len(rows):
            values[exists] = self._take(rows)._finite_moments(1 + (name == "var"))
        return values[()]

    def _finite_moments(self, power: int) -> Floats:
        """The means of a vector of distributions, or for a ``power`` of two their variances."""
        return mean_and_variance(self, self._margin)[power - 1]

    def _take(self: Self, rows: Ints) -> Self:
        twin = super()._take(rows)
        twin._places, twin._log_total = self._places, self._taken(self._log_total, rows)
        twin._margin = self._margin._take(taken(self._margin._rows(self.shape), rows))
        return twin


class CopulaConditional(ConditionalDistribution):
    """The copula only moves the margin's probabilities, so quantiles need no search in y."""

    def __init__(self, joint: Any, known: int, wanted: int, lower: Floats, upper: Floats) -> None:
        super().__init__(joint, known, wanted, lower, upper)
        self._copula, self._dependence = joint.family.copula.of_pair(known, wanted, joint.params)
        ends = logits_of_ends(joint.margins[known], lower, upper)
        self._known = ends[0] + 0 * self._log_total, ends[1] + 0 * self._log_total

    @np.errstate(invalid="ignore")
    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        low, high = as_floats(lower), as_floats(upper)
        ends = logits_of_ends(self._margin, low, high)
        own = self._margin.log_probability(low, high) if np.any(low == high) else log_between(*ends)
        factor = self._copula.log_mean_density([self._known, ends], self._dependence)
        values = np.where(np.isneginf(own), own, own + factor)
        return (values + 0 * self._log_total)[()]

    def _at_logits(self, logits: Floats) -> Floats:
        lower, upper = self._known
        points = np.where(lower == upper, lower, np.nan)
        moved = self._copula.conditional_quantile(points, logits, self._dependence)
        if len(rows := np.flatnonzero(lower < upper)):
            moved[rows] = self._take(rows)._given_intervals(logits[rows])
        moved -= 0.0 if self.family.continuous else _ROUNDING
        return self._margin._in_tails(special.expit(-np.abs(moved)), moved > 0)

    def _finite_moments(self, power: int) -> Floats:
        (count,) = self.shape
        moments = np.full(count, np.nan)
        if self.family.continuous:
            moments = normal_moments(lambda rows, z: self._take(rows)._at_scores(z), count, power)
        if len(rows := np.flatnonzero(np.isnan(moments))):
            moments[rows] = ConditionalDistribution._finite_moments(self._take(rows), power)
        return moments

    def _at_scores(self, scores: Floats) -> tuple[Floats, Floats]:
        """By Normal score and row: a response, and the factor of that score's density.

        Given a value they are its own quantiles. Those given an interval need a search, so it takes
        the margin's, weighted by the copula.
        """
        logits = logit_of_normal_score(scores)[:, None]
        lower, upper = self._known
        is_point, moved, logs = lower == upper, logits, np.zeros(1)
        if is_point.any():
            own = self._copula.conditional_quantile(lower, logits, self._dependence)
            moved = np.where(is_point, own, logits)
        if not is_point.all():
            own = self._copula.log_mean_density([self._known, (logits, logits)], self._dependence)
            logs = np.where(is_point, 0.0, own)
        return self._margin._in_tails(special.expit(-np.abs(moved)), moved > 0), np.exp(logs)

    def _given_intervals(self, logits: Floats) -> Floats:
        """The margin's logits at these of the conditional distribution."""
        signs = np.where(logits > 0, -1.0, 1.0)
        log_tails, log_known = special.log_expit(-np.abs(logits)), log_between(*self._known)

        def excess(rows: Any, moved: Floats) -> Floats:
            """In the smaller tail."""
            far = -np.inf * signs[rows]
            sides = [
                (self._known[0][rows], self._known[1][rows]),
                (np.minimum(moved, far), np.maximum(moved, far)),
            ]
            params = {name: values[rows] for name, values in self._dependence.items()}
            tails = special.log_expit(signs[rows] * moved)
            tails += self._copula.log_mean_density(sides, params)
            return signs[rows] * np.log(log_tails[rows] / np.minimum(tails, -1e-300))

        # A condition can raise a probability by no more than the inverse of its own.
        low, high = (s * (special.log_expit(s * logits) + log_known) for s in (1, -1))
        return least_root(excess, low, high, REAL)

    def _take(self, rows: Ints) -> CopulaConditional:
        twin = super()._take(rows)
        twin._copula = self._copula
        twin._dependence = {name: self._taken(own, rows) for name, own in self._dependence.items()}
        twin._known = self._taken(self._known[0], rows), self._taken(self._known[1], rows)
        return twin


class MixtureConditional(ConditionalDistribution):
    """Of a joint distribution that is known only by its probabilities."""

    def __init__(self, joint: Any, known: int, wanted: int, lower: Floats, upper: Floats) -> None:
        super().__init__(joint, known, wanted, lower, upper)
        self._joint, self._ends = joint, [lower, upper]

    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        *ends, low, high = np.broadcast_arrays(*self._ends, as_floats(lower), as_floats(upper))
        corners = np.empty((2, *low.shape, len(self._joint.margins)))
        for corner, beyond, *own in zip(corners, (-np.inf, np.inf), ends, (low, high), strict=True):
            corner[...] = beyond
            corner[..., self._places] = np.stack(own, axis=-1)
        return (self._joint.log_probability(*corners) - self._log_total)[()]

    def _at_logits(self, logits: Floats) -> Floats:
        targets = normal_score(logits)

        def excess(rows: Any, y: Floats) -> Floats:
            rows = np.arange(len(logits))[rows]
            return np.clip(normal_score(self._take(rows)._logit(y)), -40, 40) - targets[rows]

        ends = np.empty((2, len(logits)))
        for end, is_upper, sign in zip(ends, (False, True), (-1, 1), strict=True):
            rows = np.arange(len(logits))
            for tail in _BRACKETS:
                if len(rows):
                    end[rows] = (
                        self._margin._take(rows)._quantile(tail, is_upper).clip(-1e300, 1e300)
                    )
                    rows = rows[sign * excess(rows, end[rows]) <= 0]
        return least_root(excess, ends[0], ends[1], self.family.support)

    def _take(self, rows: Ints) -> MixtureConditional:
        twin = super()._take(rows)
        twin._joint = self._joint._take(taken(self._margin._rows(self.shape), rows))
        twin._ends = [self._taken(own, rows) for own in self._ends]
        return twin
