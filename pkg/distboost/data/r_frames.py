"""Values and data frames between R and Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.r import r_script, require_r
from distboost.data.times import Clock

_call_r = r_script(__file__)
_SECONDS_PER_DAY = 86_400


def to_pandas(data: Any) -> pd.DataFrame:
    """An R data frame, named list or matrix as a pandas frame.

    Models call this themselves, so an R data frame can be passed wherever data is taken.
    Factors become categoricals with the same levels and order, every NA becomes missing, dates
    become datetimes in UTC, a difftime becomes a timedelta, and row names become the index.
    """
    frame = read_r_frame(data)
    for j, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.DatetimeTZDtype):
            frame.isetitem(j, frame.iloc[:, j].dt.tz_convert(None))
    return frame


def read_r_frame(data: Any) -> pd.DataFrame:
    """As `to_pandas`, but a POSIXct keeps its time zone."""
    is_r = isinstance(data, require_r().rinterface.Sexp)
    if not (is_r and _call_r("is_table", data)[0]):
        found = "/".join(data.rclass) if is_r else f"a Python {type(data).__name__}"
        raise TypeError(f"data from R must be a data frame, a named list or a matrix, not {found}")
    columns = [tuple(column) for column in _call_r("plain_columns", data)]
    frame = pd.DataFrame({j: _column(*column[1:]) for j, column in enumerate(columns)})
    frame.columns = [column[0][0] for column in columns]
    if len(labels := _call_r("row_labels", data)):
        frame.index = pd.Index(list(labels))
    return frame


def to_r(value: Any) -> Any:
    """Numbers, text, arrays, mappings and frames as plain R vectors, lists and data frames."""
    r = require_r().rinterface
    if value is None or isinstance(value, r.Sexp):
        return r.NULL if value is None else value
    if isinstance(value, pd.DataFrame):
        return _call_r("as_data_frame", to_r(dict(value.items())))
    if isinstance(value, Mapping):
        items = r.ListSexpVector([to_r(item) for item in value.values()])
        return named(items, value)
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        factor = pd.Categorical(value)
        codes = np.where(factor.codes < 0, np.nan, factor.codes + 1.0)
        levels = [str(level) for level in factor.categories]
        return _call_r("as_factor", to_r(codes), to_r(levels), bool(factor.ordered))
    # An empty list is of terms, and so is text.
    array = np.asarray(value, dtype=str if isinstance(value, list) and not value else None)
    flat = array.ravel(order="F")
    if array.dtype.kind == "b":
        vector = r.BoolSexpVector(flat.tolist())
    elif array.dtype.kind in "iuf":
        vector = r.FloatSexpVector.from_memoryview(memoryview(flat.astype(float)))  # type: ignore[arg-type]
    else:
        vector = r.StrSexpVector([None if pd.isna(item) else str(item) for item in flat])
    if array.ndim > 1:
        vector.do_slot_assign("dim", r.IntSexpVector(array.shape))
    return vector


def named(vector: Any, names: Iterable[Any]) -> Any:
    return _call_r("with_names", vector, to_r([str(name) for name in names]))


def to_floats(vector: Any) -> Floats:
    """A copy of an R vector of doubles."""
    return np.array(vector.memoryview(), dtype=float) if len(vector) else np.empty(0)


def _column(kinds: Any, values: Any, levels: Any, missing: Any) -> Any:
    kind, absent = kinds[0], to_floats(missing) > 0
    if kind == "character":
        return np.where(absent, np.array(None), np.array(list(values), dtype=object))
    numbers = to_floats(values)
    if kind in ("factor", "ordered"):
        codes = np.where(absent, 0, numbers).astype(int) - 1
        return pd.Categorical.from_codes(codes, list(levels), ordered=kind == "ordered")
    if kind == "integer64":
        whole = numbers.view(np.int64)
        return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
    # R's NA is a signalling NaN, on which NumPy warns.
    numbers[absent] = np.nan
    if kind in ("date", "duration", "instant"):
        return Clock(kind, next(iter(levels), "UTC")).index(numbers / _SECONDS_PER_DAY)
    if kind == "double":
        return numbers
    if absent.any():
        return pd.Series(numbers).astype("boolean" if kind == "logical" else "Int64").array
    return numbers.astype(bool if kind == "logical" else np.int64)
