"""What the results of all models share: a thin facade over the record of a fit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from distboost._arrays import Floats
from distboost._util.runtime import Job, Progress
from distboost.families import Family
from distboost.records import FitRecord
from distboost.records.deselection import Rule
from distboost.results.calibration import CalibrationMethods
from distboost.results.classes import ClassMethods
from distboost.results.contrasts import ContrastMethods
from distboost.results.conventions import StatsmodelsMethods
from distboost.results.diagnostics import DiagnosticMethods
from distboost.results.distributions import DistributionMethods
from distboost.results.effects import EffectMethods
from distboost.results.explanation import ExplanationMethods
from distboost.results.inference import InferenceMethods
from distboost.results.predicting import PredictionMethods
from distboost.results.return_levels import ReturnLevelMethods
from distboost.results.saving import SavingMethods
from distboost.results.summary import MAX_TERMS, FitSummary
from distboost.results.survival import SurvivalMethods
from distboost.results.survival_scores import SurvivalScoreMethods
from distboost.selection.refits import deselected, has_converged, stopped_at, with_step

Self = TypeVar("Self", bound="BoostingResults")


class BoostingResults(
    PredictionMethods,
    InferenceMethods,
    DiagnosticMethods,
    SurvivalMethods,
    SurvivalScoreMethods,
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
