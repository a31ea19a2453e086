"""A foreign family at a vector of parameters, safe to ask about any value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from distboost._arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from distboost.families.foreign.family import ForeignFamily

Parameters = dict[str, Floats]


@dataclass(frozen=True)
class Law:
    """One distribution a row. The last axis of every argument runs over the rows."""

    family: ForeignFamily
    parameters: Parameters

    def __len__(self) -> int:
        return len(self.parameters[self.family.parameters[0]])

    def take(self, rows: Ints | Bools | slice) -> Law:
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
