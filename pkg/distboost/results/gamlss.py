"""The result of `BoostedGAMLSS.fit`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd

from distboost._util.arguments import check_choice
from distboost._util.runtime import Job, Progress
from distboost.diagnostics import fit_path, manhattan
from distboost.fit.genome.variants import variant_scores
from distboost.fit.holdout import Holdout
from distboost.io.scoring_files import write_scoring_files
from distboost.plots.canvas import Figure
from distboost.plots.fit_path import plot_paths
from distboost.plots.manhattan import plot_manhattan
from distboost.plots.selection import plot_deselection_path
from distboost.records import AdditiveRecord
from distboost.records.joint import JointRecord
from distboost.results.base import BoostingResults
from distboost.results.bootstrap import Bootstrap
from distboost.results.publishing import PublishingMethods
from distboost.selection.bootstrap import bootstrap
from distboost.selection.deselection_path import checked_rules, deselection_path
from distboost.selection.refits import with_step


class BoostedGAMLSSResults(PublishingMethods, BoostingResults):
    """An additive fit. ``deselect()`` and ``at()`` give new results and leave this one as it is.

    Wherever ``data`` is taken, it is a frame with the columns that the fit uses. For a model made
    from arrays it is an array, or ``(endog, exog)`` if the response is needed. None stands for the
    training rows. It may be the path of a Parquet file or folder, which ``predict()`` and
    ``evaluate()`` read a batch at a time; those two also take a Dask frame.

    Each plot returns a Matplotlib figure. Its ``ax`` is a list with an axes for each panel, or a
    single axes, which is divided if the plot has several. A plot has at most 48 panels, and a grid
    at most a million points. Names are drawn as typed, never as TeX, and long ones lose their
    middle. Lines take Okabe and Ito's palette for colour-blind readers, and maps viridis or a
    red-blue scale.

    Where a method takes ``step``, the default is the result's own. With another, the method works
    on the model as ``fit(step=step)`` fits it, deselected as this result was.
    """

    _record: AdditiveRecord

    def deselection_path(
        self,
        taus: Any = None,
        *,
        cumulative: bool = False,
        step: str = "auto",
        cv: Any = None,
        validation: Any = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> pd.DataFrame:
        """The terms that `deselect` keeps and its held-out risk, for each of several thresholds.

        Parameters
        ----------
        taus : number or list, optional
            By default, eight from 0 to 0.1.
        cumulative, step
            As in ``deselect()``.
        cv, validation, seed, threads, progress
            As in ``BoostedGAMLSS.fit``, with ten folds by default. Each fold is fitted, deselected
            and fitted again on its own training rows.

        Returns
        -------
        DataFrame
            ``tau``, the mean ``held_out_risk``, and for the fit on all rows the number of ``terms``
            and those ``kept`` for each parameter.
        """
        rules, holdout = checked_rules(taus, cumulative), Holdout.checked(cv, validation, seed)
        job = Job(threads, progress)
        record = with_step(self._data, self._record, step, seed, job)
        return deselection_path(self._data, record, rules, holdout, job)

    def plot_deselection_path(self, taus: Any = None, *, ax: Any = None, **options: Any) -> Figure:
        """Plot the terms kept and the held-out risk, by threshold.

        Parameters
        ----------
        taus : number, list or DataFrame, optional
            The thresholds, or the table of ``deselection_path()`` if you have it.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``deselection_path()``.
        """
        table = taus if isinstance(taus, pd.DataFrame) else self.deselection_path(taus, **options)
        return plot_deselection_path(table, ax)

    def bootstrap(
        self,
        n: int = 200,
        *,
        step: str = "auto",
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> Bootstrap:
        """Repeat the fit on ``n`` bootstrap samples, for bands of the shrunken estimate.

        Parameters
        ----------
        n : int
            The number of samples, at most 100,000.
        step
            As in ``deselect()``.
        seed, threads, progress
            As in ``BoostedGAMLSS.fit``.

        Returns
        -------
        Bootstrap
            It has ``conf_int()`` for the coefficients, and can be passed to ``effect()``.

        Notes
        -----
        A joint fit chooses its terms and their smoothness anew in each sample, allowing for the
        extra noise of repeated rows; small steps go to this fit's stop. Each sample is deselected
        if this fit was. Terms that stability selection or screening chose are taken as given. A
        warning counts the samples that did not converge.

        Where a joint fit takes whole weights as counts of people, it draws those people one by one,
        here and in stability selection. With a random effect, each sample of a joint fit is instead
        a random half of the ``groups``, or else of the coarsest random effect of at least 10
        levels. Halves vary as much as bootstrap samples should, whereas a group drawn twice would
        share one effect.
        """
        job = Job(threads, progress)
        record = with_step(self._data, self._record, step, seed, job)
        return Bootstrap(record, bootstrap(self._data, record, n, seed, job))

    def coefficient_paths(self, parameter: str | Sequence[str] | None = None) -> pd.DataFrame:
        """Each coefficient's ``value`` after each ``update`` that moved it, on `params`' scale.

        In a joint fit ``update`` is the term's place in `path`, and ``value`` is the final one.

        ``parameter`` names one parameter or several; by default, all.
        """
        return fit_path.coefficient_paths(self._record, parameter)

    def plot_paths(self, parameter: str | Sequence[str] | None = None, *, ax: Any = None) -> Figure:
        """Plot `coefficient_paths`, naming the most useful terms of each parameter.

        Seven terms are named. Of a term with more than eight coefficients, the least, the middle
        and the greatest are drawn. In a joint fit each steps to its final value where its term
        entered; ``at(m).params`` has the values of a smaller fit.

        Parameters
        ----------
        parameter
            As in ``coefficient_paths()``.
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        table = self.coefficient_paths(parameter)
        by_term, count = isinstance(self._record, JointRecord), len(self._record.updates())
        return plot_paths(table, self._record.importance(), count, by_term, self._record.titles, ax)

    def manhattan_table(
        self,
        positions: Any = None,
        parameter: str | Sequence[str] | None = None,
        *,
        which: str = "auto",
    ) -> pd.DataFrame:
        """Each variant's slope or score, for each parameter.

        Parameters
        ----------
        positions : frame or dict, optional
            ``chromosome`` and ``position``, with the columns' names as the index or in a column
            ``variant``; or ``{name: (chromosome, position)}``. Genotypes read from PLINK files
            bring their own. Where positions are known, terms without one are left out.
        parameter : str or list of str, optional
            By default, all.
        which : {"auto", "slopes", "scores"}
            The absolute slope of each linear term ``before`` deselection and, if done, ``after``;
            or every variant's score statistic ``chi2``, its ``log10_p``, and whether it is
            ``selected``. ``"auto"`` gives the scores if the fit searched a whole file.
        """
        check_choice("which", which, ("auto", "slopes", "scores"))
        kept = self._record.training.scores
        if which == "slopes" or (which == "auto" and (kept is None or kept.are_screening)):
            return manhattan.manhattan_table(self._record, positions, parameter)
        scores = kept or variant_scores(self._data, self._record, Job(None, "auto"))
        return manhattan.score_table(self._record, scores, positions, parameter)

    def plot_manhattan(
        self,
        positions: Any = None,
        parameter: str | Sequence[str] | None = None,
        *,
        which: str = "auto",
        labels: int = 3,
        ax: Any = None,
    ) -> Figure:
        """Plot `manhattan_table`, naming up to ``labels`` peaks of each parameter.

        With no positions at all, the linear terms stand in the formula's order.

        Parameters
        ----------
        positions, parameter, which
            As in ``manhattan_table()``.
        labels : int
            How many peaks to name.
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        table = self.manhattan_table(positions, parameter, which=which)
        return plot_manhattan(table, labels, self._record.titles, ax)

    def write_scoring_files(self, prefix: str | os.PathLike[str]) -> pd.DataFrame:
        """Write each parameter's variants for ``plink2 --score``, as ``prefix.mu.score`` and so on.

        ``prefix.afreq`` gets their training frequencies, for ``--read-freq``.

        Returns
        -------
        DataFrame
            By parameter: its ``file``, the number of its ``variants``, and the ``constant`` that
            makes PLINK's sum the predictor, but for the terms of other covariates.
        """
        return write_scoring_files(self._record, prefix)
