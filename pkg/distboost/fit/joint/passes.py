"""The core's passes over parts of the rows, on both sides. cpp/fit/parts.hpp has the method."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost._util.checkpoint import Journal, digest
from distboost.data.stores import Piece, Store
from distboost.design import GroupLearner
from distboost.families import Family
from distboost.fit.joint.levels import Levels, rows_in
from distboost.fit.joint.parts import Matrix, Part, Reading


class NeedsAllRows(Exception):
    """The core has a method for this model that parts do not allow."""


@dataclass(frozen=True, eq=False)
class Sums:
    totals: Floats
    largest: float
    #: Of a sparse matrix. Entries that are zero stay.
    places: Ints
    entries: Floats

    def __add__(self, other: Sums) -> Sums:
        places, entries = self.places, self.entries
        if len(other.places):
            places, each = np.unique(np.append(places, other.places), return_inverse=True)
            entries = np.bincount(each, np.append(entries, other.entries)).astype(np.float64)
        # The core takes a risk that is not finite for too long a step.
        with np.errstate(invalid="ignore", over="ignore"):
            totals = self.totals + other.totals
        return Sums(totals, max(self.largest, other.largest), places, entries)

    def packed(self) -> Floats:
        head = [len(self.totals), self.largest]
        return np.concatenate([head, self.totals, self.places, self.entries])


class _CoreRows(NamedTuple):
    response: Floats
    weights: Floats
    offsets: Floats
    learners: list[Matrix]
    groups: GroupLearner | None
    masked_rows: list[Ints]


class _Tables(NamedTuple):
    room: Any
    is_new: bool
    rows: int
    weight: float
    floor: float


@dataclass(frozen=True, eq=False)
class Setup:
    """All that a part needs for one call of the core, besides its rows and the messages."""

    reading: Reading
    family: Family
    bounds: Floats
    #: Of all parts: the number of rows, and their weight in units of ``unit``.
    rows: int
    weight: float
    unit: float = 1.0
    #: The problem's designs that the core is given; for each predictor, the rows that it ignores.
    designs: tuple[int, ...] = ()
    masked: tuple[tuple[Levels, ...], ...] = ()
    floor: float = -np.inf
    #: Tells a part whose work its tables hold.
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def core_rows(self, part: Part) -> _CoreRows:
        count, offsets = len(self.bounds), part.offsets
        if offsets.shape[1] < count:
            offsets = np.pad(offsets, ((0, 0), (0, count - offsets.shape[1])))
        masked = [rows_in(own, part) for own in (*self.masked, *[()] * count)[:count]]
        learners = [part.learners[design] for design in self.designs]
        weights = part.weights if self.unit == 1 else part.weights / self.unit
        return _CoreRows(part.response, weights, offsets, learners, part.groups, masked)

    def predictors(self, part: Part, position: Floats) -> Floats:
        return _core.predictors_at(self.core_rows(part), position)

    def answer(self, messages: Sequence[Floats], threads: int, piece: Piece) -> Sums:
        """A part that is not where the last request left it goes through all the messages."""
        with piece.lock:
            name, done = piece.mark or (None, 0)
            if is_new := name != self.name or done >= messages[-1][0]:
                piece.clear()
            # An error or an interrupt leaves the tables half written.
            piece.mark = None
            sums = _core.answer_messages(
                self.family.likelihood(self.bounds), self.core_rows(self.reading(piece)),
                _Tables(piece.table, is_new, self.rows, self.weight, self.floor),
                [own for own in messages if is_new or own[0] > done], threads,
            )  # fmt: skip
            piece.mark = self.name, messages[-1][0]
        return Sums(*sums)

    def scores(self, messages: Sequence[Floats], piece: Piece, n_rows: int) -> Floats:
        """The core's, times the weights, as they were after these messages."""
        with piece.lock:
            if piece.mark != (self.name, messages[-1][0]):
                self.answer(messages, 1, piece)
            count, stride = len(self.bounds), n_rows + -n_rows % 8
            return piece.table("scores", count * stride).reshape(count, stride)[:, :n_rows].T.copy()


@dataclass(eq=False)
class Exchange:
    """What the core calls for each pass. It serves one call of the core."""

    store: Store
    setup: Setup
    threads: int
    #: With all that tells these rows and designs from others.
    journal: tuple[Journal, Any] | None = None
    #: Whether the caller has all the rows, and would rather use them than do without a method.
    has_rows: bool = False
    has_forgone: bool = False
    messages: Sequence[Floats] = ()

    @property
    def rows(self) -> int:
        return self.setup.rows

    @property
    def weight(self) -> float:
        return self.setup.weight

    def exchange(self, messages: list[Floats]) -> tuple[Any, float, Any, Any]:
        if not messages:
            if self.has_rows:
                raise NeedsAllRows
            self.has_forgone = True
            return [], 0.0, [], []
        self.messages = messages

        def ask() -> Floats:
            return self.store.total(partial(self.setup.answer, messages, self.threads)).packed()

        own = self.journal[0].recall(digest(self._name, messages), ask) if self.journal else ask()
        totals, sparse = np.split(own[2:], [int(own[0])])
        places, entries = sparse.reshape(2, -1)
        return totals, own[1], places, entries

    @cached_property
    def _name(self) -> str:
        assert self.journal is not None
        own = self.setup
        return digest(
            self.journal[1], own.reading, own.bounds, own.unit, own.designs, own.masked, own.floor
        )
