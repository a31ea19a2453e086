"""``bbs`` and ``bspatial``: P-splines in one number or two."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Floats
from distboost._util.limits import MAX_DEGREE, MAX_KNOTS, check_limit
from distboost._util.messages import listing, quoted
from distboost.data import Frame
from distboost.design import Basis, bases, penalties
from distboost.design.bases import SplineAxis
from distboost.design.knots import following, reach_of, with_whole_period
from distboost.terms.base import Term
from distboost.terms.builder import Builder, Options, TermKind, is_whole
from distboost.terms.penalised import Bins, Effect, centred_matrices
from distboost.terms.syntax import Call
from distboost.terms.variables import Number

SPLINE_OPTIONS = ("knots", "boundary.knots", "degree", "differences")
#: On each axis of a surface in a joint fit, unless the user gives a number.
_SURFACE_KNOTS = 9


class Splines(Effect):
    """P-splines in one number, or their tensor product in two. ``shapes`` has one per axis."""

    _follows_data = False

    def __init__(
        self,
        numbers: tuple[Number, ...],
        axes: tuple[bases.SplineAxis, ...],
        differences: int,
        center: bool,
        shapes: tuple[str, ...],
    ) -> None:
        self.numbers, self.axes, self.shapes = numbers, axes, shapes
        self.differences, self.center = differences, center
        self.sizes = tuple(axis.n_columns for axis in axes)
        self.n_columns = math.prod(self.sizes)
        self.row_width = math.prod(axis.degree + 1 for axis in axes)
        self._free = (min(differences, 1) if axes[0].cyclic else differences) ** len(axes)
        self.nullity = 0 if center else self._free
        self.dense = center or any(shape != "none" for shape in shapes)
        self.spans_constant = differences > 0 and not center

    def basis(self, frame: Frame) -> Basis:
        pairs = zip(self.axes, self.numbers, strict=True)
        return reduce(bases.row_products, (axis.basis(x.values(frame)) for axis, x in pairs))

    def matrices(self) -> tuple[Floats, Floats | None]:
        penalty = penalties.difference_penalty(self.sizes, self.differences, self.axes[0].cyclic)
        if self._follows_data:
            penalty = self.axes[0].curvature_penalty()
        return centred_matrices(penalty, self._free) if self.center else (penalty, None)

    def names(self) -> list[str]:
        return list(map(",".join, itertools.product(*(map(str, range(n)) for n in self.sizes))))

    def constraint(self) -> Floats | None:
        rows = [
            penalties.along_axis(
                penalties.shape_constraint(shape, self.axes[axis].centres()), self.sizes, axis
            )
            for axis, shape in enumerate(self.shapes)
            if shape != "none"
        ]
        return sparse.vstack(rows).toarray() if rows else None

    def adapted_axes(self, frame: Frame, typed: Container[str]) -> tuple[SplineAxis, ...]:
        is_curve = len(self.axes) == 1
        has_own_knots = "knots" in typed or "lambda" in typed
        is_standard = is_curve and self.differences == 2 and self.axes[0].degree == 3
        axes = []
        for axis, number in zip(self.axes, self.numbers, strict=True):
            distinct = np.unique(number.values(frame))
            if "boundary.knots" in typed or len(distinct) < 2:
                pass
            elif axis.cyclic:
                axis = axis if number.cycle else with_whole_period(axis, distinct)
            elif is_standard and not has_own_knots:
                bends = {"convex", "concave"}.intersection(self.shapes)
                axis = following(axis, distinct, axis.n_knots, compress=not bends)
            if not (is_curve or has_own_knots):
                axis = replace(axis, knots=_SURFACE_KNOTS)
            axes.append(replace(axis, reach=reach_of(distinct) if is_curve else 0.0))
        return tuple(axes)

    def takes(self, axes: tuple[SplineAxis, ...]) -> bool:
        return len(axes) == len(self.axes) and all(
            (new.degree, new.cyclic) == (old.degree, old.cyclic)
            and self.differences < new.n_columns <= old.n_columns
            for new, old in zip(axes, self.axes, strict=True)
        )

    def on_axes(self, axes: tuple[SplineAxis, ...], trend_goes_on: bool) -> Splines:
        axes = axes if trend_goes_on else tuple(replace(axis, reach=0.0) for axis in axes)
        adapted = Splines(self.numbers, axes, self.differences, self.center, self.shapes)
        adapted._follows_data = isinstance(self.axes[0].knots, int) and not isinstance(
            axes[0].knots, int
        )
        return adapted

    def bins(self, frame: Frame) -> tuple[Bins, Basis] | None:
        values = self.numbers[0].values(frame)
        # Two binned terms' table of cross-products should be small beside the rows.
        most = max(self.n_columns, math.isqrt(len(values)) // 2)
        if len(self.axes) > 1 or len(np.unique(values[: 4 * most])) > most:
            return None
        if len(distinct := np.unique(values)) > most:
            return None
        return Bins(self.numbers[0], distinct), self.axes[0].basis(distinct)

    def bounded_numbers(self) -> Sequence[Number]:
        pairs = zip(self.numbers, self.axes, strict=True)
        return [replace(x, low=axis.low, high=axis.high) for x, axis in pairs if not axis.cyclic]

    def notes(self, label: str) -> list[str]:
        periods = " and ".join(f"{axis.high - axis.low:g}" for axis in self.axes if axis.cyclic)
        return [f"{label} has a period of {periods}."] if periods else []


def _bbs(builder: Builder, call: Call, options: Options) -> Term:
    return spline_term(builder, call, options, 4.0, ())


def _bspatial(builder: Builder, call: Call, options: Options) -> Term:
    if len(call.arguments) != 2:
        raise ValueError("bspatial() takes two columns, the coordinates.")
    return spline_term(builder, call, options, 6.0, ())


def spline_term(
    builder: Builder, call: Call, options: Options, df: float, shapes: tuple[str, ...]
) -> Term:
    if len(call.arguments) > 2:
        raise ValueError("a spline takes one or two columns; name its options.")
    numbers = tuple(builder.number(node) for node in call.arguments)
    knots = per_axis(options, "knots", call, 20, lambda value: _is_nested(value, call))
    bounds = per_axis(options, "boundary.knots", call, None, _has_lists)
    axes = tuple(_axis(*each, options) for each in zip(numbers, knots, bounds, strict=True))
    differences = options.whole("differences", 2, MAX_DEGREE)
    if min(axis.n_columns for axis in axes) <= differences:
        raise ValueError(f"there are too few knots for differences of order {differences}.")
    effect = Splines(numbers, axes, differences, options.flag("center", False), shapes)
    kind = "smooth" if len(axes) == 1 else "spatial"
    return builder.penalised(kind, effect, options.smoothness(df), builder.by(options))


def per_axis(
    options: Options, name: str, call: Call, default: Any, is_split: Callable[[Any], bool]
) -> list[Any]:
    """An option's value for each column of the call, given once, in order or by name."""
    value = options.value(name, default)
    names = [getattr(node, "name", node.key) for node in call.arguments]
    if isinstance(value, dict):
        if not set(value) <= set(names):
            options.refuse(name, f"named after {listing(names)}")
        return [value.get(axis, default) for axis in names]
    if not is_split(value):
        return [value] * len(names)
    if len(value) != len(names):
        options.refuse(name, "given once, or once for each column")
    return list(value)


def _has_lists(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, list) for item in value)


def _is_nested(knots: Any, call: Call) -> bool:
    """Whether ``knots`` has an entry per axis: ``list(6, 8)`` has, ``c(6, 8)`` gives positions."""
    node = call.keywords.get("knots")
    return _has_lists(knots) or (isinstance(node, Call) and node.function == "list")


def _axis(number: Number, knots: Any, bounds: Any, options: Options) -> SplineAxis:
    name, show = quoted(number.node.text), number.show
    knots, bounds = number.read(knots), number.read(bounds)
    if bounds is not None and not (_is_increasing(bounds) and len(bounds) == 2):
        options.refuse("boundary.knots", "two increasing numbers")
    cyclic, degree = options.flag("cyclic", False), options.whole("degree", 3, MAX_DEGREE)
    low, high = bounds or (number.cycle if cyclic else None) or (number.low, number.high)
    if low == high:
        raise ValueError(f"{name} is constant, so it has no smooth effect.")
    if not math.isfinite(high - low):
        raise ValueError(f"the range of {name} is too wide to compute with; rescale it.")
    # In a float32 column, a boundary's own value may lie just outside it.
    slack = float(np.finfo(np.float32).eps)
    if not cyclic and (
        low - number.low > slack * abs(low) or number.high - high > slack * abs(high)
    ):
        span = f"{show(number.low)} to {show(number.high)}"
        raise ValueError(f"{name} runs from {span}, beyond the boundary knots.")
    if isinstance(knots, list):
        check_limit(len(knots), MAX_KNOTS, "it", "knots")
        if not _is_increasing([low, *knots, high]):
            options.refuse(
                "knots", f"a count, or increasing values between {show(low)} and {show(high)}"
            )
    elif not is_whole(knots, MAX_KNOTS):
        options.refuse("knots", f"a list, or a count up to the limit of {MAX_KNOTS:,}")
    axis = SplineAxis(
        low, high, tuple(knots) if isinstance(knots, list) else int(knots), degree, cyclic
    )
    if cyclic and axis.n_knots < degree:
        raise ValueError(f"a cyclic spline of degree {degree} needs at least {degree} knots.")
    return axis


def _is_increasing(values: Any) -> bool:
    if not isinstance(values, list) or not all(isinstance(value, float) for value in values):
        return False
    return all(a < b for a, b in itertools.pairwise(values))


BBS = TermKind("bbs", (*SPLINE_OPTIONS, "center", "cyclic"), _bbs, smooths=True)
BSPATIAL = TermKind("bspatial", BBS.options, _bspatial)
