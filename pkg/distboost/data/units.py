"""What resampling draws: rows of positive weight or, if the model has groups, whole groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats, Ints
from distboost.data.columns import Labels


@dataclass(frozen=True, eq=False)
class Units:
    """Draws are counts by row: how often the row's unit was drawn."""

    #: Each row's unit, in the order of the rows or of the groups' levels; -1 if its weight is zero.
    codes: Ints
    count: int
    noun: str

    @classmethod
    def of(cls, weights: Floats, groups: Labels | None) -> Units:
        used = weights > 0
        if groups is None:
            return cls(np.where(used, used.cumsum() - 1, -1), int(used.sum()), "rows")
        codes = np.full(len(weights), -1)
        distinct, codes[used] = np.unique(groups.codes[used], return_inverse=True)
        return cls(codes, len(distinct), "groups")

    def require(self, least: int, purpose: str, advice: str = "") -> None:
        if self.count < least:
            raise ValueError(f"Too few {self.noun} for {purpose}: there are {self.count}.{advice}")

    def by_row(self, values: Ints, excluded: int = 0) -> Ints:
        """A value for each unit, spread over its rows."""
        return np.append(values, excluded)[self.codes]

    def bootstrap(self, seed: int, number: int) -> Ints:
        drawn = stream(seed, number).integers(self.count, size=self.count)
        return self.by_row(np.bincount(drawn, minlength=self.count))

    def half(self, seed: int, number: int, side: int = 0) -> Ints:
        """Half the units, rounded down. Sides 0 and 1 of one number share none."""
        places = stream(seed, number).permutation(self.count)
        return self.by_row((places // (self.count // 2) == side).astype(np.intp))

    def deal(self, ends: Sequence[int], random: np.random.Generator) -> tuple[Ints, list[int]]:
        """Folds as runs of shuffled rows, cut after ``ends`` many units: the order and the cuts.

        Every row must have a positive weight.
        """
        order = random.permutation(len(self.codes))
        if self.noun == "rows":
            return order, list(ends)
        ranks = random.permutation(self.count)[self.codes[order]]
        pieces = np.searchsorted(ends, ranks, side="right")
        cuts = np.bincount(pieces).cumsum()[: len(ends)]
        return order[np.argsort(pieces, kind="stable")], cuts.tolist()


def stream(seed: int, number: int) -> np.random.Generator:
    """The random numbers of one resample, which no worker or order of work can change."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
