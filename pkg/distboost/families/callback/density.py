"""A family that is known by its density, and its distribution at a vector of parameters."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from distboost._arrays import Bools, Floats, Ints
from distboost.families.base import MarginFamily
from distboost.families.links import LINK_RANGES
from distboost.families.sample import Sample
from distboost.families.support import Support

Parameters = dict[str, Floats]


class DensityFamily(MarginFamily):
    """A subclass gives ``log_density`` and, where it can, ``cdf`` and ``quantile``.

    They get vectors of one length, without NaN and with ``y`` in the support. ``bd`` is among the
    parameters if the family has trials.
    """

    calls_back = True
    has_cdf = False

    def __init__(self, name: str, links: Mapping[str, str], support: Support) -> None:
        for parameter, link in links.items():
            if link not in tuple(LINK_RANGES):
                raise ValueError(
                    f"{link!r}, given for {parameter} of the {name} family, is not a link; "
                    f"choose from {', '.join(LINK_RANGES)}"
                )
        super().__init__(name, links, support)
        #: The open interval of each parameter's values.
        self.domains = {parameter: LINK_RANGES[link] for parameter, link in links.items()}

    @abstractmethod
    def log_density(self, y: Floats, parameters: Parameters) -> Floats: ...

    def cdf(self, y: Floats, parameters: Parameters) -> Floats:
        """Called only if ``has_cdf``."""
        raise NotImplementedError

    def quantile(self, q: Floats, parameters: Parameters, *, upper: bool) -> Floats | None:
        return None

    def moment(self, name: str, parameters: Parameters) -> Floats | None:
        """A formula for the ``"mean"`` or ``"var"``, if there is one. It need not be right."""
        return None

    def guesses(self, sample: Sample) -> dict[str, float]:
        """Rough values of any of the parameters."""
        return {}

    def allows(self, parameter: str, values: Floats) -> Bools:
        lower, upper = self.domains[parameter]
        return (lower < values) & (values < upper)


@dataclass(frozen=True)
class Distribution:
    """One a row, safe to ask about any value. The last axis of arguments runs over the rows."""

    family: DensityFamily
    parameters: Parameters

    def __len__(self) -> int:
        return len(self.parameters[self.family.parameters[0]])

    def take(self, rows: Ints | Bools | slice) -> Distribution:
        return Distribution(self.family, {name: v[rows] for name, v in self.parameters.items()})

    @property
    def upper(self) -> Floats | float:
        return self.parameters["bd"] if self.family.has_trials else self.family.support.upper

    def log_density(self, y: Floats | float) -> Floats:
        """-inf outside the support, and wherever the family's function gives NaN."""
        return np.fmax(self._inside(self.family.log_density, y, -np.inf), -np.inf)

    def cdf(self, y: Floats) -> Floats:
        y = np.floor(y) if self.family.discrete else y
        inside = self._inside(self.family.cdf, y, 0.0).clip(0, 1)
        return np.where(y >= self.upper, 1.0, inside)

    def _inside(
        self, function: Callable[[Floats, Parameters], Floats], y: Floats | float, elsewhere: float
    ) -> Floats:
        if np.shape(y)[-1:] != (len(self),):
            y = np.broadcast_to(y, np.broadcast_shapes(np.shape(y), (len(self),)))
        y, family = np.asarray(y), self.family
        inside = family.support.contains(y) & self._is_valid
        if family.has_trials:
            inside &= y <= self.upper
        # The function gets copies, so it does no harm if it changes them.
        if inside.all() and y.size:
            repeats = y.size // len(self)
            columns = {k: v[None].repeat(repeats, 0).ravel() for k, v in self.parameters.items()}
            return function(y.flatten(), columns).reshape(y.shape)
        values = np.full(y.shape, elsewhere)
        if inside.any():
            rows = inside.nonzero()[-1]
            values[inside] = function(y[inside], {k: v[rows] for k, v in self.parameters.items()})
        return values

    @cached_property
    def _is_valid(self) -> Bools:
        names = self.family.parameters
        return reduce(np.logical_and, (self.family.allows(k, self.parameters[k]) for k in names))
