"""The result of `BoostedGAMLSS.fit`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from distboost._runtime import Progress
from distboost.results.additive import AdditiveRecord
from distboost.results.base import BoostingResults
from distboost.results.diagnostics import CoefficientMethods
from distboost.selection.bootstrap import Bootstrap, bootstrap
from distboost.selection.deselection import deselection
from distboost.selection.deselection_path import checked_rules, deselection_path, first_fit
from distboost.selection.folds import DEFAULT_FOLDS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BoostedGAMLSSResults(CoefficientMethods, BoostingResults[AdditiveRecord]):
    """An additive fit. `deselect` and `at` give new results and leave this one as it is."""

    def deselect(
        self,
        tau: float = 0.01,
        *,
        cumulative: bool = False,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedGAMLSSResults:
        """Drop the terms that did little, and boost again with the rest.

        The new fit has the same start, step rule and stop.

        Parameters
        ----------
        tau : float
            A term of a parameter stays if it lowered the risk by at least this share of the total
            reduction, ``risk[0] - risk[-1]``.
        cumulative : bool
            Drop the least useful terms only for as long as their sum stays within that threshold.
        """
        record = self.record
        kept, reduction = deselection(record, tau, cumulative=cumulative)
        return self.model.refit(
            record, candidates=kept, reduction=reduction, threads=threads, progress=progress
        )

    def deselection_path(
        self,
        taus: Any = None,
        *,
        cumulative: bool = False,
        cv: Any = DEFAULT_FOLDS,
        validation: Any = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> pd.DataFrame:
        """The terms that `deselect` keeps and its held-out risk, for each of several thresholds.

        Each fold is deselected on its own training rows. ``taus`` runs from 0 to 0.1 by default;
        the other arguments are those of `deselect` and ``fit``.

        Returns
        -------
        DataFrame
            ``tau``, the number of ``terms``, the mean ``held_out_risk``, and the terms ``kept``
            for each parameter.
        """
        rules = checked_rules(taus, cumulative)
        record = first_fit(self.record, validated=validation is not None)
        problem = self.model.problem(record.candidates)
        shared, folds, _ = self.model.held_out(problem, cv, validation, seed)
        return deselection_path(record, rules, shared, folds, threads, progress)

    def plot_deselection_path(self, taus: Any = None, *, ax: Any = None, **options: Any) -> Figure:
        """Plot `deselection_path`. In place of ``taus`` it takes that table, if you have it."""
        from distboost.plots.selection import plot_deselection_path

        table = taus if isinstance(taus, pd.DataFrame) else self.deselection_path(taus, **options)
        return plot_deselection_path(table, ax)

    def bootstrap(
        self,
        n: int = 200,
        *,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> Bootstrap:
        """Repeat the fit on ``n`` bootstrap samples, for bands of the shrunken estimate.

        Each sample is boosted to this fit's stop, and deselected if this fit was. The returned
        object has ``conf_int()`` for the coefficients, and can be passed to `effect`.
        """
        model = self.model
        return bootstrap(self.record, model.problem(), model.units(), n, seed, threads, progress)

    def at(
        self, mstop: Any, *, threads: int | None = None, progress: Progress = "auto"
    ) -> BoostedGAMLSSResults:
        """The same fit with another stop. A later stop needs the training rows."""
        record = self.record
        mstop = record.settings.checked_mstop(mstop, record.family.parameters)
        if earlier := record.until(mstop):
            return self.model.result_of(earlier)
        return self.model.refit(record, mstop=mstop, threads=threads, progress=progress)
