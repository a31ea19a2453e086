"""How much evidence the weights of a joint fit stand for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from distboost.data import Rows
from distboost.families import Family
from distboost.formula import ModelSpec
from distboost.terms import Number
from distboost.terms.base import variables_of

#: Whole weights that average more than this stand for the people behind a sample, not for copies.
_MOST_COPIES = 10


def unit_weight(
    rows: Rows, spec: ModelSpec, family: Family, total: Callable[[Any], Any] | None = None
) -> float | None:
    """None for copies. Sampling weights are scaled to add up to Kish's effective sample size.

    If the rows are a sample, with the largest weight, ``total`` sums over all the parts.
    """
    largest = rows.weights.max()
    work = partial(_weight_sums, largest)
    count, fractions, weight, squares = work(rows) if total is None else total(work)
    is_discrete, is_small = getattr(family, "discrete", False), weight <= _MOST_COPIES * count
    if not fractions and (is_small or (is_discrete and _is_table(rows, spec, count))):
        return None
    return float(largest * squares / (weight / largest))


def _weight_sums(largest: float, rows: Any) -> tuple[int, int, float, float]:
    used = rows.weights[rows.weights > 0]
    relative = used / largest
    return len(used), int(np.count_nonzero(used != used.round())), used.sum(), relative @ relative


def _is_table(rows: Rows, spec: ModelSpec, count: int) -> bool:
    """A contingency table has more rows than its covariates have cells, and no row twice."""
    used, size = rows.weights > 0, 1
    columns = [*rows.response[used].T, *rows.offsets[used].T]
    for variable in variables_of(spec.terms).values():
        read = variable.values if isinstance(variable, Number) else variable.codes
        columns.append(read(rows.frame)[used])
        size *= len(np.unique(columns[-1]))
        if size >= count:
            return False
    return len(np.unique(np.column_stack(columns), axis=0)) == np.count_nonzero(used)
