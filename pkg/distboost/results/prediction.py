"""Predictions and held-out scores of a fit, labelled with the caller's index."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import check_choice, checked_share
from distboost._util.messages import warn
from distboost.data import Frame
from distboost.diagnostics.quantities import read_quantities
from distboost.families import family
from distboost.formula.proportions import is_proportion
from distboost.records import FitRecord

_MOMENTS = ("mean", "median", "var", "std")
_WITH_ARGUMENT = ("quantile", "below", "above")


def predict(record: FitRecord, frame: Frame, which: Any) -> pd.Series | pd.DataFrame:
    parameters = record.family.parameters
    if isinstance(which, tuple) and len(which) == 2 and which[0] in _WITH_ARGUMENT:
        return _predict_quantity(record, frame, which)
    choices = (*_MOMENTS, "params", "linear", *parameters)
    if not isinstance(which, str) or which not in choices:
        raise ValueError(
            f'which must be one of {", ".join(choices)}, ("quantile", p), ("below", c) or '
            f'("above", c); not {which!r}'
        )
    if which in _MOMENTS:
        values = _moment(record, frame, which)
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


def _moment(record: FitRecord, frame: Frame, which: str) -> Floats:
    if which == "mean" and is_proportion(record.spec):
        # It is the same for any number of trials, so new rows need none.
        return record.mixed(frame, record.linear_predictors(frame), 1.0).mean()
    values = getattr(record.distribution(frame), which)()
    return values / _divisor(record, frame) ** (2 if which == "var" else 1)


def _divisor(record: FitRecord, frame: Frame) -> Floats | float:
    """What turns the family's variable into the response, if that was given as a proportion."""
    trials = record.spec.trials(frame) if is_proportion(record.spec) else None
    return 1.0 if trials is None else np.where(trials > 0, trials, np.nan)


def _predict_quantity(
    record: FitRecord, frame: Frame, which: tuple[str, Any]
) -> pd.Series | pd.DataFrame:
    quantities, distribution = read_quantities(record, which), record.distribution(frame)
    columns = [quantity.of(distribution, len(frame)) for quantity in quantities]
    if which[0] == "quantile":
        columns = [values / _divisor(record, frame) for values in columns]
    elif is_proportion(record.spec):
        # Rounding keeps a limit such as 0.3 of 10 trials on its whole number.
        limit = np.round(which[1] * _divisor(record, frame), 9)
        is_above = which[0] == "above"
        columns = [distribution.sf(limit) if is_above else distribution.cdf(np.ceil(limit) - 1)]
    if len(columns) == 1:
        return pd.Series(columns[0], frame.index, name=quantities[0].label)
    return pd.DataFrame(np.transpose(columns), frame.index, list(record.spec.response_names))


class Prediction:
    """The predicted distribution of each row, as `get_prediction` returns it."""

    def __init__(self, record: FitRecord, frame: Frame) -> None:
        self.distribution = record.distribution(frame)
        self.row_labels = frame.index
        self._responses = record.spec.response_names
        self._divisor = _divisor(record, frame)

    @property
    def predicted_mean(self) -> Floats:
        return self.distribution.mean() / self._divisor

    def conf_int(self, obs: bool = True, alpha: float = 0.05) -> Floats:
        """The ends of the interval in `summary_frame`, along the last axis.

        It is for a new response, as in statsmodels with ``obs=True``. With two responses the
        middle axis has one entry for each.
        """
        if obs is not True:
            raise ValueError(
                "conf_int gives the interval of a new response, obs=True; give alpha by name. "
                "For the uncertainty of the mean, use result.bootstrap()."
            )
        ends = self.summary_frame(alpha).filter(like="obs_ci_").to_numpy()
        return ends if len(self._responses) == 1 else ends.reshape(-1, 2, 2)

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
        columns |= {"obs_ci_lower": lower, "obs_ci_upper": upper}
        return pd.DataFrame({k: v / self._divisor for k, v in columns.items()}, self.row_labels)


def total_scores(record: FitRecord, frame: Frame, baseline: str = "family") -> dict[str, float]:
    """Weighted sums for `mean_scores`, over the rows that have a response and a prediction."""
    check_choice("baseline", baseline, ("family", "NO"))
    rows, eta = record.spec.rows(frame), record.linear_predictors(frame)
    scored = ~np.isnan(np.column_stack([rows.response, eta])).any(axis=1) & (rows.weights > 0)
    counts = {"nobs": float(scored.sum()), "n_unseen": float(record.n_unseen(frame))}
    if not scored.any():
        return counts
    rows, paired = rows.take(np.flatnonzero(scored)), record.family.n_responses == 2
    scores, weights = (
        record.scores(rows, ("nll", "energy" if paired else "crps"), eta[scored]),
        rows.weights,
    )
    if not paired:
        training = record.training
        constant = (
            family("NO")(training.response_mean, training.response_sd)
            if baseline == "NO"
            else record.constant_distribution(rows.frame)
        )
        scores["constant"] = constant.crps(rows.response[:, 0])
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
    means = pd.Series(sums) / weight
    if "constant" in means:
        constant = means.pop("constant")
        means["skill"] = 1 - means["crps"] / constant if np.isfinite(constant) else np.nan
    means.attrs = counts
    return means
