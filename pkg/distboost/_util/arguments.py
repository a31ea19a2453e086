"""Checks of the arguments that users pass."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from distboost._util.messages import quoted, suggestion

#: The most points at which a model is evaluated for one curve or surface.
MAX_POINTS = 1_000_000


def as_list(value: Any) -> list[Any]:
    """The items of a collection; anything else, text included, as one item."""
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return list(value) if is_collection else [value]


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def whole_number(name: str, value: Any, *, least: int, most: int | None = None) -> int:
    """``value`` as an int, or an error that names the argument. R passes 10 as 10.0."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def checked_seed(seed: Any) -> int:
    return whole_number("seed", seed, least=0)


def checked_nu(nu: Any) -> float:
    if not is_number(nu) or not 0 < nu <= 1:
        raise ValueError(f"nu must be a number above 0 and at most 1, not {nu!r}")
    return float(nu)


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    *others, last = choices
    if value not in (*others, last):
        listed = ", ".join(f'"{choice}"' for choice in others)
        raise ValueError(f'{name} must be {listed} or "{last}", not {value!r}')


def checked_count(name: str, value: Any, least: int = 1) -> int:
    return whole_number(name, value, least=least, most=MAX_POINTS)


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
