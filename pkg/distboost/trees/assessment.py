"""One pass over the training rows for a fit's exact risk and its notes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from distboost._arrays import Floats
from distboost.boosting.start import bound_notes
from distboost.data.messages import count_of
from distboost.trees.record import TreeRecord
from distboost.trees.rows import Rows
from distboost.trees.start import GuardedStart

Record = TypeVar("Record", bound=TreeRecord)

#: Rows that the likelihood is given at once, so that an interrupt is noticed.
_CHUNK_ROWS = 1 << 16


@dataclass(frozen=True)
class Assessment:
    #: The tempered risk at the start and at the end, and the plain negative log-likelihood.
    first_risk: float
    last_risk: float
    nll: float
    notes: tuple[str, ...]


def assessed(
    record: Record, parts: Iterable[Rows], start: GuardedStart, gains: Floats, threads: int
) -> Record:
    """The record with its risk path and notes, from each update's gain for each unit of weight.

    Gains may be estimates. Their error is shared out, so that both ends of the path are exact.
    """
    exact, gains = assess(record, parts, start, threads), gains * record.training.total_weight
    error = exact.first_risk - exact.last_risk - gains.sum()
    gains = gains + error * np.abs(gains) / (np.abs(gains).sum() or 1)
    risk = exact.last_risk + np.append(gains[::-1].cumsum()[::-1], 0.0)
    return replace(record, risk=risk, excess=exact.nll - exact.last_risk, notes=exact.notes)


def assess(
    record: TreeRecord, parts: Iterable[Rows], start: GuardedStart, threads: int
) -> Assessment:
    """Notes on bounds and on the family describe the first part."""
    family, likelihood = record.family, record.family.likelihood(record.bounds)
    totals, outliers = np.zeros(3), 0
    notes: list[str] = []
    for index, rows in enumerate(parts):
        eta = rows.offsets + record.predict_features(list(rows.features), len(rows), threads)
        for first in range(0, len(rows), _CHUNK_ROWS):
            chunk = slice(first, first + _CHUNK_ROWS)
            response = rows.response[chunk]
            before = likelihood.log_likelihood(response, rows.offsets[chunk] + record.start)
            after = likelihood.log_likelihood(response, eta[chunk])
            losses = np.array([start.loss(before), start.loss(after), -after])
            totals += (losses * rows.weights[chunk]).sum(axis=1)
            outliers += int(np.count_nonzero(~(after >= start.floor)))
        if index == 0:
            eta = np.clip(eta, record.bounds[:, 0], record.bounds[:, 1])
            notes = bound_notes(family, record.bounds, eta, rows.weights)
            notes += family.notes(rows.response, rows.weights, eta)
    if outliers:
        notes.append(
            f"Gross outliers under {family.name}: {count_of(outliers, 'row')}. Their pull on the "
            "fit and their part in the risk were limited; the log-likelihood counts them in full. "
            "Check them, or try a family with heavier tails."
        )
    return Assessment(float(totals[0]), float(totals[1]), float(totals[2]), tuple(notes))
