"""Reading the ends of intervals, and refusing the rows in which they make no sense."""

from __future__ import annotations

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.messages import count_of, quoted
from distboost.data import Frame, Numbers
from distboost.data.checks import check_not_dates
from distboost.formula.codes import Coded
from distboost.terms import Name, Node, columns_of, ungrouped
from distboost.terms.expressions import evaluate, numeric


def decimals(node: Node, frame: Frame) -> Floats:
    """Ends are compared with each other, so a float32 is the decimal that was typed."""
    if (classes := Coded.of(node)) is None:
        return numeric(evaluate(node, frame), node).decimals()
    values, unseen, advice = classes.read(frame)
    problem = f"The response {quoted(classes.name)} has a class that was not seen in training"
    refuse_rows(unseen, frame, problem, advice=advice)
    return values


def open_ended(node: Node, frame: Frame) -> Floats:
    """As `decimals`, but a column may be infinite. It is so in any multiple of it too."""
    if isinstance(name := ungrouped(node), Name):
        check_not_dates(name.name, frame[name.name])
        return numeric(frame[name.name], name).decimals()
    signs, finite = np.zeros(len(frame)), {}
    for key in columns_of(node):
        if isinstance(column := frame[key], Numbers) and (far := np.isinf(column.values)).any():
            signs[far] = column.values[far]
            finite[key] = Numbers(np.where(far, np.nan, column.decimals()))
    return np.where(signs == 0, decimals(node, frame.assign(finite)), signs)


def refuse_rows(
    wrong: Bools, frame: Frame, problem: str, *values: Floats, advice: str = ""
) -> None:
    if not wrong.any():
        return
    row = int(wrong.argmax())
    label = frame.index[row : row + 1].tolist()[0]
    shown = " and ".join(f"{column[row]:.12g}" for column in values)
    raise ValueError(
        f"{problem} in {count_of(int(wrong.sum()), 'row')}, first at index {quoted(label)}"
        f"{f' ({shown})' if shown else ''}. {advice}".rstrip()
    )
