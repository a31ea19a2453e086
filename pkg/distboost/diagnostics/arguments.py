"""Checks of the arguments that several diagnostics share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from distboost.data.messages import quoted, suggestion

#: The most points at which a model is evaluated for one curve or surface.
MAX_POINTS = 1_000_000


def as_list(value: Any) -> list[Any]:
    """The items of a collection; anything else, text included, as one item."""
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return list(value) if is_collection else [value]


def checked_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) > MAX_POINTS:
        raise ValueError(f"{name} is {value:,}; the limit is {MAX_POINTS:,}.")
    return int(value)


def checked_share(name: str, value: Any, whole: float = 1) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < whole:
        raise ValueError(f"{name} must lie between 0 and {whole}, not {value!r}")
    return float(value)


def checked_names(given: Any, known: Sequence[str], noun: str) -> list[str]:
    """One name or several, each once. All of them if none is given."""
    if given is None:
        return list(known)
    names = as_list(given)
    if not names:
        raise ValueError(f"Name at least one {noun}.")
    for name in names:
        if name not in known:
            advice = suggestion(str(name), known, f"{noun}s")
            raise ValueError(f"There is no {noun} {quoted(name)}. {advice}")
    return list(dict.fromkeys(names))
