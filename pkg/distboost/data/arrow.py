"""Arrow columns as pandas arrays, with what pandas wrote about them in the schema."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import pandas as pd

#: The pandas types that say no more than a column's Arrow type does.
_PLAIN_DTYPES = pd.ArrowDtype, pd.StringDtype, pd.BooleanDtype, pd.DatetimeTZDtype


class PandasMetadata:
    """The types and the index of the pandas frame that a table was made from, if it was."""

    def __init__(self, schema: Any) -> None:
        stored = schema.pandas_metadata or {}
        self.columns: dict[str, dict[str, Any]] = {
            entry.get("field_name") or entry["name"]: entry for entry in stored.get("columns", [])
        }
        levels, names = stored.get("index_columns", []), set(schema.names)
        #: The columns in which the index is stored.
        self.index_fields = [name for name in levels if isinstance(name, str) and name in names]
        #: The index, if it is a range. It may be that of more rows than the table has.
        self.range: pd.RangeIndex | None = None
        for level in levels:
            if isinstance(level, dict) and level.get("kind") == "range":
                self.range = pd.RangeIndex(*map(level.get, ("start", "stop", "step")))
                self.range.name = level.get("name")

    def array(self, table: Any, position: int) -> Any:
        return to_array(table.column(position), self.columns.get(table.field(position).name))

    def index(self, table: Any) -> pd.Index:
        """The stored index, or else the rows' positions."""
        if self.index_fields:
            return table.select(self.index_fields).to_pandas(use_threads=False).index
        if self.range is not None and len(self.range) == table.num_rows:
            return self.range
        return pd.RangeIndex(table.num_rows)


def to_array(column: Any, entry: dict[str, Any] | None = None) -> Any:
    """An Arrow array as a NumPy or pandas one. ``entry`` is pandas' note on the column."""
    import pyarrow as pa

    entry = entry or {}
    was_categorical = entry.get("pandas_type") == "categorical"
    if pa.types.is_dictionary(column.type):
        factor = column.to_pandas().array
        if factor.ordered or was_categorical:
            return factor
        # Such a dictionary lists its values as they first occurred, which means nothing.
        return factor.reorder_categories(factor.categories.sort_values())
    if (dtype := _own_dtype(entry)) is not None and not was_categorical:
        return dtype.__from_arrow__(column)
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    # Given any mapper, pyarrow reads an extension type, such as genotypes, as its bare storage.
    has_gaps = column.null_count > 0 and pa.types.is_integer(column.type)
    series = column.to_pandas(date_as_object=False, types_mapper=nullable.get if has_gaps else None)
    if was_categorical:
        # Parquet keeps the dictionary of text only.
        return pd.Categorical(series, ordered=is_ordered(entry))
    return array_of(series)


def is_ordered(entry: dict[str, Any]) -> bool:
    return bool((entry.get("metadata") or {}).get("ordered"))


def array_of(series: pd.Series | pd.Index) -> Any:
    """Its values without a copy, and without losing their type."""
    is_extension = isinstance(series.dtype, pd.api.extensions.ExtensionDtype)
    return series.array if is_extension else series.values


def _own_dtype(entry: dict[str, Any]) -> Any:
    """The pandas type of a column such as periods or genotypes, which Arrow stores as numbers."""
    with suppress(TypeError, NotImplementedError):
        dtype = pd.api.types.pandas_dtype(entry.get("numpy_type", "object"))
        is_plain = isinstance(dtype, _PLAIN_DTYPES) or dtype.name.startswith(("Int", "UInt", "Fl"))
        if hasattr(dtype, "__from_arrow__") and not is_plain:
            return dtype
    return None
