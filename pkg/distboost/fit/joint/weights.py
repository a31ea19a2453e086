"""How much evidence the weights of a joint fit stand for."""

from __future__ import annotations

import numpy as np

from distboost.data import Rows
from distboost.families import Family
from distboost.formula import ModelSpec
from distboost.terms import Number
from distboost.terms.base import variables_of

#: Whole weights that average more than this stand for the people behind a sample, not for copies.
_MOST_COPIES = 10


def unit_weight(rows: Rows, spec: ModelSpec, family: Family) -> float | None:
    """None for copies. Sampling weights are scaled to add up to Kish's effective sample size."""
    used = rows.weights[rows.weights > 0]
    is_discrete = getattr(family, "discrete", False)
    are_whole = (used == used.round()).all()
    if are_whole and (used.mean() <= _MOST_COPIES or (is_discrete and _is_table(rows, spec))):
        return None
    relative = used / used.max()
    return float(used.max() * (relative @ relative) / relative.sum())


def _is_table(rows: Rows, spec: ModelSpec) -> bool:
    """A contingency table has more rows than its covariates have cells, and no row twice."""
    used, size = rows.weights > 0, 1
    columns = [*rows.response[used].T, *rows.offsets[used].T]
    for variable in variables_of(spec.terms).values():
        read = variable.values if isinstance(variable, Number) else variable.codes
        columns.append(read(rows.frame)[used])
        size *= len(np.unique(columns[-1]))
        if size >= np.count_nonzero(used):
            return False
    return len(np.unique(np.column_stack(columns), axis=0)) == np.count_nonzero(used)
