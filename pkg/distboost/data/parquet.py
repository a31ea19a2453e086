"""A Parquet file, or a folder of them, read a batch at a time."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.messages import listing, quoted
from distboost.data.arrow import TableMetadata
from distboost.data.batches import Batches, Outcome, batch_rows
from distboost.data.columns import Column, tidy
from distboost.data.frame import Frame
from distboost.data.partitions import folder_keys, key_column
from distboost.data.sources import from_arrow

#: Without a buffer, pyarrow reads a whole row group, which may be the whole file.
_BUFFER_BYTES = 1 << 16


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


@dataclass(frozen=True)
class _File:
    path: str
    #: The values that folders such as ``year=2020`` give to all its rows.
    keys: dict[str, str | None]
    #: What each column holds; None if it is empty or comes from a folder's name.
    kinds: dict[str, str | None]
    metadata: TableMetadata
    n_rows: int
    version: tuple[int, int]

    @classmethod
    def inspect(cls, path: str, keys: dict[str, Any]) -> _File:
        import pyarrow.parquet as pq

        with blaming(path), pq.ParquetFile(path) as file:
            schema, n_rows = file.schema_arrow, file.metadata.num_rows
            if repeated := [name for name in schema.names if schema.names.count(name) > 1]:
                raise ValueError(f"Several columns are named {quoted(repeated[0])}.")
            metadata = _read_metadata(file)
        keys = {name: value for name, value in keys.items() if name not in schema.names}
        kinds = {
            field.name: _kind(field.type)
            for field in schema
            if field.name not in metadata.index_fields
        }
        return cls(path, keys, kinds | dict.fromkeys(keys), metadata, n_rows, _version(path))

    def batches(self, names: list[str], rows: int) -> Iterator[Frame]:
        """With the columns that the file itself holds."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        self.check()
        stored = [name for name in names if name not in self.keys] + self.metadata.index_fields
        with pq.ParquetFile(
            self.path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        ) as file:
            for batch in file.iter_batches(rows, columns=stored, use_threads=False):
                self.check()
                yield from_arrow(pa.Table.from_batches([batch]), self.metadata)

    def check(self) -> None:
        if _version(self.path) != self.version:
            raise ValueError("It has changed since it was first read. Make the model again.")


class ParquetData(Batches):
    """The files under a local path, which must all have the same columns."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        import pyarrow.dataset as ds
        from pyarrow.fs import LocalFileSystem

        self.path = self.name = os.path.abspath(os.path.expanduser(path))
        if not os.path.exists(self.path):
            raise FileNotFoundError(f"There is no Parquet file or folder {self.path}")
        with blaming(self.path):
            found = ds.dataset(self.path, format="parquet", filesystem=LocalFileSystem())
        self._files = [
            _File.inspect(path, folder_keys(Path(path).relative_to(self.path)))
            for path in sorted(found.files)
        ]
        self.n_rows = sum(file.n_rows for file in self._files)
        if not self.n_rows:
            raise ValueError(f"{self.path}: It holds no Parquet rows.")
        self.names = [tidy(name) for name in self._files[0].kinds]
        for file in self._files[1:]:
            _check_same_columns(file, self._files[0])

    def blaming(self) -> AbstractContextManager[None]:
        return blaming(self.path)

    def count(self, columns: Collection[str]) -> int:
        return self.n_rows

    def check(self) -> None:
        for file in self._files:
            with blaming(file.path):
                file.check()

    def each(self, work: Callable[[Frame], Outcome], columns: Collection[str]) -> Iterator[Outcome]:
        """A batch's index is the one that pandas stored, or else its rows' places in all data."""
        names = [name for name in self._files[0].kinds if tidy(name) in columns]
        self._check_same_kinds(names)
        rows = batch_rows(len(names))
        # Some programs leave a folder's key in its files too, and others take it out.
        in_folders = {name for file in self._files for name in file.keys}.intersection(names)
        keys = {name: self._key_column(name) for name in in_folders}
        for number, (file, labels) in enumerate(zip(self._files, self._ranges(), strict=True)):
            with blaming(file.path):
                for batch in file.batches(names, rows):
                    if not file.metadata.index_fields:
                        batch.index, labels = labels[: len(batch)], labels[len(batch) :]
                    own = np.full(len(batch), number)
                    given = {tidy(k): keys[k].take(own) for k in file.keys if k in keys}
                    yield work(batch.assign(given))

    def _key_column(self, name: str) -> Column:
        """A value for each file."""
        texts = [file.keys.get(name) for file in self._files]
        first = next(file for file in self._files if name in file.keys)
        return key_column(name, texts, first.metadata.note(name))

    def _ranges(self) -> list[pd.RangeIndex]:
        """Each file's index, unless it has one in a column."""
        sizes = [file.n_rows for file in self._files]
        stored: list[Any] = [file.metadata.range for file in self._files]
        whole = stored[0]
        if whole is None or len(whole) != self.n_rows:
            whole = pd.RangeIndex(self.n_rows)
        ends = pairwise(np.cumsum([0, *sizes]).tolist())
        shares = [whole[start:stop] for start, stop in ends]
        fits = [own is not None and len(own) == n > 0 for own, n in zip(stored, sizes, strict=True)]
        # Parts that each count from the same number were not cut from one frame.
        starts = [own.start for own, fit in zip(stored, fits, strict=True) if fit]
        if len(set(starts)) < len(starts):
            return shares
        return [own if fit else share for own, fit, share in zip(stored, fits, shares, strict=True)]

    def _check_same_kinds(self, names: list[str]) -> None:
        for name in names:
            examples = {file.kinds[name]: file.path for file in self._files if file.kinds[name]}
            if len(examples) > 1:
                found = " and ".join(f"{kind} in {path}" for kind, path in examples.items())
                raise ValueError(f"Column {quoted(name)} holds {found}.")


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Names the file in any error about its content."""
    import pyarrow as pa

    try:
        yield
    except (MemoryError, FileNotFoundError, PermissionError):
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path}: It cannot be read as Parquet. {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_metadata(file: Any) -> TableMetadata:
    import pyarrow as pa

    schema = file.schema_arrow
    if encoded := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))
        # A program that rewrote the file may have copied this entry unread.
        if written.names == schema.names:
            schema = written.with_metadata(schema.metadata or {})
    metadata = TableMetadata(schema)
    factors = {field.name for field in file.schema_arrow if pa.types.is_dictionary(field.type)}
    if factors and file.num_row_groups:
        # Only the dictionary's page has the order of the levels.
        for column in map(file.metadata.row_group(0).column, range(file.metadata.num_columns)):
            if column.path_in_schema in factors and not column.has_dictionary_page:
                metadata.forget_order(column.path_in_schema)
    return metadata


def _check_same_columns(file: _File, first: _File) -> None:
    lacks = [name for name in first.kinds if name not in file.kinds]
    adds = [name for name in file.kinds if name not in first.kinds]
    causes = [
        f"{verb} {listing(names)}" for verb, names in (("lacks", lacks), ("adds", adds)) if names
    ]
    if causes:
        raise ValueError(f"{file.path}: Unlike {first.path}, it {' and '.join(causes)}.")


def _kind(arrow_type: Any) -> str | None:
    from pyarrow import types

    if types.is_dictionary(arrow_type):
        return _kind(arrow_type.value_type)
    if (
        types.is_integer(arrow_type)
        or types.is_floating(arrow_type)
        or types.is_decimal(arrow_type)
    ):
        return "numbers"
    if types.is_null(arrow_type):
        return None
    if types.is_date(arrow_type) or types.is_timestamp(arrow_type):
        return "dates with a time zone" if getattr(arrow_type, "tz", None) else "dates"
    if types.is_time(arrow_type):
        return "times of day"
    return "text" if "string" in str(arrow_type) else str(arrow_type).partition("[")[0]


def _version(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
