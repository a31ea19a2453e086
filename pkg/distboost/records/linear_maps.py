"""A joint fit's coefficients as one vector, and the matrices that act on it.

The vector has the constants and then `Solution.coefficients`. A wide ridge has a single entry, of
value one, which multiplies its whole effect.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Container, Mapping
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Floats, Ints
from distboost.data import Frame
from distboost.design import GroupLearner, Learner, PenalisedLearner
from distboost.design.ridge import RidgeLearner
from distboost.records.base import Pair
from distboost.records.joint import JointRecord
from distboost.records.path import CONSTANT
from distboost.terms import AdditiveTerm
from distboost.terms.kinds.btree import dense_learner

#: BLAS multiplies about so many entries in the time that a sparse product takes for one.
_DENSE = 10


def vector(record: JointRecord) -> Floats:
    own = (
        np.ones(1) if record.term(*p).is_wide else record.coefficients[p] for p in record.updates()
    )
    return np.concatenate([record.constants, *own])


def places(record: JointRecord) -> dict[Pair, Ints]:
    """Where each constant, as the term `CONSTANT`, and each term in use stands in the vector."""
    pairs = [(k, CONSTANT) for k in range(len(record.start))] + record.updates()
    sizes = [1 if j == CONSTANT else record.n_entries(k, j) for k, j in pairs]
    ends = zip(pairs, sizes, accumulate(sizes), strict=True)
    return {pair: np.arange(end - size, end) for pair, size, end in ends}


def predictor_matrix(
    record: JointRecord,
    frame: Frame,
    parameter: int | None,
    terms: Container[int] | None = None,
    given: Mapping[Pair, Learner] | None = None,
) -> sparse.csr_array:
    """From the vector to a predictor in complete rows, without its offset and its bounds.

    For None, to every predictor of the first row, then to those of the next. With ``terms``, to the
    sum of only those; the constant is `CONSTANT` among them. The ``given`` learners stand in for
    their terms' own.
    """
    place, count = places(record), len(frame)
    parts: list[tuple[int, Ints, Floats]] = []
    ends = []
    for asked in range(len(record.start)) if parameter is None else [parameter]:
        for (k, j), own in place.items():
            if k == asked and (terms is None or j in terms):
                learner = (given or {}).get((k, j)) or _learner(record, (k, j), frame)
                parts.append((own[0], *_entries(learner)))
        ends.append(sum(values.shape[1] for *_, values in parts))
    # Every row has as many entries, so they are laid side by side and need no sorting.
    width, end = ends[-1], 0
    index_type = np.int32 if count * width < 2**31 else np.int64
    indices, data = np.empty((count, width), index_type), np.empty((count, width))
    for first, columns, values in parts:
        span = slice(end, end := end + values.shape[1])
        indices[:, span], data[:, span] = first + columns, values
    starts = np.append(0, width * np.arange(count)[:, None] + ends).astype(index_type)
    shape = count * len(ends), sum(map(len, place.values()))
    return sparse.csr_array((data.ravel(), indices.ravel(), starts), shape)


def params_matrix(record: JointRecord) -> tuple[sparse.csr_array, list[Pair]]:
    """From the vector to `params`, and the term of each row. A term not in use has empty rows."""
    place = places(record)
    owners: list[Pair] = []
    entries = []
    for k, parameter in enumerate(record.family.parameters):
        first = len(owners)
        owners.append((k, CONSTANT))
        entries.append((np.full(1, first), place[k, CONSTANT], np.ones(1)))
        for j in record.spec.terms_of[parameter]:
            term = record.term(k, j)
            listed = record.listed(k, j, np.zeros(term.n_coefficients))[0]
            if (k, j) in place and term.is_wide:
                rows = np.append(first, len(owners) + np.arange(len(listed)))
                entries.append((rows, place[k, j].repeat(len(rows)), record.coefficients[k, j]))
            elif (k, j) in place:
                row_of = {name: len(owners) + i for i, name in enumerate(listed)}
                target = np.array([first, *(row_of.get(n, -1) for n in term.coefficient_names())])
                rows, columns, values = _report_entries(term)
                stays = target[rows] >= 0
                entries.append((target[rows[stays]], place[k, j][columns[stays]], values[stays]))
            owners += [(k, j)] * len(listed)
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((values, (rows, columns)), (len(owners), len(vector(record)))), owners


def times_dense(matrix: sparse.sparray, dense: Floats) -> Floats:
    """Their product, by BLAS unless the matrix is so sparse that its zeros would cost more."""
    rows, is_used = sparse.csr_array(matrix), np.zeros(len(dense), np.bool_)
    is_used[rows.indices] = True
    count, width = rows.shape[0], int(is_used.sum())
    if _DENSE * rows.nnz <= count * width:
        return rows @ dense
    columns = (is_used.cumsum(dtype=rows.indices.dtype) - 1).take(rows.indices)
    narrow = sparse.csr_array((rows.data, columns, rows.indptr), (count, width))
    return narrow.toarray() @ dense[is_used]


def as_column(learner: Learner, coefficients: Floats) -> Learner:
    return dense_learner(learner.predict(coefficients)[:, None])


def _learner(record: JointRecord, pair: Pair, frame: Frame) -> Learner:
    if pair[1] == CONSTANT:
        return dense_learner(np.ones((len(frame), 1)))
    learner = (term := record.term(*pair)).learner(frame)
    return as_column(learner, record.coefficients[pair]) if term.is_wide else learner


def _report_entries(term: AdditiveTerm) -> tuple[Ints, Ints, Floats]:
    """`report` as a matrix, with the constant's row first.

    Beyond an intercept and a first level it only copies coefficients, so one probe finds them all.
    """

    def report(coefficients: Floats) -> Floats:
        constant, _, values = term.report(coefficients)
        return np.append(constant, values)

    numbers = np.arange(term.n_coefficients, dtype=np.float64)
    leading = np.column_stack([report(1.0 * (numbers == i)) for i in numbers[:2]])
    copied = report(numbers * (numbers >= 2)).astype(np.intp)
    (rows, columns), others = np.nonzero(leading), np.flatnonzero(copied)
    values = np.append(leading[rows, columns], np.ones(len(others)))
    return np.append(rows, others), np.append(columns, copied[others]), values


def _entries(learner: Learner) -> tuple[Ints, Floats]:
    """The columns and the values of each row of its matrix. A column may recur."""
    if isinstance(learner, PenalisedLearner):
        basis = learner.basis
        shape = len(basis.values), math.prod(basis.values.shape[1:])
        return basis.columns().reshape(shape), basis.values.reshape(shape)
    if isinstance(learner, GroupLearner):
        own = (learner.codes >= 0) * (1.0 if learner.values is None else learner.values)
        columns: Ints = np.column_stack([np.zeros_like(learner.codes), learner.codes + 1])
    elif isinstance(learner, RidgeLearner):
        own, columns = learner.to_array() + learner.origins, np.arange(learner.n_coefficients)
    else:
        own, columns = learner.predict(np.array([0.0, 1.0])), np.arange(2)
    return columns, np.column_stack([np.ones(len(own)), own])


def combined(matrix: Any, rows: list[Ints], weights: Floats) -> Any:
    """The weighted sum of a dense or sparse matrix's rows at these `places`."""
    return reduce(operator.add, (w * matrix[own] for own, w in zip(rows, weights, strict=True)))
