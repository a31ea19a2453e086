"""The two forms that every column is read into: numbers and labels."""

from __future__ import annotations

import decimal
import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._arrays import Bools, Floats, Ints
from distboost._util.messages import quoted
from distboost.data.arrow import array_of, to_array
from distboost.data.calls import MISSING_CALL, GenotypeArray, Locus
from distboost.data.precision import LARGEST_EXACT, shortest_decimals
from distboost.data.times import TIME_TYPES, Clock, read_time_array, read_times

#: R's integer NA, as reticulate hands it over.
_R_MISSING = -(2**31)
_NUMBER_TYPES = (numbers.Real, decimal.Decimal)
_LEVEL_TYPES = (str, bytes, np.bool_, pd.Interval, *_NUMBER_TYPES, *TIME_TYPES)
_SHORT_FLOATS = (np.float32, np.float16)
_TRUTHS = {"false": 0, "true": 1}
_NUMERAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d\d?)?", re.ASCII)


@dataclass(frozen=True, eq=False)
class Numbers:
    """Integers or floats of any width, with NaN where missing.

    If ``calls``, the values are int8 allele counts with `MISSING_CALL` where missing.
    """

    values: NDArray[Any]
    calls: bool = False
    locus: Locus | None = None
    _: KW_ONLY
    #: Of dates, times and durations.
    clock: Clock | None = None
    #: The float32 or float16 that the values came as.
    precision: type | None = None
    #: The values as levels, where the numbers would not give them, as for IDs of 18 digits.
    exact: Labels | None = None

    def missing(self) -> Bools | None:
        """Which rows are missing, or None if none is."""
        if self.values.dtype.kind != "f" and not self.calls:
            return None
        mask = self.values == MISSING_CALL if self.calls else np.isnan(self.values)
        return mask if mask.any() else None

    def floats(self) -> Floats:
        if self.calls:
            return np.where(self.values == MISSING_CALL, np.nan, self.values)
        return self.values.astype(np.float64, copy=False)

    def decimals(self) -> Floats:
        """As `floats`, but a float32 is the decimal that prints for it."""
        if self.precision is None:
            return self.floats()
        return shortest_decimals(self.values.astype(self.precision, copy=False))

    def take(self, rows: Ints) -> Numbers:
        return replace(self, values=self.values[rows], exact=self.exact and self.exact.take(rows))

    def snapshot(self, rows: Ints | None) -> Numbers:
        """A contiguous read-only copy of these rows: int8 if that loses nothing, and no float32."""
        values = _narrowed(self.values.copy() if rows is None else self.values[rows])
        values.flags.writeable = False
        return replace(self, values=values, exact=self.exact and self.exact.snapshot(rows))

    def labels(self) -> Labels:
        if self.exact is not None:
            return self.exact
        values = self.decimals() if self.calls or self.values.dtype.kind == "f" else self.values
        codes, distinct = pd.factorize(values, sort=True)
        if self.clock is None:
            return Labels(codes.astype(np.int32), tuple(map(level_name, distinct)), "category")
        names = self.clock.names(distinct)
        return _labels(codes, names, names, "category")

    def to_pandas(self) -> Any:
        if self.calls:
            return GenotypeArray(self.values.copy(), self.locus)
        if self.clock is not None:
            return self.clock.index(self.values).array
        if self.exact is not None:
            return np.array([*map(decimal.Decimal, self.exact.levels), None])[self.exact.codes]
        return self.values if self.precision is None else self.values.astype(self.precision)


@dataclass(frozen=True, eq=False)
class Labels:
    """Codes into ``levels``, -1 where missing. Levels are sorted unless ``ordered``.

    ``origin`` says what the values were. Only a "category" was declared to be a factor.
    """

    codes: NDArray[np.int32]
    levels: tuple[str, ...]
    origin: Literal["text", "category", "boolean"]
    ordered: bool = False
    #: A category's levels as the user listed them, unused ones too.
    listed: tuple[str, ...] = ()

    def missing(self) -> Bools | None:
        mask = self.codes < 0
        return mask if mask.any() else None

    def take(self, rows: Ints) -> Labels:
        return replace(self, codes=self.codes[rows])

    def snapshot(self, rows: Ints | None) -> Labels:
        return (self if rows is None else self.take(rows)).compact()

    def compact(self) -> Labels:
        """The same values without unused levels."""
        used = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:] > 0
        if used.all():
            return self
        levels = tuple(self.levels[i] for i in np.flatnonzero(used))
        return replace(self, codes=recode(self.codes, np.cumsum(used) - 1), levels=levels)

    def labels(self) -> Labels:
        return self

    def in_listed_order(self) -> Labels:
        """As an ordered factor."""
        if not self.listed:
            return replace(self, ordered=True)
        listed = _labels(self.codes, self.levels, self.listed, self.origin)
        return replace(listed, ordered=True, listed=self.listed)

    def as_values(self) -> Numbers | None:
        """The numbers, dates or truth values that all the levels spell, if they do.

        pandas makes categories of whatever a Parquet folder was partitioned by.
        """
        used = self.compact()
        truths = [_TRUTHS.get(level.strip().lower()) for level in used.levels]
        clock = None
        if None not in truths:
            table = np.array(truths, np.float64)
        elif all(map(_NUMERAL.fullmatch, used.levels)):
            table = np.array(list(map(float, used.levels)))
        elif found := read_times(used.levels):
            table, clock = found
        else:
            return None
        return Numbers(np.append(table, np.nan)[used.codes], clock=clock)

    def to_pandas(self) -> Any:
        values = pd.Categorical.from_codes(self.codes, pd.Index(self.levels), ordered=self.ordered)
        return values if self.origin == "category" else np.asarray(values, dtype=object)


Column = Numbers | Labels


def recode(codes: NDArray[np.int32], new_codes: Sequence[int] | Ints) -> NDArray[np.int32]:
    """Replace code i by ``new_codes[i]``; missing stays missing."""
    return np.append(new_codes, -1).astype(np.int32)[codes]


def tidy(text: str) -> str:
    """Text without what a reader cannot see: outer spaces and the encoding of accents."""
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text).strip("\ufeff\u200b")


def level_name(value: Any) -> str:
    """A level's text, which is the same for 1 and 1.0."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | np.bool_ | numbers.Integral) or not _is_number(value):
        return str(value)
    number = float(str(value) if isinstance(value, _SHORT_FLOATS) and value % 1 else value)
    if isinstance(value, decimal.Decimal) and value.is_finite() and abs(value) >= 1:
        digits = f"{value:f}"
        if value != decimal.Decimal(repr(number)) or number.is_integer():
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return str(int(number)) if number.is_integer() and abs(number) < 1e18 else repr(number)


def read_column(name: str, values: Any) -> Column:
    """Read a NumPy or pandas array. Numbers may share its memory."""
    if isinstance(values, GenotypeArray):
        return Numbers(values.calls, calls=True, locus=values.dtype.locus)
    if isinstance(values, pd.Categorical):
        return _read_categories(values)
    if isinstance(values.dtype, pd.ArrowDtype):
        return read_column(name, to_array(values.__arrow_array__()))
    if values.dtype.kind in "mM":
        counted, clock = read_time_array(values)
        return Numbers(counted, clock=clock)
    if values.dtype.kind in "iuf":
        if isinstance(values, np.ndarray) or not values.isna().any():
            return _read_numbers(np.asarray(values))
        floats = values.to_numpy(np.float64, na_value=np.nan)
        if values.dtype.kind == "f":
            return _read_numbers(floats.astype(values.dtype.type))
        if not (np.abs(floats) >= LARGEST_EXACT).any():
            return Numbers(floats)
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):
        raise ValueError(
            f"Column {quoted(name)} holds lists or other nested values, not numbers or text."
        ) from None
    return _read_objects(name, codes, list(distinct))


def concatenate(name: str, parts: Sequence[Column]) -> Column:
    """One column from several, whose levels or number types may differ.

    A part with no value at all has no say in the column's type.
    """
    typed = [part for part in parts if not is_empty(part)] or list(parts)
    if all(isinstance(part, Numbers) for part in typed):
        filled = [
            part if isinstance(part, Numbers) else Numbers(np.full(len(part.codes), np.nan))
            for part in parts
        ]
        return _join_numbers(name, filled, [part for part in typed if isinstance(part, Numbers)])
    first = next(part for part in typed if isinstance(part, Labels))
    return _join_labels([part.labels() for part in parts], first)


def is_empty(column: Column) -> bool:
    if isinstance(column, Labels):
        return not (column.codes >= 0).any()
    return column.values.dtype.kind == "f" and bool(np.isnan(column.values).all())


def _join_numbers(name: str, parts: list[Numbers], typed: list[Numbers]) -> Numbers:
    first, calls = typed[0], any(part.calls for part in parts)
    nouns = dict.fromkeys(part.clock.noun if part.clock else "numbers" for part in typed)
    if len(nouns) > 1:
        raise ValueError(f"Column {quoted(name)} holds both {' and '.join(nouns)}.")
    if calls and any(part.values.dtype != np.int8 for part in parts):
        return Numbers(np.concatenate([part.floats() for part in parts]))
    if len({part.precision for part in typed}) > 1:
        values, first = (
            np.concatenate([p.decimals() for p in parts]),
            replace(first, precision=None),
        )
    else:
        values = np.concatenate([part.values for part in parts])
    exact = None
    is_lossy = values.dtype.kind == "f" and any(
        part.values.dtype.kind != "f" and (np.abs(part.floats()) >= LARGEST_EXACT).any()
        for part in typed
    )
    if is_lossy or any(part.exact for part in typed):
        exact = _join_labels([part.labels() for part in parts], first.labels())
    return replace(first, values=values, calls=calls, exact=exact)


def _join_labels(parts: list[Labels], first: Labels) -> Labels:
    names = [level for part in parts for level in part.levels]
    starts = np.cumsum([0, *(len(part.levels) for part in parts[:-1])])
    codes = [np.where(p.codes < 0, -1, p.codes + i) for p, i in zip(parts, starts, strict=True)]
    lists = dict.fromkeys(part.listed or part.levels for part in parts)
    listed = _merged_order(list(lists)) if first.listed or first.ordered else ()
    if first.ordered:
        order = list(listed)
    elif all(map(_NUMERAL.fullmatch, names)) and all(_ascend(part.levels) for part in parts):
        order = sorted(dict.fromkeys(names), key=decimal.Decimal)
    else:
        order = sorted(dict.fromkeys(names), key=tidy)
    is_mixed = first.origin == "boolean" and not set(names) <= {"False", "True"}
    joined = _labels(np.concatenate(codes), names, order, "text" if is_mixed else first.origin)
    return replace(joined, ordered=first.ordered, listed=listed)


def _ascend(numerals: tuple[str, ...]) -> bool:
    return list(numerals) == sorted(numerals, key=decimal.Decimal)


def _merged_order(lists: list[tuple[str, ...]]) -> tuple[str, ...]:
    """An order that agrees with each list. If they contradict each other, the first decides."""
    levels = dict.fromkeys(level for own in lists for level in own)
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(levels, ()))
    for earlier, later in (pair for own in lists for pair in pairwise(own)):
        sorter.add(later, earlier)
    try:
        return tuple(sorter.static_order())
    except CycleError:
        return tuple(levels)


def _read_numbers(values: NDArray[Any]) -> Numbers:
    if values.dtype == np.int32 and values.min(initial=0) == _R_MISSING:
        values = np.where(values == _R_MISSING, np.nan, values)
    precision = values.dtype.type if values.dtype.type in _SHORT_FLOATS else None
    calls = values.dtype == np.int8 and _has_missing_calls(values)
    return Numbers(values, calls, precision=precision)


def _read_categories(values: pd.Categorical) -> Labels:
    distinct = values.categories
    if distinct.dtype.kind in "mM" or distinct.dtype in _SHORT_FLOATS:
        # Named as the same values are in a plain column.
        plain = read_column("", array_of(distinct)).labels()
        names, keys = [plain.levels[code] for code in plain.codes], plain.codes.tolist()
    else:
        names = _level_names(distinct)
        keys = list(distinct) if all(map(_is_number, distinct)) else list(map(tidy, names))
    present = [i for i, level in enumerate(names) if level.strip()]
    listed = tuple(dict.fromkeys(names[i] for i in present))
    order = listed if values.ordered else [names[i] for i in sorted(present, key=keys.__getitem__)]
    labels = _labels(values.codes, names, order, "category")
    return replace(labels, ordered=bool(values.ordered), listed=listed)


def _read_objects(name: str, codes: NDArray[Any], distinct: list[Any]) -> Column:
    for value in distinct:
        if not isinstance(value, _LEVEL_TYPES):
            raise ValueError(
                f"Column {quoted(name)} holds values of type {type(value).__name__}, such as "
                f"{quoted(value)}, which are neither real numbers nor text."
            )
    names = _level_names(distinct)
    present = [i for i, level in enumerate(names) if level.strip()]
    values, table = [distinct[i] for i in present], np.full(len(distinct) + 1, np.nan)
    if all(map(_is_number, values)):
        table[present] = [float(value) for value in values]
        types = set(map(type, values))
        precision = types.pop() if len(types) == 1 and types <= set(_SHORT_FLOATS) else None
        exact = None
        if any(level_name(table[i]) != names[i] for i in present if _may_round(distinct[i])):
            order = [names[i] for i in sorted(present, key=lambda i: decimal.Decimal(names[i]))]
            exact = _labels(codes, names, order, "category")
        return Numbers(table[codes], precision=precision, exact=exact)
    text = _labels(codes, names, sorted((names[i] for i in present), key=tidy), "text")
    if all(level.strip().lower() in _TRUTHS for level in text.levels):
        truth = [_TRUTHS[level.strip().lower()] for level in text.levels]
        return Labels(recode(text.codes, truth), ("False", "True"), "boolean")
    if not (found := read_times(values)):
        return text
    table[present], clock = found
    has_own_names = any(isinstance(value, str | pd.Period) for value in values)
    exact = replace(text, origin="category") if has_own_names else None
    return Numbers(table[codes], clock=clock, exact=exact)


def _labels(codes: NDArray[Any], names: Sequence[str], order: Iterable[str], origin: Any) -> Labels:
    """From codes into ``names``. Equal names are one level, and one not in ``order`` is missing."""
    position = {level: i for i, level in enumerate(dict.fromkeys(order))}
    return Labels(
        recode(codes, [position.get(name, -1) for name in names]), tuple(position), origin
    )


def _level_names(values: Iterable[Any]) -> list[str]:
    return [unicodedata.normalize("NFC", level_name(value)) for value in values]


def _may_round(number: Any) -> bool:
    return isinstance(number, numbers.Integral | decimal.Decimal)


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBER_TYPES) and not isinstance(value, bool | np.timedelta64)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == np.int8 or not len(values):
        return values
    if float(values[0]).is_integer():
        with np.errstate(invalid="ignore"):
            narrow = values.astype(np.int8)
        if (narrow == values).all() and narrow.min() > MISSING_CALL:
            return narrow
    return values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values


def _has_missing_calls(values: NDArray[np.int8]) -> bool:
    """Whether these are allele counts straight from bed-reader, where -127 is not a number."""
    if len(values) == 0 or values.min() != MISSING_CALL:
        return False
    return bool(((values.view(np.uint8) <= 2) | (values == MISSING_CALL)).all())


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sorting key that puts x2 before x10."""
    parts: list[str | int] = list(re.split(r"([0-9]{1,18})", name.casefold()))
    parts[1::2] = map(int, parts[1::2])
    return parts, name
