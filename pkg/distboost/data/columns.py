"""The two forms that every column is read into: numbers and labels."""

from __future__ import annotations

import datetime
import decimal
import numbers
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._arrays import Bools, Floats, Ints
from distboost._util.messages import quoted
from distboost.data.calls import MISSING_CALL, GenotypeArray, Locus

#: R's integer NA, as reticulate hands it over.
_R_MISSING = -(2**31)
_NUMBER_TYPES = (numbers.Real, decimal.Decimal)
_DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, pd.Period)
_LEVEL_TYPES = (str, bytes, np.bool_, pd.Interval, *_NUMBER_TYPES, *_DATE_TYPES)


@dataclass(frozen=True, eq=False)
class Numbers:
    """Integers or floats of any width, with NaN where missing.

    If ``calls``, the values are int8 allele counts with `MISSING_CALL` where missing.
    """

    values: NDArray[Any]
    calls: bool = False
    locus: Locus | None = None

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

    def take(self, rows: Ints) -> Numbers:
        return Numbers(self.values[rows], self.calls, self.locus)

    def snapshot(self, rows: Ints | None) -> Numbers:
        """A contiguous read-only copy of these rows: int8 if that loses nothing, and no float32."""
        values = _narrowed(self.values.copy() if rows is None else self.values[rows])
        values.flags.writeable = False
        return Numbers(values, self.calls, self.locus)

    def labels(self) -> Labels:
        values = self.floats() if self.calls or self.values.dtype.kind == "f" else self.values
        codes, distinct = pd.factorize(values, sort=True)
        return Labels(codes.astype(np.int32), tuple(map(level_name, distinct)), "category")

    def to_pandas(self) -> Any:
        return GenotypeArray(self.values.copy(), self.locus) if self.calls else self.values


@dataclass(frozen=True, eq=False)
class Labels:
    """Codes into ``levels``, -1 where missing. Levels are sorted unless ``ordered``.

    ``origin`` says what the values were. Only a "category" was declared to be a factor.
    """

    codes: NDArray[np.int32]
    levels: tuple[str, ...]
    origin: Literal["text", "category", "boolean", "date"]
    ordered: bool = False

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
    number = float(value)
    return str(int(number)) if number.is_integer() and abs(number) < 1e18 else repr(number)


def read_column(name: str, values: Any) -> Column:
    """Read a NumPy or pandas array. Numbers may share its memory."""
    if isinstance(values, GenotypeArray):
        return Numbers(values.calls, calls=True, locus=values.dtype.locus)
    if isinstance(values, pd.Categorical):
        return _read_levels(name, values.codes, list(values.categories), True, bool(values.ordered))
    if not isinstance(values, np.ndarray):
        if isinstance(values.dtype, pd.ArrowDtype) and "dictionary" in values.dtype.name:
            return read_column(name, values.__arrow_array__().to_pandas().array)
        if values.dtype.kind in "iuf":
            whole = values.dtype.kind != "f" and not values.isna().any()
            values = np.asarray(values) if whole else values.to_numpy(np.float64, na_value=np.nan)
    if values.dtype == np.int32 and values.min(initial=0) == _R_MISSING:
        values = np.where(values == _R_MISSING, np.nan, values)
    if values.dtype.kind in "iuf":
        return Numbers(values, calls=values.dtype == np.int8 and _has_missing_calls(values))
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):
        raise ValueError(
            f"Column {quoted(name)} holds lists or other nested values, not numbers or text."
        ) from None
    return _read_levels(name, codes, list(distinct), False, False)


def concatenate(parts: Sequence[Column]) -> Column:
    """One column from several, whose levels or number types may differ."""
    numeric = [part for part in parts if isinstance(part, Numbers)]
    if len(numeric) == len(parts):
        calls = any(part.calls for part in numeric)
        if calls and any(part.values.dtype != np.int8 for part in numeric):
            return Numbers(np.concatenate([part.floats() for part in numeric]))
        return Numbers(np.concatenate([part.values for part in numeric]), calls, numeric[0].locus)
    labelled = [part.labels() for part in parts]
    position: dict[str, int] = {}
    codes = [
        recode(part.codes, [position.setdefault(level, len(position)) for level in part.levels])
        for part in labelled
    ]
    return replace(labelled[0], codes=np.concatenate(codes), levels=tuple(position))


def _read_levels(
    name: str, codes: NDArray[Any], distinct: list[Any], declared: bool, ordered: bool
) -> Column:
    for value in distinct:
        if not declared and not isinstance(value, _LEVEL_TYPES):
            raise ValueError(
                f"Column {quoted(name)} holds values of type {type(value).__name__}, such as "
                f"{quoted(value)}, which are neither real numbers nor text."
            )
    names = [unicodedata.normalize("NFC", level_name(value)) for value in distinct]
    present = [i for i, level in enumerate(names) if level.strip()]
    all_numbers = all(_is_number(distinct[i]) for i in present)
    if all_numbers and not declared:
        table = np.full(len(distinct) + 1, np.nan)
        table[present] = [float(distinct[i]) for i in present]
        return Numbers(table[codes])
    if not ordered:
        present.sort(key=lambda i: distinct[i] if all_numbers else tidy(names[i]))
    position = {level: i for i, level in enumerate(dict.fromkeys(names[i] for i in present))}
    labels = Labels(
        recode(codes, [position.get(level, -1) for level in names]), tuple(position), "text"
    )
    if declared:
        return replace(labels, origin="category", ordered=ordered)
    if all(level.strip().lower() in ("true", "false") for level in position):
        truth = [level.strip().lower() == "true" for level in position]
        return Labels(recode(labels.codes, truth), ("False", "True"), "boolean")
    if any(isinstance(value, (*_DATE_TYPES, np.timedelta64)) for value in distinct):
        return replace(labels, origin="date")
    return labels


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBER_TYPES) and not isinstance(value, bool | np.timedelta64)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == np.int8:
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
