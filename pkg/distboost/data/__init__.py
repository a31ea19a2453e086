"""Users' data, read into plain columns and checked."""

from distboost.data.frame import Frame
from distboost.data.sources import as_frame, frame_from_arrays, frame_from_exog, frame_from_rows
from distboost.data.summaries import ColumnSummary

__all__ = [
    "ColumnSummary",
    "Frame",
    "as_frame",
    "frame_from_arrays",
    "frame_from_exog",
    "frame_from_rows",
]
