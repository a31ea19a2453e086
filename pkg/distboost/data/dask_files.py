"""The files behind a partition of a Dask frame, so that an error can name them.

Dask keeps no list of them, so they are sought among the arguments of the partition's tasks.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from typing import Any

from distboost.data.parquet import ParquetData

_DATA_FILE = re.compile(r"[^\n]+/[^\n/]+\.(?:parquet|parq|pq|csv|tsv|txt|orc|jsonl?)(?:\.\w{1,4})?")
_MOST_SHOWN = 3


def describe_partition(
    partitions: Sequence[Any], number: int, columns: Collection[str], since: float
) -> str:
    """``partitions`` are Dask's delayed ones, which were first read at the time ``since``."""
    files = _files_of(partitions[number])
    if len(files) > 1:
        files = [path for path in files if _is_suspect(path, columns, since)] or files
    shown = ", ".join(files[:_MOST_SHOWN])
    shown += f" and {len(files) - _MOST_SHOWN:,} more" * (len(files) > _MOST_SHOWN)
    return f"partition {number} of the Dask frame" + f" (read from {shown})" * bool(files)


def _files_of(partition: Any) -> list[str]:
    import cloudpickle  # type: ignore[import-untyped]
    from dask.optimization import cull

    texts: set[str] = set()

    class Finder(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if isinstance(value, str | os.PathLike):
                texts.add(str(value))
            # A frame in memory may hold the names of files, but was not read from them.
            return 0 if hasattr(value, "dtype") or hasattr(value, "dtypes") else None

    with open(os.devnull, "wb") as nowhere:
        Finder(nowhere).dump(cull(dict(partition.dask), [partition.key])[0])
    found = (own for own in texts if _DATA_FILE.fullmatch(own) or os.path.isfile(own))
    return sorted(own for own in found if not own.endswith(".py") and "*" not in own)


def _is_suspect(path: str, columns: Collection[str], since: float) -> bool:
    """Dask may read several small files as one partition. These can be checked if they are here."""
    try:
        if os.path.getmtime(path) > since:
            return True
        is_parquet = path.endswith((".parquet", ".parq", ".pq"))
        return is_parquet and not set(columns) <= set(ParquetData(path).names)
    except (OSError, ValueError):
        return True
