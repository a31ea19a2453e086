"""From the parts of a term to the term. Training and loading a saved model both come this way."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from distboost.data.limits import (
    MAX_COEFFICIENTS,
    MAX_DEGREE,
    MAX_DENSE_COEFFICIENTS,
    MAX_KNOTS,
    MAX_LEVELS,
    check_limit,
)
from distboost.data.messages import count_of, listing, quoted, shorten
from distboost.design import Smoothness
from distboost.design.bases import SplineAxis
from distboost.design.penalties import SHAPES
from distboost.formula.expressions import LEARNER_CALLS
from distboost.formula.neighbours import read_map
from distboost.formula.options import Options, is_whole
from distboost.formula.penalised import Columns, Effect, PenalisedTerm, Regions, Splines, Steps
from distboost.formula.syntax import Call, Chain, Node, columns_of, ungrouped
from distboost.formula.terms import Feature, GroupTerm, LinearTerm, Term
from distboost.formula.variables import Cells, Factor, Number, Variable, VariableSource

#: A factor gets the freedom of one linear term, so that neither is favoured in selection.
_FAIR = Smoothness(df=1.0)
#: Beyond this size, or its reciprocal, sums of squares leave the range of a float.
_LARGEST = 1e100
_CONSTRAINTS = (*SHAPES, "none")


def is_learner_call(node: Node) -> bool:
    return isinstance(node, Call) and node.function in LEARNER_CALLS


def build_term(label: str, nodes: tuple[Node, ...], source: VariableSource, trees: bool) -> Term:
    """The term for an interaction of ``nodes``, or for one base-learner call."""
    builder = _Builder(label, nodes, source)
    try:
        if trees:
            return builder.feature()
        if len(nodes) == 1 and isinstance(nodes[0], Call) and nodes[0].function in _BUILDERS:
            if not nodes[0].arguments or not all(map(columns_of, nodes[0].arguments)):
                raise ValueError("give columns first, then options by name.")
            return _BUILDERS[nodes[0].function](builder, nodes[0], Options(nodes[0]))
        return builder.bare()
    except ValueError as error:
        if len(nodes) == 1 and not nodes[0].children:
            raise
        raise ValueError(f"Term {shorten(label)}: {error}") from None


class _Builder:
    def __init__(self, label: str, nodes: tuple[Node, ...], source: VariableSource) -> None:
        self.label, self.nodes, self.source = label, nodes, source
        self.variables: list[Variable] = []

    def feature(self) -> Term:
        if len(self.nodes) > 1 or is_learner_call(self.nodes[0]):
            raise ValueError(
                "trees find curves and interactions themselves, so they take plain features, "
                "not base-learners."
            )
        variable = self.source.variable(self.nodes[0])
        self.variables.append(variable)
        return Feature(
            *self._head("number" if isinstance(variable, Number) else "factor"), variable
        )

    def bare(self) -> Term:
        parts = [self._variable(node) for node in self.nodes]
        numbers = tuple(part for part in parts if isinstance(part, Number))
        factors = tuple(part for part in parts if isinstance(part, Factor))
        if not factors:
            return LinearTerm(*self._head("linear"), numbers, "centred")
        if len(parts) == 1 and factors[0].ordered:
            return self._penalised("factor", Steps(self._varying(factors[0])), _FAIR, None)
        groups = self._groups(factors)
        return GroupTerm(*self._head("factor"), groups, "centred", _FAIR, numbers)

    def bols(self, call: Call, options: Options) -> Term:
        parts = tuple(self._variable(node) for node in call.arguments)
        by, smoothness = self._by(options), options.smoothness(None)
        intercept, penalised = options.flag("intercept", True), smoothness != Smoothness()
        first, alone = parts[0], len(parts) == 1 and by is None
        if options.choice("contrasts.arg", ("contr.treatment", "contr.dummy")) == "contr.dummy":
            if len(parts) > 1 or not isinstance(first, Factor):
                raise ValueError("contr.dummy applies to one factor.")
            return self._all_groups("factor", first, smoothness, by)
        for part in parts:
            if isinstance(part, Factor):
                self._varying(part)
        if alone and isinstance(first, Number) and not penalised:
            return LinearTerm(*self._head("linear"), (first,), "free" if intercept else "origin")
        steps = alone and isinstance(first, Factor) and first.ordered
        if alone and isinstance(first, Factor) and not (penalised and (intercept or steps)):
            coding: Literal["treatment", "contrasts"] = "treatment" if intercept else "contrasts"
            return GroupTerm(*self._head("factor"), first, coding, smoothness)
        kind = "factor" if any(isinstance(part, Factor) for part in parts) else "linear"
        return self._penalised(kind, Columns(parts, intercept, steps), smoothness, by)

    def brandom(self, call: Call, options: Options) -> Term:
        options.choice("contrasts.arg", ("contr.dummy",))
        node = _only_argument(call)
        crossed = isinstance(node, Chain) and node.operators[0] == ":"
        factors = tuple(self._factor(part) for part in (node.children if crossed else [node]))
        groups = self._groups(factors)
        return self._all_groups("random", groups, options.smoothness(4.0), self._by(options))

    def bbs(self, call: Call, options: Options) -> Term:
        return self._splines(call, options, 4.0, ())

    def bspatial(self, call: Call, options: Options) -> Term:
        if len(call.arguments) != 2:
            raise ValueError("bspatial() takes two columns, the coordinates.")
        return self._splines(call, options, 6.0, ())

    def bmono(self, call: Call, options: Options) -> Term:
        options.choice("type", ("quad.prog",))
        shapes = _per_axis(options, "constraint", call, "increasing", _is_list)
        if not all(shape in _CONSTRAINTS for shape in shapes):
            options.refuse("constraint", f"one of {listing(_CONSTRAINTS)}")
        first = self.source.variable(call.arguments[0])
        if isinstance(first, Number) or len(call.arguments) > 1:
            if "intercept" in options:
                raise ValueError("intercept applies only to a factor.")
            return self._splines(call, options, 4.0, tuple(shapes))
        if not first.ordered:
            raise ValueError(f"{quoted(first.node.text)} must be a number or an ordered factor.")
        if any(name in options for name in ("knots", "boundary.knots", "degree", "differences")):
            raise ValueError("a factor has no knots, degree or differences.")
        self.variables.append(self._varying(first))
        by = self._by(options)
        effect = Columns((first,), options.flag("intercept", True), by is None, shapes[0])
        return self._penalised("factor", effect, options.smoothness(4.0), by)

    def bmrf(self, call: Call, options: Options) -> Term:
        if "bnd" not in options:
            raise ValueError(
                "it needs a map. Write bmrf(region, bnd=neighbours) and pass "
                'context={"neighbours": {"a": ["b", "c"], ...}}.'
            )
        observed = self._factor(_only_argument(call))
        names, borders = read_map(options.value("bnd"))
        regions = replace(observed, levels=names, shares=None)
        if absent := [level for level in observed.levels if not regions.knows(level)]:
            raise ValueError(f"the map has no region {listing(absent)}; it has {listing(names)}.")
        effect = Regions(regions, borders, options.flag("center", False))
        return self._penalised("mrf", effect, options.smoothness(4.0), self._by(options))

    def _splines(self, call: Call, options: Options, df: float, shapes: tuple[str, ...]) -> Term:
        if len(call.arguments) > 2:
            raise ValueError("a spline takes one or two columns; name its options.")
        numbers = tuple(self._number(node) for node in call.arguments)
        knots = _per_axis(options, "knots", call, 20, lambda value: _is_nested(value, call))
        bounds = _per_axis(options, "boundary.knots", call, None, _has_lists)
        axes = tuple(_axis(*each, options) for each in zip(numbers, knots, bounds, strict=True))
        differences = options.whole("differences", 2, MAX_DEGREE)
        if min(axis.n_columns for axis in axes) <= differences:
            raise ValueError(f"there are too few knots for differences of order {differences}.")
        effect = Splines(numbers, axes, differences, options.flag("center", False), shapes)
        kind = "smooth" if len(axes) == 1 else "spatial"
        return self._penalised(kind, effect, options.smoothness(df), self._by(options))

    def _penalised(
        self, kind: str, effect: Effect, smoothness: Smoothness, by: Number | Factor | None
    ) -> Term:
        term = PenalisedTerm(*self._head(kind), effect, smoothness, by)
        advice = "Use fewer knots or levels; a bare factor or brandom() takes many more."
        check_limit(term.n_coefficients, MAX_COEFFICIENTS, "it", "coefficients", advice)
        if effect.dense:
            subject = "as a centred, constrained or ordered term it"
            check_limit(
                term.n_coefficients, MAX_DENSE_COEFFICIENTS, subject, "coefficients", advice
            )
        free = term.n_blocks * effect.nullity
        if smoothness.df is not None and smoothness.df <= free and not self._gives_df():
            # The default would leave the term no way to bend.
            return replace(term, smoothness=Smoothness(df=free + 2.0 * term.n_blocks))
        if smoothness.df is not None and smoothness.df < free:
            raise ValueError(
                f"df is {smoothness.df:g}, but the penalty leaves {count_of(free, 'direction')} "
                f"free, and each counts as one. Give a df above {free}, or use center=TRUE."
            )
        return term

    def _gives_df(self) -> bool:
        return isinstance(self.nodes[0], Call) and "df" in Options(self.nodes[0])

    def _all_groups(
        self, kind: str, groups: Factor | Cells, smoothness: Smoothness, by: Number | Factor | None
    ) -> Term:
        if isinstance(by, Factor):
            check_limit(len(groups.levels) * (len(by.levels) - 1), MAX_LEVELS, "it", "groups")
            return GroupTerm(*self._head(kind), groups, "all", smoothness, by=by)
        return GroupTerm(*self._head(kind), groups, "all", smoothness, () if by is None else (by,))

    def _head(self, kind: str) -> tuple[str, str, tuple[Node, ...], tuple[Variable, ...]]:
        return self.label, kind, self.nodes, tuple(self.variables)

    def _variable(self, node: Node, as_factor: bool = False) -> Number | Factor:
        variable = self.source.variable(node, as_factor)
        if isinstance(variable, Number):
            size = max(-variable.low, variable.high)
            if size > _LARGEST or 0 < size < 1 / _LARGEST:
                raise ValueError(f"{quoted(node.text)} has values of size {size:.0e}; rescale it.")
        self.variables.append(variable)
        return variable

    def _number(self, node: Node) -> Number:
        variable = self._variable(node)
        if isinstance(variable, Factor):
            raise ValueError(
                f"{quoted(node.text)} must be numeric, but is a factor with the levels "
                f"{listing(variable.levels, 4)}."
            )
        return variable

    def _factor(self, node: Node) -> Factor:
        variable = self._variable(node, as_factor=True)
        assert isinstance(variable, Factor)
        return variable

    def _groups(self, factors: tuple[Factor, ...]) -> Factor | Cells:
        if len(factors) == 1:
            return factors[0]
        cells = self.source.cells(factors)
        self.variables.append(cells)
        return cells

    def _by(self, options: Options) -> Number | Factor | None:
        node = options.node("by")
        by = None if node is None else self._variable(node)
        return self._varying(by) if isinstance(by, Factor) else by

    @staticmethod
    def _varying(factor: Factor) -> Factor:
        if len(factor.levels) < 2:
            raise ValueError(f"{quoted(factor.node.text)} is constant: it has only one level.")
        return factor


_BUILDERS: dict[str, Callable[[_Builder, Call, Options], Term]] = {
    "bols": _Builder.bols,
    "brandom": _Builder.brandom,
    "bbs": _Builder.bbs,
    "bspatial": _Builder.bspatial,
    "bmono": _Builder.bmono,
    "bmrf": _Builder.bmrf,
}


def _only_argument(call: Call) -> Node:
    if len(call.arguments) != 1:
        raise ValueError(f"{call.function}() takes one column; name its options.")
    return ungrouped(call.arguments[0])


def _is_list(value: Any) -> bool:
    return isinstance(value, list)


def _has_lists(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, list) for item in value)


def _is_nested(knots: Any, call: Call) -> bool:
    """Whether ``knots`` has an entry per axis: ``list(6, 8)`` has, ``c(6, 8)`` gives positions."""
    node = call.keywords.get("knots")
    return _has_lists(knots) or (isinstance(node, Call) and node.function == "list")


def _per_axis(
    options: Options, name: str, call: Call, default: Any, is_split: Callable[[Any], bool]
) -> list[Any]:
    """An option's value for each column of the call, given once, in order or by name."""
    value = options.value(name, default)
    names = [getattr(node, "name", node.key) for node in call.arguments]
    if isinstance(value, dict):
        if not set(value) <= set(names):
            options.refuse(name, f"named after {listing(names)}")
        return [value.get(axis, default) for axis in names]
    if not is_split(value):
        return [value] * len(names)
    if len(value) != len(names):
        options.refuse(name, "given once, or once for each column")
    return list(value)


def _axis(number: Number, knots: Any, bounds: Any, options: Options) -> SplineAxis:
    name = quoted(number.node.text)
    if bounds is not None and not (_is_increasing(bounds) and len(bounds) == 2):
        options.refuse("boundary.knots", "two increasing numbers")
    low, high = bounds or (number.low, number.high)
    cyclic, degree = options.flag("cyclic", False), options.whole("degree", 3, MAX_DEGREE)
    if low == high:
        raise ValueError(f"{name} is constant, so it has no smooth effect.")
    if not math.isfinite(high - low):
        raise ValueError(f"the range of {name} is too wide to compute with; rescale it.")
    if not cyclic and (number.low < low or number.high > high):
        raise ValueError(
            f"{name} runs from {number.low:g} to {number.high:g}, beyond the boundary knots."
        )
    if isinstance(knots, list):
        check_limit(len(knots), MAX_KNOTS, "it", "knots")
        if not _is_increasing([low, *knots, high]):
            options.refuse("knots", f"a count, or increasing values between {low:g} and {high:g}")
    elif not is_whole(knots, MAX_KNOTS):
        options.refuse("knots", f"a list, or a count up to the limit of {MAX_KNOTS:,}")
    axis = SplineAxis(
        low, high, tuple(knots) if isinstance(knots, list) else int(knots), degree, cyclic
    )
    if cyclic and axis.n_knots < degree:
        raise ValueError(f"a cyclic spline of degree {degree} needs at least {degree} knots.")
    return axis


def _is_increasing(values: Any) -> bool:
    if not isinstance(values, list) or not all(isinstance(value, float) for value in values):
        return False
    return all(a < b for a, b in itertools.pairwise(values))
