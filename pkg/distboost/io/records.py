"""The record of a fit, to a file and back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import fields
from typing import Any

from distboost._util import VERSION
from distboost._util.files import File, write_bytes
from distboost._util.limits import check_limit
from distboost._util.messages import quoted
from distboost._util.saved import require, structure, unstructure
from distboost.families import Family
from distboost.formula.storage import spec_from_dict
from distboost.io import archive
from distboost.io.disclosure import Columns, Redaction, linked
from distboost.io.families import check_density, family_fields, saved_family
from distboost.records import AdditiveRecord, FitRecord
from distboost.records.joint import JointRecord

_MOST_FITS = 100


def save_record(
    record: FitRecord,
    file: File,
    replicates: Sequence[AdditiveRecord] = (),
    hide: Columns = (),
    show: Columns = (),
) -> None:
    fits = record.lineage()
    check_limit(len(fits), _MOST_FITS, "The model", "deselections in a row")
    redaction = Redaction([*fits, *replicates], hide, show)
    model = {
        "kind": record.kind,
        **family_fields(record),
        "spec": redaction.saved_spec,
        "fits": [unstructure(redaction.fields(fit)) for fit in fits],
        "replicates": [unstructure(each, _shared(each)) for each in replicates],
    }
    write_bytes(file, archive.pack(model, VERSION))


def load_record(
    file: File, kinds: Mapping[str, type[FitRecord]], family: str | Family | None
) -> tuple[FitRecord, list[AdditiveRecord]]:
    """A record of one of these kinds, and any replicates. A faulty file is a ValueError."""
    try:
        with _opened(file) as stream:
            saved = structure(archive.unpack(stream), dict[str, Any], "model")
        record = _record(saved, kinds, family)
        replicates = structure(saved.get("replicates"), tuple[Any, ...], "replicates")
        if isinstance(record, AdditiveRecord):
            given = _shared(record.replicate())
            return record, [
                structure(each, type(record), "replicates", **given) for each in replicates
            ]
        require(not replicates, "replicates")
        return record, []
    except (ValueError, OverflowError) as error:
        name = os.fspath(file) if isinstance(file, str | os.PathLike) else "the file"
        raise ValueError(f"Cannot load {name}. {error}") from None


def _shared(record: AdditiveRecord) -> dict[str, Any]:
    """The fields that a replicate takes from its fit."""
    names = (each.name for each in fields(record))
    return {name: getattr(record, name) for name in names if name not in record.replicate_fields}


def _opened(file: File) -> Any:
    if isinstance(file, str | os.PathLike):
        return open(os.path.expanduser(file), "rb")
    if not hasattr(file, "read"):
        raise TypeError(f"Give a path or an open binary file, not {type(file).__name__}.")
    return nullcontext(file)


def _record(
    saved: Any, kinds: Mapping[str, type[FitRecord]], given: str | Family | None
) -> FitRecord:
    kind = structure(saved.get("kind"), str, "kind")
    if kind not in kinds:
        raise ValueError(f"A model of kind {quoted(kind)} needs a newer distboost.")
    family = saved_family(saved, given)
    spec = spec_from_dict(saved.get("spec"))
    require(all(isinstance(term, kinds[kind].term_class) for term in spec.terms), "terms")
    require(spec.parameters == family.parameters, "parameters")
    require(len(spec.response_names) == family.n_responses, "responses")
    require((spec.trials_node is not None) == family.has_trials, "trials")
    pairs = zip(spec.schemes, family.margins, strict=True)
    require(all(margin.has_trials or not scheme.trials for scheme, margin in pairs), "trials")
    family = family.observing(spec.schemes)
    require(type(saved.get("fits")) is list and 0 < len(saved["fits"]) <= _MOST_FITS, "fits")
    fits = [structure(fit, kinds[kind], "fits", family=family, spec=spec) for fit in saved["fits"]]
    for fit in fits:
        fit.validate_choices()
        # Only a bootstrap's replicates go without.
        require(not isinstance(fit, JointRecord) or fit.covariance is not None, "covariance")
        deselected = fit.reduction is not None and fit.reduction.threshold is not None
        require(deselected == (fit is not fits[-1]), "reduction")
    check_density(saved, fits[0])
    return linked(fits)
