"""What parts of the rows report, in forms that can be added up in any grouping."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Most:
    """Its sum with another is their maximum, entry by entry."""

    value: Any

    def __add__(self, other: Most) -> Most:
        return Most(np.maximum(self.value, other.value))


@dataclass(frozen=True, eq=False)
class Counts:
    """By code, along the last axis. A part need not know the codes that it lacks."""

    values: Any

    def __add__(self, other: Counts) -> Counts:
        short, long = sorted((self.values, other.values), key=lambda own: own.shape[-1])
        total = long.copy()
        total[..., : short.shape[-1]] += short
        return Counts(total)


def add(first: Any, *others: Any) -> Any:
    """Tuples are added by place and dicts by key. All else has its own ``+``, so lists join."""
    if isinstance(first, tuple):
        return tuple(add(*own) for own in zip(first, *others, strict=True))
    if isinstance(first, dict):
        parts = first, *others
        keys = dict.fromkeys(key for part in parts for key in part)
        return {key: add(*(part[key] for part in parts if key in part)) for key in keys}
    return sum(others, first)
