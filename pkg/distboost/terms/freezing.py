"""Writes into an expression what training taught, so that it means the same on new rows."""

from __future__ import annotations

import numpy as np

from distboost._util.messages import listing, quoted
from distboost.data import Frame, Labels, level_name
from distboost.terms.expressions import constant, evaluate, evaluate_where_defined, numeric
from distboost.terms.functions import FACTOR_CALLS, SPREAD_OF, STATISTICS, function_name
from distboost.terms.syntax import Call, Chain, Group, Literal, Node, columns_of, rewrite


def freeze(node: Node, frame: Frame) -> Node:
    """Replace statistics such as ``mean(x)`` by their values, so that new rows reuse them.

    Likewise, a typed date gets the time zone of the column that it is set against.
    """

    def statistic(name: str, argument: Node) -> Node:
        if frame.given.statistics is not None:
            value = frame.given.statistics.get((name, argument.key), np.nan)
        else:
            values = numeric(evaluate(argument, frame), argument).decimals()
            # In order, so that not even the rounding depends on that of the rows.
            values = np.sort(values[~np.isnan(values)])
            with np.errstate(all="ignore"):
                value = float(STATISTICS[name](values)) if len(values) else np.nan
        if not np.isfinite(value):
            raise ValueError(f"The {name} of {quoted(argument.text)} is undefined.")
        return Literal(value)

    def change(call: Node) -> Node:
        _check_no_codes(call, frame)
        _check_all_listed(call, frame)
        call = _with_zone(call, frame)
        if not isinstance(call, Call) or len(call.arguments) != 1 or set(call.keywords) - {"na.rm"}:
            return call
        name, argument = function_name(call), call.arguments[0]
        if name in STATISTICS:
            return statistic(name, argument)
        if name not in SPREAD_OF:
            return call
        result: Node = Group(Chain([Group(argument), statistic("mean", argument)], ["-"]))
        if spread := SPREAD_OF[name]:
            result = Chain([result, statistic(spread, argument)], ["/"])
        return Call("I", [result], text=call.text)

    return rewrite(node, change) if node.children else node


def _check_no_codes(node: Node, frame: Frame) -> None:
    """In R this would give a factor's codes, and here its values."""
    if isinstance(node, Call) and node.function in ("as.numeric", "as.integer") and node.arguments:
        column, _ = evaluate_where_defined(node.arguments[0], frame)
        if isinstance(column, Labels) and column.origin == "category":
            raise ValueError(
                f"{quoted(node.arguments[0].text)} holds categories, so {quoted(node.text)} could "
                "mean their codes or their values. Convert the column beforehand."
            )


def _check_all_listed(node: Node, frame: Frame) -> None:
    if isinstance(node, Call) and function_name(node) in FACTOR_CALLS and "levels" in node.keywords:
        found, listed = evaluate(node, frame).labels().levels, constant(node.keywords["levels"])
        if listed is not None and (unlisted := found[len(set(map(level_name, listed))) :]):
            raise ValueError(f"{quoted(node.text)} does not list the level {listing(unlisted)}.")


def _with_zone(node: Node, frame: Frame) -> Node:
    constants = [child for child in node.children if not columns_of(child)]
    if not constants:
        return node
    clocks = (getattr(frame[name], "clock", None) for name in columns_of(node))
    if not (clock := next((each for each in clocks if each and each.kind == "instant"), None)):
        return node

    def localised(part: Node) -> Node:
        if isinstance(part, Literal) and isinstance(part.value, str):
            return Literal(clock.localised(part.value), part.text)
        return part

    return node.with_children(
        [rewrite(child, localised) if child in constants else child for child in node.children]
    )
