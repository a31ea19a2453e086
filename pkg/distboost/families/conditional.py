"""The distribution of one response, given what is known of another."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distboost._arrays import Floats
from distboost.families.areas import censored_crps, mean_and_variance
from distboost.families.copulas.gaussian import normal_score
from distboost.families.frozen import FrozenDistribution
from distboost.families.roots import least_root
from distboost.families.rows import as_floats

#: A quantile is sought between the margin's own at the first of these tails that holds it.
_BRACKETS = (1e-3, 1e-12, 1e-60, 1e-300)


class ConditionalDistribution(FrozenDistribution):
    """Made by ``JointDistribution.given``. Its ``family`` and ``params`` are the margin's.

    Where the condition is impossible, every method gives NaN. So do the mean and the variance
    where the margin has none.
    """

    def __init__(self, joint: Any, known: int, wanted: int, lower: Floats, upper: Floats) -> None:
        self._joint, self._places, self._ends = joint, [known, wanted], (lower, upper)
        self._margin = joint.margins[wanted]
        total = joint.margins[known].log_probability(lower, upper)
        self._log_total = np.where(np.isfinite(total), total, np.nan)
        params = {name: own + 0 * self._log_total for name, own in self._margin.params.items()}
        super().__init__(self._margin.family, params)

    def __repr__(self) -> str:
        return f"<{self._margin!r}, given response {self._places[0]}>"

    def logpdf(self, y: ArrayLike) -> Floats:
        return self.log_probability(y, y)

    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        *ends, low, high = np.broadcast_arrays(*self._ends, as_floats(lower), as_floats(upper))
        corners = np.empty((2, *low.shape, len(self._joint.margins)))
        for corner, beyond, *own in zip(corners, (-np.inf, np.inf), ends, (low, high), strict=True):
            corner[...] = beyond
            corner[..., self._places] = np.stack(own, axis=-1)
        return (self._joint.log_probability(*corners) - self._log_total)[()]

    def crps(self, y: ArrayLike) -> Floats:
        y = as_floats(y)
        scores = censored_crps(self, y, np.array(-np.inf), np.array(np.inf))
        return np.where(np.isnan(y) | self._missing, np.nan, scores)[()]

    def _log_tail(self, y: ArrayLike, upper: bool) -> Floats:
        return special.log_expit(-self.logit(y) if upper else self.logit(y))

    @np.errstate(invalid="ignore")
    def logit(self, y: ArrayLike) -> Floats:
        """That of the cdf, which keeps the digits of both tails."""
        return self.log_probability(-np.inf, y) - self.log_probability(y, np.inf)

    @np.errstate(all="ignore")
    def _quantile(self, q: ArrayLike, upper: bool) -> Floats:
        q = as_floats(q) + 0 * self._log_total
        targets = special.ndtri(np.where((q > 0) & (q < 1), q, np.nan)) * (-1 if upper else 1)

        def excess(y: Floats) -> Floats:
            return np.clip(normal_score(self.logit(y)), -40, 40) - targets

        def of_rows(rows: Any, y: Floats) -> Floats:
            points = np.full(q.size, np.nan)
            points[rows] = y
            return np.ravel(excess(points.reshape(q.shape)))[rows]

        ends = []
        for is_upper, sign in ((False, -1), (True, 1)):
            end, is_short = np.full(q.shape, np.nan), ~np.isnan(targets)
            for tail in _BRACKETS:
                if is_short.any():
                    further = self._margin._quantile(np.where(is_short, tail, np.nan), is_upper)
                    end = np.where(is_short, np.clip(further, -1e300, 1e300), end)
                    is_short = sign * excess(np.where(is_short, end, np.nan)) <= 0
            ends.append(np.ravel(end))
        roots = least_root(of_rows, ends[0], ends[1], self.family.support).reshape(q.shape)
        # At 0 and 1 they are the ends of the support.
        outer = self._margin._quantile(np.where(np.isnan(targets), q, np.nan), upper)
        return np.where(np.isnan(targets), outer, roots)[()]

    def _moment(self, name: str) -> Floats:
        exists = np.isfinite(getattr(self._margin, name)()) & ~self._missing
        return np.where(exists, mean_and_variance(self)[name == "var"], np.nan)[()]
