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
_NO_LIMITS = -np.inf, np.inf
#: More rows than this are far only if they share a code.
MOST_UNTIED = 2 * _MOST_OUTLIERS
#: Among fewer distinct values, such as doses, a gap sets apart only those that look like codes.
_MANY_VALUES = 30
#: The sizes of the codes that surveys use: 7 to 9, 77, 88, 96 to 99, 777, 888, 996 to 999, ...
_CODES = frozenset(
    [digit * (10**k // 9) for k in range(1, 13) for digit in (7, 8, 9)]
    + [10**k - less for k in range(2, 13) for less in (2, 3, 4)]
)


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
        ordered = np.sort(part)
        low, high = ordered[[most, -1 - most]]
        margin = _WIDTHS * (high - low) or (np.inf if part is values else 0.0)
        least, greatest = code_limits(ordered, _WIDTHS)
        far = (values < max(low - margin, least)) | (values > min(high + margin, greatest))
        if not far.any():
            break
    return far


def code_limits(ordered: Floats, widths: float) -> tuple[float, float]:
    """What tied values lie beyond, if any are so many widths from the bulk; or else infinities.

    However many rows share a value, it counts once. Zero is too often a true value to be a code.
    """
    is_first = np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]
    if is_first.all():
        return _NO_LIMITS
    distinct, tied = ordered[is_first], ordered[~is_first]
    if len(distinct) < _MANY_VALUES:
        bulk, widths = [own for own in distinct.tolist() if not looks_like_code(own)], _WIDTHS
    else:
        bulk = distinct[[_MOST_OUTLIERS, -1 - _MOST_OUTLIERS]].tolist() + [0.0] * (0.0 in distinct)
    low, high = min(bulk, default=0.0), max(bulk, default=0.0)
    # The bulk takes in what is near it, until a gap stops it.
    while margin := widths * (high - low):
        least, greatest = low - margin, high + margin
        if not (tied[0] < least or tied[-1] > greatest):
            break
        near = distinct[(distinct >= least) & (distinct <= greatest)]
        if (near[0], near[-1]) == (low, high):
            return least, greatest
        low, high = float(near[0]), float(near[-1])
    return _NO_LIMITS


def looks_like_code(value: float) -> bool:
    return abs(value) in _CODES
