"""The distribution of censored values without a model: Kaplan and Meier's, and Turnbull's."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, special
from statsmodels.duration.survfunc import SurvfuncRight

from distboost._arrays import Bools, Floats, Ints
from distboost.families.quadrature import sums

#: Turnbull's estimate is done once its log-likelihood a row is within this of the greatest.
_TOLERANCE = 1e-7
_MOST_ITERATIONS, _MOST_HALVINGS = 5000, 8


@dataclass(frozen=True, eq=False)
class Times:
    """Each lies in (lower, upper], or is exact if those are equal, and is seen only after entry."""

    lower: Floats
    upper: Floats
    entry: Floats
    weights: Floats

    def take(self, rows: Any) -> Times:
        return Times(*(getattr(self, own.name)[rows] for own in fields(self)))

    @property
    def exact(self) -> Bools:
        return self.lower == self.upper

    @property
    def is_right_censored(self) -> bool:
        """Whether no row is censored in another way."""
        return bool((self.exact | np.isposinf(self.upper)).all())

    def ranks(self) -> tuple[Ints, Ints, Ints, Floats]:
        """The order of ``lower``, ``upper`` and ``entry``, and the time of each rank.

        At one time, events come first, and then whoever was censored or entered there.
        """
        times, codes = np.unique([self.lower, self.upper, self.entry], return_inverse=True)
        lower, upper, entry = 2 * codes.reshape(3, -1)
        return lower + ~self.exact, upper, entry + 1, times.repeat(2)


@dataclass(frozen=True, eq=False)
class ProductLimit:
    """At each time of an event, the weight of those at risk and of those who had it."""

    times: Floats
    at_risk: Floats
    events: Floats

    @classmethod
    def of(cls, sample: Times, censoring: bool = False) -> ProductLimit:
        """For right-censored times. With ``censoring``, it is that which counts as the event."""
        ends, _, entry, times = sample.ranks()
        fit = SurvfuncRight(ends, sample.exact != censoring, entry, freq_weights=sample.weights)
        return cls(times[fit.surv_times], fit.n_risk, np.minimum(fit.n_events, fit.n_risk))

    @property
    def hazards(self) -> Floats:
        shares = self.events / self.at_risk
        # Sums of weights differ by rounding.
        return np.where(shares > 1 - 1e-9, 1.0, shares)

    def survival(self, t: Any, entry: Any = -np.inf, before: bool = False) -> Floats:
        """The chance to outlast ``t``, or only the times ``before`` it, for one who enters then."""
        logs, zeros = self._running
        start = self.times.searchsorted(entry, "right")
        end = np.maximum(self.times.searchsorted(t, "left" if before else "right"), start)
        return np.exp(logs[end] - logs[start]) * (zeros[end] == zeros[start])

    @np.errstate(all="ignore")
    def limits(self, alpha: float, unit: float = 1.0) -> tuple[Floats, Floats]:
        """Greenwood's, on the scale of log(-log S). A weight of ``unit`` is one person's."""
        survival = self.survival(self.times)
        variances = unit * np.cumsum(self.hazards / (1 - self.hazards) / self.at_risk)
        power = np.exp(-special.ndtri(alpha / 2) * np.sqrt(variances) / -np.log(survival))
        return survival**power, survival ** (1 / power)

    @cached_property
    def _running(self) -> tuple[Floats, Ints]:
        """The sums of the factors' logs, and the counts of the factors that are zero."""
        is_last = self.hazards == 1
        logs = np.log1p(-np.where(is_last, 0, self.hazards))
        return np.append(0, logs.cumsum()), np.append(0, is_last.cumsum())


@dataclass(frozen=True, eq=False)
class Turnbull:
    """The likeliest distribution has ``masses`` on these disjoint intervals and points alone."""

    lower: Floats
    upper: Floats
    masses: Floats

    @classmethod
    def of(cls, sample: Times) -> Turnbull:
        """For times without delayed entry."""
        lower, upper, _, times = sample.ranks()
        starts, ends = np.unique(lower), np.unique(upper)
        # An innermost interval runs from the last start before an end to that end.
        lasts, kept = np.unique(starts.searchsorted(ends, "right") - 1, return_index=True)
        starts, ends = starts[lasts], ends[kept]
        spans = np.column_stack([starts.searchsorted(lower), ends.searchsorted(upper, "right")])
        spans, codes = np.unique(spans, axis=0, return_inverse=True)
        shares = np.bincount(codes.ravel(), sample.weights) / sample.weights.sum()
        masses = np.diff(_likeliest_cdf(spans[:, 0], spans[:, 1], shares, len(ends)))
        used = masses > 1e-10
        return cls(times[starts[used]], times[ends[used]], masses[used] / masses[used].sum())


@np.errstate(divide="ignore", invalid="ignore")
def _likeliest_cdf(first: Ints, last: Ints, shares: Floats, count: int) -> Floats:
    """It maximises ``shares @ log(cdf[last] - cdf[first])``.

    Steps of EM, which suit exact values, alternate with those of the iterative convex minorant,
    which suit intervals (Wellner and Zhan 1997).
    """

    def at_ends(values: Floats, sign: int) -> Floats:
        return sums(last, values, count + 1) + sign * sums(first, values, count + 1)

    cdf: Floats = np.linspace(0, 1, count + 1)
    for _ in range(_MOST_ITERATIONS):
        gains = -at_ends(shares / (cdf[last] - cdf[first]), -1).cumsum()[:-1]
        if gains.max() < 1 + _TOLERANCE:
            break
        cdf = np.append(0, (np.diff(cdf) * gains).cumsum())
        cdf /= cdf[-1]
        chances = cdf[last] - cdf[first]
        slopes = at_ends(shares / chances, -1)[1:-1]
        curvatures = at_ends(shares / chances**2, 1)[1:-1]
        inner = optimize.isotonic_regression(cdf[1:-1] + slopes / curvatures, weights=curvatures).x
        trial = np.r_[0, inner.clip(0, 1), 1]
        for _ in range(_MOST_HALVINGS):
            if shares @ np.log((trial[last] - trial[first]) / chances) > 0:
                cdf = trial
                break
            trial = (trial + cdf) / 2
    return cdf
