"""The standardised inputs that adaptive soft trees make of their features."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from distboost._arrays import Bools, Floats, Ints
from distboost._util.saved import Matrix, Vector
from distboost.terms.kinds.feature import Feature

#: A factor with more levels than this enters by its levels' shrunken effects, not by indicators.
MOST_INDICATORS = 20
#: Standard values stop here, so that a wild one does not decide a split.
_FARTHEST = 30.0
#: A factor's codes start at -2 for unseen, then -1 for missing.
_FIRST_LEVEL = 2


@dataclass(frozen=True, eq=False)
class NumberCoding:
    """The standard value, which is zero where missing, and perhaps a column that marks those."""

    centre: float
    scale: float
    marks_missing: bool

    @classmethod
    def learn(cls, values: Floats) -> NumberCoding:
        present = np.sort(values[~np.isnan(values)])
        if not len(present):
            return cls(0.0, 1.0, False)
        last = len(present) - 1
        ends = present[math.ceil(0.01 * last)], present[math.floor(0.99 * last)]
        tame = np.clip(present, *ends) if ends[0] < ends[1] else present
        size = float(np.abs(tame).max()) or 1.0
        scale = size * float(np.std(tame / size)) or 1.0
        return cls(
            float(tame[last // 2] / 2 + tame[(last + 1) // 2] / 2),
            scale,
            len(present) < len(values),
        )

    @property
    def width(self) -> int:
        return 1 + self.marks_missing

    def columns(self, values: Floats, quantile: float) -> Floats:
        with np.errstate(over="ignore"):
            standard = np.clip((values - self.centre) / self.scale, -_FARTHEST, _FARTHEST)
        missing = np.isnan(values)
        standard[missing] = 0
        return np.array([standard, missing]) if self.marks_missing else standard[None]

    def is_unknown(self, values: Floats) -> Bools:
        return np.zeros(len(values), dtype=bool)

    def names(self, feature: Feature, parameters: Sequence[str]) -> list[str]:
        return [feature.label, f"{feature.label}[missing]"][: self.width]

    def fits(self, levels: int, parameters: int) -> bool:
        """Whether a loaded coding can be that of a feature with so many levels."""
        return not levels and self.scale > 0


@dataclass(frozen=True, eq=False)
class FactorCoding:
    """An indicator of each level, or for a large factor its effect on each parameter."""

    #: For each code: its share of the training weight, and its value in each column.
    shares: Vector
    table: Matrix

    @classmethod
    def learn(
        cls, values: Floats, levels: int, weights: Floats, scores: Floats, curvatures: Floats
    ) -> FactorCoding:
        """``scores`` and ``curvatures`` are weighted, and have a column per parameter."""
        slots, size = _slots(values), levels + _FIRST_LEVEL
        shares = np.bincount(slots, weights, size) / weights.sum()
        if levels <= MOST_INDICATORS:
            return cls(shares, np.eye(size)[1:])
        pairs = zip(scores.T, curvatures.T, strict=True)
        return cls(shares, np.array([_level_effects(slots, size, *pair) for pair in pairs]))

    @property
    def width(self) -> int:
        return len(self.table)

    @property
    def has_effects(self) -> bool:
        return len(self.shares) - _FIRST_LEVEL > MOST_INDICATORS

    def columns(self, values: Floats, quantile: float) -> Floats:
        """A level that training never saw is read as the one at this quantile of those it did."""
        order = np.argsort(self.table[0], kind="stable")
        running = self.shares[order].cumsum()
        stand_in = order[running.searchsorted(quantile * running[-1])]
        read_as = np.where(self.shares == 0, stand_in, np.arange(len(self.shares)))
        return self.table[:, read_as].take(_slots(values), axis=1)

    def is_unknown(self, values: Floats) -> Bools:
        return self.shares[_slots(values)] == 0

    def names(self, feature: Feature, parameters: Sequence[str]) -> list[str]:
        parts = [f"effect on {name}" for name in parameters]
        return [
            f"{feature.label}[{part}]"
            for part in (parts if self.has_effects else ("missing", *feature.levels))
        ]

    def fits(self, levels: int, parameters: int) -> bool:
        size, width = levels + _FIRST_LEVEL, levels + 1 if levels <= MOST_INDICATORS else parameters
        shaped = levels and (self.shares.shape, self.table.shape) == ((size,), (width, size))
        return bool(shaped and self.shares.min() >= 0 and 0 < self.shares.max() <= 1)


Coding = NumberCoding | FactorCoding


def encode(
    codings: Sequence[Coding],
    features: Sequence[Floats],
    n_rows: int,
    quantile: float = 0.5,
    dtype: DTypeLike = np.float64,
) -> Floats:
    """A row of ones, then a row for each column of each feature."""
    inputs, row = np.empty((1 + sum(coding.width for coding in codings), n_rows), dtype), 1
    inputs[0] = 1
    for coding, values in zip(codings, features, strict=True):
        inputs[row : row + coding.width] = coding.columns(values, quantile)
        row += coding.width
    return inputs


def feature_of_inputs(codings: Sequence[Coding]) -> Ints:
    """-1 for the row of ones."""
    return np.repeat(np.arange(-1, len(codings)), [1, *(coding.width for coding in codings)])


def _slots(values: Floats) -> Ints:
    return values.astype(np.intp) + _FIRST_LEVEL


def _level_effects(slots: Ints, size: int, scores: Floats, curvatures: Floats) -> Floats:
    """Random effects in standard units, with their variance estimated by moments."""
    if not scores.any() or not curvatures.any():
        return np.zeros(size)
    scores, curvatures = scores / np.sqrt(np.mean(scores**2)), curvatures / curvatures.mean()
    totals, masses = np.bincount(slots, scores, size), np.bincount(slots, curvatures, size)
    seen, n_rows = masses > 0, len(slots)
    excess = np.sum(totals[seen] ** 2 / masses[seen]) - seen.sum()
    share = np.clip(excess / max(n_rows - seen.sum(), 1), 1e-3, 0.99)
    return totals / (masses + (1 - share) / share) / np.sqrt(share)
