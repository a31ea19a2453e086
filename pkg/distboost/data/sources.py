"""From the containers that users bring to a `Frame`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from distboost._util.messages import listing, quoted
from distboost.data.arrays import read_column
from distboost.data.arrow import TableMetadata, array_of, to_array
from distboost.data.calls import from_polars
from distboost.data.columns import Column, tidy
from distboost.data.frame import Frame
from distboost.data.precision import LARGEST_EXACT
from distboost.data.r_frames import read_r_frame
from distboost.data.screened import HasFrame

#: A name that a formula can use without back-ticks, unless it is a reserved word.
PLAIN_NAME = re.compile(r"\.?[^\W\d][\w.]*")
RESERVED_WORDS = {
    "TRUE": True, "True": True, "FALSE": False, "False": False, "NULL": None, "None": None,
}  # fmt: skip
_SLICE = 128


def as_frame(data: Any) -> Frame:
    """Read a pandas, Polars, Arrow or R data frame, a dict of columns, or records."""
    if isinstance(data, Frame):
        return data
    if isinstance(data, HasFrame):
        return data.frame
    if isinstance(data, str | os.PathLike):
        raise TypeError(
            f"{quoted(data)} is a path, which only BoostedGAMLSS, BoostedSoftTrees and predictions "
            "take, and only for Parquet. Read it "
            "first, as with pandas.read_csv or pyarrow.parquet.read_table."
        )
    if (package := type(data).__module__.partition(".")[0]) in ("dask", "dask_expr"):
        raise TypeError(
            "The data are a lazy frame; collect it first. Only BoostedGAMLSS.from_formula, predict "
            "and evaluate take a Dask frame."
        )
    if package == "rpy2":
        data = read_r_frame(data)
    if isinstance(data, Mapping):
        data = _from_mapping(data)
    elif _is_records(data):
        data = _from_records(data)
    if isinstance(data, pd.DataFrame):
        return _from_pandas(data)
    if isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame):
        raise TypeError("The data are a lazy frame; collect it first.")
    table = nw.from_native(data, eager_only=True, pass_through=True)
    if table is data and hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        import pyarrow as pa

        table = nw.from_native(pa.table(data), eager_only=True)
    if not isinstance(table, nw.DataFrame):
        raise TypeError(
            "The data must be a pandas, Polars or Arrow data frame or a dict of columns, "
            f"not {type(data).__name__}."
        )
    if table.implementation.is_pyarrow():
        return from_arrow(table.to_native(), TableMetadata(table.to_native().schema))
    names = table.columns
    return _frame(names, lambda j: _from_narwhals(table[names[j]]), pd.RangeIndex(len(table)))


def from_arrow(table: Any, metadata: TableMetadata) -> Frame:
    own = [j for j, name in enumerate(table.schema.names) if name not in metadata.index_fields]
    names = (table.field(j).name for j in own)
    return _frame(names, lambda j: metadata.array(table, own[j]), metadata.index(table))


def frame_from_exog(exog: Any) -> Frame:
    """Covariates as a frame. An array's columns are named x1, x2, ..., as in statsmodels."""
    if isinstance(exog, pd.Series):
        return as_frame(exog.to_frame("x1" if exog.name is None else exog.name))
    if not _is_array(exog):
        return as_frame(exog)
    columns = _array_columns(exog, "exog")
    frame = _from_columns({f"x{j + 1}": column for j, column in enumerate(columns)})
    frame.array_width = len(columns)
    return frame


def frame_from_arrays(endog: Any, exog: Any) -> tuple[Frame, str]:
    """One frame from responses and covariates, and the formula that uses them all."""
    named = not _is_array(endog) or isinstance(getattr(endog, "name", None), str)
    if named:
        responses = frame_from_exog(endog)
    else:
        columns = _array_columns(endog, "endog")
        names = ["y"] if len(columns) == 1 else [f"y{j + 1}" for j in range(len(columns))]
        responses = _from_columns(dict(zip(names, columns, strict=True)))
    left = " + ".join(map(backticked, responses.columns))
    if exog is None:
        return responses, f"{left} ~ 1"
    covariates = frame_from_exog(exog)
    if len(responses) != len(covariates):
        raise ValueError(f"endog has {len(responses):,} rows, but exog has {len(covariates):,}.")
    indexes = [x.index for x in (endog, exog) if isinstance(x, pd.Series | pd.DataFrame)]
    if len(indexes) == 2 and not indexes[0].equals(indexes[1]):
        raise ValueError("endog and exog have different indexes, so their rows may not match.")
    if shared := [name for name in responses.columns if name in covariates.columns]:
        raise ValueError(f"endog and exog both have a column {listing(shared)}.")
    frame = covariates.assign({name: responses[name] for name in responses.columns})
    frame.index = indexes[0] if indexes else frame.index
    frame.array_width = covariates.array_width
    return frame, f"{left} ~ ."


def frame_from_rows(data: Any) -> Frame:
    """Rows given to a fitted model: a frame, an array of covariates, or an (endog, exog) pair."""
    is_pair = isinstance(data, tuple) and len(data) == 2
    # Two numbers are one row, and two tuples are two rows.
    if is_pair and not any(np.isscalar(part) or isinstance(part, tuple) for part in data):
        return frame_from_arrays(*data)[0]
    return frame_from_exog(data)


def read_vector(name: str, values: Any, frame: Frame) -> Column:
    """An argument with a value per row. A Series is matched to the rows by its index."""
    if isinstance(values, pd.Series) and not values.index.equals(frame.index):
        if not (values.index.is_unique and frame.index.isin(values.index).all()):
            raise ValueError(
                f"The index of {name} does not match that of the data. Pass {name}.to_numpy() "
                "to match by position, or the name of a column."
            )
        values = values.reindex(frame.index)
    columns = _array_columns(values, name)
    if len(columns) != 1 or len(columns[0]) != len(frame):
        raise ValueError(
            f"{name} has shape {np.shape(values)}, but the data have {len(frame):,} rows."
        )
    return read_column(name, columns[0])


def backticked(name: str) -> str:
    """A column's name as a formula must spell it."""
    if PLAIN_NAME.fullmatch(name) and name not in RESERVED_WORDS:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def _frame(keys: Iterable[Any], fetch: Callable[[int], Any], index: pd.Index) -> Frame:
    positions: dict[str, list[int]] = {}
    for j, key in enumerate(keys):
        positions.setdefault(tidy(str(key)), []).append(j)

    def read(name: str) -> Column:
        if len(positions[name]) > 1:
            raise ValueError(
                f"The data have {len(positions[name])} columns named {quoted(name)}; "
                "rename or drop the duplicates."
            )
        return read_column(name, fetch(positions[name][0]))

    return Frame(positions, read, index)


def _from_columns(arrays: dict[str, Any]) -> Frame:
    columns = list(arrays.values())
    return _frame(arrays, columns.__getitem__, pd.RangeIndex(len(columns[0])))


def _from_pandas(data: pd.DataFrame) -> Frame:
    if isinstance(data.columns, pd.MultiIndex):
        raise ValueError("The data have several rows of column names; give each column one.")
    keys = data.columns.tolist()

    # pandas takes as long to hand out one column as a slice of many, if it need not copy much.
    @cache
    def slice_from(first: int) -> Any:
        part = data.iloc[:, first : first + _SLICE]
        dtype, *others = set(part.dtypes)
        if others or not isinstance(dtype, np.dtype):
            return None
        is_view = np.may_share_memory(part.iloc[:1].to_numpy(), part.iloc[:, 0].to_numpy())
        return part.to_numpy() if is_view or len(data) < len(keys) else None

    def fetch(j: int) -> Any:
        values = slice_from(j - j % _SLICE) if len(keys) > _SLICE // 2 else None
        return array_of(data[keys[j]]) if values is None else values[:, j % _SLICE]

    return _frame(keys, fetch, data.index)


def _from_narwhals(series: Any) -> Any:
    """A Polars or Arrow column as a NumPy or pandas array. Polars needs no pyarrow for it."""
    if series.implementation.is_pyarrow():
        return to_array(series.to_native())
    if (calls := from_polars(series.to_native())) is not None:
        return calls
    dtype = series.dtype
    if dtype == nw.Enum:
        # narwhals' own list of categories is newer than its Enum.
        levels = list(series.to_native().dtype.categories)
        return pd.Categorical(series.cast(nw.String).to_numpy(), levels, ordered=True)
    if dtype == nw.Categorical:
        return pd.Categorical(series.cast(nw.String).to_numpy())
    if dtype == nw.Datetime and dtype.time_zone:
        return pd.DatetimeIndex(series.to_numpy(), tz="UTC").tz_convert(dtype.time_zone).array
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128) and series.null_count():
        return pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype.is_nested() or dtype in (nw.Int128, nw.UInt128, nw.Unknown):
        return pd.Series(series.to_list(), dtype=object).values
    return series.to_numpy()


def _from_mapping(data: Mapping[Any, Any]) -> pd.DataFrame:
    columns = {name: _lossless(values) for name, values in data.items()}
    lengths = {len(values): name for name, values in columns.items() if np.ndim(values) > 0}
    if len(lengths) > 1:
        sizes = ", ".join(f"{quoted(name)} has {size:,}" for size, name in lengths.items())
        raise ValueError(f"The columns differ in their number of rows: {sizes}.")
    return pd.DataFrame(columns, index=None if lengths else [0], copy=False)


def _from_records(data: Any) -> pd.DataFrame:
    if isinstance(data, np.ndarray):
        return pd.DataFrame(data)
    names = dict.fromkeys(name for row in data for name in row)
    return _from_mapping({name: [row.get(name) for row in data] for name in names})


def _lossless(values: Any) -> Any:
    """A column in a form from which pandas loses neither categories nor digits."""
    if isinstance(values, list | tuple):
        inferred = pd.Series(values)
        is_lossy = inferred.dtype.kind == "f" and (
            (inferred.abs() >= LARGEST_EXACT).any() or any(type(v) is np.float32 for v in values)
        )
        return np.array(values, dtype=object) if is_lossy else array_of(inferred)
    if isinstance(values, pd.Series | np.ndarray):
        return values
    if type(values).__module__ == "pyarrow.lib" and hasattr(values, "null_count"):
        return to_array(values)
    series = nw.from_native(values, allow_series=True, pass_through=True)
    return _from_narwhals(series) if isinstance(series, nw.Series) else values


def _is_records(values: Any) -> bool:
    if isinstance(values, list):
        return bool(values) and isinstance(values[0], Mapping)
    return isinstance(values, np.ndarray) and values.dtype.names is not None


def _is_array(values: Any) -> bool:
    if isinstance(values, pd.DataFrame | Frame):
        return False
    if isinstance(values, np.ndarray | list):
        return not _is_records(values)
    return isinstance(values, tuple | range | pd.api.extensions.ExtensionArray) or (
        isinstance(nw.from_native(values, allow_series=True, pass_through=True), nw.Series)
    )


def _array_columns(values: Any, name: str) -> list[Any]:
    if isinstance(values, pd.Series | pd.Index):
        values = array_of(values)
    elif not isinstance(values, list | tuple):
        values = _lossless(values)
    if isinstance(values, pd.api.extensions.ExtensionArray) and len(values):
        return [values]
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    # NumPy would turn a list of numbers and text into text throughout.
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(
            f"{name} must be a non-empty vector or matrix; it has shape {array.shape}."
        )
    return [array] if array.ndim == 1 else list(array.T)
