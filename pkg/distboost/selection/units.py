"""What resampling draws: rows of positive weight or, if the model has groups, whole groups."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distboost._arrays import Floats, Ints
from distboost.boosting.problem import Problem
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
        keys = np.flatnonzero(used) if groups is None else groups.codes[used]
        codes = np.full(len(weights), -1)
        distinct, codes[used] = np.unique(keys, return_inverse=True)
        return cls(codes, len(distinct), "rows" if groups is None else "groups")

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


def stream(seed: int, number: int) -> np.random.Generator:
    """The random numbers of one resample, which no worker or order of work can change."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))


def resample(problem: Problem, counts: Ints) -> Problem:
    """A copy of the drawn rows alone, weighted by how often they were drawn."""
    rows = np.flatnonzero(counts)
    drawn = problem.take(rows)
    drawn = replace(drawn, weights=drawn.weights * counts[rows])
    drawn.family.check_response(drawn.response, drawn.weights, ("response", "second response"))
    return drawn
