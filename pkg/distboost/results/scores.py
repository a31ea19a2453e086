"""A fit's scores on rows with a known response."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from distboost._util.arguments import check_choice
from distboost.data import Frame
from distboost.families import family
from distboost.records import FitRecord
from distboost.records.scores import row_score, score_names


def total_scores(record: FitRecord, frame: Frame, baseline: str = "family") -> dict[str, float]:
    """Weighted sums for `mean_scores`, over the rows that have a response and a prediction."""
    check_choice("baseline", baseline, ("family", "NO"))
    rows, eta = record.spec.rows(frame), record.linear_predictors(frame)
    scored = ~np.isnan(np.column_stack([rows.response, eta])).any(axis=1) & (rows.weights > 0)
    counts = {"nobs": float(scored.sum()), "n_unseen": float(record.n_unseen(frame))}
    if not scored.any():
        return counts
    if not scored.all():
        rows, eta = rows.take(np.flatnonzero(scored)), eta[scored]
    names = score_names(record.spec, record.family)
    scores, weights = record.scores(rows, names, eta), rows.weights
    if len(names) > 1 and record.family.n_responses == 1:
        if baseline == "NO" and names[1] != "crps":
            raise ValueError('A Normal is no baseline for classes; use baseline="family".')
        training = record.training
        constant = (
            family("NO")(training.response_mean, training.response_sd)
            if baseline == "NO"
            else record.constant_distribution(rows.frame)
        )
        scores["constant"] = row_score(names[1], constant, record.spec, rows)
    totals = {name: float(np.sum(weights * values)) for name, values in scores.items()}
    return totals | counts | {"weight": float(weights.sum())}


def mean_scores(totals: Iterable[dict[str, float]]) -> pd.Series:
    """The means over several batches of rows, with the counts of rows in ``attrs``."""
    sums: dict[str, float] = {}
    for batch in totals:
        for name, value in batch.items():
            sums[name] = sums.get(name, 0.0) + value
    counts = {name: int(sums.pop(name, 0)) for name in ("nobs", "n_unseen")}
    if not sums:
        raise ValueError(
            "No row can be scored: each has a missing value, a level that was not seen in "
            "training, or a weight of zero."
        )
    weight = sums.pop("weight")
    means = {name: total / weight for name, total in sums.items()}
    if (constant := means.pop("constant", None)) is not None:
        score = np.float64(list(means.values())[1])
        with np.errstate(all="ignore"):
            means["skill"] = 1 - score / constant if np.isfinite(constant) else np.nan
    if np.isnan(means.get("crps", 0)):
        means = {"nll": means["nll"]}
    table = pd.Series(np.array(list(means.values())), _index(*means).view())
    table.attrs = counts
    return table


@cache
def _index(*names: str) -> pd.Index:
    """pandas takes as long to make one as a few dozen rows take to score."""
    return pd.Index(names)
