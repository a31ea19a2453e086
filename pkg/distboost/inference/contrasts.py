"""The difference or ratio of a quantity between two settings of a covariate."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from distboost._arrays import Bools, Floats
from distboost._util.arguments import check_choice
from distboost._util.messages import quoted
from distboost.data import Frame
from distboost.diagnostics.changes import Change, changes_of, check_count
from distboost.diagnostics.grid import (
    Covariates,
    labelled,
    predictors_on_grid,
    product,
    trial_columns,
)
from distboost.diagnostics.made_up import distribution_at
from distboost.diagnostics.quantities import Quantity
from distboost.diagnostics.scenarios import NO_USABLE_ROW, Conditioning
from distboost.inference.coefficients import statuses
from distboost.inference.estimands import RATIO, Comparison, Estimands
from distboost.inference.intervals import Intervals
from distboost.inference.predictors import Predictors
from distboost.records import FitRecord
from distboost.records.joint import JointRecord

_SIGNS = np.array([-1.0, 1.0])
_DIFFERENCE = Comparison(lambda m: m @ _SIGNS, lambda m: _SIGNS * np.ones_like(m))


def _odds_ratio(means: Floats) -> Floats:
    return np.exp(special.logit(means) @ _SIGNS)


#: How each is written, and how it is computed from the two means.
_COMPARISONS = {
    "difference": ("{1} - {0}", _DIFFERENCE),
    "ratio": ("{1} / {0}", RATIO),
    "odds_ratio": (
        "odds({1}) / odds({0})",
        Comparison(_odds_ratio, lambda m: _odds_ratio(m)[:, None] * _SIGNS / (m * (1 - m))),
    ),
}


@dataclass(frozen=True, eq=False)
class _Case:
    """One contrast: some rows before a change, and the same rows after it."""

    keys: pd.DataFrame
    change: Change
    rows: Frame
    eta: Floats
    #: A row for each of the two means.
    weights: Floats

    def estimands(
        self, intervals: Intervals, quantities: Sequence[Quantity], comparison: Comparison
    ) -> Iterator[Estimands]:
        predictors = Predictors(intervals.posterior, self.rows, self.eta, len(self.rows))
        return (Estimands(predictors, own, self.weights, comparison) for own in quantities)


def contrast_table(
    record: FitRecord,
    asked: Mapping[str, Any],
    quantities: Sequence[Quantity],
    comparison: str,
    conditioning: Conditioning,
    intervals: Intervals | None,
) -> pd.DataFrame:
    check_choice("comparison", comparison, _COMPARISONS)
    pattern, compared = _COMPARISONS[comparison]
    cases = partial(_cases, record, asked, conditioning)
    if intervals is not None:
        family = (
            own for case in cases() for own in case.estimands(intervals, quantities, compared)
        )
        alpha = intervals.level(family)
    keys, lines = [], []
    for case in cases():
        fitted = distribution_at(record, case.rows, case.eta, mixes=True)
        name, label = case.change.name, pattern.format(*case.change.labels)
        found = None if intervals is None else case.estimands(intervals, quantities, compared)
        for quantity in quantities:
            with np.errstate(all="ignore"):
                means = case.weights @ quantity.of(fitted, case.rows)
                estimate = compared.value(means[None])[0]
            if comparison == "odds_ratio" and ((means < 0) | (means > 1 + 1e-9)).any():
                raise ValueError(f"An odds ratio needs a probability; {quantity.label} is none.")
            line = {
                "term": name,
                "contrast": label,
                "quantity": quantity.label,
                "estimate": estimate,
            }
            if found is not None:
                line |= _inference(next(found), name, alpha, comparison == "ratio")
            keys.append(case.keys)
            lines.append(line)
    if not lines:
        raise ValueError(NO_USABLE_ROW)
    return labelled(pd.concat(keys, ignore_index=True), dict(pd.DataFrame(lines).items()))


def _cases(
    record: FitRecord, asked: Mapping[str, Any], conditioning: Conditioning
) -> Iterator[_Case]:
    covariates, by = Covariates(record.spec, conditioning.at), conditioning.by
    covariates.check_range(record)
    for name in asked:
        if name in covariates.given or name == by:
            raise ValueError(f"{quoted(name)} is being changed, so it cannot also be in at or by.")
    changes = [own for name, how in asked.items() for own in changes_of(record, name, how)]
    axes = [own for name, own in covariates.given.items() if name != by]
    grid = product(axes) if axes else pd.DataFrame(index=range(1))
    scenarios = conditioning.scenarios(record.spec, list(grid))
    check_count(len(changes) * len(scenarios) * len(grid))
    for change, scenario, point in itertools.product(changes, scenarios, grid.index):
        keys = grid.iloc[[point]]
        rows = change.applied(covariates, covariates.cross(keys, scenario.rows))
        # Given values have had their warning, but a step may leave the training range.
        is_step = change.values is None
        eta = record.linear_predictors(rows) if is_step else predictors_on_grid(record, rows)
        complete = ~np.isnan(eta).reshape(2, len(scenario.rows), -1).any(axis=(0, 2))
        if complete.any():
            shares, both = scenario.weights[complete], np.tile(complete, 2)
            keys = keys if by is None else keys.assign(**{by: scenario.group})[[by, *grid]]
            weights = np.kron(np.eye(2), shares / shares.sum())
            yield _Case(covariates.shown(keys), change, rows.take(both), eta[both], weights)


def _inference(estimands: Estimands, name: str, alpha: float, is_ratio: bool) -> dict[str, float]:
    found = dict.fromkeys(("se", "lower", "upper", "pvalue"), np.nan)
    posterior = estimands.posterior
    is_used, is_tested = _standing(posterior.record, name, estimands.reads[0])
    if not (is_used and estimands.se[0] > 0):
        return found
    (lower,), (upper,) = estimands.limits(alpha)
    if is_ratio and estimands.first_may_vanish(alpha):
        lower, upper = -np.inf, np.inf
    found |= {"se": estimands.se[0], "lower": lower, "upper": upper}
    if is_tested:
        df = posterior.degrees_of_freedom(estimands.gradient)
        found["pvalue"] = 2 * stats.t.sf(estimands.distance_to_zero(_DIFFERENCE), df)[0]
    return found


def _standing(record: JointRecord, name: str, reads: Bools) -> tuple[bool, bool]:
    """Whether the column acts on these predictors, and whether the data had no say in that."""
    spec, status = record.spec, statuses(record)
    pairs = [
        (k, j)
        for k, own in enumerate(spec.candidates)
        for j in own
        if reads[k] and name in spec.terms[j].columns
    ]
    trials = trial_columns(spec)
    is_used = any(pair in status for pair in pairs) or name in {*spec.offset_columns, *trials}
    fixed = [(k, j) for k, j in pairs if spec.terms[j].kind != "random"]
    return is_used, bool(fixed) and all(status.get(p, "selected") != "selected" for p in fixed)
