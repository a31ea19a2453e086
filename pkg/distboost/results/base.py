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
from distboost.data.batches import Outcome
from distboost.data.dask_frames import DaskData, is_dask_frame
from distboost.data.streams import is_streamed, open_batches
from distboost.families import Family
from distboost.families.classes import Multinomial
from distboost.formula import ModelSpec
from distboost.formula.proportions import response_as_given
from distboost.records import FitRecord
from distboost.records.deselection import Rule
from distboost.records.random_effects import with_random_effects
from distboost.results import prediction, scores
from distboost.results.calibration import CalibrationMethods
from distboost.results.class_prediction import class_residuals
from distboost.results.classes import ClassMethods
from distboost.results.contrasts import ContrastMethods
from distboost.results.conventions import StatsmodelsMethods
from distboost.results.diagnostics import DiagnosticMethods
from distboost.results.distributions import DistributionMethods
from distboost.results.effects import EffectMethods
from distboost.results.explanation import ExplanationMethods
from distboost.results.inference import InferenceMethods
from distboost.results.return_levels import ReturnLevelMethods
from distboost.results.saving import SavingMethods
from distboost.results.summary import MAX_TERMS, FitSummary
from distboost.results.survival import SurvivalMethods
from distboost.selection.refits import deselected, has_converged, stopped_at, with_step

Self = TypeVar("Self", bound="BoostingResults")


class BoostingResults(
    InferenceMethods,
    DiagnosticMethods,
    SurvivalMethods,
    ReturnLevelMethods,
    ClassMethods,
    EffectMethods,
    ExplanationMethods,
    ContrastMethods,
    DistributionMethods,
    CalibrationMethods,
    SavingMethods,
    StatsmodelsMethods,
):
    """A fitted model. It never changes: each property gives a copy."""

    _record: FitRecord

    def __repr__(self) -> str:
        terms = sum(map(len, self.selected.values()))
        facts = f"{self.family.name}, mstop={self.mstop}, {terms} terms"
        return f"<{type(self).__name__}: {facts}{'' if self.converged else ', NOT CONVERGED'}>"

    @property
    def converged(self) -> bool:
        """False if a joint fit ended short of its optimum. Other fits end at their stop."""
        return has_converged(self._record)

    @property
    def family(self) -> Family:
        """The fitted family. That of classes has their labels in ``classes``."""
        return self._record.family

    @property
    def meanings(self) -> dict[str, str]:
        """Each parameter's response and what it is of that, such as ``{"mu": "ldl, median"}``."""
        return {name: meaning.label for name, meaning in self._record.meanings.items()}

    @property
    def params(self) -> pd.Series:
        """Coefficients on the link scale, per unit of each column, named ``<parameter>-<term>``.

        A term that was not chosen has zeros. Trees have only their starting constants.
        """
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
        """The terms of a joint fit, or where boosting stopped: if cyclic, perhaps by parameter."""
        return self._record.mstop

    @property
    def start(self) -> dict[str, float]:
        """The constants that boosting started from, on the link scale."""
        return dict(zip(self.family.parameters, self._record.start.tolist(), strict=True))

    @property
    def risk(self) -> Floats:
        """The negative log-likelihood at the start and after each row of `path`."""
        return self._record.risk.copy()

    @property
    def held_out_risk(self) -> Floats | None:
        """The mean held-out risk at each stop from zero on; None if no rows were held out.

        A joint fit has it from the folds, or else by approximate leave-one-out. Its first and last
        values are measured, and those between are interpolated.
        """
        curve = self._record.stop.curve
        return None if curve is None else curve.copy()

    @property
    def path(self) -> pd.DataFrame:
        """A row per update, or per term of a joint fit, with its ``parameter`` and ``term``."""
        return self._record.path_frame()

    @property
    def selected(self) -> dict[str, list[str]]:
        """The terms in use for each parameter."""
        return self._record.selected()

    @property
    def fittedvalues(self) -> pd.Series | pd.DataFrame:
        """The mean of each training row; for OL and MN, the probability of each class."""
        return self.predict()

    @property
    def resid(self) -> pd.Series | pd.DataFrame:
        """Each training response less its mean. See also `quantile_residuals`."""
        return pd.concat(self._each(partial(_residuals, self._record), None))

    resid_response = resid

    @property
    def resid_pearson(self) -> pd.Series | pd.DataFrame:
        """`resid` divided by each row's standard deviation."""
        if isinstance(self.family, Multinomial):
            return self.resid / (self.fittedvalues * (1 - self.fittedvalues)) ** 0.5
        return self.resid / self.predict(which="std").to_numpy()

    def importance(self) -> pd.DataFrame:
        """Each term's risk reduction and its share of the total, the largest first.

        Returns
        -------
        DataFrame
            ``parameter``, ``term``, ``risk_reduction`` and ``share``.
        """
        return self._record.importance()

    def summary(
        self,
        max_terms: int | None = MAX_TERMS,
        *,
        title: str | None = None,
        yname: str | None = None,
        alpha: float = 0.05,
    ) -> FitSummary:
        """Tables of the fit and of each parameter's terms, as text, HTML, LaTeX or CSV.

        Parameters
        ----------
        max_terms : int or None
            Each table lists this many of the terms that did most, and sums the rest. None lists
            them all.
        title, yname : str, optional
            Replace the heading and the response's name.
        alpha : float
            A joint fit's intervals have the level 1 - alpha.

        Returns
        -------
        FitSummary
            Its own documentation explains each entry.
        """
        return FitSummary(self._record, max_terms, title, yname, alpha)

    def predict(
        self,
        data: Any = None,
        which: Any = None,
        *,
        random_effects: bool | str = True,
        exog: Any = None,
    ) -> pd.Series | pd.DataFrame:
        """Predict for each row, keeping its index. A row that lacks a needed value gets NaN.

        Parameters
        ----------
        data : frame, optional
            The covariates; the response is not needed. A Dask frame gives a lazy result.
        which : str or tuple
            ``"mean"``, ``"median"``, ``"var"`` or ``"std"`` of the response; ``"params"`` or
            ``"linear"`` for a frame of the parameters or their predictors; one parameter's name;
            ``"zscore"`` of the row's own response; or any quantity of `marginal_effect`. For
            classes: ``"prob"``, the likeliest ``"class"``, or ``("set", level)`` for those that
            hold the response with that probability. The default is the mean, or for OL and MN
            ``"prob"``.
        random_effects : bool or "marginal"
            True gives each row its group's effect, and averages over that of a new group. False
            sets them to zero, for a typical group. "marginal" averages over all groups' effects.
            With the last two, the rows need no group.
        exog : frame, optional
            statsmodels' name for ``data``.

        Returns
        -------
        Series or DataFrame
            A frame if there are several responses, parameters, classes or times. Half of a point
            mass, or of a censored row's interval, counts as below a z-score's value.
        """
        record = with_random_effects(self._record, random_effects)
        work = partial(prediction.predict, record, which=which)
        if is_dask_frame(data := _either(data, exog)):
            return DaskData(data).lazily(self._on_batch(work), self._columns_read())
        return pd.concat(self._each(work, data))

    def predict_batches(
        self, data: Any = None, which: Any = None
    ) -> Iterator[pd.Series | pd.DataFrame]:
        """`predict` for one batch of a file after another, for predictions too many to hold.

        ``data`` and ``which`` are as in ``predict``.
        """
        return self._each(partial(prediction.predict, self._record, which=which), data)

    def get_distribution(
        self, data: Any = None, *, random_effects: bool | str = True, exog: Any = None
    ) -> Any:
        """The frozen distribution of the response, with one set of parameters per row.

        Parameters
        ----------
        data, random_effects, exog
            As in ``predict``.

        Returns
        -------
        FrozenDistribution or JointDistribution
            The second is for several responses.
        """
        record = with_random_effects(self._record, random_effects)
        return record.distribution(self._frame(_either(data, exog)))

    def get_prediction(
        self,
        data: Any = None,
        which: Any = None,
        *,
        average: bool = False,
        random_effects: bool | str = True,
        exog: Any = None,
    ) -> prediction.Prediction:
        """Predictions with their intervals.

        Parameters
        ----------
        data, random_effects, exog
            As in ``predict``.
        which : str, tuple, callable or a list of these
            Any quantity of ``marginal_effect``, or ``"zscore"`` for each row's own response.
        average : bool
            Give one weighted mean over all the rows.

        Returns
        -------
        Prediction
            It has ``conf_int()`` and ``summary_frame()``.
        """
        record = with_random_effects(self._record, random_effects)
        return prediction.Prediction(record, self._frame(_either(data, exog)), which, average)

    def evaluate(self, data: Any = None, *, baseline: str = "family") -> pd.Series:
        """Mean scores on rows with a known response, weighted by the model's weights column.

        Parameters
        ----------
        data : frame, optional
            Rows with responses, best ones that the fit has not seen.
        baseline : {"family", "NO"}
            The family's own fit with no terms, or a Normal with the training mean and deviation.

        Returns
        -------
        Series
            ``nll`` is the negative log-likelihood. One response also gets ``crps``, and ``skill``,
            the share of the baseline's CRPS that the model saves. Several get the ``energy`` score.
            In place of ``crps``, OL gets ``rps`` and ``brier``, and MN ``brier``, each summed over
            the classes; ``skill`` is in the first. Its ``attrs`` count the rows scored, ``nobs``,
            and those left out for a level that training lacked, ``n_unseen``.

        Notes
        -----
        A censored row's ``nll`` is that of its interval, and a truncated row's is given that it
        could be seen. Under ``censored()`` with stated limits, the CRPS is that of the response as
        it is recorded. Other censored or truncated responses have only ``nll``; see
        ``concordance()`` and ``brier_score()``.
        """
        totals = self._each(partial(scores.total_scores, self._record, baseline=baseline), data)
        return scores.mean_scores(totals)

    def deselect(
        self: Self,
        tau: float = 0.01,
        *,
        cumulative: bool = False,
        step: str = "auto",
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> Self:
        """Drop the terms that did little, and fit again with the rest.

        The new fit has the same settings and stop; adaptive trees grow until BIC stops them.
        Terms in ``keep()`` stay, and in a joint fit so do the lower terms of a product or power.

        Parameters
        ----------
        tau : float
            A term of a parameter stays if it lowered the risk by at least this share of the total
            reduction, ``risk[0] - risk[-1]``.
        cumulative : bool
            Drop the least useful terms only for as long as their sum stays within that threshold.
        step : str
            For an additive model, first fit it again with this step in place of its own.
        threads, progress
            As in ``fit``.
        """
        rule, job = Rule(tau, cumulative), Job(threads, progress)
        record = with_step(self._data, self._record, step, 0, job)
        return replace(self, _record=deselected(self._data, record, rule, job))

    def at(
        self: Self, mstop: Any, *, threads: int | None = None, progress: Progress = "auto"
    ) -> Self:
        """The same fit with another stop. A joint fit is refitted with its first ``mstop`` terms.

        That needs the training rows, and so do a later stop and any stop of a `SoftTree`.

        Small steps and boosted trees read an earlier stop from their path, and boost again for a
        later one. ``threads`` and ``progress`` are as in ``fit``.
        """
        record = stopped_at(self._data, self._record, mstop, Job(threads, progress))
        return replace(self, _record=record)

    def _each(self, work: Callable[[Frame], Outcome], data: Any) -> Iterator[Outcome]:
        """What ``work`` makes of each batch of the rows."""
        if is_streamed(data):
            return open_batches(data).each(self._on_batch(work), self._columns_read())
        return self._data.each(work) if data is None else iter([work(self._frame(data))])

    def _on_batch(self, work: Callable[[Frame], Outcome]) -> Callable[[Frame], Outcome]:
        """It may go to workers, so it holds no training rows."""
        return partial(_on_new_rows, self._record.spec, work)


def _on_new_rows(spec: ModelSpec, work: Callable[[Frame], Outcome], batch: Frame) -> Outcome:
    return work(spec.new_rows(batch))


def _residuals(record: FitRecord, frame: Frame) -> pd.Series | pd.DataFrame:
    if not record.family.is_exact:
        raise ValueError(
            "A censored or truncated response less its mean is no residual. Use "
            "quantile_residuals()."
        )
    if (of_classes := class_residuals(record, frame)) is not None:
        return of_classes
    means = prediction.predict(record, frame, "mean")
    residuals = response_as_given(record.spec, frame).reshape(means.shape) - means
    return residuals.rename(None) if residuals.ndim == 1 else residuals


def _either(data: Any, exog: Any) -> Any:
    if data is not None and exog is not None:
        raise TypeError("exog is another name for data; give only one of them.")
    return data if exog is None else exog
