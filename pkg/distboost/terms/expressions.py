"""The value of an expression on a frame. Only the functions listed here exist."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distboost._arrays import Bools, Floats
from distboost._util.limits import MAX_KNOTS, check_limit
from distboost._util.messages import count_of, listing, quoted, suggestion
from distboost.data import Column, Frame, Labels, Numbers, level_name, tidy
from distboost.data.checks import as_numbers, finite_column
from distboost.data.columns import recode
from distboost.terms.syntax import (
    Call,
    Chain,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    columns_of,
    rewrite,
    ungrouped,
)

FACTOR_CALLS = ("C", "factor", "as.factor", "ordered", "as.ordered")

_UNARY: dict[str, Callable[..., Any]] = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp,
    "expm1": np.expm1, "sqrt": np.sqrt, "cbrt": np.cbrt, "square": np.square, "abs": np.abs,
    "sign": np.sign, "floor": np.floor, "ceil": np.ceil, "ceiling": np.ceil, "round": np.round,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "asinh": np.arcsinh,
    "atanh": np.arctanh, "arcsin": np.arcsin, "arccos": np.arccos, "arctan": np.arctan,
    "arcsinh": np.arcsinh, "arctanh": np.arctanh, "logit": special.logit, "qlogis": special.logit,
    "expit": special.expit, "plogis": special.expit, "as.numeric": np.positive,
}  # fmt: skip
#: By name and number of arguments.
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    **{(name, 1): function for name, function in _UNARY.items()},
    ("log", 2): lambda x, base: np.log(x) / np.log(base),
    ("pmin", 2): np.minimum, ("minimum", 2): np.minimum,
    ("pmax", 2): np.maximum, ("maximum", 2): np.maximum,
    ("power", 2): np.power, ("clip", 3): np.clip,
    ("ifelse", 3): np.where, ("where", 3): np.where,
}  # fmt: skip
_STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean, "median": np.median, "min": np.min, "max": np.max, "std": np.std,
    "sd": lambda x: np.std(x) * np.sqrt(np.divide(len(x), len(x) - 1)),
}  # fmt: skip
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.mod, "%%": np.mod,
    "//": np.floor_divide, "%/%": np.floor_divide,
}  # fmt: skip
_LOGIC: dict[str, Callable[..., Any]] = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater,
    ">=": np.greater_equal, "&": np.logical_and, "|": np.logical_or,
}  # fmt: skip
_SPREAD_OF = {"scale": "sd", "standardize": "std", "center": None}

_KNOWN = ("I", "interaction", *FACTOR_CALLS, *_STATISTICS, *_SPREAD_OF, *(n for n, _ in _FUNCTIONS))
_REFERENCE_ADVICE = 'To compare levels with "b", list it first: bols(C(g, levels=c("b", "a"))).'
_INSTEAD = {
    **dict.fromkeys(("s", "pb", "cs", "bs", "ns", "cr", "ps"), "For a smooth effect write bbs(x)."),
    **dict.fromkeys(("te", "ti"), "For a surface write bspatial(x, z)."),
    **dict.fromkeys(("random", "re"), "For a random effect write brandom(g)."),
    "offset": "An offset must be a whole term on the right.",
    "relevel": _REFERENCE_ADVICE,
    "cut": "Cut the column beforehand, or write bbs(x) for a smooth effect.",
    "poly": "Write x + I(x^2), or bbs(x) for a smooth effect.",
}
_NO_COLUMNS = Frame.from_columns({}, pd.RangeIndex(1))


def evaluate(node: Node, frame: Frame) -> Column:
    """An expression as a column, missing wherever one of its inputs is."""
    if isinstance(node, Name):
        return finite_column(node.name, frame)
    with np.errstate(all="ignore"):
        value = _value(node, frame)
    if isinstance(value, Labels | Numbers):
        return value
    missing = frame.missing(columns_of(node))
    value = np.broadcast_to(value, len(frame))
    if value.dtype == np.bool_:
        return Labels(np.where(missing, -1, value).astype(np.int32), ("False", "True"), "boolean")
    if (undefined := ~np.isfinite(value) & ~missing).any():
        row = int(undefined.argmax())
        inputs = {name: np.asarray(frame[name].to_pandas())[row] for name in columns_of(node)}
        where = ", ".join(f"{name} = {value}" for name, value in inputs.items())
        raise ValueError(
            f"{quoted(node.text)} is infinite or undefined in {count_of(undefined.sum(), 'row')}"
            f"{', such as where ' + where if where else ''}."
        )
    return Numbers(np.where(missing, np.nan, value))


def evaluate_numbers(node: Node, frame: Frame) -> Floats:
    """An expression as floats, with NaN where missing. True counts as 1."""
    return _floats(evaluate(node, frame), node)


def constant(node: Node) -> Any:
    """An option's value: a number, text, truth value, None, list or dict."""
    node = ungrouped(node)
    if isinstance(node, Literal):
        return node.value
    if isinstance(node, Call) and node.function in ("c", "list", "dict"):
        if node.keywords and node.arguments:
            raise ValueError(f"In {quoted(node.text)}, name all of the values or none.")
        named = {name: constant(child) for name, child in node.keywords.items()}
        return named or [constant(child) for child in node.arguments]
    if names := columns_of(node):
        raise ValueError(
            f"{quoted(names[0])} is not known. Quote it if it is text, or pass its value as "
            f"context={{{quoted(names[0])}: ...}}."
        )
    if isinstance(node, Call) and node.function == "seq":
        return _sequence(node)
    if isinstance(node, Chain) and node.operators == (":",):
        return _sequence(Call("seq", node.children, text=node.text))
    return float(evaluate_numbers(node, _NO_COLUMNS)[0])


def freeze(node: Node, frame: Frame) -> Node:
    """Replace statistics such as ``mean(x)`` by their values, so that new rows reuse them."""

    def statistic(name: str, argument: Node) -> Node:
        values = evaluate_numbers(argument, frame)
        values = values[~np.isnan(values)]
        with np.errstate(all="ignore"):
            value = float(_STATISTICS[name](values)) if len(values) else np.nan
        if not np.isfinite(value):
            raise ValueError(f"The {name} of {quoted(argument.text)} is undefined.")
        return Literal(value)

    def change(call: Node) -> Node:
        if not isinstance(call, Call) or len(call.arguments) != 1 or set(call.keywords) - {"na.rm"}:
            return call
        name, argument = _function_name(call), call.arguments[0]
        if name in _STATISTICS:
            return statistic(name, argument)
        if name not in _SPREAD_OF:
            return call
        result: Node = Group(Chain([Group(argument), statistic("mean", argument)], ["-"]))
        if spread := _SPREAD_OF[name]:
            result = Chain([result, statistic(spread, argument)], ["/"])
        return Call("I", [result], text=call.text)

    return rewrite(node, change) if node.children else node


def _value(node: Node, frame: Frame) -> Any:
    """A column, or an array or scalar of floats or truth values."""
    if isinstance(node, Name):
        return finite_column(node.name, frame)
    if isinstance(node, Literal) and isinstance(node.value, float | bool):
        return np.asarray(node.value)
    if isinstance(node, Group):
        return _value(node.children[0], frame)
    if isinstance(node, Unary):
        operand = _number(node.children[0], frame)
        return operand == 0 if node.operator == "!" else operand * float(node.operator + "1")
    if isinstance(node, Chain):
        return _chain(node, frame)
    if isinstance(node, Call):
        return _call(node, frame)
    advice = " For a column with this name, use back-ticks." if isinstance(node, Literal) else ""
    raise ValueError(f"{quoted(node.text)} cannot be used as a value here.{advice}")


def _number(node: Node, frame: Frame) -> Floats:
    return _floats(_value(node, frame), node)


def _floats(value: Any, node: Node) -> Floats:
    if isinstance(value, Numbers):
        return value.floats()
    if not isinstance(value, Labels):
        return np.asarray(value, dtype=np.float64)
    subject = f"Column {quoted(node.name)}" if isinstance(node, Name) else quoted(node.text)
    return as_numbers(value, subject, node.text)


def _chain(node: Chain, frame: Frame) -> Any:
    first, second, operator = *node.children[:2], node.operators[0]
    if operator == "^":
        powers = (_number(child, frame) for child in reversed(node.children))
        return reduce(lambda exponent, base: base**exponent, powers)
    if operator == ":":
        return _crossed(node, frame)
    is_comparison = operator in _LOGIC and operator not in "&|"
    if is_comparison and len(node.operators) > 1:
        raise ValueError(f"In {quoted(node.text)}, join the comparisons with &.")
    if node.operators == ("%in%",):
        return _is_among(first, constant(second), frame)
    if operator in ("==", "!="):
        for side, other in ((first, second), (second, first)):
            if isinstance(other, Literal) and isinstance(other.value, str):
                return _is_among(side, other.value, frame) == (operator == "==")
    result = _number(first, frame)
    for operator, child in zip(node.operators, node.children[1:], strict=True):
        function = _ARITHMETIC.get(operator) or _LOGIC.get(operator)
        if function is None:
            raise ValueError(f"In {quoted(node.text)}, {operator!r} does not apply to values.")
        result = function(result, _number(child, frame))
    return result


def _crossed(node: Node, frame: Frame) -> Labels:
    """One factor whose levels are the combinations that occur."""
    parts = [evaluate(child, frame) for child in node.children]
    if isinstance(node, Chain) and any(isinstance(part, Numbers) for part in parts):
        raise ValueError(f"In {quoted(node.text)}, ':' joins factors; multiply numbers with *.")
    factors = [part.labels() for part in parts]
    rows = np.column_stack([factor.codes for factor in factors])
    present = (rows >= 0).all(axis=1)
    cells, inverse = np.unique(rows[present], axis=0, return_inverse=True)
    codes = np.full(len(frame), -1, np.int32)
    codes[present] = inverse.ravel()
    levels = (
        ":".join(tidy(factor.levels[code]) for factor, code in zip(factors, cell, strict=True))
        for cell in cells
    )
    return Labels(codes, tuple(levels), "category")


def _is_among(node: Node, wanted: Any, frame: Frame) -> Bools:
    column = evaluate(node, frame).labels()
    names = {level_name(value) for value in (wanted if isinstance(wanted, list) else [wanted])}
    return np.array([*(tidy(level) in names for level in column.levels), False])[column.codes]


def _function_name(node: Call) -> str:
    module, _, name = node.function.partition(".")
    return name if module in ("np", "numpy", "math") else node.function


def _call(node: Call, frame: Frame) -> Any:
    name = _function_name(node)
    if name in FACTOR_CALLS and node.arguments:
        return _factor(node, frame)
    if name == "interaction" and node.arguments and not node.keywords:
        return _crossed(node, frame)
    arguments = node.children if (name, *node.keywords) == ("log", "base") else node.arguments
    takes_all = len(arguments) == len(node.children)
    if takes_all and (name, len(arguments)) == ("I", 1):
        return _value(arguments[0], frame)
    if takes_all and (name, len(arguments)) in _FUNCTIONS:
        return _FUNCTIONS[name, len(arguments)](*(_number(child, frame) for child in arguments))
    check_function(node)
    options = f" and the option {listing(list(node.keywords))}" if node.keywords else ""
    raise ValueError(
        f"In {quoted(node.text)}, {name}() cannot take "
        f"{count_of(len(node.arguments), 'argument')}{options}."
    )


def check_function(node: Call, learners: Collection[str] = ()) -> None:
    """Refuse a call that no expression has. The advice may name one of ``learners``."""
    if (name := _function_name(node)) in _KNOWN:
        return
    advice = _INSTEAD.get(name) or suggestion(name, [*learners, "offset", *_KNOWN], "functions")
    if name in learners:
        advice = "A base-learner must be a whole term; it takes by= instead."
    raise ValueError(f"In {quoted(node.text)}, {quoted(name)} is not a known function. {advice}")


def _factor(node: Call, frame: Frame) -> Labels:
    options = {name: constant(child) for name, child in node.keywords.items()}
    column = evaluate(node.arguments[0], frame).labels()
    ordered = options.pop("ordered", column.ordered or node.function.endswith("ordered"))
    levels = options.pop("levels", None)
    are_typed = isinstance(ordered, bool) and isinstance(levels, list | None)
    if options or len(node.arguments) > 1 or not are_typed:
        raise ValueError(
            f"In {quoted(node.text)}, the only options are levels=c(...) and ordered=TRUE. "
            + _REFERENCE_ADVICE
        )
    if levels is not None:
        column = column.compact()
        position = {level: i for i, level in enumerate(dict.fromkeys(map(level_name, levels)))}
        if unlisted := [level for level in column.levels if tidy(level) not in position]:
            raise ValueError(f"{quoted(node.text)} does not list the level {listing(unlisted)}.")
        codes = recode(column.codes, [position[tidy(level)] for level in column.levels])
        column = replace(column, codes=codes, levels=tuple(position))
    return replace(column, origin="category", ordered=ordered)


def _sequence(node: Call) -> list[float]:
    options = dict(zip(("from", "to", "by"), map(constant, node.arguments), strict=False))
    options |= {name.removesuffix(".out"): constant(child) for name, child in node.keywords.items()}
    usable = set(options) - {"by"} == {"from", "to"} or set(options) == {"from", "to", "length"}
    if not usable or not all(isinstance(value, float) for value in options.values()):
        raise ValueError(f"{quoted(node.text)} needs from, to and either by or length.out.")
    first, last, step = options["from"], options["to"], options.get("by", 1.0)
    length = options.get("length", (last - first) / step + 1 + 1e-10 if step else 0)
    if not length >= 1:
        raise ValueError(f"{quoted(node.text)} is empty.")
    check_limit(length, MAX_KNOTS + 1, quoted(node.text), "values")
    if "length" in options:
        step = (last - first) / max(int(length) - 1, 1)
    return [first + step * i for i in range(int(length))]
