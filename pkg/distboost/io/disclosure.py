"""What a model forgets about the columns that it does not use, before it is passed on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from distboost.formula.storage import spec_from_dict, spec_to_dict
from distboost.records import FitRecord
from distboost.terms import Factor, Number, columns_of
from distboost.terms.base import variables_of

Record = TypeVar("Record", bound=FitRecord)

#: The levels of a larger factor may well name people, households or addresses.
MOST_NAMED_LEVELS = 20


def redacted_spec(records: Sequence[FitRecord]) -> dict[str, Any]:
    """The records' specification as JSON values, less two things that none of them needs.

    Unused large factors get numbers for levels. Unused number columns lose their means, since
    thousands of allele frequencies can show whether a given person took part.
    """
    spec = records[0].spec
    saved, used = spec_to_dict(spec), _used_columns(records)
    # The regions of a map are in the formula anyway, and must still be found there.
    named = used | {name for term in spec.terms if term.kind == "mrf" for name in term.columns}
    for name, summary in saved["columns"].items():
        if name not in used and summary["kind"] == "number":
            summary["mean"] = None
        elif name not in named:
            _number_levels(summary)
    for key, variable in variables_of(spec.terms).items():
        if isinstance(variable, Number) and used.isdisjoint(columns_of(variable.node)):
            saved["variables"][key]["fill"] = None
        elif isinstance(variable, Factor) and not named.issuperset(columns_of(variable.node)):
            _number_levels(saved["variables"][key])
    return saved


def redact(record: Record) -> Record:
    """The record as it would come back from a file."""
    fits = record.lineage()
    spec = spec_from_dict(redacted_spec(fits))
    return linked([replace(fit, spec=spec) for fit in fits])


def linked(fits: Sequence[Any]) -> Any:
    """The first record, with each later one as the parent of the one before."""
    record = fits[-1]
    for child in reversed(fits[:-1]):
        record = replace(child, reduction=replace(child.reduction, parent=record))
    return record


def _used_columns(records: Sequence[FitRecord]) -> set[str]:
    spec = records[0].spec
    terms = {term for record in records for term in record.used_terms()}
    offsets = columns_of(*(node for nodes in spec.offset_nodes.values() for node in nodes))
    return {*offsets, *(name for term in terms for name in spec.terms[term].columns)}


def _number_levels(saved: dict[str, Any]) -> None:
    if len(saved["levels"]) > MOST_NAMED_LEVELS:
        saved["levels"] = [f"level {number + 1}" for number in range(len(saved["levels"]))]
        if "commonest" in saved:
            saved["commonest"] = saved["levels"][0]
