"""What each kind of term is built with. Training and loading a saved model both come this way."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from distboost._util.limits import MAX_COEFFICIENTS, MAX_DENSE_COEFFICIENTS, MAX_LEVELS, check_limit
from distboost._util.messages import count_of, listing, quoted, suggestion
from distboost.data.genotypes.genome import GENOME
from distboost.design import Smoothness
from distboost.terms.base import GroupTerm, Term
from distboost.terms.expressions import constant
from distboost.terms.grouping import check_groups
from distboost.terms.penalised import Effect, PenalisedTerm
from distboost.terms.syntax import Call, Literal, Name, Node, columns_of, ungrouped
from distboost.terms.training import TrainingVariables
from distboost.terms.variables import Cells, Factor, Number, Variable, VariableSource, VariantSet

#: Spellings for those who cannot write R's in Python.
_ALIASES = {"lam": "lambda", "lambda_": "lambda", "boundary_knots": "boundary.knots"}
#: Beyond this size, or its reciprocal, sums of squares leave the range of a float.
_LARGEST = 1e100


class Options:
    """Reads options by type. Unknown ones are refused at once, and NULL means the default."""

    def __init__(self, call: Call, own: tuple[str, ...]) -> None:
        self._nodes: dict[str, Node] = {}
        allowed = ("by", "df", "lambda", *own)
        for spelling, node in call.keywords.items():
            name = _ALIASES.get(spelling, spelling)
            if name not in allowed:
                advice = suggestion(name, allowed, "options")
                if name == "constraint":
                    advice = "For a constrained effect write bmono()."
                raise ValueError(f"{call.function}() has no option {quoted(name)}. {advice}")
            if name in self._nodes:
                raise ValueError(f"the option {quoted(name)} is given twice.")
            if not (isinstance(node, Literal) and node.value is None):
                self._nodes[name] = node

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def node(self, name: str) -> Node | None:
        return self._nodes.get(name)

    def value(self, name: str, default: Any = None) -> Any:
        return constant(self._nodes[name]) if name in self._nodes else default

    def flag(self, name: str, default: bool) -> bool:
        value = self.value(name, default)
        if value not in (True, False):
            self.refuse(name, "TRUE or FALSE")
        return bool(value)

    def whole(self, name: str, default: int, most: int) -> int:
        value = self.value(name, default)
        if not is_whole(value, most):
            self.refuse(name, f"a whole number from 0 to {most:,}")
        return int(value)

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        value = self.value(name, choices[0])
        if value not in choices:
            self.refuse(name, " or ".join(map(repr, choices)))
        return str(value)

    def smoothness(self, default_df: float | None) -> Smoothness:
        df, lam = self.value("df", default_df), self.value("lambda")
        if lam is not None and not (isinstance(lam, float) and lam >= 0):
            self.refuse("lambda", "a number that is not negative")
        if df is not None and not (isinstance(df, float) and df > 0):
            self.refuse("df", "a positive number")
        # mboost's bols has lambda = 0 as its default, which does not override a df.
        if lam is None or (lam == 0 and default_df is None):
            return Smoothness(df=df, is_typed="df" in self)
        return Smoothness(lam=lam, is_typed=True)

    def refuse(self, name: str, wanted: str) -> NoReturn:
        raise ValueError(f"{name} must be {wanted}, not {quoted(self._nodes[name].text)}.")


def is_whole(value: Any, most: int) -> bool:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and 0 <= value <= most and value == int(value)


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
    #: Whether, called on ``.``, it is one term of all the columns.
    joins_columns: bool = False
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
        term = PenalisedTerm(*self.head(kind), effect, smoothness, by, self.options)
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

    def variants(self, node: Node) -> VariantSet | None:
        """If the node stands for the variants of a file."""
        is_genome = isinstance(node, Name) and node.name == GENOME
        if variants := self.source.variants_of(node) if is_genome else None:
            self.variables.append(variants)
        return variants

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

    def grouping(self, node: Node, call: Call) -> Factor:
        # A saved model keeps the groups that it was fitted with.
        if isinstance(self.source, TrainingVariables):
            check_groups(node, call.function)
        return self.factor(node)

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
