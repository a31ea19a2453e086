"""The bridge to R. It needs R and ``pip install "distboost[r]"``; R starts at the first call."""

from distboost.r.check import crosscheck
from distboost.r.export import parameters, to_list, write_rds
from distboost.r.families import RFamily, family
from distboost.r.frames import to_pandas

__all__ = ["RFamily", "crosscheck", "family", "parameters", "to_list", "to_pandas", "write_rds"]
