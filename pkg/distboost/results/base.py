"""What the results of all models share: a thin facade over the record of a fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from distboost._arrays import Floats
from distboost._util.runtime import Job, Progress
from distboost.data import Frame
from distboost.data.parquet import Outcome
from distboost.families import Family
from distboost.fit.registry import engine_of
from distboost.records import FitRecord
from distboost.records.deselection import Rule
from distboost.results import prediction
from distboost.results.conventions import StatsmodelsMethods
from distboost.results.diagnostics import DiagnosticMethods
from distboost.results.distributions import DistributionMethods
from distboost.results.effects import EffectMethods
from distboost.results.saving import SavingMethods
from distboost.results.summary import MAX_TERMS, FitSummary

Self = TypeVar("Self", bound="BoostingResults")


class BoostingResults(
    DiagnosticMethods, EffectMethods, DistributionMethods, SavingMethods, StatsmodelsMethods
):
    """A fitted model. It never changes: each property gives a copy.

    Wherever ``data`` is taken, it is a frame with the columns that the fit uses, or an array for
    a model made from arrays: ``(endog, exog)`` if the response is needed. None stands for the
    training rows.
    """

    _record: FitRecord

    def __repr__(self) -> str:
        terms = sum(map(len, self.selected.values()))
        return f"<{type(self).__name__}: {self.family.name}, mstop={self.mstop}, {terms} terms>"

    @property
    def family(self) -> Family:
        return self._record.family

    @property
    def params(self) -> pd.Series:
        """Coefficients on the original scale, named ``<parameter>-<term>``."""
        return self._record.params()

    @property
    def llf(self) -> float:
        """The weighted log-likelihood of the training rows."""
        return self._record.llf

    @property
    def nobs(self) -> int:
        """The training rows, without those dropped for missing values."""
        return self._record.training.nobs

    @property
    def mstop(self) -> Any:
        """Where boosting stopped. A cyclic fit may have a stop for each parameter."""
        return self._record.mstop

    @property
    def start(self) -> dict[str, float]:
        """The constants that boosting started from, on the link scale."""
        return dict(zip(self.family.parameters, self._record.start.tolist(), strict=True))

    @property
    def risk(self) -> Floats:
        """The negative log-likelihood at the start and after each update."""
        return self._record.risk.copy()

    @property
    def held_out_risk(self) -> Floats | None:
        """The mean held-out risk at each stop from zero on; None if no rows were held out."""
        curve = self._record.stop.curve
        return None if curve is None else curve.copy()

    @property
    def path(self) -> pd.DataFrame:
        """A row per update, with its ``parameter`` and ``term``."""
        return self._record.path_frame()

    @property
    def selected(self) -> dict[str, list[str]]:
        """The terms in use for each parameter."""
        return self._record.selected()

    @property
    def fittedvalues(self) -> pd.Series | pd.DataFrame:
        """The mean of each training row."""
        return self.predict()

    def importance(self) -> pd.DataFrame:
        """Each term's risk reduction and its share of the total, the largest first."""
        return self._record.importance()

    def summary(self, max_terms: int | None = MAX_TERMS) -> FitSummary:
        """Tables of the fit and of each parameter's terms, as text, HTML, LaTeX or CSV.

        Each lists the ``max_terms`` terms that did most and sums the rest. None lists them all.
        """
        return FitSummary(self._record, max_terms)

    def predict(self, data: Any = None, which: str = "mean") -> pd.Series | pd.DataFrame:
        """Predict for each row, keeping its index. A row that lacks a needed value gets NaN.

        Parameters
        ----------
        data : frame, optional
            The covariates; the response is not needed.
        which : str
            ``"mean"``, ``"median"``, ``"var"`` or ``"std"`` of the response; ``"params"`` or
            ``"linear"`` for a frame of the parameters or their predictors; or one parameter's name.
        """
        return pd.concat(self._each(partial(prediction.predict, self._record, which=which), data))

    def get_distribution(self, data: Any = None) -> Any:
        """The frozen distribution of the response, with one set of parameters per row."""
        return self._record.distribution(self._frame(data))

    def get_prediction(self, data: Any = None) -> prediction.Prediction:
        """Predictions whose ``summary_frame(alpha)`` has means, medians and intervals."""
        return prediction.Prediction(self._record, self._frame(data))

    def evaluate(self, data: Any = None) -> pd.Series:
        """Mean scores on rows with a known response, weighted by the model's weights column.

        ``nll`` is the negative log-likelihood. One response also gets ``crps``, and ``skill``, the
        share of a constant Normal's CRPS that the model saves. Two get the ``energy`` score.
        """
        totals = self._each(partial(prediction.total_scores, self._record), data)
        return prediction.mean_scores(totals)

    def deselect(
        self: Self,
        tau: float = 0.01,
        *,
        cumulative: bool = False,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> Self:
        """Drop the terms that did little, and fit again with the rest.

        The new fit has the same settings and stop; adaptive trees grow until BIC stops them.

        Parameters
        ----------
        tau : float
            A term of a parameter stays if it lowered the risk by at least this share of the total
            reduction, ``risk[0] - risk[-1]``.
        cumulative : bool
            Drop the least useful terms only for as long as their sum stays within that threshold.
        """
        kept, reduction = Rule(tau, cumulative).apply(self._record)
        record = engine_of(self._record).refit(self._data, kept, Job(threads, progress))
        return replace(self, _record=replace(record, reduction=reduction))

    def at(
        self: Self, mstop: Any, *, threads: int | None = None, progress: Progress = "auto"
    ) -> Self:
        """The same fit with another stop.

        A later stop needs the training rows, and so does any stop of a `SoftTree`.
        """
        record = engine_of(self._record).at(self._data, self._record, mstop, Job(threads, progress))
        return replace(self, _record=replace(record, reduction=self._record.reduction))

    def _each(self, work: Callable[[Frame], Outcome], data: Any) -> Iterator[Outcome]:
        """What ``work`` makes of each batch of the rows."""
        return self._data.each(work) if data is None else iter([work(self._frame(data))])
