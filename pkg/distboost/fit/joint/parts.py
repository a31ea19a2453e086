"""A joint fit's rows as parts, of which only sums are asked. Rows in memory are one part."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Bools, Floats, Ints
from distboost._util.sums import Most, exact_sum
from distboost.data.folds import stream
from distboost.data.stores import Piece, Store
from distboost.design import Basis, GroupLearner, Learner, LinearLearner

#: Names of rows: their places in memory, and else hashes of their values, which equal rows share.
Keys = NDArray[Any]
NO_KEYS: Keys = np.zeros(0, np.uint64)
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
    #: In a fold, the weight of each row in the held-out risk.
    held_out: Floats | None = None

    def without(self, keys: Keys) -> Part:
        """With weight zero in these rows."""
        return replace(self, weights=self.weights * ~self.among(keys)) if len(keys) else self

    def weight(self) -> Any:
        return exact_sum(self.weights)

    def response_range(self) -> tuple[Most, Most]:
        """Of each column, in the rows that have a weight: minus its least, and its greatest."""
        used = self.response[self.weights > 0]
        return Most(-used.min(axis=0, initial=np.inf)), Most(used.max(axis=0, initial=-np.inf))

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


@dataclass(frozen=True, eq=False)
class Effect:
    """A column in any part: a design times some coefficients, less a centre, over a scale."""

    design: int
    coefficients: Floats
    centre: float = 0.0
    scale: float = 1.0

    def on(self, part: Part) -> Floats:
        matrix = part.learners[self.design]
        times = matrix.dot if isinstance(matrix, Basis) else matrix.predict
        return (times(self.coefficients) - self.centre) / self.scale


def matrices_of(learners: Sequence[Learner]) -> tuple[Matrix, ...]:
    return tuple(getattr(learner, "basis", learner) for learner in learners)


@dataclass(frozen=True, eq=False)
class PartFold:
    """One of some random folds, which each part draws for itself. Groups stay whole."""

    number: int
    count: int
    seed: int
    #: Rows that count in no held-out risk.
    unscored: Keys
    #: The groups that have no weight, and so take no place in a fold.
    idle: Ints
    #: Tells a checkpoint these held-out rows from those of another partition.
    mark: int = 0

    def __call__(self, part: Part) -> Part:
        if part.groups is None:
            folds = stream(self.seed, int(part.keys.sum())).permutation(len(part.keys))
        else:
            n_used = part.groups.n_groups - len(self.idle)
            order = np.random.default_rng(self.seed).permutation(n_used)
            places = self.idle - np.arange(len(self.idle))
            folds = np.insert(np.argsort(order), places, 0)[part.groups.codes]
        is_out = folds % self.count == self.number
        held_out = part.without(self.unscored).weights * is_out
        return replace(part, weights=part.weights * ~is_out, held_out=held_out)


@dataclass(frozen=True, eq=False)
class Reading:
    """Makes a stored part that of one problem. It goes to the workers, and holds no rows."""

    #: For each of the problem's designs, its place among the stored ones.
    places: tuple[int, ...]
    left_out: Keys
    #: Takes the place of the response, as that of a Normal model.
    exposure: Effect | None = None
    fold: PartFold | None = None

    def __call__(self, piece: Piece) -> Part:
        part: Part = piece["rows"]
        learners = tuple(part.learners[place] for place in self.places)
        part = replace(self.fold(part) if self.fold else part, learners=learners)
        part = part.without(self.left_out)
        if self.exposure is None:
            return part
        response = self.exposure.on(part)[:, None]
        return replace(part, response=response, offsets=np.zeros((len(response), 2), order="F"))


@dataclass(frozen=True, eq=False)
class Parts:
    """All the rows of a problem whose own arrays hold only a stand-in."""

    store: Store
    n_rows: int
    #: The problem's own learners, in the order of the stored ones.
    learners: tuple[Learner, ...]
    #: The rows in which the number of a line is far from all its other values.
    far: Keys = field(default_factory=lambda: NO_KEYS)
    left_out: Keys = field(default_factory=lambda: NO_KEYS)
    exposure: Effect | None = None
    fold: PartFold | None = None

    def reading(self, learners: Sequence[Learner]) -> Reading:
        """A problem may have a learner twice, under different priors."""
        places = {id(learner): place for place, learner in enumerate(self.learners)}
        chosen = tuple(places[id(own)] for own in learners)
        return Reading(chosen, self.left_out, self.exposure, self.fold)

    def total(self, learners: Sequence[Learner], work: Callable[[Part], Any]) -> Any:
        return self.store.total(partial(_on_part, self.reading(learners), work))


def _on_part(reading: Reading, work: Callable[[Part], Any], piece: Piece) -> Any:
    return work(reading(piece))
