"""Users' data, read into plain columns, checked, and split into folds."""

from distboost.data.columns import Column, Labels, Numbers, level_name, tidy
from distboost.data.frame import Frame
from distboost.data.rows import Rows
from distboost.data.sources import as_frame, backticked, frame_from_arrays, frame_from_rows
