"""A user's own fit, recomputed by gamlss.dist and mboost."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Bools, Floats
from distboost._util.r import r_script, require_r
from distboost.data.r_frames import to_floats, to_r
from distboost.families import Copula, Family
from distboost.families.copulas.rotation import SIGNS
from distboost.fit.outliers import extreme_rows, unit_shifts
from distboost.fit.start import constant_predictors
from distboost.formula import ModelFrame
from distboost.r.learners import intended_differences, intercept_learner, mboost_learner
from distboost.r.margins import described
from distboost.records import CONSTANT, FitRecord, StepRecord
from distboost.records.joint import JointRecord

_call_r = r_script(__file__)


def crosscheck(result: Any, *, path: bool = True) -> pd.Series:
    """Recompute a fit in R, and print and return the largest absolute differences.

    The likelihood of any fit is recomputed by gamlss.dist, or by evd or mgcv if they have the
    family; that of a censored row from the distribution function. An additive fit with
    ``step="fixed"`` is also boosted again from its start with mboost's base-learners, R making
    every choice itself.

    Parameters
    ----------
    result
        A fitted result that still has its training rows.
    path : bool
        Whether to boost again. It goes at R's pace, so try ``result.at(100)`` for a long fit.

    Returns
    -------
    Series
        The differences in ``log_density``, over the rows, and in ``llf``. For a path also those in
        ``risk``, over the updates, and in the final ``predictors``; and ``selections``, the number
        of updates at which R chose another parameter or term.

    Notes
    -----
    The density of a copula, ``OL`` and ``MN`` are written out in R. The check refuses what R has no
    functions for: a copula with a censored, truncated, discrete or zero-adjusted margin, with
    dependent censoring or with three responses; and ``TW`` where its cdf is needed. The margins of
    a pair can still be checked under the ``"independence"`` copula.

    mboost builds its own bases, penalties and smoothing parameters, except for bare factors and
    ``bmrf``, which it gets as matrices. A difference above 1e-6 can be R's, as gamlss.dist loses
    digits in far tails. A call that mboost reads in another way goes to it as you typed it. The
    check then shows how far the two fits differ, and names the cause.
    """
    require_r("gamlss.dist")
    record, rows = result._record, result._data.rows
    used = rows.weights > 0
    eta = record.linear_predictors(rows.frame)
    ours, _, curvature = record.family.likelihood(record.bounds).evaluate(rows.response, eta)
    information = np.average(curvature[used], axis=0, weights=rows.weights[used])
    model = to_r(_model(record, rows, information))
    theirs = to_floats(_call_r("log_likelihood", model, to_r(eta)))[used]
    ours, weights = ours[used], rows.weights[used]
    fitted = _fitted_rows(record, ours, rows.response[used], weights)
    differences = {
        "log_density": np.abs(theirs - ours)[fitted].max(),
        "llf": abs(weights[fitted] @ theirs[fitted] - record.llf),
    }
    if isinstance(record, JointRecord) and record.trees:
        # That of a btree() is out of fold, and not of these predictors.
        del differences["llf"]
    if path and isinstance(record, StepRecord) and record.settings.step == "fixed":
        differences |= _path_differences(record, rows, model, eta)
    table = pd.Series(differences, name="difference", dtype=float)
    print(f"Largest differences from R, {record.family.name}:")
    print(table.to_string(float_format="{:.3g}".format))
    return table


def _fitted_rows(
    record: FitRecord, log_density: Floats, response: Floats, weights: Floats
) -> Bools:
    """A joint fit may have left out gross outliers. Its llf shows that, and lacks them too."""
    if isinstance(record, JointRecord) and not np.isclose(weights @ log_density, record.llf):
        return ~extreme_rows(log_density + unit_shifts(record.family, response, weights))[0]
    return np.ones(len(weights), np.bool_)


def _checked_copula(family: Family) -> Copula | None:
    """The copula whose density R adds to the margins', if any."""
    if family.n_responses == 1 or getattr(family, "copula_name", None) == "independence":
        return None
    if not isinstance(family, Copula) or family.n_responses > 2:
        case = "three or more responses"
    elif family.censoring == "dependent":
        case = "dependent censoring"
    elif not (family.is_exact and all(margin.continuous for margin in family.margins)):
        case = "a censored, truncated, discrete or zero-adjusted margin"
    else:
        return family
    way = (
        "it alone" if family.n_responses > 2 else 'the same formulas with the "independence" copula'
    )
    raise ValueError(
        f"The check in R has no copula for {case}. It can check each margin, if you fit {way}."
    )


def _model(record: FitRecord, rows: ModelFrame, information: Floats) -> dict[str, Any]:
    family = record.family
    copula, margins = _checked_copula(family), {}
    for side, ((margin, own), seen) in enumerate(
        zip(family.margin_slices(), family.observed(rows.response), strict=True)
    ):
        margins[side] = described(margin, seen, needs_cdf=copula is not None) | {
            "columns": 1 + np.arange(own.start, own.stop),
            "reflected": copula is not None and SIGNS[copula.rotation][side] < 0,
        }
    # A step of about a thousandth of what one row can tell, and a power of two so that it is exact.
    scale = np.minimum(1 / np.sqrt(np.maximum(information, 1e-300)), record.bounds[:, 4])
    return {
        "margins": margins,
        "copula": copula and copula.copula_name,
        "halves": family.has_moving_end,
        "weights": rows.weights,
        "lower": record.bounds[:, 0],
        "upper": record.bounds[:, 1],
        "steps": 2 ** np.round(np.log2(scale) - 11),
    }


def _path_differences(
    record: StepRecord, rows: ModelFrame, model: Any, eta: Floats
) -> dict[str, float]:
    require_r("mboost")
    spec, n_rows = record.spec, len(rows.weights)
    # R numbers the learners from 1, and the intercept is the first.
    terms = np.array([CONSTANT, *sorted(set().union(*record.candidates))])
    for term in (spec.terms[j] for j in terms[1:]):
        for cause in intended_differences(term):
            print(f"{term.label} is meant to differ: {cause}.")
    learners = [intercept_learner(n_rows)]
    learners += [mboost_learner(spec.terms[j], rows.frame, rows.weights) for j in terms[1:]]
    candidates = []
    for name, own in zip(record.family.parameters, record.candidates, strict=True):
        has_intercept = spec.intercept[name] or (spec.terms_of[name] and not own)
        candidates.append(1 + np.searchsorted(terms, (CONSTANT, *own) if has_intercept else own))
    turns = record.settings.turns(record.planned, record.family.parameters)[record.path.turn]
    start = constant_predictors(record.start, rows.offsets)
    arguments = start, dict(enumerate(learners)), dict(enumerate(candidates)), turns + 1
    settings = record.settings.nu, record.settings.stabilization
    updates, final = _call_r("boost", model, *map(to_r, arguments + settings))

    parameter, learner, risk = to_floats(updates).reshape(3, -1)
    other = (parameter != record.path.parameter + 1) | (
        terms[learner.astype(int) - 1] != record.path.term
    )
    theirs = record.bounded(to_floats(final).reshape(eta.shape, order="F"))
    return {
        "risk": np.abs(risk - record.risk[1:]).max(initial=0.0),
        # A level that has no weight has no one right prediction.
        "predictors": np.abs(theirs - eta)[rows.weights > 0].max(),
        "selections": other.sum(),
    }
