"""A family that is known by its density, and its distribution at a vector of parameters."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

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
        return replace(self, parameters={name: v[rows] for name, v in self.parameters.items()})

    @property
    def upper(self) -> Floats | float:
        return self.parameters["bd"] if self.family.has_trials else self.family.support.upper

    def log_density(self, y: Floats | float) -> Floats:
        """-inf outside the support, and wherever the family's function gives NaN."""
        values = self._inside(self.family.log_density, y, -np.inf)
        return np.where(np.isnan(values), -np.inf, values)

    def cdf(self, y: Floats) -> Floats:
        y = np.floor(y) if self.family.discrete else y
        inside = self._inside(self.family.cdf, y, 0.0).clip(0, 1)
        return np.where(y >= self.upper, 1.0, inside)

    def _inside(
        self, function: Callable[[Floats, Parameters], Floats], y: Floats | float, elsewhere: float
    ) -> Floats:
        y = np.broadcast_to(y, np.broadcast_shapes(np.shape(y), (len(self),)))
        inside = self.family.support.contains(y) & (y <= self.upper)
        for name in self.family.parameters:
            inside &= self.family.allows(name, self.parameters[name])
        values = np.full(y.shape, elsewhere)
        if inside.any():
            # Indexing copies, so a function that changes its arguments does no harm.
            columns = {k: np.broadcast_to(v, y.shape)[inside] for k, v in self.parameters.items()}
            values[inside] = function(y[inside], columns)
        return values
