"""The value of an expression on a frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Bools, Floats
from distboost._util.limits import MAX_KNOTS, check_limit
from distboost._util.messages import count_of, listing, quoted
from distboost.data import Column, Frame, Labels, Numbers, level_name
from distboost.data.checks import as_numbers, exact_labels, finite_column
from distboost.data.columns import NUMERAL, recode
from distboost.data.precision import LARGEST_EXACT, rounded_to
from distboost.data.times import Clock, read_times
from distboost.terms.functions import (
    ARITHMETIC,
    DATE_CALLS,
    FACTOR_CALLS,
    FUNCTIONS,
    LOGIC,
    REFERENCE_ADVICE,
    UNITS_PER_DAY,
    check_function,
    function_name,
    where_defined,
)
from distboost.terms.syntax import (
    Call,
    Chain,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    columns_of,
    ungrouped,
)

_DURATION_CALLS = ("difftime", 2), ("difftime", 2, "units"), ("as.numeric", 1, "units")
_NO_COLUMNS = Frame.from_columns({}, pd.RangeIndex(1))


@dataclass(frozen=True, eq=False)
class _Truths:
    """The value of a condition: 1, 0, or NaN where it is undefined, as R has NA."""

    values: Floats


def evaluate(node: Node, frame: Frame, *, is_finite: bool = True) -> Column:
    """An expression as a column, missing wherever one of its inputs is."""
    column, undefined = evaluate_where_defined(node, frame, is_finite=is_finite)
    if undefined is not None and undefined.any():
        row = int(undefined.argmax())
        inputs = {name: frame[name].to_pandas()[row] for name in columns_of(node)}
        where = ", ".join(f"{name} = {value!s}" for name, value in inputs.items())
        raise ValueError(
            f"{quoted(node.text)} is infinite or undefined in {count_of(undefined.sum(), 'row')}"
            f"{', such as where ' + where if where else ''}."
        )
    return column


def evaluate_where_defined(
    node: Node, frame: Frame, *, is_finite: bool = True
) -> tuple[Column, Bools | None]:
    """For a part of an expression, whose rest may not need it in every row.

    The column is also missing where it is undefined. Those rows are given, if there can be any.
    """
    if (given := frame.given.values.get(ungrouped(node).key)) is not None:
        return given, None
    if isinstance(node, Name):
        return finite_column(node.name, frame) if is_finite else frame[node.name], None
    with np.errstate(all="ignore"):
        value = _value(node, frame)
    for name in columns_of(node) if is_finite else ():
        finite_column(name, frame)
    if isinstance(value, Numbers) and len(value.values) != len(frame):
        return value.take(np.zeros(len(frame), np.intp)), None
    if isinstance(value, Labels | Numbers):
        return value, None
    missing = frame.missing(columns_of(node))
    values = np.broadcast_to(value.values if isinstance(value, _Truths) else value, len(frame))
    undefined = (~np.isfinite(values) if is_finite else np.isnan(values)) & ~missing
    if isinstance(value, _Truths):
        codes = np.where(missing | undefined, -1, values).astype(np.int32)
        return Labels(codes, ("False", "True"), "boolean"), undefined
    return Numbers(np.where(missing | undefined, np.nan, values)), undefined


def evaluate_numbers(node: Node, frame: Frame) -> Floats:
    """An expression as floats, with NaN where missing. True counts as 1."""
    return numeric(evaluate(node, frame), node).floats()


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


def _value(node: Node, frame: Frame) -> Any:
    """A column, `_Truths`, or an array or scalar of floats."""
    if isinstance(node, Name):
        return frame[node.name]
    if isinstance(node, Literal) and isinstance(node.value, float | bool):
        value = np.asarray(node.value, np.float64)
        return _Truths(value) if isinstance(node.value, bool) else value
    if isinstance(node, Group):
        return _value(node.children[0], frame)
    if isinstance(node, Unary):
        operand = _number(node.children[0], frame)
        if node.operator == "!":
            return _Truths(where_defined(operand == 0, operand))
        return operand * float(node.operator + "1")
    if isinstance(node, Chain):
        return _chain(node, frame)
    if isinstance(node, Call):
        return _call(node, frame)
    advice = " For a column with this name, use back-ticks." if isinstance(node, Literal) else ""
    raise ValueError(f"{quoted(node.text)} cannot be used as a value here.{advice}")


def _number(node: Node, frame: Frame) -> Floats:
    return numeric(_value(node, frame), node).decimals()


def numeric(value: Any, node: Node) -> Numbers:
    if isinstance(value, _Truths):
        return Numbers(value.values)
    if not isinstance(value, Labels | Numbers):
        return Numbers(np.asarray(value, dtype=np.float64))
    subject = f"Column {quoted(node.name)}" if isinstance(node, Name) else quoted(node.text)
    return as_numbers(value, subject, node.text)


def _operands(node: Node, children: Sequence[Node], frame: Frame) -> list[Numbers]:
    """Numbers on one scale. Beside a date, a time or a duration, text is one too."""
    values = {
        j: numeric(_value(child, frame), child)
        for j, child in enumerate(children)
        if _text(child) is None
    }
    clocks = {each.clock.kind: each.clock for each in values.values() if each.clock}
    if {"date", "instant"} <= set(clocks):
        raise ValueError(
            f"{quoted(node.text)} mixes dates with and without a time zone. Give both one, with "
            ".dt.tz_localize()."
        )
    operands = []
    for j, child in enumerate(children):
        if j not in values and len(clocks) == 1:
            values[j] = Numbers(np.asarray(next(iter(clocks.values())).number(_text(child))))
        operand = values.get(j) or numeric(_value(child, frame), child)
        if operand.clock == Clock("time") and len(clocks) > 1:
            operand = Numbers(operand.floats() / 24)
        operands.append(operand)
    return operands


def _text(node: Node) -> str | None:
    return node.value if isinstance(node, Literal) and isinstance(node.value, str) else None


def _compared(node: Chain, left: Numbers, right: Numbers) -> _Truths:
    """As in pandas, a constant is compared in the precision of the column."""
    numbers = left.decimals(), right.decimals()
    sides = list(numbers)
    if sides[0].ndim and sides[1].ndim and (left.has_long_numbers() or right.has_long_numbers()):
        sides = [_all_digits(left), _all_digits(right)]
    for j, other in enumerate((right, left)):
        if sides[j].ndim == 0 and other.precision is not None:
            sides[j] = np.asarray(rounded_to(float(sides[j]), other.precision))
        if sides[j].ndim == 0 and node.operators[0] in ("==", "!="):
            _check_exact(float(sides[j]), node)
    return _Truths(where_defined(LOGIC[node.operators[0]](*sides), *numbers))


def _all_digits(column: Numbers) -> Any:
    labels = replace(column, clock=None).labels()
    return np.array([*map(Decimal, labels.levels), 0])[labels.codes]


def _check_exact(number: float, node: Node) -> None:
    if LARGEST_EXACT < abs(number) < 2.0**64:
        raise ValueError(
            f"In {quoted(node.text)}, a number has more digits than a float holds. Quote it."
        )


def _chain(node: Chain, frame: Frame) -> Any:
    first, second, operator = *node.children[:2], node.operators[0]
    if operator == "^":
        powers = (_number(child, frame) for child in reversed(node.children))
        return reduce(lambda exponent, base: base**exponent, powers)
    if operator == ":":
        return _crossed(node, frame)
    is_comparison = operator in LOGIC and operator not in "&|"
    if is_comparison and len(node.operators) > 1:
        raise ValueError(f"In {quoted(node.text)}, join the comparisons with &.")
    if node.operators == ("%in%",):
        return _Truths(is_among(first, constant(second), frame))
    if operator in ("==", "!="):
        for side, other in ((first, second), (second, first)):
            if (text := _text(other)) is not None:
                found = is_among(side, text, frame)
                return _Truths(found if operator == "==" else 1 - found)
    operands = _operands(node, node.children, frame)
    if is_comparison:
        return _compared(node, *operands)
    if {"%", "%%"} & set(node.operators) and any(each.has_long_numbers() for each in operands):
        raise ValueError(
            f"In {quoted(node.text)}, a column has more digits than a float holds. Take the "
            "remainder beforehand."
        )
    result = operands[0].decimals()
    for operator, operand in zip(node.operators, operands[1:], strict=True):
        function = ARITHMETIC.get(operator) or LOGIC.get(operator)
        if function is None:
            raise ValueError(f"In {quoted(node.text)}, {operator!r} does not apply to values.")
        result = function(result, operand.decimals())
    return _Truths(result) if operator in LOGIC else result


def _crossed(node: Node, frame: Frame) -> Labels:
    """One factor whose levels are the combinations that occur."""
    parts = [evaluate(child, frame) for child in node.children]
    if isinstance(node, Chain) and any(isinstance(part, Numbers) for part in parts):
        raise ValueError(f"In {quoted(node.text)}, ':' joins factors; multiply numbers with *.")
    factors = [exact_labels(node.text, part) for part in parts]
    rows = np.column_stack([factor.codes for factor in factors])
    present = (rows >= 0).all(axis=1)
    cells, inverse = np.unique(rows[present], axis=0, return_inverse=True)
    codes = np.full(len(frame), -1, np.int32)
    codes[present] = inverse.ravel()
    levels = (
        ":".join(factor.levels[code] for factor, code in zip(factors, cell, strict=True))
        for cell in cells
    )
    return Labels(codes, tuple(levels), "category")


def is_among(node: Node, wanted: Any, frame: Frame) -> Floats:
    """1 or 0, and NaN where the expression is undefined."""
    column, undefined = evaluate_where_defined(node, frame)
    found = _matches(node, column, wanted if isinstance(wanted, list) else [wanted], len(frame))
    return np.where(False if undefined is None else undefined, np.nan, found)


def _matches(node: Node, column: Column, wanted: list[Any], n_rows: int) -> Bools:
    found = np.zeros(n_rows, np.bool_)
    for value in wanted:
        if isinstance(value, float):
            _check_exact(value, node)
    if isinstance(column, Numbers) and column.precision:
        wanted = [rounded_to(v, column.precision) if isinstance(v, float) else v for v in wanted]
    if isinstance(column, Numbers) and (clock := column.clock):
        # Text and periods have names of their own, such as "2021-03", which are matched below.
        dates = [v for v in wanted if not (column.exact and _is_no_date(v))]
        found = np.isin(column.floats(), [clock.number(value) for value in dates])
        if column.exact is None:
            return found
    labels, names = column.labels(), set(map(level_name, wanted))
    names |= {str(kind(value)) for value in wanted if value in (0, 1) for kind in (int, bool)}
    if isinstance(column, Labels) and (numbers := {v for v in wanted if isinstance(v, float)}):
        names |= {own for own in labels.levels if NUMERAL.fullmatch(own) and float(own) in numbers}
    if set(labels.levels) <= {"false", "true", "False", "True"}:
        names |= {name.lower() for name in names} | {name.capitalize() for name in names}
    return found | np.array([*(each in names for each in labels.levels), False])[labels.codes]


def _is_no_date(value: Any) -> bool:
    return isinstance(value, str) and read_times([value]) is None


def _date(node: Call, frame: Frame) -> Numbers:
    """A typed date, or a column that holds dates already."""
    (argument,) = node.arguments
    if (text := _text(argument)) is not None and (found := read_times([text])):
        return Numbers(found[0], clock=found[1])
    column = None if text is not None else numeric(_value(argument, frame), argument)
    if column is None or not (column.clock and column.clock.is_date):
        raise ValueError(f'{quoted(node.text)} needs a date, such as "2021-03-31".')
    if node.function != "as.Date":
        return column
    if column.clock.kind == "instant":
        raise ValueError(
            f"In {quoted(node.text)}, the day depends on the time zone. Use .dt.date beforehand."
        )
    return Numbers(np.floor(column.floats()), clock=column.clock)


def _duration(node: Call, frame: Frame) -> Floats:
    """``difftime(end, start)``, or ``as.numeric`` of a duration, in the units asked for."""
    units = constant(node.keywords["units"]) if node.keywords else "days"
    if not isinstance(units, str) or units not in UNITS_PER_DAY:
        raise ValueError(f"In {quoted(node.text)}, units is one of {listing([*UNITS_PER_DAY])}.")
    operands = _operands(node, node.arguments, frame)
    days = reduce(np.subtract, (each.decimals() for each in operands))
    return days * UNITS_PER_DAY[units] / (24 if operands[0].clock == Clock("time") else 1)


def _call(node: Call, frame: Frame) -> Any:
    name = function_name(node)
    if name in FACTOR_CALLS and node.arguments:
        return _factor(node, frame)
    if name == "interaction" and node.arguments and not node.keywords:
        return _crossed(node, frame)
    arguments = node.children if (name, *node.keywords) == ("log", "base") else node.arguments
    takes_all = len(arguments) == len(node.children)
    if takes_all and (name, len(arguments)) == ("I", 1):
        return _value(arguments[0], frame)
    if takes_all and name in DATE_CALLS and len(arguments) == 1:
        return _date(node, frame)
    if (name, len(arguments), *node.keywords) in _DURATION_CALLS:
        return _duration(node, frame)
    if takes_all and (name, len(arguments)) in FUNCTIONS:
        operands = _operands(node, arguments, frame)
        return FUNCTIONS[name, len(arguments)](*(each.decimals() for each in operands))
    check_function(node)
    options = f" and the option {listing(list(node.keywords))}" if node.keywords else ""
    raise ValueError(
        f"In {quoted(node.text)}, {name}() cannot take "
        f"{count_of(len(node.arguments), 'argument')}{options}."
    )


def _factor(node: Call, frame: Frame) -> Labels:
    options = {name: constant(child) for name, child in node.keywords.items()}
    column = exact_labels(node.arguments[0].text, evaluate(node.arguments[0], frame))
    ordered = options.pop("ordered", column.ordered or node.function.endswith("ordered"))
    levels = options.pop("levels", None)
    are_typed = isinstance(ordered, bool) and isinstance(levels, list | None)
    if options or len(node.arguments) > 1 or not are_typed:
        raise ValueError(
            f"In {quoted(node.text)}, the only options are levels=c(...) and ordered=TRUE. "
            + REFERENCE_ADVICE
        )
    if levels is not None:
        column = column.compact()
        # In training `freeze` refuses a level that is not listed. In new rows it is unseen.
        names = dict.fromkeys([*map(level_name, levels), *column.levels])
        position = {level: i for i, level in enumerate(names)}
        codes = recode(column.codes, [position[level] for level in column.levels])
        column = replace(column, codes=codes, levels=tuple(position), listed=())
    elif ordered:
        column = column.in_listed_order()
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
