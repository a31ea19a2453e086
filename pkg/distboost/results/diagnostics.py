"""The methods of a result that check its fit and show how it came about."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import pandas as pd

from distboost._util.arguments import checked_names
from distboost.diagnostics import fit_path, residual_checks
from distboost.diagnostics.residuals import quantile_residuals
from distboost.families.roles import constant_gaps
from distboost.plots.canvas import Figure
from distboost.plots.fit_path import plot_risk
from distboost.plots.residuals import plot_residuals
from distboost.plots.selection import plot_contributions, plot_importance
from distboost.results.view import View


class DiagnosticMethods(View):
    """Each table has a plot that takes the same arguments."""

    def quantile_residuals(
        self, data: Any = None, seed: int = 0, *, rosenblatt: bool = False
    ) -> pd.Series | pd.DataFrame:
        """The Normal score of each response under its predicted distribution.

        They are standard Normal if the model is right, and finite however far out a response is.

        Parameters
        ----------
        data : frame, optional
            Rows with responses. A row that lacks a needed value gets NaN.
        seed : int
            Within a point mass or a censored row's interval, the residual is drawn at random.
        rosenblatt : bool
            Of several responses, take each given those before it. The columns are then
            independent if the copula is right. Otherwise each is that of its margin.

        Returns
        -------
        Series or DataFrame
            A column for each response. Under dependent censoring there is one, for the earlier of
            the event and its censoring. A truncated row's residual is given that it could be seen.
        """
        table = quantile_residuals(self._record, self._frame(data), seed, rosenblatt)
        return table.iloc[:, 0] if table.shape[1] == 1 else table

    def residual_table(
        self,
        data: Any = None,
        kind: str = "worm",
        *,
        by: str | None = None,
        bins: int | None = None,
        alpha: float = 0.05,
        seed: int = 0,
        rosenblatt: bool = False,
    ) -> pd.DataFrame:
        """Compare `quantile_residuals` with the standard Normal distribution.

        Parameters
        ----------
        kind : {"histogram", "qq", "worm", "pit", "coverage"}
            The worm plot is the QQ plot less its diagonal, and the PIT is the residual as a
            probability. The coverage is the share of rows inside each central prediction interval.
        by : str, optional
            A column whose groups are checked apart. A number with more than 12 values is cut at
            its quartiles.
        bins : int, optional
            For the two histograms.
        alpha : float
            If the model is right, each value lies between ``lower`` and ``upper`` with
            probability 1 - alpha.
        data, seed, rosenblatt
            As in `quantile_residuals`.

        Returns
        -------
        DataFrame
            Any ``by``, and ``response``. The QQ and worm plots have ``theoretical``, and
            ``residual`` or ``deviation``; the histograms ``left``, ``right`` and ``density``; and
            the coverage ``nominal`` and ``coverage``. Then come ``lower`` and ``upper``, or for
            "histogram" the ``expected`` density. Rows count by their weights. The limits are
            pointwise, take the fit as given, and use Kish's effective number of rows.
        """
        return residual_checks.residual_table(
            self._record, self._frame(data), kind,
            by=by, bins=bins, alpha=alpha, seed=seed, rosenblatt=rosenblatt,
        )  # fmt: skip

    def plot_residuals(
        self,
        data: Any = None,
        kind: str | Sequence[str] = ("histogram", "worm"),
        *,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot one kind of `residual_table` or several.

        Triangles stand for points beyond the axis.

        Parameters
        ----------
        data
            As in ``residual_table()``.
        kind : str or list of str
            Any of its kinds, each with a panel.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``residual_table()``.
        """
        frame, kinds = self._frame(data), checked_names(kind, list(residual_checks.KINDS), "kind")
        return plot_residuals({k: self.residual_table(frame, k, **options) for k in kinds}, ax)

    def risk_table(self) -> pd.DataFrame:
        """The risk per row at each ``step``: ``training``, and any ``held_out`` and folds'.

        A step of a joint fit is a ``term`` of a ``parameter``, which lowers the risk by its share.
        """
        return fit_path.risk_table(self._record)

    def plot_risk(self, *, ax: Any = None) -> Figure:
        """Plot `risk_table`, and the stop.

        The folds' curves are shifted to a common start. A joint fit's held-out risk is measured at
        both ends, and interpolated between.

        Parameters
        ----------
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        return plot_risk(self.risk_table(), self._record.step_name, self._record.titles, ax)

    def plot_importance(self, *, top: int = 20, ax: Any = None) -> Figure:
        """Plot `importance` for the ``top`` terms, each summed over the parameters.

        Parameters
        ----------
        top : int
            How many terms to show.
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        return plot_importance(self._record.importance(), self._record.titles, top, ax)

    def contributions(self, tau: float | None = None) -> pd.DataFrame:
        """`importance` with the deselection ``threshold``, and whether each term is ``kept``.

        Parameters
        ----------
        tau : float, optional
            As in `deselect`. By default 0.01; but a deselected result gives the terms of the fit
            before it, with the threshold that was applied to them.
        """
        return fit_path.contribution_table(self._record, tau)

    def plot_contributions(
        self,
        tau: float | None = None,
        *,
        parameter: str | Sequence[str] | None = None,
        top: int = 15,
        ax: Any = None,
    ) -> Figure:
        """Plot the ``top`` terms of each parameter in `contributions`.

        Parameters
        ----------
        tau
            As in ``contributions()``.
        parameter : str or list of str, optional
            By default, all.
        top : int
            How many terms to show.
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        parameters = checked_names(parameter, self._record.family.parameters, "parameter")
        if parameter is None:
            spec, family = self._record.spec, self._record.family
            parameters = list(compress(parameters, ~constant_gaps(family, spec.candidates)))
        titles = {name: self._record.titles[name] for name in parameters}
        return plot_contributions(self.contributions(tau), titles, top, ax)
