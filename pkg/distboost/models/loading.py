"""From a saved file to a result, with a model that has no rows."""

from __future__ import annotations

from typing import Any

from distboost.families import Family
from distboost.io.files import File
from distboost.io.records import load_record
from distboost.models.gamlss import BoostedGAMLSS
from distboost.results.additive import AdditiveRecord
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.trees.boosted import BoostedSoftTrees, BoostedSoftTreesResults
from distboost.trees.boosted_record import BoostedTreesRecord

#: For each kind of record, its model and its result.
_CLASSES: dict[Any, tuple[Any, Any]] = {
    AdditiveRecord: (BoostedGAMLSS, BoostedGAMLSSResults),
    BoostedTreesRecord: (BoostedSoftTrees, BoostedSoftTreesResults),
}


def load(path: File, *, family: str | Family | None = None) -> Any:
    """Open a file that ``save`` wrote, in this release or an earlier one. No code in it is run.

    Parameters
    ----------
    path : path or binary file
    family : Family, optional
        Needed only if the family, or a margin of the copula, is defined in Python.

    Returns
    -------
    result
        Of the class that was saved. It has no training rows, so pass ``data`` to its methods.

    Raises
    ------
    ValueError
        If the file is not a model, or is cut short, altered, too large or of a newer format.
    """
    record = load_record(path, {record.kind: record for record in _CLASSES}, family)
    model, result = _CLASSES[type(record)]
    return result(model.without_rows(record.family, record.spec), record)
