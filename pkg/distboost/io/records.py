"""The record of a fit, to a file and back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import distboost
from distboost._saved import require, saved_list, saved_value
from distboost.data.limits import check_limit
from distboost.data.messages import quoted
from distboost.families import Family
from distboost.formula import ModelSpec
from distboost.io import archive
from distboost.io.disclosure import discreet_spec, linked
from distboost.io.families import check_density, family_fields, saved_family
from distboost.io.files import File, write_bytes
from distboost.results.additive import AdditiveRecord
from distboost.results.record import FitRecord

_MOST_FITS = 100


def save_record(record: FitRecord, file: File, replicates: Sequence[AdditiveRecord] = ()) -> None:
    fits = record.lineage()
    check_limit(len(fits), _MOST_FITS, "The model", "deselections in a row")
    model = {
        "kind": record.kind,
        **family_fields(record),
        "spec": discreet_spec([*fits, *replicates]),
        "fits": [fit.to_dict() for fit in fits],
        "replicates": [each.replicate_to_dict() for each in replicates],
    }
    write_bytes(file, archive.pack(model, distboost.__version__))


def load_record(
    file: File, kinds: Mapping[str, type[FitRecord]], family: str | Family | None
) -> tuple[FitRecord, list[AdditiveRecord]]:
    """A record of one of these kinds, and any replicates. A faulty file is a ValueError."""
    try:
        with _opened(file) as stream:
            saved = archive.unpack(stream)
        record = _record(saved, kinds, family)
        replicates = saved_list(saved, "replicates", dict)
        if isinstance(record, AdditiveRecord):
            return record, record.replicates_from_dicts(replicates)
        require(not replicates, "replicates")
        return record, []
    except (ValueError, OverflowError) as error:
        name = os.fspath(file) if isinstance(file, str | os.PathLike) else "the file"
        raise ValueError(f"Cannot load {name}. {error}") from None


def _opened(file: File) -> Any:
    if isinstance(file, str | os.PathLike):
        return open(os.path.expanduser(file), "rb")
    if not hasattr(file, "read"):
        raise TypeError(f"Give a path or an open binary file, not {type(file).__name__}.")
    return nullcontext(file)


def _record(
    saved: Any, kinds: Mapping[str, type[FitRecord]], given: str | Family | None
) -> FitRecord:
    kind = saved_value(saved, "kind", str)
    if kind not in kinds:
        raise ValueError(f"A model of kind {quoted(kind)} needs a newer distboost.")
    family = saved_family(saved, given)
    spec = ModelSpec.from_dict(saved_value(saved, "spec", dict))
    require(spec.parameters == family.parameters, "parameters")
    require(len(spec.response_names) == family.n_responses, "responses")
    require((spec.trials_node is not None) == family.has_trials, "trials")
    require(0 < len(saved_list(saved, "fits", dict)) <= _MOST_FITS, "fits")
    fits = [kinds[kind].from_dict(fit, family, spec) for fit in saved["fits"]]
    for fit in fits:
        deselected = fit.reduction is not None and fit.reduction.threshold is not None
        require(deselected == (fit is not fits[-1]), "reduction")
    check_density(saved, fits[0])
    return linked(fits)
