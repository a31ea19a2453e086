"""Refusal of columns that would fit without complaint but not as the user meant."""

from __future__ import annotations

import datetime
import re
import unicodedata

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import count_of, quoted
from distboost.data.columns import Column, Labels, Numbers, is_empty
from distboost.data.frame import Frame
from distboost.data.precision import LARGEST_EXACT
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
    r"|(?:-?\d+ days?,? \+?)?\d\d?:\d\d:\d\d(?:\.\d+)?",
    re.IGNORECASE,
)
_MISSING_WORDS = {
    "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "unknown", "nd", "n.d.", "<na>",
    ".", "-", "--", "\u2013", "\u2014", "?", "*", "inf", "-inf",
    "#n/a", "#value!", "#div/0!", "#null!", "#num!", "#ref!",
}  # fmt: skip
_FEW_LEVELS = 20
_SAMPLED_LEVELS = 2_000


def fold(level: str) -> str:
    """What is left of a level without its case, spaces, unseen characters and full stop."""
    letters = "".join(unicodedata.normalize("NFKC", level).split()).casefold()
    if not letters.isprintable():
        letters = "".join(filter(str.isprintable, letters))
    return letters.removesuffix(".")


def check_is_factor(name: str, column: Labels) -> None:
    """Refuse text that holds numbers or dates as a factor, unless the user declared one."""
    if column.origin in ("category", "boolean"):
        return
    spelling = backticked(name)
    declare = f'If the values are categories, write C({spelling}) or use astype("category").'
    levels = _telling_levels(column)
    dates = [level for level in levels if _DATE.fullmatch(level)]
    if 2 * len(dates) > len(levels) or _are_numbers(levels):
        _check_no_header(name, column)
    if 2 * len(dates) > len(levels):
        odd = next(filter(_is_no_date, column.levels), None)
        raise ValueError(
            f"Column {quoted(name)} holds dates or times as text, such as {quoted(dates[0])}"
            f"{'' if odd is None else ', and also ' + quoted(odd)}. Convert it with "
            f"pandas.to_datetime and its format=, or pandas.to_timedelta. {declare}"
        )
    if _are_numbers(levels):
        tool = "the decimal=, thousands= and na_values= options of pandas.read_csv"
        if (odd := _least_like_a_number(column)).endswith(" days"):
            tool = "pandas.to_timedelta"
        raise ValueError(
            f"Column {quoted(name)} seems to hold numbers, but is text: it has the value "
            f"{quoted(odd)}. Convert it, for instance with {tool}. {declare}"
        )


def _is_no_date(level: str) -> bool:
    """Text of another form, or a day that the calendar lacks."""
    try:
        if day := re.match(r"\d{4}-\d\d-\d\d", level):
            datetime.date.fromisoformat(day[0])
    except ValueError:
        return True
    return not _DATE.fullmatch(level)


def _check_no_header(name: str, column: Labels) -> None:
    if name in column.levels:
        raise ValueError(
            f"Column {quoted(name)} has its own name as a value. The header seems to be repeated "
            "among the rows; drop those, and convert the columns."
        )
    if name.startswith("Unnamed: ") and not _NUMBER.fullmatch(odd := _least_like_a_number(column)):
        raise ValueError(
            f"Column {quoted(name)} has the value {quoted(odd)}. The file's header does not seem "
            "to be on its first line; see the header= option of pandas.read_csv."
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


def check_distinct_levels(name: str, column: Labels) -> None:
    """Refuse levels that are probably one level typed in two ways."""
    seen: dict[str, str] = {}
    for level in column.levels:
        twin = seen.setdefault(fold(level), level)
        if twin != level:
            raise ValueError(
                f"Column {quoted(name)} has the levels {quoted(twin)} and {quoted(level)}, which "
                + spelling_advice(backticked(name))
            )


def spelling_advice(expression: str) -> str:
    """The end of a sentence on two texts that `fold` makes one."""
    return (
        "differ only in case, spaces or punctuation. Spell them alike, or write "
        f"C({expression}) if they do differ."
    )


def check_not_unique(name: str, column: Column) -> None:
    """Refuse text that ``.`` swept in if it only tells the rows apart."""
    if not isinstance(column, Labels):
        return
    n_values = np.count_nonzero(column.codes >= 0)
    if n_values >= 10 and len(column.levels) > 0.9 * n_values:
        raise ValueError(
            f"Column {quoted(name)} looks like an identifier: it has {len(column.levels):,} "
            f"different values in {n_values:,} rows, such as {quoted(column.levels[0])}. Leave it "
            f"out with '. - {backticked(name)}', or name it in the formula if it is a covariate."
        )


def exact_labels(name: str, column: Column) -> Labels:
    """The column as levels. Long IDs that are floats already have lost their last digits."""
    if isinstance(column, Numbers) and column.exact is None and column.values.dtype.kind == "f":
        sizes = np.abs(column.floats())
        for size in np.unique(sizes[(sizes > LARGEST_EXACT) & (sizes < 2.0**64)]).tolist():
            if column.precision is None and float(f"{size:.15g}") != size:
                raise ValueError(
                    f"Column {quoted(name)} holds whole numbers such as {size:.0f} as floats, "
                    'which have lost their last digits. Read it as text or with dtype="Int64".'
                )
    return column.labels()


def _telling_levels(column: Labels) -> list[str]:
    """An even sample of the levels, without the words that people type for a missing value."""
    sample = column.levels[:: 1 + len(column.levels) // _SAMPLED_LEVELS]
    return [level for level in sample if level.lower() not in _MISSING_WORDS]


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
    column = finite_column(name, frame)
    check_not_dates(name, column)
    return as_numbers(column, f"Column {quoted(name)}", backticked(name)).floats()


def check_not_dates(name: str, column: Column) -> None:
    """For a response or weights, whose size would depend on where the calendar starts."""
    if isinstance(column, Numbers) and column.clock and column.clock.is_date:
        raise ValueError(
            f"Column {quoted(name)} must be numeric here, but holds dates. Subtract another date "
            "from it, to get a duration."
        )


def as_numbers(column: Column, subject: str, spelling: str) -> Numbers:
    """True counts as 1, and a category as the value that it spells. Other labels are refused."""
    if isinstance(column, Numbers):
        return column
    if (column.origin != "text" or is_empty(column)) and (values := column.as_values()):
        return values
    held = "categories" if column.origin == "category" else "text"
    levels = column.compact().levels
    advice = f" For 0 and 1 write I({spelling} == {quoted(levels[1])})." if len(levels) == 2 else ""
    if column.origin == "text" and _are_numbers(list(levels)):
        advice = " Convert it, for instance with pandas.to_numeric."
    if any(
        level.startswith(("<", ">", "≤", "≥")) and _NUMBER.fullmatch(level.lstrip("<>≤≥= "))
        for level in levels
    ):
        advice += f" For a response with detection limits, write censored({spelling}) ~."
    if any(_DATE.fullmatch(level) for level in levels[:_SAMPLED_LEVELS]):
        advice = " Convert it with pandas.to_datetime and its format=."
    raise ValueError(
        f"{subject} must be numeric here, but holds {held}, such as "
        f"{quoted(_least_like_a_number(column))}.{advice}"
    )
