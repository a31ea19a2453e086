"""The kinds of data that need not fit in memory."""

from __future__ import annotations

from typing import Any

from distboost.data.batches import Batches
from distboost.data.dask_frames import DaskData, is_dask_frame
from distboost.data.parquet import ParquetData, is_path


def is_streamed(data: Any) -> bool:
    return is_path(data) or is_dask_frame(data)


def open_batches(data: Any) -> Batches:
    return ParquetData(data) if is_path(data) else DaskData(data)
