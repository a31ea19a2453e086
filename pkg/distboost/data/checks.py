"""Refusal of columns that would fit without complaint but not as the user meant."""

from __future__ import annotations

import re
import unicodedata

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.messages import count_of, quoted
from distboost.data.columns import Column, Labels, Numbers, tidy
from distboost.data.frame import Frame
from distboost.data.sources import backticked

_DIGITS = r"(?:\d[\d.,'\u2019 \u00a0\u202f]{0,30}|[.,]\d{1,30})(?:[eE][-+]?\d{1,3})?"
_CURRENCY = "[$€£¥]"
_NUMBER = re.compile(
    rf"['(]?[-+\u2212\u2013]?{_CURRENCY}? ?-?{_DIGITS}\s?(?:%|{_CURRENCY})?[-)*]?", re.ASCII
)
_WITH_UNIT = re.compile(rf"[-+\u2212]?{_DIGITS}([^\W\d][^\d\s]{{0,9}})")
_BAND = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(?:\+|or \w+|(?:-|\u2013|to) ?\d+)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}"
    rf"|\d\d?[-. ]{{0,2}}{_MONTH}[-, ]{{0,2}}\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[T ,].*)?"
    r"|\d\d?:\d\d:\d\d",
    re.IGNORECASE,
)
_MISSING_WORDS = {
    "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "unknown", "nd", "n.d.", "<na>",
    ".", "-", "--", "\u2013", "\u2014", "?", "*", "inf", "-inf",
    "#n/a", "#value!", "#div/0!", "#null!", "#num!", "#ref!",
}  # fmt: skip
_IDENTIFIER_WORDS = {
    "id", "iid", "fid", "eid", "uid", "uuid", "guid", "seqn", "rowid", "rownames", "identifier",
}  # fmt: skip
_IDENTIFIER_NAME = re.compile(
    r"unnamed: \d+|index|level_0|__index_level_\d+__||mrn|pid"
    r"|(?:subj|subject|patient|participant|respondent|person|record|user)"
    r"[ ._]?(?:id|no|nr|num|number|code|key)?"
)
_MEASURE_NAME = re.compile(r"[txz]\d*|\d+|time|trend|age|day|week|month|year|period|rank")
_FEW_LEVELS = 20
_SAMPLED_LEVELS = 2_000


def fold(level: str) -> str:
    """What is left of a level without its case, spaces, unseen characters and full stop."""
    letters = "".join(unicodedata.normalize("NFKC", level).split()).casefold()
    if not letters.isprintable():
        letters = "".join(filter(str.isprintable, letters))
    return letters.removesuffix(".")


def check_is_factor(name: str, column: Labels) -> None:
    """Refuse numbers or dates as a factor, unless the user declared one."""
    if column.origin in ("category", "boolean"):
        return
    spelling = backticked(name)
    declare = f'If the values are categories, write C({spelling}) or use astype("category").'
    levels = _telling_levels(column)
    dates = [level for level in levels if _DATE.fullmatch(level)]
    if column.origin == "date" or 2 * len(dates) > len(levels):
        raise ValueError(
            f"Column {quoted(name)} holds dates or times, such as {quoted((dates or levels)[0])}. "
            f"Convert them to numbers, such as days since a start, or leave them out. {declare}"
        )
    if _are_numbers(levels):
        raise ValueError(
            f"Column {quoted(name)} seems to hold numbers, but is text: it has the value "
            f"{quoted(_least_like_a_number(column))}. Convert it, for instance with the decimal=, "
            f"thousands= and na_values= options of pandas.read_csv. {declare}"
        )


def _least_like_a_number(column: Labels) -> str:
    """The level that best shows why a column is not numeric."""

    def oddness(level: str) -> int:
        try:
            float(level)
        except ValueError:
            return 1 if _NUMBER.fullmatch(level.strip()) else 2
        return 0

    return max(column.compact().levels, key=oddness, default="")


def check_distinct_levels(name: str, column: Labels, case_matters: bool) -> None:
    """Refuse levels that are probably one level typed in two ways."""
    seen: dict[str, str] = {}
    for level in column.levels:
        twin = seen.setdefault(tidy(level) if case_matters else fold(level), level)
        if twin != level:
            advice = f", or write C({backticked(name)}) if they do differ"
            raise ValueError(
                f"Column {quoted(name)} has the levels {quoted(twin)} and {quoted(level)}, which "
                "differ only in case, spaces or punctuation. Spell them alike"
                f"{'' if tidy(twin) == tidy(level) else advice}."
            )


def check_not_identifier(name: str, column: Column, n_rows: int) -> None:
    """Refuse a column that ``.`` swept in if it only tells the rows apart.

    ``n_rows`` counts the rows that were dropped too.
    """
    if isinstance(column, Labels):
        reason = _text_identifier(column)
    else:
        reason = _number_identifier(name, column, n_rows)
    if reason:
        spelling = backticked(name)
        raise ValueError(
            f"Column {quoted(name)} looks like an identifier: {reason}. Leave it out with "
            f"'. - {spelling}', or name it in the formula if it is a covariate."
        )


def check_no_total(name: str, column: Column, kept: Bools) -> None:
    """Refuse a spreadsheet's row of totals, which shows in a response as the sum of the others."""
    if not isinstance(column, Numbers):
        return
    values = np.nan_to_num(column.floats(), posinf=0.0, neginf=0.0)
    row = int(np.abs(values).argmax())
    is_outermost = not values[:row].any() or not values[row + 1 :].any()
    if is_outermost and kept[row] and np.count_nonzero(values) > 10:
        share = (values / values[row]).sum() - 1
        if abs(share - 1) < 1e-9 and np.count_nonzero(np.abs(values) > abs(values[row]) / 2) == 1:
            raise ValueError(
                f"Row {row + 1:,} of the data seems to hold totals: its {quoted(name)}, "
                f"{values[row]:g}, is the sum of all the others. Drop that row."
            )


def _text_identifier(column: Labels) -> str | None:
    n_values = np.count_nonzero(column.codes >= 0)
    if n_values < 10 or len(column.levels) <= 0.9 * n_values:
        return None
    return (
        f"it has {len(column.levels):,} different values in {n_values:,} rows, "
        f"such as {quoted(column.levels[0])}"
    )


def _number_identifier(name: str, column: Numbers, n_rows: int) -> str | None:
    values, lowered = column.values, name.lower()
    if column.calls or len(values) < 10 or not float(values[0]).is_integer():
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
        return f"its name says so, and it holds whole numbers such as {int(distinct[0])}"
    first, last = int(distinct[0]), int(distinct[-1])
    are_years = first >= 1500 and last <= 2200
    counts_from = first in (0, 1) or (first >= 100 and not are_years)
    if len(distinct) == len(values) and last - first <= n_rows and counts_from:
        return f"it numbers the rows from {first} to {last}"
    return None


def _has_identifier_word(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return bool(words) and not _IDENTIFIER_WORDS.isdisjoint((words[0].lower(), words[-1].lower()))


def _telling_levels(column: Labels) -> list[str]:
    """An even sample of the levels, without the words that people type for a missing value."""
    sample = column.levels[:: 1 + len(column.levels) // _SAMPLED_LEVELS]
    return [level for level in map(tidy, sample) if level.lower() not in _MISSING_WORDS]


def _are_numbers(levels: list[str]) -> bool:
    others = [level for level in levels if not _NUMBER.fullmatch(level)]
    if len(levels) <= _FEW_LEVELS:
        # "0", "1", "2", "3+" are categories, and so are "10 mg", "20 mg".
        if others and all(_BAND.fullmatch(level) for level in others):
            return False
        return 2 * len(others) < len(levels)
    units = [match[1] for match in map(_WITH_UNIT.fullmatch, others) if match]
    return 2 * (len(others) - (len(units) if len(set(units)) == 1 else 0)) < len(levels)


def finite_column(name: str, frame: Frame) -> Column:
    column = frame[name]
    if isinstance(column, Labels) or column.values.dtype.kind != "f":
        return column
    if count := int(np.count_nonzero(np.isinf(column.values))):
        raise ValueError(f"Column {quoted(name)} has {count_of(count, 'infinite value')}.")
    return column


def number_column(name: str, frame: Frame) -> Floats:
    return as_numbers(finite_column(name, frame), f"Column {quoted(name)}", backticked(name))


def as_numbers(column: Column, subject: str, spelling: str) -> Floats:
    """Floats with NaN where missing. True counts as 1, and other labels are refused."""
    if isinstance(column, Numbers):
        return column.floats()
    if column.origin == "boolean":
        return np.array([*(level == "True" for level in column.levels), np.nan])[column.codes]
    held = {"date": "dates or times", "category": "categories"}.get(column.origin, "text")
    levels = column.compact().levels
    advice = f" For 0 and 1 write I({spelling} == {quoted(levels[1])})." if len(levels) == 2 else ""
    if column.origin == "text" and _are_numbers(list(levels)):
        advice = " Convert it, for instance with pandas.to_numeric."
    raise ValueError(
        f"{subject} must be numeric here, but holds {held}, such as "
        f"{quoted(_least_like_a_number(column))}.{advice}"
    )
