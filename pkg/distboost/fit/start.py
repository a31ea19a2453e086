"""The constants that a fit starts from, and the parameters that end at a bound."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost._util.runtime import Tick
from distboost.data import Rows
from distboost.families import Family


@dataclass(frozen=True, eq=False)
class Start:
    constants: Floats
    bounds: Floats
    risk: float
    #: What the search learnt about the constants' correlation.
    hessian: Floats


def find_start(
    family: Family,
    response: Floats,
    weights: Floats,
    offsets: Floats,
    *,
    given: Mapping[str, float] | None = None,
    threads: int = 1,
    progress: Tick = None,
    precision: float = 1e-19,
) -> Start:
    """The joint maximum-likelihood constants, but for those ``given`` on the link scale."""
    given = given or {}
    bounds = family.bounds(response, weights)
    constants = np.array(family.initial(response, weights), dtype=np.float64)
    constants -= np.average(offsets, axis=0, weights=weights)
    fixed = np.array([name in given for name in family.parameters])
    constants[fixed] = [given[name] for name in family.parameters if name in given]
    shift, hessian, risk = _core.fit_constants(
        family.likelihood(bounds),
        response,
        weights,
        constant_predictors(constants, offsets),
        fixed,
        precision,
        threads,
        progress,
    )
    if not np.isfinite(risk):
        values = ", ".join(map("{} = {:.6g}".format, family.parameters, constants))
        raise ValueError(
            f"The {family.name} likelihood is not finite at the start ({values}, on the link "
            "scale). Check the response for gross errors, the offsets and start=."
        )
    return Start(constants + shift, bounds, risk, hessian)


def constant_predictors(constants: Floats, offsets: Floats) -> Floats:
    return np.add(constants, offsets, order="F")


def fit_notes(family: Family, bounds: Floats, eta: Floats, rows: Rows, *between: str) -> list[str]:
    """For the summary: the notes on bounds, any others, and the family's own."""
    return [
        *_bound_notes(family, bounds, eta, rows.weights),
        *between,
        *family.notes(rows.response, rows.weights, eta),
    ]


def _bound_notes(family: Family, bounds: Floats, eta: Floats, weights: Floats) -> list[str]:
    """A sentence for each parameter that has run into its bound."""
    notes = []
    rows = eta[weights > 0]
    levels = np.average(rows, axis=0, weights=weights[weights > 0])
    for k, name in enumerate(family.parameters):
        lower, upper, soft_lower, soft_upper = bounds[k, :4]
        margin = 1e-6 if np.isfinite(bounds[k, 4]) else 0.0
        clamped = np.count_nonzero((rows[:, k] <= lower) | (rows[:, k] >= upper))
        if not soft_lower + margin < levels[k] < soft_upper - margin:
            value = family.inverse_link(np.clip(levels, bounds[:, 0], bounds[:, 1])[None])[name][0]
            notes.append(
                f"{name} ended at its bound, near {value:.4g}: the data favour the limit of "
                f"{family.name} in that direction."
            )
        elif clamped:
            notes.append(f"{name} ended at its bound in {clamped:,} of {len(rows):,} rows.")
    return notes
