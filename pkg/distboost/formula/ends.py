"""Reading the ends of intervals, and refusing the rows in which they make no sense."""

from __future__ import annotations

import re

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.messages import count_of, quoted, shorten
from distboost.data import Frame, Labels
from distboost.data.checks import check_not_dates
from distboost.families.observed import Observed
from distboost.formula.codes import Coded
from distboost.terms import Name, Node, ungrouped
from distboost.terms.expressions import evaluate, numeric

_MARKED = re.compile(r"([<>]=?|[≤≥]|) *([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?)", re.ASCII)


def decimals(node: Node, frame: Frame, *, is_finite: bool = True) -> Floats:
    """Ends are compared with each other, so a float32 is the decimal that was typed."""
    if (classes := Coded.of(node)) is None:
        return numeric(evaluate(node, frame, is_finite=is_finite), node).decimals()
    values, unseen, advice = classes.read(frame)
    problem = f"The response {quoted(classes.name)} has a class that was not seen in training"
    refuse_rows(unseen, frame, problem, advice=advice)
    return values


def open_ended(node: Node, frame: Frame) -> Floats:
    """As `decimals`, but it may be infinite, as the log of a lower end of zero is."""
    if isinstance(name := ungrouped(node), Name):
        check_not_dates(name.name, frame[name.name])
    return decimals(node, frame, is_finite=False)


def marked(node: Node, frame: Frame) -> Observed | None:
    """A column as a laboratory reports it, with "<0.5" among its numbers; None for any other."""
    column = frame[node.name] if isinstance(node, Name) else None
    # Some rows of such a column may well be all numbers.
    if not isinstance(column, Labels) or (column.origin != "text" and column.as_values()):
        return None
    matches = [_MARKED.fullmatch(level) for level in column.levels]
    unread = np.array([*(match is None for match in matches), False])[column.codes]
    problem = f"{quoted(node.text)} is neither a number nor a limit such as <0.5"
    example = column.levels[column.codes[unread.argmax()]] if unread.any() else ""
    refuse_rows(unread, frame, problem, advice=f"It is {quoted(example)} there.")
    y = np.array([*(float(m[2]) if m else np.nan for m in matches), np.nan])[column.codes]
    marks = np.array([*(m[1] if m else "" for m in matches), ""])[column.codes]
    before = np.nextafter(y, -np.inf)
    is_below, is_above = np.isin(marks, ["<", "<=", "≤"]), np.isin(marks, [">", ">=", "≥"])
    lower = np.select([is_below, is_above & (marks != ">")], [-np.inf, before], y)
    return Observed.of(
        y, lower=lower, upper=np.select([is_above, marks == "<"], [np.inf, before], y)
    )


def index_of(row: int, frame: Frame) -> str:
    (label,) = frame.index[row : row + 1].tolist()
    return quoted(label) if isinstance(label, str) else shorten(str(label))


def refuse_rows(
    wrong: Bools, frame: Frame, problem: str, *values: Floats, advice: str = ""
) -> None:
    if not wrong.any():
        return
    row = int(wrong.argmax())
    shown = " and ".join(f"{column[row]:.12g}" for column in values)
    raise ValueError(
        f"{problem} in {count_of(int(wrong.sum()), 'row')}, first at index {index_of(row, frame)}"
        f"{f' ({shown})' if shown else ''}. {advice}".rstrip()
    )
