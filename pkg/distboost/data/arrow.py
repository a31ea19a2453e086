"""Arrow columns as pandas arrays, with what their writer noted about them in the schema."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

#: The pandas types that say no more than a column's Arrow type does.
_PLAIN_DTYPES = pd.ArrowDtype, pd.StringDtype, pd.BooleanDtype, pd.DatetimeTZDtype
#: Where Polars lists an Enum's levels, in its older and its newer versions.
_ENUM_KEYS = b"_PL_ENUM_VALUES", b"_PL_ENUM_VALUES2"


@dataclass(frozen=True)
class Note:
    """What a column was before it was stored."""

    #: pandas' names for its kind, such as "categorical", and for its type.
    kind: str = ""
    dtype: str = ""
    zone: str | None = None
    ordered: bool = False
    levels: tuple[str, ...] = ()
    #: Whether its dictionary has the values as they first occurred, an order that means nothing.
    is_unlisted: bool = False


class TableMetadata:
    """The types and the index of the frame that a table was made from.

    Parquet has dictionaries of text only, so for a file ``schema`` is the one that was written.
    """

    def __init__(self, schema: Any) -> None:
        stored = schema.pandas_metadata or {}
        self.notes = {
            entry.get("field_name") or entry["name"]: _pandas_note(entry)
            for entry in stored.get("columns", [])
        }
        for field in filter(lambda field: hasattr(field.type, "ordered"), schema):
            self.notes[field.name] = _factor_note(field)
        levels, names = stored.get("index_columns", []), set(schema.names)
        #: The columns in which the index is stored.
        self.index_fields = [name for name in levels if isinstance(name, str) and name in names]
        #: The index, if it is a range. It may be that of more rows than the table has.
        self.range: pd.RangeIndex | None = None
        for level in levels:
            if isinstance(level, dict) and level.get("kind") == "range":
                self.range = pd.RangeIndex(*map(level.get, ("start", "stop", "step")))
                self.range.name = level.get("name")

    def note(self, name: str) -> Note:
        return self.notes.get(name, Note())

    def array(self, table: Any, position: int) -> Any:
        return to_array(table.column(position), self.note(table.field(position).name))

    def index(self, table: Any) -> pd.Index:
        """The stored index, or else the rows' positions."""
        if self.index_fields:
            return table.select(self.index_fields).to_pandas(use_threads=False).index
        if self.range is not None and len(self.range) == table.num_rows:
            return self.range
        return pd.RangeIndex(table.num_rows)

    def forget_order(self, name: str) -> None:
        self.notes[name] = replace(self.note(name), is_unlisted=True)


def to_array(column: Any, note: Note | None = None) -> Any:
    """An Arrow array as a NumPy or pandas one."""
    import pyarrow as pa

    note = note or Note()
    if pa.types.is_dictionary(column.type):
        factor = _categorical(column)
        if note.levels:
            unlisted = factor.categories.difference(note.levels)
            return factor.set_categories([*note.levels, *unlisted], ordered=True)
        if note.is_unlisted:
            return factor.reorder_categories(factor.categories.sort_values())
        return factor.as_ordered() if column.type.ordered else factor
    if note.kind == "categorical":
        return pd.Categorical(to_array(column), note.levels or None, ordered=note.ordered)
    if (dtype := _own_dtype(column.type, note)) is not None:
        return dtype.__from_arrow__(column)
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    # Given any mapper, pyarrow reads an extension type, such as genotypes, as its bare storage.
    has_gaps = column.null_count > 0 and pa.types.is_integer(column.type)
    series = column.to_pandas(date_as_object=False, types_mapper=nullable.get if has_gaps else None)
    return array_of(series)


def array_of(series: pd.Series | pd.Index) -> Any:
    """Its values without a copy, and without losing their type."""
    is_extension = isinstance(series.dtype, pd.api.extensions.ExtensionDtype)
    return series.array if is_extension else series.values


def _categorical(column: Any) -> pd.Categorical:
    """pyarrow's own conversion fails on the intervals of pandas.cut, and on a null level."""
    import pyarrow as pa

    chunks = getattr(column, "chunks", [column])
    dictionaries = pa.chunked_array([c.dictionary for c in chunks], column.type.value_type)
    positions, levels = pd.factorize(to_array(dictionaries))
    codes, first = [np.zeros(0, np.intp)], 0
    for chunk in chunks:
        own = np.append(positions[first : first + len(chunk.dictionary)], -1)
        codes.append(own[chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()])
        first += len(chunk.dictionary)
    return pd.Categorical.from_codes(np.concatenate(codes), levels)


def _pandas_note(entry: dict[str, Any]) -> Note:
    details = entry.get("metadata") or {}
    kind, dtype = str(entry.get("pandas_type")), str(entry.get("numpy_type"))
    return Note(kind, dtype, details.get("timezone"), bool(details.get("ordered")))


def _factor_note(field: Any) -> Note:
    """For a dictionary. Polars lists an Enum's levels, each after its length and a semicolon."""
    listing = next(filter(None, map((field.metadata or {}).get, _ENUM_KEYS)), b"")
    levels = []
    while listing:
        size, _, listing = listing.partition(b";")
        levels.append(listing[: int(size)].decode())
        listing = listing[int(size) :]
    is_unlisted = any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or {})
    return Note("categorical", "", None, field.type.ordered, tuple(levels), is_unlisted)


def _own_dtype(arrow_type: Any, note: Note) -> Any:
    """The pandas type of a column such as periods or genotypes, which Arrow stores as numbers."""
    with suppress(TypeError, NotImplementedError):
        is_extension = hasattr(arrow_type, "storage_type")
        stated = arrow_type.to_pandas_dtype() if is_extension else note.dtype or object
        dtype = pd.api.types.pandas_dtype(stated)
        is_plain = isinstance(dtype, _PLAIN_DTYPES) or dtype.name.startswith(("Int", "UInt", "Fl"))
        if hasattr(dtype, "__from_arrow__") and not is_plain:
            return dtype
    return None
