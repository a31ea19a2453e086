"""What a result says of all its training rows, added up over their batches."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from distboost._util.sums import add
from distboost.data import Rows
from distboost.families.observed import split_response
from distboost.families.sample import Sample
from distboost.formula import ModelSpec
from distboost.formula.censoring import count_kinds, count_note
from distboost.records import Training
from distboost.records.training import count_events


@dataclass(frozen=True, eq=False)
class Totals:
    n_rows: int
    #: For each batch: its weight, and the mean and standard deviation of its first response.
    moments: list[tuple[float, float, float]]
    events: tuple[int, ...]
    #: For each response, its `count_kinds`.
    kinds: tuple[dict[str, int], ...]

    @classmethod
    def of(cls, spec: ModelSpec, rows: Rows) -> Totals:
        used = rows.weights > 0
        sample = Sample(rows.response[used, 0], rows.weights[used])
        moments = [(sample.weights.sum(), sample.mean, sample.sd)] if len(sample.y) else []
        kinds = tuple(map(count_kinds, split_response(rows.response, spec.schemes)))
        return cls(len(rows), moments, count_events(spec, rows), kinds)

    def __add__(self, other: Totals) -> Totals:
        return Totals(**add(vars(self), vars(other)))

    def training(self, spec: ModelSpec, n_read: int, notes: tuple[str, ...]) -> Training:
        weights, means, sds = np.transpose(self.moments)
        total = float(weights.sum())
        mean = float(weights / total @ means)
        sd = math.hypot(*(np.sqrt(weights / total) * np.hypot(sds, means - mean)))
        pairs = zip(spec.outcomes, self.kinds, strict=True)
        notes += tuple(count_note(own, kinds) for own, kinds in pairs if own.scheme.censored)
        return Training(self.n_rows, n_read - self.n_rows, total, mean, sd, notes, self.events)
