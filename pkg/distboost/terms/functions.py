"""The functions and operators that an expression may use. No others exist."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost._util.messages import quoted, suggestion
from distboost.terms.syntax import Call

FACTOR_CALLS = ("C", "factor", "as.factor", "ordered", "as.ordered")


def where_defined(values: Any, *operands: Floats) -> Floats:
    """As floats, with NaN wherever an operand has it."""
    return np.where(reduce(np.logical_or, map(np.isnan, operands)), np.nan, values)


def _both(a: Floats, b: Floats) -> Floats:
    """One false side decides, even if the other is undefined."""
    return np.where((a == 0) | (b == 0), 0.0, where_defined(1.0, a, b))


def _either(a: Floats, b: Floats) -> Floats:
    return np.where((np.abs(a) > 0) | (np.abs(b) > 0), 1.0, where_defined(0.0, a, b))


def _ifelse(condition: Floats, yes: Floats, no: Floats) -> Floats:
    return where_defined(np.where(condition, yes, no), condition)


_UNARY: dict[str, Callable[..., Any]] = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp,
    "expm1": np.expm1, "sqrt": np.sqrt, "cbrt": np.cbrt, "square": np.square, "abs": np.abs,
    "sign": np.sign, "floor": np.floor, "ceil": np.ceil, "ceiling": np.ceil, "round": np.round,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "asinh": np.arcsinh,
    "atanh": np.arctanh, "arcsin": np.arcsin, "arccos": np.arccos, "arctan": np.arctan,
    "arcsinh": np.arcsinh, "arctanh": np.arctanh, "logit": special.logit, "qlogis": special.logit,
    "expit": special.expit, "plogis": special.expit, "as.numeric": np.positive,
    "as.integer": np.trunc,
}  # fmt: skip
#: By name and number of arguments.
FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    **{(name, 1): function for name, function in _UNARY.items()},
    ("log", 2): lambda x, base: np.log(x) / np.log(base),
    ("pmin", 2): np.minimum, ("minimum", 2): np.minimum,
    ("pmax", 2): np.maximum, ("maximum", 2): np.maximum,
    ("power", 2): np.power, ("clip", 3): np.clip,
    ("ifelse", 3): _ifelse, ("where", 3): _ifelse,
}  # fmt: skip
STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean, "median": np.median, "min": np.min, "max": np.max, "std": np.std,
    "sd": lambda x: np.std(x) * np.sqrt(np.divide(len(x), len(x) - 1)),
}  # fmt: skip
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.mod, "%%": np.mod,
    "//": np.floor_divide, "%/%": np.floor_divide,
}  # fmt: skip
LOGIC: dict[str, Callable[..., Any]] = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater,
    ">=": np.greater_equal, "&": _both, "|": _either,
}  # fmt: skip
SPREAD_OF = {"scale": "sd", "standardize": "std", "center": None}

DATE_CALLS = ("as.Date", "as.POSIXct")
#: R's units of a duration, and how many make a day.
UNITS_PER_DAY = {"secs": 86_400, "mins": 1_440, "hours": 24, "days": 1, "weeks": 1 / 7}

_KNOWN = (
    "I", "interaction", "difftime", *FACTOR_CALLS, *DATE_CALLS, *STATISTICS, *SPREAD_OF,
    *(name for name, _ in FUNCTIONS),
)  # fmt: skip
REFERENCE_ADVICE = (
    'For "b" as the reference, list it first of all levels: C(g, levels=c("b", "a")).'
)
_INSTEAD = {
    **dict.fromkeys(
        ("s", "pb", "cs", "bs", "ns", "cr", "ps", "lo", "rcs", "pspline"),
        "For a smooth effect write bbs(x).",
    ),
    "lag": "Make the lagged column beforehand, as with shift().",
    "cluster": "Give the clusters to the model as groups=.",
    **dict.fromkeys(("te", "ti"), "For a surface write bspatial(x, z)."),
    **dict.fromkeys(("random", "re"), "For a random effect write brandom(g)."),
    "offset": "An offset must be a whole term on the right.",
    "relevel": REFERENCE_ADVICE,
    "cut": "Cut the column beforehand, or write bbs(x) for a smooth effect.",
    **dict.fromkeys(
        ("Surv", "censored", "truncated"), "It must be a whole response, to the left of the '~'."
    ),
    "strata": "Give that column to every parameter, so that each stratum has its own curve.",
    **dict.fromkeys(
        ("year", "month", "week", "day", "hour", "yday", "wday", "weekdays", "months", "format"),
        "Make a part of a date a column beforehand, as with .dt.month.",
    ),
    "poly": "Write x + I(x^2), or bbs(x) for a smooth effect.",
}


def function_name(node: Call) -> str:
    module, _, name = node.function.partition(".")
    return name if module in ("np", "numpy", "math") else node.function


def check_function(node: Call, learners: Collection[str] = ()) -> None:
    """Refuse a call that no expression has. The advice may name one of ``learners``."""
    if (name := function_name(node)) in _KNOWN:
        return
    advice = _INSTEAD.get(name) or suggestion(name, [*learners, "offset", *_KNOWN], "functions")
    if name in learners:
        advice = "A base-learner must be a whole term; it takes by= instead."
    raise ValueError(f"In {quoted(node.text)}, {quoted(name)} is not a known function. {advice}")
