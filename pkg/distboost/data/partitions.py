"""The columns that a Parquet folder has in the names of its subfolders, such as ``year=2020``."""

from __future__ import annotations

import datetime
import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from distboost.data.arrays import read_column
from distboost.data.arrow import Note, array_of
from distboost.data.columns import Column, Labels

_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"
#: As programs write a number. With a leading zero it is a code.
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?|nan|NaN", re.ASCII)
_NUMBER_TYPES = ("int", "uint", "float", "decimal")


def folder_keys(path: Path) -> dict[str, str | None]:
    """The keys as text. pyarrow would make 1 of 01 whatever the files say, and text of 0.5."""
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {unquote(k): None if text == _MISSING_KEY else unquote(text) for k, text in pairs}


def key_column(name: str, texts: list[str | None], note: Note) -> Column:
    """Of the type that was noted, or else of the type that all the keys spell."""
    may_be_numbers = not note.kind or note.kind.startswith((*_NUMBER_TYPES, "categorical"))
    values: list[Any] = texts
    if may_be_numbers and all(text is None or _NUMBER.fullmatch(text) for text in texts):
        values = [text and Decimal(text) for text in texts]
    elif note.kind == "time":
        values = [text and datetime.time.fromisoformat(text[:15]) for text in texts]
    elif note.dtype.startswith("timedelta64"):
        ticks = np.array(["NaT" if text is None else int(text) for text in texts], object)
        return read_column(name, ticks.astype(note.dtype))
    column = read_column(name, np.array(values, dtype=object))
    if isinstance(column, Labels):
        # The names of folders do not keep the order of levels that are text.
        is_factor = column.origin == "text" or note.kind == "categorical"
        return replace(column, origin="category") if is_factor else column
    if column.clock and column.clock.is_date and note.kind.startswith(("date", "categorical")):
        dates = column.clock.index(column.values)
        column = read_column(name, array_of(dates.tz_convert(note.zone) if note.zone else dates))
    elif note.kind in ("float32", "float16"):
        column = read_column(name, column.values.astype(note.kind))
    if note.kind == "categorical":
        return replace(column.labels(), origin="category", ordered=note.ordered)
    return column
