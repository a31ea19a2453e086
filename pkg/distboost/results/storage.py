"""The fields that all records share, as JSON values and arrays, and back.

The family, the specification and the fit before a deselection are left to `distboost.io`, which
stores each once.
"""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._saved import NONE, require, saved_array, saved_float, saved_list, saved_value
from distboost.boosting.problem import Candidates
from distboost.families.base import Family
from distboost.formula import ModelSpec
from distboost.results.record import FitRecord, Reduction, Stop, Training


def shared_to_dict(record: FitRecord) -> dict[str, Any]:
    reduction = record.reduction
    return {
        "training": {**asdict(record.training), "notes": list(record.training.notes)},
        "candidates": [list(terms) for terms in record.candidates],
        **course_to_dict(record),
        "stop": asdict(record.stop),
        "reduction": reduction
        and {name: value for name, value in vars(reduction).items() if name != "parent"},
        "notes": list(record.notes),
    }


def shared_fields(saved: Any, family: Family, spec: ModelSpec) -> dict[str, Any]:
    """The inverse of `shared_to_dict`, with everything checked."""
    return {
        "family": family,
        "spec": spec,
        "training": _training(saved_value(saved, "training", dict)),
        "candidates": _candidates(saved_list(saved, "candidates", list), spec),
        **course_fields(saved, len(spec.parameters)),
        "stop": _stop(saved_value(saved, "stop", dict)),
        "reduction": _reduction(saved_value(saved, "reduction", dict, NONE)),
        "notes": tuple(saved_list(saved, "notes", str)),
    }


def course_to_dict(record: FitRecord) -> dict[str, Any]:
    """The shared fields in which a fit and its bootstrap replicates differ."""
    return {"start": record.start, "bounds": record.bounds, "risk": record.risk}


def course_fields(saved: Any, parameters: int) -> dict[str, Any]:
    bounds = saved_array(saved, "bounds", np.float64, (parameters, 5), finite=False)
    require((bounds[:, 0] <= bounds[:, 1]).all() and not np.isnan(bounds).any(), "bounds")
    risk = saved_array(saved, "risk", np.float64)
    require(len(risk) > 0, "risk")
    start = saved_array(saved, "start", np.float64, (parameters,))
    return {"start": start, "bounds": bounds, "risk": risk}


def _training(saved: Any) -> Training:
    nobs, n_dropped = (saved_value(saved, name, int) for name in ("nobs", "n_dropped"))
    names = ("total_weight", "response_mean", "response_sd")
    weight, mean, sd = (saved_float(saved, name) for name in names)
    require(0 < nobs < 2**53 and 0 <= n_dropped < 2**53 and weight > 0 and sd >= 0, "training")
    return Training(nobs, n_dropped, weight, mean, sd, tuple(saved_list(saved, "notes", str)))


def _candidates(saved: list[list[Any]], spec: ModelSpec) -> Candidates:
    require(len(saved) == len(spec.parameters), "candidates")
    for terms, name in zip(saved, spec.parameters, strict=True):
        require(all(type(term) is int for term in terms), "candidates")
        require(set(terms) <= set(spec.terms_of[name]), "candidates")
    return tuple(map(tuple, saved))


def _stop(saved: Any) -> Stop:
    def optional(name: str, *shape: int | None) -> Floats | None:
        if saved_value(saved, name, np.ndarray, NONE) is None:
            return None
        # A held-out row can be impossible under a fit, which makes the risk infinite.
        array = saved_array(saved, name, np.float64, shape, finite=False)
        require(array.size > 0, name)
        return array

    curve = optional("curve", None)
    fold_curves = optional("fold_curves", None, 0 if curve is None else len(curve))
    return Stop(saved_value(saved, "how", str), curve, fold_curves)


def _reduction(saved: Any) -> Reduction | None:
    if saved is None:
        return None
    threshold, tau = (saved_value(saved, name, float, NONE) for name in ("threshold", "tau"))
    require((tau is None) == (threshold is None) and 0 <= (tau or 0) < 1, "tau")
    cumulative = saved_value(saved, "cumulative", bool)
    return Reduction(saved_value(saved, "description", str), None, threshold, tau, cumulative)
