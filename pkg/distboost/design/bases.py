"""Sparse bases: B-splines, indicators and their row-wise products."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BSpline

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost._util.limits import MAX_KNOTS
from distboost._util.saved import require
from distboost.design.learners import Basis

#: From so many rows on, the values of a cubic spline are faster to work out than to fetch.
_MANY_ROWS = 16_384


class CubicBasis(Basis):
    """Cubic B-splines, kept as their arguments. The joint fit never asks for all their values."""

    def __init__(self, x: Floats, knots: Floats, starts: NDArray[np.int32]) -> None:
        self.x, self.knots = x, knots
        vars(self).update(starts=starts, n_columns=len(knots) - 4)

    @cached_property
    def values(self) -> Floats:
        return _core.evaluate_splines(self.x, self.knots, 3, True)[1][:, None]

    def take(self, rows: Ints) -> CubicBasis:
        return CubicBasis(self.x[rows], self.knots, self.starts[rows])


@dataclass(frozen=True)
class SplineAxis:
    """B-splines between two boundary knots, with a count or a list of interior ones.

    Beyond the boundary they repeat if cyclic, and otherwise follow the tangent or a secant.
    """

    low: float
    high: float
    knots: int | tuple[float, ...]
    degree: int
    cyclic: bool
    #: If given, the secant over half this distance inside goes on for this far, and then is flat.
    reach: float | None = None
    #: Given if the knots follow the data: two values and a scale. Beyond those two the axis is
    #: compressed like a logarithm.
    fences: tuple[float, ...] = ()

    @property
    def n_knots(self) -> int:
        return self.knots if isinstance(self.knots, int) else len(self.knots)

    @property
    def n_columns(self) -> int:
        return self.n_knots + 1 + (0 if self.cyclic else self.degree)

    @cached_property
    def grid(self) -> Floats:
        """All knots, on a scale where the boundary knots are 0 and 1."""
        spans, degree = self.n_knots + 1, self.degree
        grid = np.arange(-degree, spans + degree + 1) / spans
        if not isinstance(self.knots, int):
            grid[degree + 1 : degree + spans] = self.to_unit(np.array(self.knots))
            if self.cyclic:
                grid[:degree] = grid[spans : spans + degree] - 1
                grid[degree + spans + 1 :] = grid[degree + 1 : 2 * degree + 1] + 1
            elif self.fences:
                # Beside a narrow first or last span, distant outer knots make the basis singular.
                steps = np.arange(1, degree + 1)
                grid[:degree] = -steps[::-1] * grid[degree + 1]
                grid[-degree:] = 1 + steps * (1 - grid[-degree - 2])
        grid.flags.writeable = False
        return grid

    def centres(self) -> Floats:
        """The Greville abscissae: coefficients that are linear in these give a straight line."""
        if self.cyclic or self.degree == 0:
            return np.arange(float(self.n_columns))
        window = np.ones(self.degree) / self.degree
        return np.convolve(self.grid[1:-1], window, "valid") * (self.n_knots + 1)

    def basis(self, x: Floats) -> Basis:
        grid, width = self.grid, self.degree + 1
        if len(x) == 0:
            return Basis(np.empty((0, 1), np.int32), np.empty((0, 1, 1)), self.n_columns)
        if (
            self.reach is not None
            and not self.cyclic
            and (x.min() < self.low or x.max() > self.high)
        ):
            return self._continued(x, self.reach)
        unit = self.to_unit(x)
        is_long_cubic = self.degree == 3 and not self.cyclic and len(x) >= _MANY_ROWS
        if is_long_cubic and unit.min() >= 0 and unit.max() <= 1:
            starts = _core.evaluate_splines(unit, grid, 3, False)[0]
            return CubicBasis(unit, grid, starts[:, None])
        inside = unit % 1.0 if self.cyclic else unit.clip(0.0, 1.0)
        # SciPy's design_matrix takes five times as long, which would be a fifth of a large fit.
        starts, values = _core.evaluate_splines(inside, grid, self.degree, True)
        if self.cyclic:
            wrapped = (starts[:, None] + np.arange(width, dtype=np.int32)) % self.n_columns
            return Basis(wrapped, values[:, :, None], self.n_columns)
        if self.degree > 0 and (unit != inside).any():
            for end, knots in ((0.0, grid[: 2 * width]), (1.0, grid[-2 * width :])):
                tangent = BSpline(knots, np.eye(width), self.degree)(end, nu=1)
                beyond = inside == end
                values[beyond] += (unit[beyond, None] - end) * tangent
        return Basis(starts[:, None], values[:, None, :], self.n_columns)

    def curvature_penalty(self) -> Floats:
        """Second differences for uneven cubic knots, which still leave a straight line free.

        Each second derivative is scaled by the squared spacing of the knots around it, so the
        spline bends freely where they are dense and is stiff where they are sparse.
        """
        grid = self.grid
        slopes = np.diff(np.eye(self.n_columns), axis=0) / (grid[4:-1] - grid[1:-4])[:, None]
        spans = (grid[4:-2] - grid[2:-4])[:, None]
        widths = np.convolve(np.pad(np.diff(grid[3:-3]), 1, "edge"), [0.5, 0.5], "valid")[:, None]
        root = np.diff(slopes, axis=0) / spans * widths**2
        return root.T @ root

    def to_unit(self, x: Floats) -> Floats:
        low, high = self._ends
        return (self._bent(x, np.arcsinh) - low) / (high - low)

    def from_unit(self, unit: Floats) -> Floats:
        low, high = self._ends
        return self._bent(low + unit * (high - low), np.sinh)

    def validate(self) -> None:
        places = [self.low, *(() if isinstance(self.knots, int) else self.knots), self.high]
        require((np.diff(places) > 0).all() and 0 <= self.n_knots <= MAX_KNOTS, "knots")
        require(self.n_knots >= self.degree * self.cyclic and (self.reach or 0) >= 0, "knots")
        require(not self.fences or (len(self.fences) == 3 and self.fences[2] > 0), "fences")

    @cached_property
    def _ends(self) -> Floats:
        return self._bent(np.array([self.low, self.high]), np.arcsinh)

    def _bent(self, x: Floats, function: Callable[[Floats], Floats]) -> Floats:
        if not self.fences:
            return x
        below, above, scale = self.fences
        if len(x) and below <= x.min() and x.max() <= above:
            return x
        inside = x.clip(below, above)
        return inside + scale * function((x - inside) / scale)

    def _continued(self, x: Floats, reach: float) -> Basis:
        inside = x.clip(self.low, self.high)
        edge, beyond = self.basis(inside), (x - inside).clip(-reach, reach)
        if reach == 0:
            return edge
        back = self.basis((inside - np.sign(beyond) * reach / 2).clip(self.low, self.high))
        times = (2 * np.abs(beyond) / reach)[:, None, None]
        values = np.hstack([edge.values * (1 + times), -back.values * times])
        return Basis(np.hstack([edge.starts, back.starts]), values, self.n_columns)


def number_basis(values: Floats) -> Basis:
    return Basis(np.zeros((len(values), 1), np.int32), np.array(values).reshape(-1, 1, 1), 1)


def indicator_basis(codes: NDArray[np.int32], n_columns: int) -> Basis:
    """A one in the column of each row's code; a row of zeros for a negative code."""
    starts = np.maximum(codes, 0).astype(np.int32)[:, None]
    return Basis(starts, (codes >= 0).astype(np.float64)[:, None, None], n_columns)


def side_by_side(bases: Sequence[Basis]) -> Basis:
    """The columns of several bases whose runs are equally long."""
    firsts = np.cumsum([0, *(basis.n_columns for basis in bases)]).tolist()
    starts = [basis.starts + first for basis, first in zip(bases, firsts, strict=False)]
    return Basis(np.hstack(starts), np.hstack([basis.values for basis in bases]), firsts[-1])


def row_products(outer: Basis, inner: Basis) -> Basis:
    """The Kronecker product of each pair of rows; ``inner``'s column runs fastest."""
    n_rows, outer_runs, outer_width = outer.values.shape
    n_runs = outer_runs * outer_width * inner.values.shape[1]
    blocks = outer.starts[:, :, None] + np.arange(outer_width, dtype=np.int32)
    starts = blocks[..., None] * inner.n_columns + inner.starts[:, None, None, :]
    values = outer.values[..., None, None] * inner.values[:, None, None, :, :]
    return Basis(
        np.ascontiguousarray(starts.reshape(n_rows, n_runs)),
        np.ascontiguousarray(values.reshape(n_rows, n_runs, inner.values.shape[2])),
        outer.n_columns * inner.n_columns,
    )
