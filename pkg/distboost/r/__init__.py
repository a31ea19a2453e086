"""The bridge to R. It needs R and ``pip install "distboost[r]"``; R starts at the first call."""

from distboost.data.r_frames import to_pandas
from distboost.families.callback.gamlss_dist import RFamily, family
from distboost.r.check import crosscheck
from distboost.r.export import parameters, to_list, write_rds

__all__ = ["RFamily", "crosscheck", "family", "parameters", "to_list", "to_pandas", "write_rds"]
