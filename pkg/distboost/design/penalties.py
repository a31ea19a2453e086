"""Penalty and constraint matrices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from distboost._arrays import Floats

#: For each of bmono's constraints, the order of the differences it bounds and their sign.
SHAPES = {
    "increasing": (1, 1.0),
    "decreasing": (1, -1.0),
    "convex": (2, 1.0),
    "concave": (2, -1.0),
    "positive": (0, 1.0),
    "negative": (0, -1.0),
}


@lru_cache(maxsize=8)
def difference_penalty(sizes: tuple[int, ...], order: int, cyclic: bool) -> Floats:
    """The sum of squared differences along each axis of a grid of coefficients.

    The matrix is read-only, because a model's splines nearly always share one.
    """
    total = sparse.csr_array((np.prod(sizes),) * 2)
    for axis, size in enumerate(sizes):
        differences = np.eye(size)
        for _ in range(order):
            differences = (np.roll(differences, -1, axis=0) - differences)[: None if cyclic else -1]
        root = along_axis(differences, sizes, axis)
        total += root.T @ root
    penalty = total.toarray(order="C")
    penalty.flags.writeable = False
    return penalty


def along_axis(matrix: Floats, sizes: Sequence[int], axis: int) -> sparse.csr_array:
    """``matrix`` applied to every line of a grid along one axis."""
    before, after = int(np.prod(sizes[:axis])), int(np.prod(sizes[axis + 1 :]))
    return sparse.kron(
        sparse.kron(sparse.eye_array(before), matrix), sparse.eye_array(after), "csr"
    )


def graph_penalty(n_regions: int, borders: Sequence[tuple[int, int]]) -> Floats:
    """The sum of squared differences across borders, each listed once."""
    penalty = np.zeros((n_regions, n_regions))
    first, second = np.array(borders, dtype=np.intp).reshape(-1, 2).T
    penalty[first, second] = penalty[second, first] = -1.0
    np.fill_diagonal(penalty, -penalty.sum(axis=1))
    return penalty


def penalised_directions(penalty: Floats, nullity: int) -> Floats:
    """T with T'KT = I, whose columns span all that the penalty K does not leave free."""
    values, vectors = np.linalg.eigh(penalty)
    values = np.maximum(values[nullity:], np.finfo(np.float64).eps * values[-1])
    return np.ascontiguousarray(vectors[:, nullity:] / np.sqrt(values))


def shape_constraint(shape: str, positions: Floats) -> Floats:
    """C such that Cb >= 0 gives this shape to coefficients b at these positions."""
    order, sign = SHAPES[shape]
    rows = np.eye(len(positions))
    if order > 0:
        rows = np.diff(rows, axis=0) / np.diff(positions)[:, None]
    return sign * (np.diff(rows, axis=0) if order == 2 else rows)
