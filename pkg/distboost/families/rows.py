"""Calls into the core's row-wise functions, with NumPy's broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distboost._arrays import Floats, Ints


def as_floats(values: ArrayLike) -> Floats:
    """A frame of one column is a vector; as a matrix, each value would meet every row."""
    array = np.asarray(values, dtype=float)
    return array[:, 0] if hasattr(values, "columns") and array.shape[1:] == (1,) else array


def checked_floats(name: str, values: ArrayLike) -> Floats:
    if values is None:
        raise TypeError(f"{name} must be a number or an array of numbers, not None")
    try:
        return as_floats(values)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a number or an array of numbers: {error}") from None


def taken(values: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """These elements of the flattened array. A broadcast one is not first written out."""
    return values[rows] if values.ndim == 1 else values.flat[rows]


def spread(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """`np.broadcast_to`, which takes as long as a few hundred densities even with nothing to do."""
    return values if values.shape == shape else np.broadcast_to(values, shape)


def unrepeated(values: Floats) -> Floats:
    """A broadcast array, with a length of one along each axis in which it only repeats."""
    if all(values.strides):
        return values
    return values[(*(slice(None if stride else 1) for stride in values.strides), ...)]


def joint_shape(points: Floats, own: tuple[int, ...]) -> tuple[int, ...]:
    """Of an argument with parameters of this shape."""
    try:
        return np.broadcast_shapes(points.shape, own)
    except ValueError:
        raise ValueError(
            f"the argument has shape {points.shape}, but the parameters have {own}. Give one "
            "value, one for each row, or a column such as [[0.1], [0.9]] to apply each to all rows."
        ) from None


def in_core(
    function: Callable[..., Floats],
    family: str,
    natural: Sequence[Floats],
    points: Floats,
    *options: int,
) -> Floats:
    """``function`` at each point, with parameters on their natural scale. A NaN point is free."""
    points, *arguments = map(np.asarray, (points, *natural))
    is_even = all(x.shape in (points.shape, ()) for x in arguments)
    shape = points.shape if is_even else np.broadcast_shapes(*map(np.shape, (points, *natural)))
    arguments = [
        (x if x.size == 1 else spread(x, shape)).ravel() for x in map(unrepeated, arguments)
    ]
    return function(family, arguments, spread(points, shape).ravel(), *options).reshape(shape)
