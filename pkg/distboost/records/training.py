"""What a record remembers of its training: facts of the rows, and how the stop was chosen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats
from distboost._util.saved import (
    Added,
    WideMatrix,
    WideVector,
    require,
)
from distboost.data import Rows
from distboost.data.screened import VariantScores
from distboost.families.observed import split_response
from distboost.families.sample import Sample
from distboost.formula import ModelFrame, ModelSpec


@dataclass(frozen=True)
class Training:
    """What a record remembers of the training rows."""

    nobs: int
    n_dropped: int
    total_weight: float
    #: Of the first response; they define the constant Normal that skill can be measured against.
    response_mean: float
    response_sd: float
    notes: tuple[str, ...] = ()
    #: See `count_events`.
    events: Added[tuple[int, ...]] = ()
    #: Of all variants, if only some became terms.
    scores: Added[VariantScores | None] = None

    @classmethod
    def of(cls, rows: ModelFrame) -> Training:
        sample, notes = Sample.of(rows.response[:, 0], rows.weights), tuple(rows.notes)
        total, events = float(sample.weights.sum()), count_events(rows.spec, rows)
        scores = rows.screen.scores if rows.screen else None
        return cls(len(rows), rows.n_dropped, total, sample.mean, sample.sd, notes, events, scores)

    def validate(self) -> None:
        require(0 < self.nobs < 2**53 and 0 <= self.n_dropped < 2**53, "nobs")
        require(self.total_weight > 0 and self.response_sd >= 0, "total_weight")
        require(all(0 <= count <= self.nobs for count in self.events), "events")


def count_events(spec: ModelSpec, rows: Rows) -> tuple[int, ...]:
    """If any response is censored: for each, the rows in which it is not censored on the right."""
    if not any(scheme.censored for scheme in spec.schemes):
        return ()
    observed = split_response(rows.response, spec.schemes)
    return tuple(int(np.isfinite(own.upper[rows.weights > 0]).sum()) for own in observed)


@dataclass(frozen=True, eq=False)
class Stop:
    """How the stop was chosen."""

    how: str = "given"
    #: The mean held-out risk at each stop from zero on, if any rows were held out. It is
    #: infinite where a held-out row is impossible under the fit.
    curve: WideVector | None = None
    #: The same with a row for each fold.
    fold_curves: WideMatrix | None = None

    @classmethod
    def chosen(cls, source: str, still_falling: bool, *curves: Floats | None) -> Stop:
        return cls(
            f"chosen {source}" + "; the held-out risk was still falling" * still_falling, *curves
        )

    def validate(self) -> None:
        require(self.curve is None or self.curve.size, "curve")
        if (curves := self.fold_curves) is not None:
            require(
                curves.size and curves.shape[1:] == getattr(self.curve, "shape", ()), "fold_curves"
            )
