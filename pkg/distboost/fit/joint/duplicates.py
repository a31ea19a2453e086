"""Finds columns that repeat a chosen one, and so could have had its effect."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import quoted
from distboost._util.sums import Root
from distboost.data import Frame
from distboost.fit.joint.run import Run
from distboost.fit.training import TrainingData
from distboost.records.joint import JointRecord
from distboost.terms import Number, columns_of
from distboost.terms.base import variables_of

#: Columns are duplicates if their correlation is this close to one.
_DUPLICATE = 1e-10
_PROBE_ROWS = 512
_MOST_SHOWN = 5


def duplicates(record: JointRecord, run: Run, data: TrainingData) -> Iterator[str]:
    """The summary's sentence, if there are any."""
    variables = variables_of(record.spec.terms).items()
    numbers = {key: own for key, own in variables if type(own) is Number}
    used = (record.spec.terms[j] for j in record.used_terms())
    chosen = variables_of(term for term in used if term.kind != "ridge").keys() & numbers.keys()
    if not chosen or len(numbers) < 2:
        return

    def total(work: Callable[[Frame], Any]) -> Any:
        return data.total(work) if run.problem.parts is None else run.total(partial(_stored, work))

    # One projection of a few rows finds the suspects, at a cost that is linear in the columns.
    projections, squares = total(partial(_probe, list(numbers.values())))
    with np.errstate(invalid="ignore", divide="ignore"):
        keys, marks = np.array(list(numbers)), np.abs(projections) / np.sqrt(squares)
    pairs = [
        (numbers[other], numbers[key])
        for key in sorted(chosen)
        for other in keys[np.abs(marks - marks[keys == key]) < 1e-9].tolist()
        if (other not in chosen or other > key)
        and columns_of(numbers[other].node) != columns_of(numbers[key].node)
    ]
    twins = [
        f"{quoted(one.node.text)} of {quoted(two.node.text)}"
        for (one, two), root in zip(
            pairs, total(partial(_roots, pairs)) if pairs else (), strict=True
        )
        if abs((second := root.centred()[:, 1])[0]) > (1 - _DUPLICATE) * np.linalg.norm(second)
    ]
    if twins:
        shown = ", ".join(twins[:_MOST_SHOWN])
        shown += f" and {len(twins) - _MOST_SHOWN:,} more" * (len(twins) > _MOST_SHOWN)
        yield f"Some columns are duplicates, so the data cannot say whose the effect is: {shown}."


def _stored(work: Callable[[Frame], Any], fitted: Any) -> Any:
    return work(fitted.frame)


def _probe(numbers: list[Number], frame: Frame) -> tuple[Floats, Floats]:
    rows = np.linspace(0, len(frame) - 1, min(len(frame), _PROBE_ROWS)).astype(np.intp)
    values = np.array([own.compact_values(frame)[rows] for own in numbers], float)
    values -= values.mean(axis=1, keepdims=True)
    return values @ np.sin(np.arange(len(rows)) ** 2), (values**2).sum(axis=1)


def _roots(pairs: list[tuple[Number, Number]], frame: Frame) -> tuple[Root, ...]:
    return tuple(Root.of([own.values(frame) for own in pair]) for pair in pairs)
