"""One pass over the training rows for a fit's exact risk and its notes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import count_of
from distboost.data import Rows
from distboost.fit.start import fit_notes
from distboost.fit.trees.start import RobustStart
from distboost.records.trees import TreeRecord

Record = TypeVar("Record", bound=TreeRecord)


def assessed(
    record: Record, parts: Iterable[Rows], start: RobustStart, gains: Floats, threads: int
) -> Record:
    """The record with its risk path and notes, from each update's gain for each unit of weight.

    Gains may be estimates. Their error is shared out, so that both ends of the path are exact.
    """
    (first, last, nll), notes = assess(record, parts, start, threads)
    gains = gains * record.training.total_weight
    error = first - last - gains.sum()
    gains = gains + error * (np.abs(gains) / (np.abs(gains).sum() or 1))
    risk = last + np.append(gains[::-1].cumsum()[::-1], 0.0)
    return replace(
        record, risk=risk, excess=nll - last, notes=notes, constant_fit=start.constant_fit
    )


def assess(
    record: TreeRecord, parts: Iterable[Rows], start: RobustStart, threads: int
) -> tuple[list[float], tuple[str, ...]]:
    """The robust risk at the start and at the end, the plain one at the end, and the notes.

    Notes on bounds and on the family describe the first part.
    """
    family, likelihood = record.family, record.family.likelihood(record.bounds)
    totals, outliers = np.zeros(3), 0
    notes: list[str] = []
    for index, rows in enumerate(parts):
        trees, added = record.predictor_parts(rows.features, len(rows), threads)
        eta = rows.offsets + trees
        before = likelihood.log_likelihood(rows.response, rows.offsets + record.start)
        after = likelihood.log_likelihood(rows.response, eta)
        final = likelihood.log_likelihood(rows.response, eta + added) if np.any(added) else after
        nll = -np.sum(rows.weights * final)
        totals += start.risk(before, rows.weights), start.risk(after, rows.weights), nll
        outliers += int(np.count_nonzero(~(after >= start.floor)))
        if index == 0:
            notes = fit_notes(family, record.bounds, record.bounded(eta), rows)
    if outliers:
        notes.append(
            f"Gross outliers under {family.name}: {count_of(outliers, 'row')}. Their pull on the "
            "fit and their part in the risk were limited; the log-likelihood counts them in full. "
            "Check them, or try a family with heavier tails."
        )
    return totals.tolist(), tuple(notes)
