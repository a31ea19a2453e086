"""Predictions and held-out scores of a fit, labelled with the caller's index."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import checked_share
from distboost._util.messages import warn
from distboost.data import Frame
from distboost.families import family
from distboost.records import FitRecord

_MOMENTS = ("mean", "median", "var", "std")


def predict(record: FitRecord, frame: Frame, which: str) -> pd.Series | pd.DataFrame:
    parameters = record.family.parameters
    choices = (*_MOMENTS, "params", "linear", *parameters)
    if which not in choices:
        raise ValueError(f"which must be one of {', '.join(choices)}; not {which!r}")
    if which in _MOMENTS:
        values = getattr(record.distribution(frame), which)()
        if infinite := np.count_nonzero(np.isinf(values)):
            warn(
                f"The {which} is infinite for {infinite:,} of {np.size(values):,} predictions, as "
                f"the fitted {record.family.name} has too heavy a tail there. Use "
                'which="median", or quantiles from get_distribution().'
            )
        if record.family.n_responses == 1:
            return pd.Series(values, frame.index, name=which)
        return pd.DataFrame(values, frame.index, list(record.spec.response_names))
    eta = record.linear_predictors(frame)
    if which == "linear":
        return pd.DataFrame(eta, frame.index, list(parameters))
    table = pd.DataFrame(record.family.inverse_link(eta), frame.index)
    return table if which == "params" else table[which]


class Prediction:
    """The predicted distribution of each row, as `get_prediction` returns it."""

    def __init__(self, record: FitRecord, frame: Frame) -> None:
        self.distribution = record.distribution(frame)
        self.row_labels = frame.index
        self._responses = record.spec.response_names

    @property
    def predicted_mean(self) -> Floats:
        return self.distribution.mean()

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The mean, the median and a central interval that holds 1 - alpha of new responses.

        The interval takes the fitted parameters as known. With two responses the columns have
        two levels, the response first.
        """
        alpha = checked_share("alpha", alpha)
        if len(self._responses) == 1:
            return self._describe(self.distribution, alpha)
        margins = [self._describe(margin, alpha) for margin in self.distribution.margins]
        return pd.concat(margins, axis=1, keys=self._responses)

    def _describe(self, distribution: Any, alpha: float) -> pd.DataFrame:
        lower, upper = distribution.interval(1 - alpha)
        columns = {"mean": distribution.mean(), "median": distribution.median()}
        return pd.DataFrame(
            columns | {"obs_ci_lower": lower, "obs_ci_upper": upper}, self.row_labels
        )


def total_scores(record: FitRecord, frame: Frame) -> dict[str, float]:
    """Weighted sums for `mean_scores`, over the rows that have a response and a prediction."""
    rows, eta = record.spec.rows(frame), record.linear_predictors(frame)
    scored = ~np.isnan(np.column_stack([rows.response, eta])).any(axis=1) & (rows.weights > 0)
    if not scored.any():
        return {}
    rows, paired = rows.take(np.flatnonzero(scored)), record.family.n_responses == 2
    scores, weights = (
        record.scores(rows, ("nll", "energy" if paired else "crps"), eta[scored]),
        rows.weights,
    )
    if not paired:
        constant = family("NO")(record.training.response_mean, record.training.response_sd)
        scores["constant"] = constant.crps(rows.response[:, 0])
    totals = {name: float(np.sum(weights * values)) for name, values in scores.items()}
    return totals | {"weight": float(weights.sum())}


def mean_scores(totals: Iterable[dict[str, float]]) -> pd.Series:
    """The means over several batches of rows."""
    sums = pd.DataFrame(list(filter(None, totals))).sum(skipna=False)
    if sums.empty:
        raise ValueError("No row can be scored: each has a missing value or a weight of zero.")
    means = sums.drop("weight") / sums["weight"]
    if "constant" in means:
        means["skill"] = 1 - means["crps"] / means.pop("constant")
    return means
