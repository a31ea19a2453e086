"""The constants that a fit starts from, and the parameters that end at a bound."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats, Ints, used_rows
from distboost._util.runtime import Tick
from distboost.data import Rows
from distboost.families import Family
from distboost.families.sample import Sample

#: Offsets on a log link are wide if they span more than this.
_WIDE = 10.0
#: Bounds this far apart only keep a size from overflowing, and are no limit of the family.
_OPEN_BOUNDS = 39.0
#: They make room for at most this span, at which the square of a size is still finite.
_MOST_ROOM = 200.0
#: Beyond this spread of a response, or its reciprocal, third derivatives near a float's ends.
_MOST_SPREAD = 1e100
#: A held-out row beyond an end point counts as this much less likely than any under the constants.
_IMPOSSIBLE = 5.0
#: Losses within this share of each other are of one optimum, and rounding must not choose.
_TIE = 1e-9
#: Enough to tell two sides apart, in log-likelihood a row.
_PILOT_PRECISION = 1e-10

Fit = TypeVar("Fit")


@dataclass(frozen=True, eq=False)
class Start:
    constants: Floats
    bounds: Floats
    risk: float
    #: What the search learnt about the constants' correlation.
    hessian: Floats
    #: The parameters that were left at their neutral values.
    neutral: tuple[int, ...] = ()
    #: The least log-likelihood with which a held-out row counts.
    floor: float = -np.inf
    #: Which hard bounds the fit takes as constraints; see `constrained_bounds`.
    constraints: Bools | tuple[bool, bool] = False, False


def find_start(
    family: Family,
    response: Floats,
    weights: Floats,
    offsets: Floats,
    *,
    given: Mapping[str, float] | None = None,
    neutral: Sequence[int] = (),
    side: Floats | float = 0.0,
    threads: int = 1,
    progress: Tick = None,
    precision: float = 1e-19,
    on_all: Callable[[Floats, Floats, Bools, float], tuple[Floats, float]] | None = None,
) -> Start:
    """The joint maximum-likelihood constants, but for the ``neutral`` and ``given`` ones.

    Those are given by name, on the link scale. If the rows only stand for others, ``on_all`` takes
    the bounds, the constants, which are fixed and the precision, and gives the shift and the risk.
    The neutral values are shifted by ``side``; see `side_of_residuals`.
    """
    given = given or {}
    bounds = _with_room(family, family.bounds(response, weights), offsets, weights)
    rough = family.neutral if neutral else family.initial
    constants = rough(response, weights) - offset_levels(family, offsets, weights) + side
    _check_units(family, bounds, constants, response, weights)
    fixed = np.array([name in given for name in family.parameters])
    constants[fixed] = [given[name] for name in family.parameters if name in given]
    fixed[list(neutral)] = True

    def search(values: Floats) -> tuple[Floats, Floats, float]:
        if on_all is not None:
            shift, risk = on_all(bounds, values, fixed, precision)
            return shift, np.zeros(0), risk
        return _core.fit_constants(
            family.likelihood(bounds), response, weights, constant_predictors(values, offsets),
            fixed, precision, threads, progress,
        )  # fmt: skip

    mirrors = family.mirrors(response, weights, ~fixed)
    constants, (shift, hessian, risk) = best_side(search, lambda own: own[2], constants, mirrors)
    if not np.isfinite(risk):
        values = ", ".join(map("{} = {:.6g}".format, family.parameters, constants))
        raise ValueError(
            f"The {family.name} likelihood is not finite at the start ({values}, on the link "
            "scale). Check the response for gross errors, the offsets and start=."
        )
    constants = constants + shift
    floor = held_out_floor(family, bounds, constants, response, weights, offsets)
    return Start(constants, bounds, risk, hessian, tuple(neutral), floor)


def best_side(
    fit: Callable[[Floats], Fit],
    loss: Callable[[Fit], float],
    values: Floats,
    mirrors: Sequence[Floats],
) -> tuple[Floats, Fit]:
    """The best start and its fit, trying each of `Family.mirrors` in turn."""
    best = fit(values)
    for shift in mirrors:
        other = fit(values + shift)
        if loss(other) < loss(best) - _TIE * abs(loss(other)):
            values, best = values + shift, other
    return values, best


def side_of_residuals(
    family: Family,
    bounds: Floats,
    response: Floats,
    weights: Floats,
    eta: Floats,
    is_held: Bools,
    mirrors: Sequence[Floats],
    threads: int,
) -> Floats:
    """The sum of the ``mirrors`` under which held shapes best suit a pilot fit's predictors."""

    def risk(shift: Floats) -> float:
        return _core.fit_constants(
            family.likelihood(bounds), response, weights, constant_predictors(shift, eta),
            is_held, _PILOT_PRECISION, threads, None,
        )[2]  # fmt: skip

    return best_side(risk, float, np.zeros(len(bounds)), mirrors)[0]


def held_out_floor(
    family: Family,
    bounds: Floats,
    constants: Floats,
    response: Floats,
    weights: Floats,
    offsets: Floats,
) -> float:
    """Some held-out row is often just beyond a fitted end point, and must not decide alone."""
    if not family.has_moving_end:
        return -np.inf
    values = family.likelihood(bounds).log_likelihood(response, constants + offsets)
    return float(values[weights > 0].min(initial=np.inf)) - _IMPOSSIBLE


def _check_units(
    family: Family, bounds: Floats, constants: Floats, response: Floats, weights: Floats
) -> None:
    """Only a parameter with the response's own units is at risk, as its curvature shows."""
    sizes = np.abs(response).max(axis=0)[: family.n_responses]
    if (np.abs(np.log(sizes[sizes > 0])) < 0.8 * np.log(_MOST_SPREAD)).all():
        return
    used = response[weights > 0]
    eta = constant_predictors(constants, np.zeros((len(used), len(constants))))
    curvatures = np.median(family.likelihood(bounds).evaluate(used, eta)[2], axis=0)
    for k in np.flatnonzero(np.isinf(bounds[:, 4])):
        if not _MOST_SPREAD**-2 < curvatures[k] < _MOST_SPREAD**2:
            raise ValueError(
                f"The response is too large or too small to fit {family.parameters[k]} in its "
                "units; rescale it."
            )


def fit_constants(family: Family, rows: Rows, threads: int = 1) -> Floats:
    """For `FitRecord.constant_fit`."""
    return find_start(family, rows.response, rows.weights, rows.offsets, threads=threads).constants


def offset_levels(family: Family, offsets: Floats, weights: Floats) -> Floats:
    """What to take from rough constants that know of no offsets."""
    levels = weights @ offsets / weights.sum()
    for k in _wide_spans(family, offsets, weights):
        levels[k] = Sample.of(offsets[:, k], weights).log_mean_exp(1.0)
    return levels


def _with_room(family: Family, bounds: Floats, offsets: Floats, weights: Floats) -> Floats:
    """A row that its offset pushed beyond a bound would have no say in the fit."""
    for k, span in _wide_spans(family, offsets, weights).items():
        if bounds[k, 1] - bounds[k, 0] > _OPEN_BOUNDS:
            bounds[k, :4] += min(span, _MOST_ROOM) * np.array([-1, 1, -1, 1])
    return bounds


def _wide_spans(family: Family, offsets: Floats, weights: Floats) -> dict[int, float]:
    logs = [k for k, link in enumerate(family.links.values()) if link == "log"]
    spans = {k: float(np.ptp(offsets[:, k][weights > 0])) for k in logs if offsets[:, k].any()}
    return {k: span for k, span in spans.items() if span > _WIDE}


def constant_predictors(constants: Floats, offsets: Floats) -> Floats:
    return np.add(constants, offsets, order="F")


def fit_notes(family: Family, bounds: Floats, eta: Floats, rows: Rows, *between: str) -> list[str]:
    """For the summary: the notes on bounds, any others, and the family's own."""
    sums = note_sums(family, bounds, eta, rows.response, rows.weights)
    return notes_of_sums(family, bounds, sums, *between)


def note_sums(
    family: Family, bounds: Floats, eta: Floats, response: Floats, weights: Floats
) -> tuple[Any, ...]:
    """What `fit_notes` follow from, in a form that adds up over parts of the rows."""
    rows = used_rows(eta, weights)
    clamped = np.count_nonzero((rows <= bounds[:, 0]) | (rows >= bounds[:, 1]), axis=0)
    of_bounds = used_rows(weights, weights) @ rows, weights.sum(), clamped, len(rows)
    return of_bounds, family.note_sums(response, weights, eta, bounds) if len(rows) else {}


def notes_of_sums(family: Family, bounds: Floats, sums: Any, *between: str) -> list[str]:
    return [*_bound_notes(family, bounds, *sums[0]), *between, *family.notes(sums[1])]


def _bound_notes(
    family: Family, bounds: Floats, totals: Floats, weight: float, clamped: Ints, n_rows: int
) -> list[str]:
    """A sentence for each parameter that has run into its bound."""
    notes, levels = [], totals / weight
    for k, name in enumerate(family.parameters):
        soft_lower, soft_upper = bounds[k, 2:4]
        margin = 1e-6 if np.isfinite(bounds[k, 4]) else 0.0
        if not soft_lower + margin < levels[k] < soft_upper - margin:
            value = family.inverse_link(np.clip(levels, bounds[:, 0], bounds[:, 1])[None])[name][0]
            notes.append(
                f"{name} ended at its bound, near {value:.4g}: the data favour the limit of "
                f"{family.name} in that direction."
            )
        elif clamped[k]:
            notes.append(f"{name} ended at its bound in {clamped[k]:,} of {n_rows:,} rows.")
    return notes
