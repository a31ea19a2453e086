"""An observation is an interval: how a response is recorded, and where its columns are.

A response matrix has first a typical value of each response, and then the further columns of each
in turn: the trials, the ends of its interval, and those of its truncation, as far as it has them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from distboost._arrays import Bools, Floats


class Scheme(NamedTuple):
    """Which further columns a response has."""

    trials: bool = False
    censored: bool = False
    truncated: bool = False


class Columns(NamedTuple):
    """One response's places in the matrix; -1 for what it has not."""

    y: int
    trials: int
    lower: int
    upper: int
    left: int
    right: int


@dataclass(frozen=True, eq=False)
class Observed:
    """One response, which lies in (lower, upper] and could only be seen in (left, right]."""

    #: The exact value, the finite end or the midpoint. It serves starts and ranges, not scores.
    y: Floats
    trials: Floats
    #: Equal ends are an exact value.
    lower: Floats
    upper: Floats
    left: Floats
    right: Floats

    @classmethod
    def of(cls, y: Floats, **further: Floats) -> Observed:
        return cls(y, **_absent(y.shape) | {"lower": y, "upper": y} | further)

    @property
    def exact(self) -> Bools:
        return self.lower == self.upper

    @property
    def is_truncated(self) -> bool:
        """In any row."""
        return bool(np.isfinite(self.left).any() or np.isfinite(self.right).any())


@lru_cache(maxsize=8)
def _absent(shape: tuple[int, ...]) -> dict[str, Floats]:
    """Read-only arrays that take no memory."""
    values = {"trials": 1.0, "left": -np.inf, "right": np.inf}
    return {name: np.broadcast_to(value, shape) for name, value in values.items()}


def columns_of_schemes(schemes: Sequence[Scheme]) -> tuple[list[Columns], int]:
    """Each response's columns, and their number in all."""
    found, width = [], len(schemes)
    for y, (trials, censored, truncated) in enumerate(schemes):
        places = []
        for is_there, otherwise in [(trials, -1), *[(censored, y)] * 2, *[(truncated, -1)] * 2]:
            places.append(width if is_there else otherwise)
            width += is_there
        found.append(Columns(y, *places))
    return found, width


def split_response(response: Floats, schemes: Sequence[Scheme]) -> tuple[Observed, ...]:
    table = np.transpose(response if np.ndim(response) == 2 else response[:, None])
    return tuple(
        Observed.of(**{name: table[j] for name, j in own._asdict().items() if j >= 0})
        for own in columns_of_schemes(schemes)[0]
    )


def join_response(observed: Sequence[Observed], schemes: Sequence[Scheme]) -> Floats:
    """The inverse of `split_response`."""
    columns, width = columns_of_schemes(schemes)
    response = np.empty((len(observed[0].y), width), order="F")
    for own, places in zip(observed, columns, strict=True):
        for name, j in places._asdict().items():
            if j >= len(observed) or name == "y":
                response[:, j] = getattr(own, name)
    return response


def trials_of(observed: Sequence[Observed], schemes: Sequence[Scheme]) -> Floats | None:
    """As `ModelSpec.trials` gives them."""
    if not any(scheme.trials for scheme in schemes):
        return None
    columns = [own.trials for own in observed]
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def log_likelihood(frozen: Any, observed: Sequence[Observed]) -> Floats:
    """Each row's, under a frozen distribution of these responses."""

    def ends(name: str) -> Floats:
        columns = [getattr(own, name) for own in observed]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    seen = frozen.log_probability(ends("lower"), ends("upper"))
    if not any(own.is_truncated for own in observed):
        return seen
    window = frozen.log_probability(ends("left"), ends("right"))
    with np.errstate(invalid="ignore"):
        return np.where(np.isneginf(seen), seen, seen - window)
