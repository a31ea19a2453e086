"""Guesses that a column or a row is not what it is taken for. A guess warns, and stops nothing."""

from __future__ import annotations

import re

import numpy as np

from distboost._arrays import Bools
from distboost._util.messages import DataWarning, quoted, warn
from distboost.data.columns import Column, Numbers
from distboost.data.sources import backticked

_IDENTIFIER_WORDS = {
    "id", "iid", "fid", "eid", "uid", "uuid", "guid", "seqn", "rowid", "rownames", "identifier",
}  # fmt: skip
_IDENTIFIER_NAME = re.compile(
    r"unnamed: \d+|index|level_0|__index_level_\d+__||mrn|pid"
    r"|(?:subj|subject|patient|participant|respondent|person|record|user)"
    r"[ ._]?(?:id|no|nr|num|number|code|key)?"
)
_MEASURE_NAME = re.compile(r"[txz]\d*|\d+|time|trend|age|day|week|month|year|period|rank")


def warn_of_identifier(name: str, column: Column, n_rows: int, notes: list[str]) -> None:
    """For numbers that ``.`` swept in. ``n_rows`` counts the rows that were dropped too."""
    if isinstance(column, Numbers) and (reason := _why_identifier(name, column, n_rows)):
        _report(
            f"Column {quoted(name)} looks like an identifier: {reason}. It is fitted as a number. "
            f"Leave it out with '. - {backticked(name)}', or name it in the formula if it is a "
            "covariate.",
            notes,
        )


def warn_of_total(name: str, column: Column, kept: Bools, notes: list[str]) -> None:
    """A spreadsheet's row of totals shows in a response as the sum of the others."""
    if not isinstance(column, Numbers):
        return
    values = np.nan_to_num(column.floats(), posinf=0.0, neginf=0.0)
    row = int(np.abs(values).argmax())
    is_outermost = not values[:row].any() or not values[row + 1 :].any()
    if is_outermost and kept[row] and np.count_nonzero(values) > 10:
        share = (values / values[row]).sum() - 1
        if abs(share - 1) < 1e-9 and np.count_nonzero(np.abs(values) > abs(values[row]) / 2) == 1:
            _report(
                f"Row {row + 1:,} of the data seems to hold totals: its {quoted(name)} is the sum "
                "of all the others. It is fitted like any other, so drop it if it does.",
                notes,
            )


def _report(message: str, notes: list[str]) -> None:
    """A saved model keeps its notes, so a message names no value."""
    warn(message, DataWarning)
    notes.append(message)


def _why_identifier(name: str, column: Numbers, n_rows: int) -> str | None:
    values, lowered = column.values, name.lower()
    if column.calls or column.clock or len(values) < 10 or not float(values[0]).is_integer():
        return None
    named = _IDENTIFIER_NAME.fullmatch(lowered) or _has_identifier_word(name)
    if not named and (values.dtype == np.int8 and len(values) > 128):
        return None
    if not named and (_MEASURE_NAME.fullmatch(lowered) or len(values) < 30):
        return None
    distinct = np.unique(values)
    if not (distinct == np.rint(distinct)).all():
        return None
    if named and len(distinct) > (0.9 * len(values) if lowered == "index" else 9):
        return "its name says so, and it holds whole numbers"
    first, last = int(distinct[0]), int(distinct[-1])
    are_years = first >= 1500 and last <= 2200
    counts_from = first in (0, 1) or (first >= 100 and not are_years)
    if len(distinct) == len(values) and last - first <= n_rows and counts_from:
        return "it numbers the rows"
    return None


def _has_identifier_word(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return bool(words) and not _IDENTIFIER_WORDS.isdisjoint((words[0].lower(), words[-1].lower()))
