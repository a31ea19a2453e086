"""A part's rows at a finished fit: kept from the core's call, or worked out where the part is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.data.stores import Piece
from distboost.fit.joint.parts import Part
from distboost.fit.joint.passes import Setup


class FittedPart(Protocol):
    @property
    def rows(self) -> Part: ...

    @property
    def eta(self) -> Floats: ...

    @property
    def first_stage(self) -> Floats:
        """Each row's log-likelihood when only the locations had terms."""

    @property
    def averaged_scores(self) -> Floats:
        """Times the weights. It is empty unless a location's scores are averaged."""


@dataclass(frozen=True, eq=False)
class HeldFit:
    rows: Part
    eta: Floats
    first_stage: Floats
    averaged_scores: Floats


@dataclass(frozen=True, eq=False)
class Ending:
    """Where a fit in parts ended. It goes to the workers, and holds no rows."""

    setup: Setup
    position: Floats
    first_position: Floats
    #: The last ones, if scores are averaged.
    messages: Sequence[Floats]

    def on(self, work: Callable[[FittedPart], Any], piece: Piece) -> Any:
        return work(StoredFit(self, piece))

    def by_row(self, part: Part) -> dict[str, Floats]:
        """What the core's answer has for rows that it was given."""
        return {"eta": self.setup.predictors(part, self.position), "first_stage": self.first(part)}

    def first(self, part: Part) -> Floats:
        setup = self.setup
        eta = setup.predictors(part, self.first_position)
        return setup.family.likelihood(setup.bounds).log_likelihood(part.response, eta)


@dataclass(frozen=True, eq=False)
class StoredFit:
    ending: Ending
    piece: Piece

    @cached_property
    def rows(self) -> Part:
        return self.ending.setup.reading(self.piece)

    @property
    def frame(self) -> Frame:
        return self.piece["frame"]

    @cached_property
    def eta(self) -> Floats:
        eta = self.ending.setup.predictors(self.rows, self.ending.position)
        count = self.rows.offsets.shape[1]
        # A further predictor is that of the first class; see `symmetric`.
        return eta if eta.shape[1] == count else np.asfortranarray(eta[:, :count] - eta[:, count:])

    @property
    def first_stage(self) -> Floats:
        return self.ending.first(self.rows)

    @cached_property
    def averaged_scores(self) -> Floats:
        if not self.ending.messages:
            return np.zeros((0, 0))
        n_rows, count = self.rows.offsets.shape
        return self.ending.setup.scores(self.ending.messages, self.piece, n_rows)[:, :count]
