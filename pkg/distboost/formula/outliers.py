"""Finds values that lie far from all the others, such as a code 999 among ages."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distboost._arrays import Bools, Floats, Ints, used_rows
from distboost._util.messages import count_of, listing, quoted
from distboost.data import Frame, Rows
from distboost.formula.spec import ModelSpec
from distboost.terms import Number
from distboost.terms.base import variables_of

#: The bulk is what remains without this many values at each end, or one in `_ROWS_PER_OUTLIER`.
_MOST_OUTLIERS = 5
_ROWS_PER_OUTLIER = 20
#: An outlier lies beyond the bulk by this many times its width.
_WIDTHS = 3
_PROBE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Outliers:
    #: The rows with an outlier in a covariate.
    rows: Bools
    #: Those of each number that has any, by its key.
    by_number: dict[str, Ints]
    #: Sentences for the summary. They name no value, as a saved model keeps them.
    response_notes: list[str]
    covariate_notes: list[str]

    @classmethod
    def of(cls, spec: ModelSpec, training: Rows) -> Outliers:
        frame, response, used = training.frame, training.response, training.weights > 0
        rows, names, notes = np.zeros(len(frame), dtype=bool), [], []
        by_number: dict[str, Ints] = {}
        for j, name in enumerate(spec.response_names):
            if far := np.count_nonzero(_far_from_the_bulk(used_rows(response[:, j], used))):
                notes.append(
                    f"The response {quoted(name)} is far from all its other values in "
                    f"{count_of(int(far), 'row')}. Look for a missing-value code or a typing "
                    "error, and check that the family's tail is heavy enough."
                )
        for variable in variables_of(spec.terms).values():
            if not isinstance(variable, Number) or _is_narrow(variable, frame):
                continue
            if (is_far := _far_from_the_bulk(used_rows(variable.values(frame), used))).any():
                rows[used] |= is_far
                by_number[variable.key] = np.flatnonzero(used)[is_far]
                names.append(variable.node.text)
        return cls(rows, by_number, notes, covariate_notes(names, int(rows.sum())))


def covariate_notes(names: list[str], count: int) -> list[str]:
    note = (
        f"A covariate ({listing(names)}) is far from all its other values in "
        f"{count_of(count, 'row')}. Look for a missing-value code or a typing error, or "
        "transform a skewed column."
    )
    return [note] if names else []


def _is_narrow(variable: Number, frame: Frame) -> bool:
    """Whole numbers this close together hold no outlier, which spares reading every genotype."""
    close = variable.high - variable.low <= _WIDTHS
    return close and variable.compact_values(frame).dtype == np.int8


def _far_from_the_bulk(values: Floats) -> Bools:
    most = min(_MOST_OUTLIERS, len(values) // _ROWS_PER_OUTLIER)
    # The bulk of a few rows lies within that of all, so it mostly shows that there is no outlier.
    for part in (values[:: 1 + len(values) // _PROBE_ROWS], values):
        low, high = np.partition(part, (most, -1 - most))[[most, -1 - most]]
        margin = _WIDTHS * (high - low) or (np.inf if part is values else 0.0)
        if not (far := (values < low - margin) | (values > high + margin)).any():
            break
    return far
