"""A family of one response at given parameters, with the methods of a frozen SciPy distribution."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost.families.areas import restricted_mean
from distboost.families.base import MarginFamily
from distboost.families.definition import Definition, Parameter
from distboost.families.links import LINK_RANGES
from distboost.families.recurrence import exceedance_chance, rate_and_threshold
from distboost.families.rows import as_floats, in_core, joint_shape, taken, unrepeated
from distboost.families.support import check_trials

Self = TypeVar("Self", bound="FrozenDistribution")

_DOMAINS = {
    "identity": "finite",
    "log": "positive and finite",
    "logit": "strictly between 0 and 1",
    "logit1to2": "strictly between 1 and 2",
}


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
        arrays = {name: _numbers(name, values).copy() for name, values in params.items()}
        if family.has_trials:
            check_trials(arrays["bd"][~np.isnan(arrays["bd"])], family.name)
        try:
            self.shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        except ValueError:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
            raise ValueError(f"the shapes of the parameters do not match: {shapes}") from None
        self.params = {name: np.broadcast_to(array, self.shape) for name, array in arrays.items()}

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
        return restricted_mean(self, _numbers("t", t))

    def return_level(
        self, period: ArrayLike, rate: ArrayLike | None = None, threshold: ArrayLike | None = None
    ) -> Floats:
        """The level that is exceeded once in a period on average.

        There are ``rate`` observations in a unit of time, by default one. If they are excesses,
        ``threshold`` is what was subtracted. GPD needs both.
        """
        rates, thresholds = rate_and_threshold(self.family, rate, threshold)
        return thresholds + self.isf(exceedance_chance(_numbers("period", period), rates))

    def return_period(
        self, level: ArrayLike, rate: ArrayLike | None = None, threshold: ArrayLike | None = None
    ) -> Floats:
        """The inverse of `return_level`. It is NaN below a threshold, as nothing is known there."""
        rates, thresholds = rate_and_threshold(self.family, rate, threshold)
        excess = _numbers("level", level) - thresholds
        with np.errstate(divide="ignore", over="ignore"):
            periods = 1 / (rates * self.sf(excess))
        return np.where((threshold is not None) & (excess < 0), np.nan, periods)[()]

    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        """log P(lower < Y <= upper); or `logpdf`, where the two ends are equal."""
        low, high = np.broadcast_arrays(_numbers("lower", lower), _numbers("upper", upper))
        if (exact := low == high).all():
            return self.logpdf(high)
        density = self.logpdf(np.where(exact, high, np.nan))
        low, high = np.where(exact, np.nan, low), np.where(exact, np.nan, high)
        below, above = self.logcdf(high), self.logsf(low)
        # Of the two tails that hold the interval, the smaller loses fewer digits.
        whole = np.minimum(below, above)
        beyond = np.where(
            below <= above,
            self.logcdf(np.where(below <= above, low, np.nan)),
            self.logsf(np.where(below <= above, np.nan, high)),
        )
        with np.errstate(all="ignore"):
            gap = np.where(np.isneginf(whole), 0.0, np.minimum(beyond - whole, 0.0))
            rest = np.where(gap < -1, np.log1p(-np.exp(gap)), np.log(-np.expm1(gap)))
        return np.where(exact, density, whole + rest)[()]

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
        share = _numbers("confidence", confidence)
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
        return self.family.discrete | np.isin(_numbers("y", y), self.family.support.atoms)

    def _rows(self, shape: tuple[int, ...]) -> Ints:
        """For each element of an argument of this shape, the number of its distribution."""
        return np.broadcast_to(np.arange(math.prod(self.shape)).reshape(self.shape), shape)

    def _taken(self, values: Any, rows: Ints) -> Any:
        return taken(np.broadcast_to(values, self.shape), rows)

    def _take(self: Self, rows: Ints) -> Self:
        """These of the flattened distributions. A subclass adds what else it holds."""
        twin = object.__new__(type(self))
        twin.family, twin.shape = self.family, rows.shape
        twin.params = {name: taken(values, rows) for name, values in self.params.items()}
        return twin

    def _at_level(self, q: Floats) -> Floats:
        """The draw that a uniform number stands for."""
        return self._quantile(q, upper=False)

    def _draw(self, generator: Any, shape: tuple[int, ...]) -> Floats:
        return self._at_level(np.maximum(generator.random(shape), 2.0**-54))


class NativeDistribution(FrozenDistribution):
    """Computed by the core and by the catalogue's closed forms."""

    def __init__(
        self, family: MarginFamily, definition: Definition, params: Mapping[str, ArrayLike]
    ) -> None:
        super().__init__(family, params)
        self._definition = definition
        given = {name: unrepeated(values) for name, values in self.params.items()}
        natural = [_natural(p, given[p.name], family.name) for p in definition.parameters]
        self._natural = [*natural, given["bd"]] if family.has_trials else natural

    def logpdf(self, y: ArrayLike) -> Floats:
        return self._in_core(_core.log_density, y)

    def crps(self, y: ArrayLike) -> Floats:
        observed = _numbers("y", y)
        definition = self._definition
        finite = np.where(np.isinf(observed), 0.0, observed)
        inside = np.clip(
            finite, definition.support.lower, self.params.get("bd", definition.support.upper)
        )
        closed = np.nan if definition.crps is None else self._closed_form(definition.crps, inside)
        known = np.isfinite(closed)
        if not known.all():
            rest = self._in_core(_core.crps, np.where(known, np.nan, inside))
            closed = np.where(known, closed, rest)
        return (closed + np.abs(observed - inside))[()]

    def restricted_mean(self, t: ArrayLike) -> Floats:
        t, formula = _numbers("t", t), self._definition.restricted_mean
        if formula is None:
            return super().restricted_mean(t)
        values = np.where(self._missing | (t > 0), self._closed_form(formula, t), t)
        if (is_open := ~(np.isfinite(values) | np.isnan(t) | self._missing)).any():
            values = np.where(
                is_open, super().restricted_mean(np.where(is_open, t, np.nan)), values
            )
        return values[()]

    def _log_tail(self, y: ArrayLike, upper: bool) -> Floats:
        return self._in_core(_core.log_tail, y, upper)

    def _logit(self, y: ArrayLike) -> Floats:
        return self._in_core(_core.logit_of_cdf, y)

    def _quantile(self, q: ArrayLike, upper: bool) -> Floats:
        return self._in_core(_core.quantile, q, upper)

    def _moment(self, name: str) -> Floats:
        return self._closed_form(getattr(self._definition, name))[()]

    def _take(self, rows: Ints) -> NativeDistribution:
        twin = super()._take(rows)
        twin._definition = self._definition
        twin._natural = [
            self._taken(own, rows) if own.size > 1 else own.reshape(()) for own in self._natural
        ]
        return twin

    def _draw(self, generator: Any, shape: tuple[int, ...]) -> Floats:
        sampler = self._definition.sampler
        if sampler is None or self._missing.any():
            return super()._draw(generator, shape)
        return np.asarray(sampler(generator, shape, **self.params), dtype=float)[()]

    def _closed_form(self, function: Callable[..., Floats], *args: Floats) -> Floats:
        # Formulas also run on the elements that they then discard, such as infinite moments.
        with np.errstate(all="ignore"):
            return np.where(self._missing, np.nan, function(*args, **self.params))

    def _in_core(
        self, function: Callable[..., Floats], points: ArrayLike, *options: bool
    ) -> Floats:
        name, values = self._definition.core_name, _numbers("the argument", points)
        if values.shape != self.shape:
            values = np.broadcast_to(values, joint_shape(values, self.shape))
        return in_core(function, name, self._natural, values, *options)[()]


def as_generator(random_state: Any) -> Any:
    is_legacy = isinstance(random_state, np.random.RandomState)
    return random_state if is_legacy else np.random.default_rng(random_state)


def _exp(logs: Floats) -> Floats:
    """In place, as fresh memory costs more than the exponential."""
    return np.exp(logs, out=logs) if np.ndim(logs) else np.exp(logs)


def _numbers(name: str, values: ArrayLike) -> Floats:
    if values is None:
        raise TypeError(f"{name} must be a number or an array of numbers, not None")
    try:
        return as_floats(values)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a number or an array of numbers: {error}") from None


def _natural(parameter: Parameter, values: Floats, family: str) -> Floats:
    """The values on the scale that the core takes, once they are known to be valid."""
    lower, upper = LINK_RANGES[parameter.scale]
    # The extremes clear all but values with a NaN among them, and need no temporary array.
    is_clear = values.size == 0 or (lower < values.min() and values.max() < upper)
    if not is_clear and (wrong := values[(values <= lower) | (values >= upper)]).size:
        raise ValueError(
            f"{parameter.name} of the {family} family must be {_DOMAINS[parameter.scale]}, "
            f"not {wrong[0]:g}"
        )
    return values if parameter.scale == "identity" else _core.link(parameter.scale, values)
