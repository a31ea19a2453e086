"""Predictions of a fit and their intervals, labelled with the caller's index."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._util.arguments import checked_share
from distboost._util.messages import warn
from distboost.data import Frame
from distboost.diagnostics.quantities import (
    MOMENTS,
    Quantity,
    check_quantity,
    or_default,
    read_quantities,
)
from distboost.inference.intervals import Intervals, has_intervals
from distboost.records import FitRecord
from distboost.results.class_prediction import predict_classes


def predict(record: FitRecord, frame: Frame, which: Any) -> pd.Series | pd.DataFrame:
    which = or_default(record, which)
    if (labelled := predict_classes(record, frame, which)) is not None:
        return labelled
    check_quantity(record, "which", which)
    parameters = record.family.parameters
    if isinstance(which, str) and which in ("linear", "params", *parameters):
        eta = record.linear_predictors(frame)
        if which == "linear":
            return pd.DataFrame(eta, frame.index, list(parameters))
        table = pd.DataFrame(record.family.inverse_link(eta), frame.index)
        return table if which == "params" else table[which]
    quantities = read_quantities(record, which)
    if quantities[0].ignores_trials and record.calibration is None:
        # New rows then need none.
        fitted = record.mixed(frame, record.linear_predictors(frame), 1.0)
    else:
        fitted = record.distribution(frame)
    values = np.column_stack([quantity.of(fitted, frame) for quantity in quantities])
    is_moment = isinstance(which, str) and which in MOMENTS and which != "median"
    is_known = ~np.isnan(sum(fitted.params.values()))
    if is_moment and (count := np.count_nonzero(~np.isfinite(values[is_known]))):
        state = "infinite" if np.isinf(values).any() else "undefined"
        warn(
            f"The {which} is {state} for {count:,} of {values.size:,} predictions, as "
            f"the fitted {record.family.name} has too heavy a tail there. Use "
            'which="median", or quantiles from get_distribution().'
        )
    if len(quantities) > 1:
        return pd.DataFrame(values, frame.index, _names(record, which, quantities))
    name = which if isinstance(which, str) else quantities[0].label
    return pd.Series(values[:, 0], frame.index, name=name)


class Prediction:
    """One quantity of each row with its intervals, as `get_prediction` returns it.

    Where ``which`` stands for several, such as the means of two responses, an array has an axis
    for them after that of the rows, and the columns of a frame have two levels.
    """

    def __init__(self, record: FitRecord, frame: Frame, which: Any, average: bool) -> None:
        which = or_default(record, which)
        self._quantities = read_quantities(record, which)
        self.distribution = record.distribution(frame)
        self.row_labels = pd.Index(["average"]) if average else frame.index
        self._record, self._frame, self._is_average = record, frame, average
        self._is_mean = isinstance(which, str) and which == "mean" and not average
        self._names = _names(record, which, self._quantities)
        self._found: dict[float, Floats] = {}

    @property
    def predicted(self) -> Floats:
        """The quantity in each row, or its average."""
        return _by_row(self._values.copy())

    @property
    def se(self) -> Floats:
        """The standard error of `predicted`, by the delta method. It needs a joint fit."""
        return _by_row(self._limits(next(iter(self._found), 0.05))[:, 0].copy())

    predicted_mean, se_mean = predicted, se

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Floats:
        """Lower and upper limits along the last axis.

        They are confidence limits of `predicted`, which need a joint fit. With ``obs`` they hold
        1 - alpha of new responses instead, taking the fitted parameters as known.
        """
        if not isinstance(obs, bool | np.bool_):
            raise TypeError(f"obs must be True or False, not {obs!r}; give alpha by name.")
        if obs and not self._is_mean:
            raise ValueError('A new response has an interval only beside which="mean" of each row.')
        limits = self._of_responses(alpha)[:, 1:] if obs else self._limits(alpha)[:, 1:].copy()
        return _by_row(limits.swapaxes(1, 2))

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """``predicted``, ``se``, ``ci_lower`` and ``ci_upper``, or for the mean of each row:

        ``mean``; if the fit is a joint one, ``mean_se``, ``mean_ci_lower`` and ``mean_ci_upper``;
        ``median``; and ``obs_ci_lower`` and ``obs_ci_upper``, the limits for a new response.
        """
        parts, names = [self._values[:, None]], ["mean" if self._is_mean else "predicted"]
        if not self._is_mean or has_intervals(self._record):
            parts.append(self._limits(alpha))
            names += ["mean_" * self._is_mean + name for name in ("se", "ci_lower", "ci_upper")]
        if self._is_mean:
            parts.append(self._of_responses(alpha))
            names += ["median", "obs_ci_lower", "obs_ci_upper"]
        tables = [pd.DataFrame(own.T, self.row_labels, names) for own in np.hstack(parts)]
        return tables[0] if len(tables) == 1 else pd.concat(tables, axis=1, keys=self._names)

    @cached_property
    def _values(self) -> Floats:
        """By quantity and row."""
        values = np.array([own.of(self.distribution, self._frame) for own in self._quantities])
        if not self._is_average:
            return values
        rows, weights = self._averaged
        return values[:, rows] @ weights[:, None] / weights.sum()

    @cached_property
    def _known(self) -> Ints:
        """The rows that have a prediction."""
        return np.flatnonzero(~np.isnan(sum(self.distribution.params.values())))

    @cached_property
    def _averaged(self) -> tuple[Ints, Floats]:
        """The rows that count in an average, and their weights."""
        weights = self._record.spec.weights(self._frame)
        if not len(rows := self._known[weights[self._known] > 0]):
            raise ValueError("No row can be averaged: each has a missing value or no weight.")
        return rows, weights[rows]

    def _limits(self, alpha: float) -> Floats:
        """By quantity: the standard error and both limits of each row."""
        intervals, frame = Intervals(self._record, alpha), self._frame
        if intervals.alpha not in self._found:
            if self._is_average:
                rows, weights = self._averaged
                found = intervals.of_means(lambda _: frame.take(rows), 1, weights, self._quantities)
            else:
                rows, found = self._known, np.full((len(self._quantities), 3, len(frame)), np.nan)
                found[:, :, rows] = intervals.of_means(
                    lambda own: frame.take(rows[own]), len(rows), np.ones(1), self._quantities
                )
            self._found = {intervals.alpha: found}
        return self._found[intervals.alpha]

    def _of_responses(self, alpha: float) -> Floats:
        """By response: the median and the limits of a new response in each row."""
        share = 1 - checked_share("alpha", alpha)

        def of(mean: Quantity) -> Floats:
            margin = mean.part(self.distribution)
            return np.array([margin.median(), *margin.interval(share)]) / mean.divisor(margin)

        return np.array([of(mean) for mean in self._quantities])


def _names(record: FitRecord, which: Any, quantities: list[Quantity]) -> list[str]:
    """The responses, if ``which`` is one thing of each of them, and else the labels."""
    responses = list(record.spec.response_names)
    is_of_each = [own.margin for own in quantities] == list(range(len(responses)))
    if is_of_each and not isinstance(which, list):
        return responses
    return [own.label for own in quantities]


def _by_row(values: Floats) -> Floats:
    return values[0] if len(values) == 1 else values.swapaxes(0, 1)
