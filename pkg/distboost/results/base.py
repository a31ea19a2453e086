"""What the results of all models share: a thin facade over the record of a fit."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

import pandas as pd
from statsmodels.base.model import Results

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.families.base import Family
from distboost.results import prediction
from distboost.results.conventions import StatsmodelsMethods
from distboost.results.diagnostics import DiagnosticMethods
from distboost.results.distributions import DistributionMethods
from distboost.results.effects import EffectMethods
from distboost.results.record import FitRecord
from distboost.results.saving import SavingMethods
from distboost.results.summary import MAX_TERMS, FitSummary

Record = TypeVar("Record", bound=FitRecord)


class BoostingResults(
    DiagnosticMethods,
    EffectMethods,
    DistributionMethods,
    SavingMethods,
    StatsmodelsMethods,
    Results,
    Generic[Record],
):
    """A fitted model. It never changes: each property gives a copy.

    Wherever ``data`` is taken, it is a frame with the columns that the fit uses, or an array for
    a model made from arrays: ``(endog, exog)`` if the response is needed. None stands for the
    training rows.
    """

    def __init__(self, model: Any, record: Record) -> None:
        # Results.__init__ would only store params, which are made on demand here.
        self.model = model
        self.record = record

    def __repr__(self) -> str:
        terms = sum(map(len, self.selected.values()))
        return f"<{type(self).__name__}: {self.family.name}, mstop={self.mstop}, {terms} terms>"

    @property
    def family(self) -> Family:
        return self.record.family

    @property
    def params(self) -> pd.Series:
        """Coefficients on the original scale, named ``<parameter>-<term>``."""
        return self.record.params()

    @property
    def llf(self) -> float:
        """The weighted log-likelihood of the training rows."""
        return self.record.llf

    @property
    def nobs(self) -> int:
        """The training rows, without those dropped for missing values."""
        return self.record.training.nobs

    @property
    def mstop(self) -> Any:
        """Where boosting stopped. A cyclic fit may have a stop for each parameter."""
        return self.record.mstop

    @property
    def start(self) -> dict[str, float]:
        """The constants that boosting started from, on the link scale."""
        return dict(zip(self.family.parameters, self.record.start.tolist(), strict=True))

    @property
    def risk(self) -> Floats:
        """The negative log-likelihood at the start and after each update."""
        return self.record.risk.copy()

    @property
    def held_out_risk(self) -> Floats | None:
        """The mean held-out risk at each stop from zero on; None if no rows were held out."""
        curve = self.record.stop.curve
        return None if curve is None else curve.copy()

    @property
    def path(self) -> pd.DataFrame:
        """A row per update, with its ``parameter`` and ``term``."""
        return self.record.path_frame()

    @property
    def selected(self) -> dict[str, list[str]]:
        """The terms in use for each parameter."""
        return self.record.selected()

    @property
    def fittedvalues(self) -> pd.Series | pd.DataFrame:
        """The mean of each training row."""
        return self.predict()

    def importance(self) -> pd.DataFrame:
        """Each term's risk reduction and its share of the total, the largest first."""
        return self.record.importance()

    def summary(self, max_terms: int | None = MAX_TERMS) -> FitSummary:
        """Tables of the fit and of each parameter's terms, as text, HTML, LaTeX or CSV.

        Each lists the ``max_terms`` terms that did most and sums the rest. None lists them all.
        """
        return FitSummary(self.record, max_terms)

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
        return prediction.predict(self.record, self._frame(data), which)

    def get_distribution(self, data: Any = None) -> Any:
        """The frozen distribution of the response, with one set of parameters per row."""
        return self.record.distribution(self._frame(data))

    def get_prediction(self, data: Any = None) -> prediction.Prediction:
        """Predictions whose ``summary_frame(alpha)`` has means, medians and intervals."""
        return prediction.Prediction(self.record, self._frame(data))

    def evaluate(self, data: Any = None) -> pd.Series:
        """Mean scores on rows with a known response, weighted by the model's weights column.

        ``nll`` is the negative log-likelihood. One response also gets ``crps``, and ``skill``, the
        share of a constant Normal's CRPS that the model saves. Two get the ``energy`` score.
        """
        frame = self._frame(data)
        weights = self.model.rows.weights if data is None else self.record.spec.weights(frame)
        return prediction.evaluate(self.record, frame, weights)

    def _frame(self, data: Any) -> Frame:
        return self.model.rows.frame if data is None else self.record.spec.new_rows(data)
