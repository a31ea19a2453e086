"""The bridge to R. It needs R and ``pip install "distboost[r]"``; R starts at the first call.

========================================================  ==========================================
For                                                       R needs
========================================================  ==========================================
Data frames, lists and ``.rds`` files                     no package
``db.r.family``, and ``db.r.crosscheck`` of a likelihood  gamlss.dist; for ``GEV`` and ``GPD`` also
                                                          evd, and for ``TW`` mgcv
``db.r.crosscheck`` of a path                             gamlss.dist and mboost
========================================================  ==========================================

Values reach R as objects. Names, levels and formulas are never pasted into R code.

An R data frame, named list or matrix is accepted wherever data is.

====================================  =======================================================
In R                                  Becomes
====================================  =======================================================
Double, integer, ``integer64``        A number
Factor, ordered factor                A categorical with the same levels, ordered if it was
Character, logical                    Text, truth values
``Date``, ``POSIXct``                 A datetime in UTC. As a term it counts days.
A matrix column, as from ``scale()``  One column; if it is wider, ``name.part`` for each part
``NA`` of any type                    Missing
Row names                             The index
====================================  =======================================================

With ``keep()`` or ``select=False``, a factor's first level is the reference, as after
``relevel()``.
"""

from distboost.data.r_frames import to_pandas
from distboost.families.callback.gamlss_dist import RFamily, family
from distboost.r.check import crosscheck
from distboost.r.export import parameters, to_list, write_rds

__all__ = ["RFamily", "crosscheck", "family", "parameters", "to_list", "to_pandas", "write_rds"]
