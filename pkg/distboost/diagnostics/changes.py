"""The pairs of settings of a covariate that a contrast compares."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import as_list, check_choice, is_number
from distboost._util.messages import quoted
from distboost.data import Frame, Numbers
from distboost.diagnostics.grid import Covariates
from distboost.diagnostics.groups import distinct_texts
from distboost.records import FitRecord

_MOST_CONTRASTS = 1000
#: Which of so many values are compared.
_PAIRS: dict[str, Callable[[int], Iterable[tuple[int, int]]]] = {
    "reference": lambda count: ((0, i) for i in range(1, count)),
    "sequential": lambda count: pairwise(range(count)),
    "pairwise": lambda count: combinations(range(count), 2),
}


@dataclass(frozen=True, eq=False)
class Change:
    """Of one covariate: between two ``values``, or else by a ``step`` from each row's own."""

    name: str
    labels: tuple[str, str]
    values: pd.Index | None = None
    step: float = 0.0

    def applied(self, covariates: Covariates, rows: Frame) -> Frame:
        """The rows before it, and then after it."""
        if self.values is not None:
            return covariates.cross(self.values.to_frame(index=False), rows)
        column = rows[self.name]
        own = column if isinstance(column, Numbers) else column.as_values()
        if own is None:
            raise ValueError(f"Column {quoted(self.name)} must hold numbers.")
        moved = Numbers(np.append(own.floats(), own.floats() + self.step))
        return rows.take(np.tile(np.arange(len(rows)), 2)).assign({self.name: moved})


def changes_of(record: FitRecord, name: str, how: Any) -> list[Change]:
    """``how`` is a name in `_PAIRS`, a step, values with the reference first, or None."""
    covariates = Covariates(record.spec, None)
    covariates.require(name)
    if covariates.has_levels(name) and (how is None or isinstance(how, str)):
        check_choice(
            f"A contrast of {quoted(name)}, if not a list of levels,", how or "reference", _PAIRS
        )
        values, pairs = covariates.from_reference(name), _PAIRS[how or "reference"]
    else:
        ends = covariates.span(name, 2) if how is None else None
        if ends is not None and ends[0] % 1 == 0 and ends[-1] == ends[0] + 1:
            how = list(ends)
        elif how is None and name in record.spec.loci:
            how = [0, 1, 2]
        step = 1.0 if how is None else how
        if is_number(step) and not (covariates.has_levels(name) or covariates.clock(name)):
            if not np.isfinite(step) or step == 0:
                raise ValueError(
                    f"The step of {quoted(name)} must be finite and not 0, not {step!r}"
                )
            moved = f"({name} {'+' if step > 0 else '-'} {abs(step):g})"
            return [Change(name, (name, moved), step=float(step))]
        values, pairs = _given_values(record, name, how), _PAIRS["reference"]
    check_count(
        len(values) * (len(values) - 1) // 2 if pairs is _PAIRS["pairwise"] else len(values) - 1
    )
    labels = list(map(str, values))
    if not covariates.has_levels(name):
        clock = covariates.clock(name)
        labels = [clock.show(v) for v in values] if clock else _number_labels(values.tolist())
    return [Change(name, (labels[a], labels[b]), values[[a, b]]) for a, b in pairs(len(values))]


def _given_values(record: FitRecord, name: str, how: Any) -> pd.Index:
    """In the user's order, which `Covariates` does not keep for numbers."""
    items = list(how) if isinstance(how, np.ndarray) else as_list(how)
    check_count(len(items) - 1)
    if len(items) < 2 or len(Covariates(record.spec, {name: items}).given[name]) < len(items):
        raise ValueError(
            f"Give two or more different values of {quoted(name)}, the reference first; not {how!r}"
        )
    Covariates(record.spec, {name: items}).check_range(record)
    return pd.Index([Covariates(record.spec, {name: [v]}).given[name][0] for v in items], name=name)


def _number_labels(numbers: list[float]) -> list[str]:
    texts = [f"{number:g}" for number in numbers]
    texts = texts if len(set(texts)) == len(texts) else distinct_texts(numbers)
    return [f"({text})" if text.startswith("-") else text for text in texts]


def check_count(count: int) -> None:
    if count > _MOST_CONTRASTS:
        raise ValueError(
            f"That makes {count:,} contrasts; the limit is {_MOST_CONTRASTS:,}. Name the levels to "
            "compare, or give fewer groups or values in at."
        )
