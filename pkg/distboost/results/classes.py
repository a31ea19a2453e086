"""The methods of a result that report on classes and counts."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from distboost._util.arguments import checked_count, checked_share, whole_number
from distboost.diagnostics import frequencies
from distboost.fit.joint.weights import unit_weight
from distboost.inference.cutpoints import cutpoint_table
from distboost.plots.canvas import Figure
from distboost.plots.frequencies import plot_reliability, plot_rootogram
from distboost.results.labels import said
from distboost.results.view import View


class ClassMethods(View):
    """Of several responses, ``response`` names one. By default, all to which a method applies."""

    def cutpoints(self, alpha: float = 0.05) -> pd.DataFrame:
        """The cutpoints of OL, with P(Y <= class) = F(cutpoint - mu's terms), as in ``polr``.

        Parameters
        ----------
        alpha : float
            The limits have the level 1 - alpha.

        Returns
        -------
        DataFrame
            A row such as ``Low|Medium`` with ``response`` and ``estimate``; for a joint fit also
            ``se``, ``lower`` and ``upper``. Any terms of the gaps are taken as zero.
        """
        return cutpoint_table(self._record, checked_share("alpha", alpha))

    def reliability_table(
        self,
        data: Any = None,
        *,
        response: str | None = None,
        bins: int | None = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """How often an event occurred, in bins of rows with like predicted probabilities of it.

        The events are a success, each class of MN, or lying above each class of OL.

        Parameters
        ----------
        data : frame, optional
            Rows with responses; by default the training rows. Censored ones are refused.
        bins : int, optional
            They have about equal weight. By default ten, or fewer on few rows.
        response : str, optional
            Which of several responses. By default, all to which this applies.
        alpha : float
            The limits have the level 1 - alpha.

        Returns
        -------
        DataFrame
            ``response``, ``event``, ``predicted``, ``observed``, its 1 - alpha Wilson limits
            ``lower`` and ``upper``, and ``rows``.
        """
        bins = None if bins is None else checked_count("bins", bins)
        alpha = checked_share("alpha", alpha)
        return frequencies.reliability_table(self._scored(data), response, bins, alpha)

    def plot_reliability(
        self,
        data: Any = None,
        *,
        alpha: float = 0.05,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot `reliability_table`.

        Parameters
        ----------
        data, alpha
            As in ``reliability_table()``.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``reliability_table()``.
        """
        table = self.reliability_table(data, alpha=alpha, **options)
        return plot_reliability(table, alpha, partial(said, labels), ax)

    def rootogram_table(
        self,
        data: Any = None,
        *,
        response: str | None = None,
        max_count: int | None = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """How many rows had each count, and how many the fit expects, given any truncation.

        Parameters
        ----------
        data : frame, optional
            Rows with responses; by default the training rows. Censored ones are refused.
        max_count : int, optional
            The counts above it share a last row. By default, a wide range is cut into 60 bins.
        response : str, optional
            Which of several responses. By default, all to which this applies.
        alpha : float
            The limits have the level 1 - alpha.

        Returns
        -------
        DataFrame
            ``response``, a bin's ``first`` and ``last`` count, ``observed``, ``expected``, and
            ``lower`` and ``upper``, between which it should lie with probability about 1 - alpha.
        """
        most = None if max_count is None else whole_number("max_count", max_count, least=0)
        alpha = checked_share("alpha", alpha)
        return frequencies.rootogram_table(self._scored(data), response, most, alpha)

    def plot_rootogram(
        self,
        data: Any = None,
        *,
        alpha: float = 0.05,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot `rootogram_table` as Kleiber and Zeileis's hanging rootogram.

        Parameters
        ----------
        data, alpha
            As in ``rootogram_table()``.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``rootogram_table()``.
        """
        table = self.rootogram_table(data, alpha=alpha, **options)
        return plot_rootogram(table, alpha, partial(said, labels), ax)

    def _scored(self, data: Any) -> frequencies.Scored:
        record = self._record
        frame = frequencies.usable_rows(record, self._frame(data))
        rows = record.spec.rows(frame)
        weights = rows.weights / (unit_weight(rows, record.spec, record.family) or 1.0)
        return frequencies.Scored(
            record, record.distribution(frame), record.observed(frame), weights
        )
