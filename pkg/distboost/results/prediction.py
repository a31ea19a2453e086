"""Predictions and held-out scores of a fit, labelled with the caller's index."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.families import family
from distboost.results.record import FitRecord

_MOMENTS = ("mean", "median", "var", "std")


def predict(record: FitRecord, frame: Frame, which: str) -> pd.Series | pd.DataFrame:
    parameters = record.family.parameters
    choices = (*_MOMENTS, "params", "linear", *parameters)
    if which not in choices:
        raise ValueError(f"which must be one of {', '.join(choices)}; not {which!r}")
    if which in _MOMENTS:
        values = getattr(record.distribution(frame), which)()
        if infinite := np.count_nonzero(np.isinf(values)):
            warnings.warn(
                f"The {which} is infinite for {infinite:,} of {np.size(values):,} predictions, as "
                f"the fitted {record.family.name} has too heavy a tail there. Use "
                'which="median", or quantiles from get_distribution().',
                stacklevel=3,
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
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}")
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


def evaluate(record: FitRecord, frame: Frame, weights: Floats) -> pd.Series:
    """Weighted mean scores over the rows that have a response and a prediction."""
    return mean_scores([total_scores(record, frame, weights)])


def total_scores(record: FitRecord, frame: Frame, weights: Floats) -> dict[str, float]:
    """Weighted sums for `mean_scores`; none if no row can be scored."""
    response, eta = record.spec.response(frame), record.linear_predictors(frame)
    scored = ~np.isnan(np.column_stack([response, weights, eta])).any(axis=1) & (weights > 0)
    if not scored.any():
        return {}
    response, weights = response[scored], weights[scored]
    record.family.check_support(response, record.spec.response_names)
    distribution = record.distribution(frame.take(scored), eta[scored])
    if record.family.n_responses == 2:
        scores = {"nll": -distribution.logpdf(response), "energy": distribution.energy(response)}
    else:
        y, training = response[:, 0], record.training
        constant = family("NO")(mu=training.response_mean, sigma=training.response_sd)
        scores = {"nll": -distribution.logpdf(y), "crps": distribution.crps(y)}
        scores["constant"] = constant.crps(y)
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
