"""A family of one response at given parameters, with the methods of a frozen SciPy distribution."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from distboost._arrays import Bools, Floats, Ints
from distboost.families.areas import restricted_mean
from distboost.families.base import MarginFamily
from distboost.families.logits import log_between
from distboost.families.recurrence import exceedance_chance, rate_and_threshold
from distboost.families.rows import checked_floats, spread, taken
from distboost.families.support import check_trials

Self = TypeVar("Self", bound="FrozenDistribution")


class FrozenDistribution(ABC):
    """One distribution for each element of the broadcast parameters.

    Every method broadcasts its argument against the parameters. Where a parameter or the
    argument is NaN, so is the result.

    Attributes
    ----------
    family : Family
    params : dict of ndarray
        The parameters, and the trials ``bd`` if the family has them. Read-only.
    shape : tuple of int
    """

    def __init__(self, family: MarginFamily, params: Mapping[str, ArrayLike]) -> None:
        self.family = family
        arrays = {name: checked_floats(name, values).copy() for name, values in params.items()}
        if family.has_trials:
            check_trials(arrays["bd"][~np.isnan(arrays["bd"])], family.name)
        try:
            self.shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        except ValueError:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
            raise ValueError(f"the shapes of the parameters do not match: {shapes}") from None
        for array in arrays.values():
            array.setflags(write=False)
        self.params = {name: spread(array, self.shape) for name, array in arrays.items()}

    @cached_property
    def _missing(self) -> Bools:
        return reduce(np.logical_or, map(np.isnan, self.params.values()))

    def __repr__(self) -> str:
        values = (f"{k}={np.array2string(v, threshold=6)}" for k, v in self.params.items())
        return f"{self.family.name}({', '.join(values)})"

    @abstractmethod
    def logpdf(self, y: ArrayLike) -> Floats:
        """The log density, or the log mass where ``y`` has a point mass."""

    def pdf(self, y: ArrayLike) -> Floats:
        """The density, or the mass where ``y`` has a point mass."""
        with np.errstate(over="ignore"):
            return _exp(self.logpdf(y))

    def logpmf(self, y: ArrayLike) -> Floats:
        """The same as `logpdf`."""
        return self.logpdf(y)

    pmf = pdf

    def mass(self, y: ArrayLike) -> Floats:
        """P(Y = y), which is 0 wherever the family is continuous."""
        density = self.pdf(y)
        return np.where(self._has_mass(y) | np.isnan(density), density, 0.0)[()]

    def logcdf(self, y: ArrayLike) -> Floats:
        """log P(Y <= y)."""
        return self._log_tail(y, upper=False)

    def logsf(self, y: ArrayLike) -> Floats:
        """log P(Y > y)."""
        return self._log_tail(y, upper=True)

    def cdf(self, y: ArrayLike) -> Floats:
        """P(Y <= y)."""
        return _exp(self.logcdf(y))

    def sf(self, y: ArrayLike) -> Floats:
        """P(Y > y)."""
        return _exp(self.logsf(y))

    @np.errstate(all="ignore")
    def hazard(self, t: ArrayLike) -> Floats:
        """The density over P(Y > t); at a point mass, P(Y = t) / P(Y >= t)."""
        odds = self.logpdf(t) - self.logsf(t)
        return np.exp(np.where(self._has_mass(t), -np.logaddexp(0, -odds), odds))[()]

    def cumulative_hazard(self, t: ArrayLike) -> Floats:
        """-log P(Y > t)."""
        return 0.0 - self.logsf(t)

    def restricted_mean(self, t: ArrayLike) -> Floats:
        """The mean of min(Y, t). For a time, the area under the survival curve up to t."""
        return restricted_mean(self, checked_floats("t", t))

    def return_level(
        self, period: ArrayLike, rate: ArrayLike | None = None, threshold: ArrayLike | None = None
    ) -> Floats:
        """The level that is exceeded once in a period on average.

        There are ``rate`` observations in a unit of time, by default one. If they are excesses,
        ``threshold`` is what was subtracted. GPD needs both.
        """
        rates, thresholds = rate_and_threshold(self.family, rate, threshold)
        return thresholds + self.isf(exceedance_chance(checked_floats("period", period), rates))

    def return_period(
        self, level: ArrayLike, rate: ArrayLike | None = None, threshold: ArrayLike | None = None
    ) -> Floats:
        """The inverse of `return_level`. It is NaN below a threshold, as nothing is known there."""
        rates, thresholds = rate_and_threshold(self.family, rate, threshold)
        excess = checked_floats("level", level) - thresholds
        with np.errstate(divide="ignore", over="ignore"):
            periods = 1 / (rates * self.sf(excess))
        return np.where((threshold is not None) & (excess < 0), np.nan, periods)[()]

    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        """log P(lower < Y <= upper); or `logpdf`, where the two ends are equal."""
        low, high = np.broadcast_arrays(
            checked_floats("lower", lower), checked_floats("upper", upper)
        )
        if (exact := low == high).all():
            return self.logpdf(high)
        if not exact.any():
            return log_between(self._logit(low), self._logit(high))[()]
        logits = (self._logit(np.where(exact, np.nan, end)) for end in (low, high))
        return np.where(exact, self.logpdf(np.where(exact, high, np.nan)), log_between(*logits))[()]

    def ppf(self, q: ArrayLike) -> Floats:
        """The least y in the support with ``cdf(y) >= q``; NaN for q outside [0, 1]."""
        return self._quantile(q, upper=False)

    def isf(self, q: ArrayLike) -> Floats:
        """The least y in the support with ``sf(y) <= q``; NaN for q outside [0, 1]."""
        return self._quantile(q, upper=True)

    def median(self) -> Floats:
        """The quantile at one half."""
        return self.ppf(0.5)

    def interval(self, confidence: ArrayLike = 0.95) -> tuple[Floats, Floats]:
        """The ends of the interval that has this probability and equal tails."""
        share = checked_floats("confidence", confidence)
        if not np.all((share >= 0) & (share <= 1)):
            raise ValueError(f"confidence must be from 0 to 1, not {confidence!r}")
        return self.ppf((1 - share) / 2), self.isf((1 - share) / 2)

    def support(self) -> tuple[Floats, Floats]:
        """The least and the greatest possible value."""
        return self.ppf(0.0), self.ppf(1.0)

    def mean(self) -> Floats:
        """The mean: inf if one tail is too heavy for it to exist, NaN if both are."""
        return self._moment("mean")

    def var(self) -> Floats:
        """The variance: inf if it does not exist, NaN where the mean is NaN."""
        return self._moment("var")

    def std(self) -> Floats:
        """The standard deviation."""
        return np.sqrt(self.var())

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Floats:
        """Random values, as floats.

        Parameters
        ----------
        size : int or tuple of int, optional
            The shape of the result, which must end in the parameters' shape. By default, theirs.
        random_state : int, Generator or RandomState, optional
        """
        shape = self.shape if size is None else np.broadcast_shapes(size)
        pairs = zip(reversed(self.shape), reversed(shape), strict=False)
        if len(shape) < len(self.shape) or any(own not in (1, asked) for own, asked in pairs):
            raise ValueError(f"size {shape} must end in the shape of the parameters, {self.shape}")
        return self._draw(as_generator(random_state), shape)

    @abstractmethod
    def crps(self, y: ArrayLike) -> Floats:
        """The continuous ranked probability score: the integral of (cdf(x) - [y <= x])^2."""

    @abstractmethod
    def _log_tail(self, y: ArrayLike, upper: bool) -> Floats: ...

    @abstractmethod
    def _quantile(self, q: ArrayLike, upper: bool) -> Floats: ...

    @abstractmethod
    def _moment(self, name: str) -> Floats: ...

    @np.errstate(invalid="ignore")
    def _logit(self, y: ArrayLike) -> Floats:
        """That of the cdf, which keeps the digits of both tails."""
        return self.logcdf(y) - self.logsf(y)

    def _has_mass(self, y: ArrayLike) -> Bools:
        return self.family.discrete | np.isin(checked_floats("y", y), self.family.support.atoms)

    def _rows(self, shape: tuple[int, ...]) -> Ints:
        """For each element of an argument of this shape, the number of its distribution."""
        return np.broadcast_to(np.arange(math.prod(self.shape)).reshape(self.shape), shape)

    def _taken(self, values: Any, rows: Ints) -> Any:
        return taken(spread(np.asarray(values), self.shape), rows)

    def _take(self: Self, rows: Ints) -> Self:
        """These of the flattened distributions. A subclass adds what else it holds."""
        twin = object.__new__(type(self))
        twin.family, twin.shape = self.family, rows.shape
        twin.params = {name: taken(values, rows) for name, values in self.params.items()}
        return twin

    def _in_tails(self, tails: Floats, is_upper: Bools) -> Floats:
        """Quantiles, each of its own tail, so that those far out keep their digits."""
        values = np.empty(np.broadcast_shapes(tails.shape, self.shape))
        rows, tails, is_upper = np.broadcast_arrays(self._rows(values.shape), tails, is_upper)
        for upper in (False, True):
            if (own := is_upper == upper).any():
                values[own] = self._take(rows[own])._quantile(tails[own], upper)
        return values[()]

    def _at_level(self, q: Floats) -> Floats:
        """The draw that a uniform number stands for."""
        return self._quantile(q, upper=False)

    def _draw(self, generator: Any, shape: tuple[int, ...]) -> Floats:
        return self._at_level(np.maximum(generator.random(shape), 2.0**-54))


def as_generator(random_state: Any) -> Any:
    is_legacy = isinstance(random_state, np.random.RandomState)
    return random_state if is_legacy else np.random.default_rng(random_state)


def _exp(logs: Floats) -> Floats:
    """In place, as fresh memory costs more than the exponential."""
    return np.exp(logs, out=logs) if np.ndim(logs) else np.exp(logs)
