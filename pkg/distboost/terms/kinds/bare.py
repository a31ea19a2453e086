"""A column, an expression or an interaction that stands in the formula on its own."""

from __future__ import annotations

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import Basis, Smoothness, bases
from distboost.terms.base import GroupTerm, LinearTerm, Term
from distboost.terms.builder import Builder
from distboost.terms.hierarchy import Monomial
from distboost.terms.penalised import Effect
from distboost.terms.variables import Factor, Number

#: A factor gets the freedom of one linear term, so that neither is favoured in selection.
_FAIR = Smoothness(df=1.0)


class Steps(Effect):
    """An ordered factor as a centred effect, with a ridge on the steps between its levels."""

    dense = is_linear = True

    def __init__(self, factor: Factor) -> None:
        self.factor = factor
        self.n_columns = len(factor.levels)

    def basis(self, frame: Frame) -> Basis:
        return bases.indicator_basis(self.factor.codes(frame), self.n_columns)

    def matrices(self) -> tuple[Floats, Floats | None]:
        steps = np.tri(self.n_columns, self.n_columns - 1, -1)
        return np.eye(self.n_columns - 1), steps - np.array(self.factor.shares) @ steps

    def names(self) -> list[str]:
        return list(self.factor.levels)

    def monomial(self) -> Monomial:
        return Monomial((self.factor.node.key,))


def bare_term(builder: Builder) -> Term:
    parts = [builder.variable(node) for node in builder.nodes]
    numbers = tuple(part for part in parts if isinstance(part, Number))
    factors = tuple(part for part in parts if isinstance(part, Factor))
    if not factors:
        return LinearTerm(*builder.head("linear"), numbers, "centred")
    if len(parts) == 1 and factors[0].ordered:
        return builder.penalised("factor", Steps(builder.varying(factors[0])), _FAIR, None)
    groups = builder.groups(factors)
    return GroupTerm(*builder.head("factor"), groups, "centred", _FAIR, numbers)
