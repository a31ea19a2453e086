"""Held-out scores row by row, and the table that ranks candidates by them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Bools, Floats, Ints
from distboost.data import Frame
from distboost.families import Family
from distboost.families.base import MarginFamily
from distboost.families.observed import Observed, split_response
from distboost.formula import ModelFrame
from distboost.records import FitRecord
from distboost.records.scores import CLASS_SCORES, score_names


@dataclass(frozen=True, eq=False)
class Losses:
    #: For each candidate and row, the weighted score summed over the folds that held the row out.
    totals: dict[str, Floats]
    weights: Floats
    #: Each row's group, or its own number; -1 if its weight is zero.
    units: Ints


def check_score(score: Any, families: Collection[Family]) -> None:
    counts = {family.n_responses for family in families}
    if len(counts) > 1:
        raise ValueError(
            "The families must all be of one response, or all be copula models of as many."
        )
    if len({family.censoring for family in families}) > 1:
        raise ValueError(
            "A model of dependent censoring also predicts the censoring, so its score cannot be "
            'compared with others. Give all censoring="dependent", one of them with the '
            '"independence" copula.'
        )
    responses, other = ("one response", "crps") if counts == {1} else ("a copula", "energy")
    if score in CLASS_SCORES and counts == {1}:
        allowed = ("OL",) if score == "rps" else ("OL", "MN")
        if others := [family.name for family in families if family.name not in allowed]:
            raise ValueError(f"The {score} score is for {' and '.join(allowed)}, not {others[0]}.")
    elif score not in ("nll", other):
        raise ValueError(f'For {responses}, score must be "nll" or "{other}", not {score!r}')


def check_comparable(score: str, families: Sequence[Family], rows: ModelFrame) -> None:
    """Likelihoods compare only if each row has a mass under all families, or a density."""
    names = score_names(rows.spec, families[0])
    if score not in names and len(names) == 1:
        raise ValueError(
            f'The {score} score needs the value of a censored or truncated response. Use "nll".'
        )
    if score == "nll":
        advice = "".join(f' Use score="{name}".' for name in names[1:])
        check_same_scale(families, split_response(rows.response, rows.spec.schemes), advice)


def check_same_scale(families: Sequence[Family], observed: Sequence[Observed], advice: str) -> None:
    masses = [list(map(_has_mass, family.margins, observed)) for family in families]
    for family, own in zip(families, masses, strict=True):
        if not np.array_equal(own, masses[0]):
            raise ValueError(
                f"{families[0].name} and {family.name} cannot be compared by likelihood: where one "
                f"gives a response a probability, the other gives a density.{advice}"
            )


def _has_mass(margin: MarginFamily, seen: Observed) -> Bools:
    return ~seen.exact | np.isin(seen.y, margin.support.atoms) | margin.discrete


def row_scores(record: FitRecord, frame: Frame, score: str) -> Floats:
    scores = record.scores(record.spec.rows(frame), [score])[score]
    if count := np.count_nonzero(~np.isfinite(scores)):
        hint = ' A fitted end point can fall short of a new row; score="crps" allows for that.'
        hint *= score == "nll" and record.family.has_moving_end
        raise ValueError(f"The {score} is not finite in {count:,} of the held-out rows.{hint}")
    return scores


def ranking(score: str, losses: Losses, errors: Mapping[str, str]) -> pd.DataFrame:
    """The standard error is that of a paired mean over rows or groups, with the fits as given."""
    used = losses.weights > 0
    codes = np.unique(losses.units[used], return_inverse=True)[1]
    weights = np.bincount(codes, losses.weights[used])
    totals = np.array([np.bincount(codes, own[used]) for own in losses.totals.values()])
    means = totals.sum(axis=1) / weights.sum()
    differences = means - means.min()
    residuals = totals - totals[means.argmin()] - np.outer(differences, weights)
    correction = len(weights) / (len(weights) - 1) if len(weights) > 1 else np.nan
    spreads = np.sqrt(correction * (residuals**2).sum(axis=1)) / weights.sum()
    table = pd.DataFrame(
        {score: means, "difference": differences, "std_error": spreads}, list(losses.totals)
    ).sort_values(score, kind="stable")
    table = table.reindex([*table.index, *errors]).rename_axis("family")
    table.attrs["errors"] = dict(errors)
    return table
