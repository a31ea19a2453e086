"""The two forms that every column is read into: numbers and labels."""

from __future__ import annotations

import decimal
import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._arrays import Bools, Floats, Ints
from distboost.data.calls import MISSING_CALL, GenotypeArray, Locus
from distboost.data.precision import LARGEST_EXACT, shortest_decimals
from distboost.data.times import Clock, read_times

NUMBER_TYPES = (numbers.Real, decimal.Decimal)
SHORT_FLOATS = (np.float32, np.float16)
TRUTHS = {"false": 0, "true": 1}
NUMERAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d\d?)?", re.ASCII)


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

    def has_long_numbers(self) -> bool:
        """Whether it holds digits that `floats` would lose."""
        if self.values.dtype.kind == "f":
            return self.exact is not None and self.clock is None
        return self.values.itemsize == 8 and bool((np.abs(self.floats()) >= LARGEST_EXACT).any())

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
        return labels_from(codes, names, names, "category")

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
    """Codes into ``levels``, -1 if missing. They are `tidy`, and sorted unless ``ordered``.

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
        listed = labels_from(self.codes, self.levels, self.listed, self.origin)
        return replace(listed, ordered=True, listed=self.listed)

    def as_values(self) -> Numbers | None:
        """The numbers, dates or truth values that all the levels spell, if they do.

        pandas makes categories of whatever a Parquet folder was partitioned by.
        """
        used = self.compact()
        truths = [TRUTHS.get(level.lower()) for level in used.levels]
        clock = None
        if None not in truths:
            table = np.array(truths, np.float64)
        elif all(map(NUMERAL.fullmatch, used.levels)):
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
    if isinstance(value, bool | np.bool_ | numbers.Integral) or not is_number(value):
        return str(value)
    number = float(str(value) if isinstance(value, SHORT_FLOATS) and value % 1 else value)
    if isinstance(value, decimal.Decimal) and value.is_finite() and abs(value) >= 1:
        digits = f"{value:f}"
        if value != decimal.Decimal(repr(number)) or number.is_integer():
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return str(int(number)) if number.is_integer() and abs(number) < 1e18 else repr(number)


def is_empty(column: Column) -> bool:
    if isinstance(column, Labels):
        return not (column.codes >= 0).any()
    return column.values.dtype.kind == "f" and bool(np.isnan(column.values).all())


def labels_from(
    codes: NDArray[Any], names: Sequence[str], order: Iterable[str], origin: Any
) -> Labels:
    """From codes into ``names``. Equal names are one level, and one not in ``order`` is missing."""
    position = {level: i for i, level in enumerate(dict.fromkeys(order))}
    return Labels(
        recode(codes, [position.get(name, -1) for name in names]), tuple(position), origin
    )


def is_number(value: Any) -> bool:
    return isinstance(value, NUMBER_TYPES) and not isinstance(value, bool | np.timedelta64)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == np.int8 or not len(values):
        return values
    if float(values[0]).is_integer():
        with np.errstate(invalid="ignore"):
            narrow = values.astype(np.int8)
        if (narrow == values).all() and narrow.min() > MISSING_CALL:
            return narrow
    return values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sorting key that puts x2 before x10."""
    parts: list[str | int] = list(re.split(r"([0-9]{1,18})", name.casefold()))
    parts[1::2] = map(int, parts[1::2])
    return parts, name
