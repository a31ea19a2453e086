"""Reading the parts of a saved model, which is untrusted. Each refusal is a ValueError."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from distboost.data.messages import quoted

NONE = type(None)


def require(condition: Any, name: str) -> None:
    if not condition:
        raise ValueError(f"The saved model is damaged: {quoted(name)} is missing or invalid.")


def saved_value(saved: Any, name: str, *kinds: type) -> Any:
    """An entry of exactly one of these types."""
    require(isinstance(saved, dict) and name in saved and type(saved[name]) in kinds, name)
    return saved[name]


def saved_list(saved: Any, name: str, kind: type) -> list[Any]:
    """A list whose items all have exactly this type."""
    items = saved_value(saved, name, list)
    require(all(type(item) is kind for item in items), name)
    return items


def saved_float(saved: Any, name: str) -> float:
    """A finite float."""
    value = saved_value(saved, name, float)
    require(math.isfinite(value), name)
    return value


def saved_array(
    saved: Any,
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...] = (None,),
    *,
    finite: bool = True,
) -> NDArray[Any]:
    """A copy of an array. None in ``shape`` stands for any length."""
    array = saved_value(saved, name, np.ndarray)
    require(array.dtype.newbyteorder("=") == dtype and array.ndim == len(shape), name)
    require(
        all(size in (None, found) for size, found in zip(shape, array.shape, strict=True)), name
    )
    require(not finite or np.isfinite(array).all(), name)
    return array.astype(dtype)


def require_below(indices: NDArray[Any], end: Any, name: str) -> None:
    require(((indices >= 0) & (indices < end)).all(), name)
