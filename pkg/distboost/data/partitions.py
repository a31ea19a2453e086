"""The columns that a Parquet folder has in the names of its subfolders, such as ``year=2020``."""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from distboost.data.arrays import read_column
from distboost.data.arrow import is_ordered
from distboost.data.columns import Column, Labels

_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"
#: As programs write a number. With a leading zero it is a code.
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?|nan|NaN", re.ASCII)
_NUMBER_TYPES = ("int", "uint", "float", "decimal")


def folder_keys(path: Path) -> dict[str, str | None]:
    """The keys as text. pyarrow would make 1 of 01 whatever the files say, and text of 0.5."""
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {unquote(k): None if text == _MISSING_KEY else unquote(text) for k, text in pairs}


def key_column(name: str, texts: list[str | None], entry: dict[str, Any] | None) -> Column:
    """Of the type that pandas noted in ``entry``, or else of the type that all the keys spell."""
    entry = entry or {}
    stated = str(entry.get("pandas_type", ""))
    may_be_numbers = not stated or stated.startswith((*_NUMBER_TYPES, "categorical"))
    values: list[Any] = texts
    if may_be_numbers and all(text is None or _NUMBER.fullmatch(text) for text in texts):
        values = [None if text is None else Decimal(text) for text in texts]
    elif stated == "timedelta" or str(entry.get("numpy_type")).startswith("timedelta64"):
        ticks = np.array(["NaT" if text is None else int(text) for text in texts], object)
        return read_column(name, ticks.astype(entry["numpy_type"]))
    column = read_column(name, np.array(values, dtype=object))
    if stated == "categorical":
        if is_ordered(entry) and isinstance(column, Labels) and len(column.levels) > 1:
            raise ValueError(
                f"Column {name!r} was an ordered categorical, but the names of folders do not keep "
                "its order. Partition by another column, or by its codes."
            )
        return replace(column.labels(), origin="category", ordered=is_ordered(entry))
    if isinstance(column, Labels):
        return replace(column, origin="category") if column.origin == "text" else column
    if column.clock and stated.startswith("date"):
        zone = (entry.get("metadata") or {}).get("timezone")
        dates = column.clock.index(column.values)
        return read_column(name, dates.tz_convert(zone).array if zone else dates.values)
    return column
