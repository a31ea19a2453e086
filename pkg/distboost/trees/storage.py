"""The fields that all tree records share, as JSON values and arrays, and back."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost.families import family_from_dict
from distboost.formula import ModelSpec
from distboost.formula.terms import Feature
from distboost.results.record import Reduction, Stop, Training
from distboost.trees.checks import require, saved_array, saved_value
from distboost.trees.record import TreeRecord

_NONE = type(None)


def shared_to_dict(record: TreeRecord) -> dict[str, Any]:
    """The fit before a deselection is not saved, only the account of it."""
    reduction, curve = record.reduction, record.stop.curve
    return {
        "family": record.family.to_dict(),
        "spec": record.spec.to_dict(),
        "training": {**asdict(record.training), "notes": list(record.training.notes)},
        "start": record.start.copy(),
        "bounds": record.bounds.copy(),
        "risk": record.risk.copy(),
        "stop": {"how": record.stop.how, "curve": None if curve is None else curve.copy()},
        "reduction": reduction
        and {"description": reduction.description, "threshold": reduction.threshold},
        "notes": list(record.notes),
        "candidates": [list(terms) for terms in record.candidates],
        # JSON has no infinity, which an impossible outlier can cause.
        "excess": np.array([record.excess]),
    }


def shared_fields(saved: Any) -> dict[str, Any]:
    """The inverse of `shared_to_dict`, with everything checked."""
    family = family_from_dict(saved_value(saved, "family", dict))
    spec = ModelSpec.from_dict(saved_value(saved, "spec", dict))
    require(spec.parameters == tuple(family.parameters), "spec")
    require(len(spec.response_names) == family.n_responses, "spec")
    require((spec.trials_node is not None) == family.has_trials, "spec")
    require(all(isinstance(term, Feature) for term in spec.terms), "spec")
    risk, excess = saved_array(saved, "risk", np.float64), saved_value(saved, "excess", np.ndarray)
    require(len(risk) > 0, "risk")
    require(excess.shape == (1,) and excess.dtype.kind == "f" and excess[0] > -np.inf, "excess")
    return {
        "family": family,
        "spec": spec,
        "training": _training(saved_value(saved, "training", dict)),
        "start": saved_array(saved, "start", np.float64, (len(spec.parameters),)),
        "bounds": _bounds(saved, len(spec.parameters)),
        "risk": risk,
        "stop": _stop(saved_value(saved, "stop", dict)),
        "reduction": _reduction(saved_value(saved, "reduction", dict, _NONE)),
        "notes": _sentences(saved),
        "candidates": _candidates(saved_value(saved, "candidates", list), spec),
        "excess": float(excess[0]),
    }


def _training(saved: Any) -> Training:
    nobs, n_dropped = (saved_value(saved, name, int) for name in ("nobs", "n_dropped"))
    names = ("total_weight", "response_mean", "response_sd")
    weight, mean, sd = (saved_value(saved, name, float) for name in names)
    require(
        min(nobs, n_dropped, weight, sd) >= 0 and np.isfinite([weight, mean, sd]).all(), "training"
    )
    return Training(nobs, n_dropped, weight, mean, sd, _sentences(saved))


def _bounds(saved: Any, parameters: int) -> Floats:
    bounds = saved_value(saved, "bounds", np.ndarray)
    require(bounds.shape == (parameters, 5) and bounds.dtype.kind == "f", "bounds")
    require((bounds[:, 0] <= bounds[:, 1]).all() and not np.isnan(bounds).any(), "bounds")
    return bounds.astype(np.float64)


def _stop(saved: Any) -> Stop:
    curve = saved_value(saved, "curve", np.ndarray, _NONE)
    how = saved_value(saved, "how", str)
    return Stop(how, None if curve is None else saved_array(saved, "curve", np.float64))


def _reduction(saved: Any) -> Reduction | None:
    if saved is None:
        return None
    threshold = saved_value(saved, "threshold", float, _NONE)
    return Reduction(saved_value(saved, "description", str), threshold=threshold)


def _sentences(saved: Any) -> tuple[str, ...]:
    notes = saved_value(saved, "notes", list)
    require(all(isinstance(note, str) for note in notes), "notes")
    return tuple(notes)


def _candidates(saved: list[Any], spec: ModelSpec) -> tuple[tuple[int, ...], ...]:
    require(len(saved) == len(spec.parameters), "candidates")
    for terms, name in zip(saved, spec.parameters, strict=True):
        require(isinstance(terms, list) and all(type(term) is int for term in terms), "candidates")
        require(set(terms) <= set(spec.terms_of[name]), "candidates")
    return tuple(map(tuple, saved))
