"""Reading the parts of a saved record, which is untrusted. Each refusal is a ValueError."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def require(condition: Any, name: str) -> None:
    if not condition:
        raise ValueError(f"The saved trees are damaged: {name!r} is missing or invalid.")


def saved_value(saved: Any, name: str, *kinds: type) -> Any:
    """An entry of exactly one of these types."""
    require(isinstance(saved, Mapping) and name in saved and type(saved[name]) in kinds, name)
    return saved[name]


def saved_array(
    saved: Any, name: str, dtype: DTypeLike, shape: tuple[int | None, ...] = (None,)
) -> NDArray[Any]:
    """A copy of an array of finite values. None in ``shape`` stands for any length."""
    array = saved_value(saved, name, np.ndarray)
    require(array.dtype.newbyteorder("=") == dtype and array.ndim == len(shape), name)
    require(
        all(size in (None, found) for size, found in zip(shape, array.shape, strict=True)), name
    )
    require(np.isfinite(array).all(), name)
    return array.astype(dtype)


def require_below(indices: NDArray[Any], end: Any, name: str) -> None:
    require(((indices >= 0) & (indices < end)).all(), name)
