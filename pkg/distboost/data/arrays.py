"""From a NumPy or pandas array, of any type, to a column."""

from __future__ import annotations

import decimal
import numbers
import uuid
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._util.messages import quoted
from distboost.data.arrow import array_of, to_array
from distboost.data.calls import MISSING_CALL, GenotypeArray
from distboost.data.columns import (
    NUMBER_TYPES,
    SHORT_FLOATS,
    TRUTHS,
    Column,
    Labels,
    Numbers,
    is_number,
    labels_from,
    level_name,
    recode,
    tidy,
)
from distboost.data.precision import LARGEST_EXACT
from distboost.data.times import TIME_TYPES, read_time_array, read_times

#: R's integer NA, as reticulate hands it over.
_R_MISSING = -(2**31)
_LEVEL_TYPES = (str, bytes, np.bool_, pd.Interval, uuid.UUID, *NUMBER_TYPES, *TIME_TYPES)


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
    if values.dtype == object and all(type(value) is float for value in values):
        # Naming each distinct value, as for text, would take fifty times as long.
        return Numbers(np.asarray(values, np.float64))
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):
        raise ValueError(
            f"Column {quoted(name)} holds lists or other nested values, not numbers or text."
        ) from None
    return _read_objects(name, codes, list(distinct))


def _read_numbers(values: NDArray[Any]) -> Numbers:
    if values.dtype == np.int32 and values.min(initial=0) == _R_MISSING:
        values = np.where(values == _R_MISSING, np.nan, values)
    precision = values.dtype.type if values.dtype.type in SHORT_FLOATS else None
    calls = values.dtype == np.int8 and _has_missing_calls(values)
    return Numbers(values, calls, precision=precision)


def _read_categories(values: pd.Categorical) -> Labels:
    distinct = values.categories
    if distinct.dtype.kind in "mM" or distinct.dtype in SHORT_FLOATS:
        # Named as the same values are in a plain column.
        plain = read_column("", array_of(distinct)).labels()
        names, keys = [plain.levels[code] for code in plain.codes], plain.codes.tolist()
    else:
        names = _level_names(distinct)
        keys = list(distinct) if all(map(is_number, distinct)) else names
    present = [i for i, level in enumerate(names) if level]
    listed = tuple(dict.fromkeys(names[i] for i in present))
    order = listed if values.ordered else [names[i] for i in sorted(present, key=keys.__getitem__)]
    labels = labels_from(values.codes, names, order, "category")
    return replace(labels, ordered=bool(values.ordered), listed=listed)


def _read_objects(name: str, codes: NDArray[Any], distinct: list[Any]) -> Column:
    for value in distinct:
        if not isinstance(value, _LEVEL_TYPES):
            raise ValueError(
                f"Column {quoted(name)} holds values of type {type(value).__name__}, such as "
                f"{quoted(value)}, which are neither real numbers nor text."
            )
    names = _level_names(distinct)
    present = [i for i, level in enumerate(names) if level]
    values, table = [distinct[i] for i in present], np.full(len(distinct) + 1, np.nan)
    if all(map(is_number, values)):
        table[present] = [float(value) for value in values]
        types = set(map(type, values))
        precision = types.pop() if len(types) == 1 and types <= set(SHORT_FLOATS) else None
        exact = None
        if any(level_name(table[i]) != names[i] for i in present if _may_round(distinct[i])):
            order = [names[i] for i in sorted(present, key=lambda i: decimal.Decimal(names[i]))]
            exact = labels_from(codes, names, order, "category")
        return Numbers(table[codes], precision=precision, exact=exact)
    text = labels_from(codes, names, sorted(names[i] for i in present), "text")
    if all(level.lower() in TRUTHS for level in text.levels):
        truth = [TRUTHS[level.lower()] for level in text.levels]
        return Labels(recode(text.codes, truth), ("False", "True"), "boolean")
    if not (found := read_times(values)):
        return text
    table[present], clock = found
    has_own_names = any(isinstance(value, str | pd.Period) for value in values)
    exact = replace(text, origin="category") if has_own_names else None
    return Numbers(table[codes], clock=clock, exact=exact)


def _level_names(values: Iterable[Any]) -> list[str]:
    return [tidy(level_name(value)) for value in values]


def _may_round(number: Any) -> bool:
    return isinstance(number, numbers.Integral | decimal.Decimal)


def _has_missing_calls(values: NDArray[np.int8]) -> bool:
    """Whether these are allele counts straight from bed-reader, where -127 is not a number."""
    if len(values) == 0 or values.min() != MISSING_CALL:
        return False
    return bool(((values.view(np.uint8) <= 2) | (values == MISSING_CALL)).all())
