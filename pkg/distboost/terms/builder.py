"""What each kind of term is built with. Training and loading a saved model both come this way."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from distboost._util.limits import MAX_COEFFICIENTS, MAX_DENSE_COEFFICIENTS, MAX_LEVELS, check_limit
from distboost._util.messages import count_of, listing, quoted
from distboost.design import Smoothness
from distboost.terms.base import GroupTerm, Term
from distboost.terms.options import Options
from distboost.terms.penalised import Effect, PenalisedTerm
from distboost.terms.syntax import Call, Node, columns_of, ungrouped
from distboost.terms.variables import Cells, Factor, Number, Variable, VariableSource

#: Beyond this size, or its reciprocal, sums of squares leave the range of a float.
_LARGEST = 1e100


@dataclass(frozen=True)
class TermKind:
    """A call that makes a term, such as ``bbs()``."""

    name: str
    #: Besides ``by``, ``df`` and ``lambda``.
    options: tuple[str, ...]
    build: Callable[[Builder, Call, Options], Term]
    #: Whether it takes any column as a factor, whatever the column holds.
    takes_levels: bool = False
    #: Whether, called on ``.``, it leaves a column bare that has too few values to smooth.
    smooths: bool = False
    #: For options that ``context`` may give as objects, what makes plain values of those.
    readers: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)


class Builder:
    """Gets one term's variables from the ``source``, and remembers which they were."""

    def __init__(self, label: str, nodes: tuple[Node, ...], source: VariableSource) -> None:
        self.label, self.nodes, self.source = label, nodes, source
        self.variables: list[Variable] = []
        self.options: Container[str] = ()

    def call(self, kind: TermKind, call: Call) -> Term:
        if not call.arguments or not all(map(columns_of, call.arguments)):
            raise ValueError("give columns first, then options by name.")
        self.options = options = Options(call, kind.options)
        return kind.build(self, call, options)

    def penalised(
        self, kind: str, effect: Effect, smoothness: Smoothness, by: Number | Factor | None
    ) -> Term:
        term = PenalisedTerm(*self.head(kind), effect, smoothness, by)
        advice = "Use fewer knots or levels; a bare factor or brandom() takes many more."
        check_limit(term.n_coefficients, MAX_COEFFICIENTS, "it", "coefficients", advice)
        if effect.dense:
            subject = "as a centred, constrained or ordered term it"
            check_limit(
                term.n_coefficients, MAX_DENSE_COEFFICIENTS, subject, "coefficients", advice
            )
        free, gives_df = term.n_blocks * effect.nullity, "df" in self.options
        if smoothness.df is not None and smoothness.df <= free and not gives_df:
            # The default would leave the term no way to bend.
            return replace(term, smoothness=Smoothness(df=free + 2.0 * term.n_blocks))
        if smoothness.df is not None and smoothness.df < free:
            raise ValueError(
                f"df is {smoothness.df:g}, but the penalty leaves {count_of(free, 'direction')} "
                f"free, and each counts as one. Give a df above {free}, or use center=TRUE."
            )
        return term

    def all_groups(
        self, kind: str, groups: Factor | Cells, smoothness: Smoothness, by: Number | Factor | None
    ) -> Term:
        if isinstance(by, Factor):
            check_limit(len(groups.levels) * (len(by.levels) - 1), MAX_LEVELS, "it", "groups")
            return GroupTerm(*self.head(kind), groups, "all", smoothness, by=by)
        return GroupTerm(*self.head(kind), groups, "all", smoothness, () if by is None else (by,))

    def head(self, kind: str) -> tuple[str, str, tuple[Node, ...], tuple[Variable, ...]]:
        return self.label, kind, self.nodes, tuple(self.variables)

    def variable(self, node: Node, as_factor: bool = False) -> Number | Factor:
        variable = self.source.variable(node, as_factor)
        if isinstance(variable, Number):
            size = max(-variable.low, variable.high)
            if size > _LARGEST or 0 < size < 1 / _LARGEST:
                raise ValueError(f"{quoted(node.text)} has values of size {size:.0e}; rescale it.")
        self.variables.append(variable)
        return variable

    def number(self, node: Node) -> Number:
        variable = self.variable(node)
        if isinstance(variable, Factor):
            raise ValueError(
                f"{quoted(node.text)} must be numeric, but is a factor with the levels "
                f"{listing(variable.levels, 4)}."
            )
        return variable

    def factor(self, node: Node) -> Factor:
        variable = self.variable(node, as_factor=True)
        assert isinstance(variable, Factor)
        return variable

    def groups(self, factors: tuple[Factor, ...]) -> Factor | Cells:
        if len(factors) == 1:
            return factors[0]
        cells = self.source.cells(factors)
        self.variables.append(cells)
        return cells

    def by(self, options: Options) -> Number | Factor | None:
        node = options.node("by")
        by = None if node is None else self.variable(node)
        return self.varying(by) if isinstance(by, Factor) else by

    @staticmethod
    def varying(factor: Factor) -> Factor:
        if len(factor.levels) < 2:
            raise ValueError(f"{quoted(factor.node.text)} is constant: it has only one level.")
        return factor


def only_argument(call: Call) -> Node:
    if len(call.arguments) != 1:
        raise ValueError(f"{call.function}() takes one column; name its options.")
    return ungrouped(call.arguments[0])
