"""A joint fit's rows as parts, of which only sums are asked. Rows in memory are one part."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Bools, Floats, Ints
from distboost.data.stores import Piece, Store
from distboost.design import Basis, GroupLearner, Learner, LinearLearner

#: Names of rows: their places in memory, and else hashes of their values, which equal rows share.
Keys = NDArray[Any]
#: A learner without its penalty, which is no matter of the rows.
Matrix = LinearLearner | GroupLearner | Basis


@dataclass(frozen=True, eq=False)
class Part:
    response: Floats
    weights: Floats
    offsets: Floats
    #: One for each of the problem's designs.
    learners: tuple[Matrix, ...]
    groups: GroupLearner | None
    keys: Keys

    def without(self, keys: Keys) -> Part:
        """With weight zero in these rows."""
        return replace(self, weights=self.weights * ~self.among(keys)) if len(keys) else self

    def weight(self) -> float:
        return float(self.weights.sum())

    def among(self, keys: Keys) -> Bools:
        return np.isin(self.keys, keys)

    def covariates(self, rows: Ints) -> Iterator[tuple[Any, bool]]:
        """Each design's values or levels in these rows. A spline's levels are its knot spans."""
        for learner in self.learners:
            if isinstance(learner, LinearLearner):
                yield learner.values[rows].astype(np.float64), False
            elif isinstance(learner, GroupLearner):
                yield learner.codes[rows], True
            elif isinstance(learner, Basis):
                yield learner.starts[rows, 0], True


def matrices_of(learners: Sequence[Learner]) -> tuple[Matrix, ...]:
    return tuple(getattr(learner, "basis", learner) for learner in learners)


@dataclass(frozen=True, eq=False)
class Reading:
    """Makes a stored part that of one problem. It goes to the workers, and holds no rows."""

    #: For each of the problem's designs, its place among the stored ones.
    places: tuple[int, ...]
    left_out: Keys

    def __call__(self, piece: Piece) -> Part:
        part: Part = piece["rows"]
        learners = tuple(part.learners[place] for place in self.places)
        return replace(part, learners=learners).without(self.left_out)


@dataclass(frozen=True, eq=False)
class Parts:
    """All the rows of a problem whose own arrays hold only a sample."""

    store: Store
    n_rows: int
    #: The sample's learners, in the order of the stored ones; and its rows' keys.
    learners: tuple[Learner, ...]
    keys: Keys
    left_out: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))

    def reading(self, learners: Sequence[Learner]) -> Reading:
        """A problem may have a learner twice, under different priors."""
        places = {id(learner): place for place, learner in enumerate(self.learners)}
        return Reading(tuple(places[id(learner)] for learner in learners), self.left_out)

    def total(self, learners: Sequence[Learner], work: Callable[[Part], Any]) -> Any:
        return self.store.total(partial(_on_part, self.reading(learners), work))


def _on_part(reading: Reading, work: Callable[[Part], Any], piece: Piece) -> Any:
    return work(reading(piece))
