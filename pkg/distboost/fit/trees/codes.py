"""Missing-value codes in the response, where they are too many for the robust loss."""

from __future__ import annotations

from distboost._arrays import Floats
from distboost._util.messages import DataWarning, listing, warn
from distboost.data import Rows
from distboost.fit.outliers import Codes, varies
from distboost.fit.training import TrainingData
from distboost.formula.outliers import MOST_UNTIED


def _found(data: TrainingData) -> tuple[Codes | None, bool]:
    """With whether they are left out. A tie that looks like no code may be a leaf of its own."""
    rows, family = data.sample, data.family
    if (codes := Codes.of(family, rows.response, rows.weights)) is None:
        return None, False
    coded = codes.rows(response := rows.response[rows.weights > 0])
    if coded.sum() <= MOST_UNTIED or not varies(response[~coded], family.n_responses):
        return None, False
    return codes, codes.are_usual(response)


def codes_left_out(data: TrainingData) -> Codes | None:
    codes, are_left_out = _found(data)
    return codes if are_left_out else None


def fitted_weights(rows: Rows, codes: Codes | None) -> Floats:
    return rows.weights * ~codes.rows(rows.response) if codes else rows.weights


def code_notes(data: TrainingData) -> tuple[str, ...]:
    codes, are_left_out = _found(data)
    if codes is None:
        return ()
    fate = "left out of the fit" if are_left_out else "fitted"
    note = (
        f"Many rows of the response {listing(data.spec.response_names)} are tied far from its "
        f"other values, and are {fate}. Look for a missing-value code."
    )
    warn(note, DataWarning)
    return (note,)
