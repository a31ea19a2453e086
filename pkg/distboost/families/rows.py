"""Calls into the core's row-wise functions, with NumPy's broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from distboost._arrays import Floats


def in_core(
    function: Callable[..., Floats],
    family: str,
    natural: Sequence[Floats],
    points: Floats,
    *options: int,
) -> Floats:
    """``function`` at each point, with parameters on their natural scale. A NaN point is free."""
    shape = np.broadcast_shapes(*map(np.shape, (points, *natural)))
    arguments = np.empty((len(natural), *shape))
    for k, values in enumerate(natural):
        arguments[k] = values
    rows = arguments.reshape(len(natural), -1).T
    return function(family, rows, np.broadcast_to(points, shape).ravel(), *options).reshape(shape)
