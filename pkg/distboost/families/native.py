"""A family of the catalogue at given parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost.families.base import MarginFamily
from distboost.families.definition import Definition, Parameter
from distboost.families.frozen import FrozenDistribution
from distboost.families.links import LINK_RANGES
from distboost.families.rows import checked_floats, in_core, joint_shape, unrepeated

_DOMAINS = {
    "identity": "finite",
    "log": "positive and finite",
    "logit": "strictly between 0 and 1",
    "logit1to2": "strictly between 1 and 2",
}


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
        observed = checked_floats("y", y)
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
        t, formula = checked_floats("t", t), self._definition.restricted_mean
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
        name, values = self._definition.core_name, checked_floats("the argument", points)
        if values.shape != self.shape:
            values = np.broadcast_to(values, joint_shape(values, self.shape))
        return in_core(function, name, self._natural, values, *options)[()]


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
