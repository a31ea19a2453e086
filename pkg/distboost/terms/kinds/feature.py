"""An input of trees."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.terms.base import Term
from distboost.terms.builder import Builder
from distboost.terms.syntax import Node
from distboost.terms.variables import Codes, Factor, Number


@dataclass(frozen=True, eq=False, repr=False)
class Feature(Term):
    allows_missing = True

    variable: Number | Factor

    @property
    def levels(self) -> tuple[str, ...]:
        return self.variable.levels if isinstance(self.variable, Factor) else ()

    @property
    def ordered(self) -> bool:
        return isinstance(self.variable, Factor) and self.variable.ordered

    def values(self, frame: Frame) -> Floats | Codes:
        """Floats with NaN where missing, or codes with -1 where missing and -2 where unseen."""
        if isinstance(self.variable, Factor):
            return self.variable.codes(frame, allow_unseen=True)
        return self.variable.values(frame)


def feature_term(builder: Builder) -> Term:
    return feature_of(builder.label, builder.nodes[0], builder.source.variable(builder.nodes[0]))


def feature_of(label: str, node: Node, variable: Number | Factor) -> Feature:
    kind = "number" if isinstance(variable, Number) else "factor"
    return Feature(label, kind, (node,), (variable,), variable)


def feature_values(
    features: Iterable[Feature], frame: Frame, needed: Container[int] | None = None
) -> list[Floats]:
    """An array for each. Those not ``needed`` are zero, and their columns may be absent."""
    zeros = np.zeros(len(frame))
    return [
        np.asarray(feature.values(frame), np.float64) if needed is None or j in needed else zeros
        for j, feature in enumerate(features)
    ]


def ranges_of(features: Iterable[Feature]) -> Floats:
    """A row per feature: a number's least and greatest training value, and a factor's levels."""
    variables = [feature.variable for feature in features]
    ranges = [
        (v.low, v.high, 0) if isinstance(v, Number) else (0, 0, len(v.levels)) for v in variables
    ]
    return np.array(ranges, dtype=np.float64).reshape(-1, 3)
