"""What parts of the rows report, in forms that can be added up in any grouping."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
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


@dataclass(frozen=True, eq=False)
class Root:
    """The triangular factor of a constant and some columns. Unlike X'X it keeps their digits."""

    matrix: Any

    @classmethod
    def of(cls, columns: Sequence[Any], weights: Any = None) -> Root:
        table = np.array([np.ones(len(columns[0])), *columns])
        return cls._of((table if weights is None else table * np.sqrt(weights)).T)

    @classmethod
    def _of(cls, table: Any) -> Root:
        root = np.linalg.qr(table, mode="r")
        return cls(np.pad(root, ((0, table.shape[1] - len(root)), (0, 0))))

    def __add__(self, other: Root) -> Root:
        return self._of(np.vstack([self.matrix, other.matrix]))

    @property
    def means(self) -> Any:
        return self.matrix[0, 1:] / self.matrix[0, 0]

    def centred(self) -> Any:
        """A few rows with the sums of products that the columns have about their means."""
        return self.matrix[1:, 1:]

    def covariance_root(self) -> Any:
        return self.centred() / self.matrix[0, 0]


def exact_sum(values: Any) -> Any:
    """A fraction, which no order or grouping changes; or a float, if they are near overflow.

    Each round takes the leading bits, which add up without rounding.
    """
    total, left = Fraction(), np.array(values, np.float64)
    while size := max(left.max(initial=0.0), -left.min(initial=0.0)):
        if not size < 1e290:
            with np.errstate(invalid="ignore", over="ignore"):
                return float(left.sum())
        shift = np.ldexp(1.0, np.frexp(size)[1] + (len(left) + 2).bit_length())
        leading = left + shift
        leading -= shift
        left -= leading
        total += Fraction(leading.sum())
    return total


@np.errstate(invalid="ignore", over="ignore")
def exact_squares(values: Any) -> Any:
    """Their `exact_sum`. Veltkamp's halves of a float have products without rounding."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    low = values - high
    return sum(map(exact_sum, (high * high, 2 * high * low, low * low)))


def add(first: Any, *others: Any) -> Any:
    """Tuples are added by place and dicts by key. All else has its own ``+``, so lists join."""
    if isinstance(first, tuple):
        return tuple(add(*own) for own in zip(first, *others, strict=True))
    if isinstance(first, dict):
        parts = first, *others
        keys = dict.fromkeys(key for part in parts for key in part)
        return {key: add(*(part[key] for part in parts if key in part)) for key in keys}
    return sum(others, first)


def add_present(*sums: Any) -> Any:
    """A part without rows has None."""
    present = [own for own in sums if own is not None]
    return reduce(add, present) if present else None
