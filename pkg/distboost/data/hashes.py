"""Names for rows that follow from their values, and so from no order or partition of the rows."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from distboost.data.columns import Column, Labels
from distboost.data.frame import Frame

Hashes = NDArray[np.uint64]


def column_hashes(column: Column) -> Hashes:
    """The same for a number of any type and for a level of any code. Zero where missing."""
    if isinstance(column, Labels):
        levels = hash_array(np.array(column.levels, object), categorize=False)
        return np.append(levels, np.uint64(0))[column.codes]
    # Adding zero makes one number of 0.0 and -0.0.
    values = column.floats() + 0.0
    return np.where(np.isnan(values), np.uint64(0), hash_array(~values.view(np.uint64)))


def joint_hashes(columns: Iterable[Hashes], n_rows: int) -> Hashes:
    hashes = np.zeros(n_rows, np.uint64)
    for own in columns:
        hashes = (hashes ^ (hashes >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + own
    return hash_array(hashes)


def row_hashes(frame: Frame, names: Iterable[str]) -> Hashes:
    return joint_hashes((column_hashes(frame[name]) for name in names), len(frame))
