"""From a saved file to a result, with a model that has no rows."""

from __future__ import annotations

from typing import Any

from distboost.families import Family
from distboost.io.files import File
from distboost.io.records import load_record
from distboost.models.gamlss import BoostedGAMLSS
from distboost.results.additive import AdditiveRecord
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.selection.bootstrap import Bootstrap
from distboost.trees.adaptive.model import SoftTree, SoftTreeResults
from distboost.trees.adaptive.record import SoftTreeRecord
from distboost.trees.boosted import BoostedSoftTrees, BoostedSoftTreesResults
from distboost.trees.boosted_record import BoostedTreesRecord

#: For each kind of record, its model and its result.
_CLASSES: dict[Any, tuple[Any, Any]] = {
    AdditiveRecord: (BoostedGAMLSS, BoostedGAMLSSResults),
    BoostedTreesRecord: (BoostedSoftTrees, BoostedSoftTreesResults),
    SoftTreeRecord: (SoftTree, SoftTreeResults),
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
    result or Bootstrap
        Of the class that was saved. It has no training rows, so pass ``data`` to its methods.

    Raises
    ------
    ValueError
        If the file is not a model, or is cut short, altered, too large or of a newer format.
    """
    record, replicates = load_record(path, {kind.kind: kind for kind in _CLASSES}, family)
    if replicates and isinstance(record, AdditiveRecord):
        return Bootstrap(record, replicates)
    model, result = _CLASSES[type(record)]
    return result(model.without_rows(record.family, record.spec), record)
