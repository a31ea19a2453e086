"""The methods of a result that report on classes and counts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import checked_count, checked_share, whole_number
from distboost._util.messages import coefficient, decimals_for, shorten
from distboost.data import Frame
from distboost.diagnostics import frequencies
from distboost.diagnostics.classes import classes_of, required_classes
from distboost.fit.joint.weights import unit_weight
from distboost.inference.cutpoints import cutpoint_table, implied_by_cutpoints
from distboost.plots.canvas import Figure
from distboost.plots.frequencies import plot_reliability, plot_rootogram
from distboost.records import FitRecord
from distboost.results.effect_table import said
from distboost.results.tables import Table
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
        bins : int, optional
            They have about equal weight. By default ten, or fewer on few rows.
        data : frame, optional
            Rows with responses; by default the training rows. Censored ones are refused.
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
        """How many rows had each count, and how many the fit expects.

        Parameters
        ----------
        max_count : int, optional
            The counts above it share a last row. By default, a wide range is cut into 60 bins.
        data : frame, optional
            Rows with responses; by default the training rows. Censored ones are refused.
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


def predict_classes(record: FitRecord, frame: Frame, which: Any) -> pd.Series | pd.DataFrame | None:
    """What `predict` gives in terms of labels; None if ``which`` asks for something else."""
    is_pair = isinstance(which, tuple) and len(which) == 2
    form, argument = which if is_pair else (which, None)
    if not isinstance(form, str):
        return None
    names = record.spec.response_names
    if (form, is_pair) in (("median", False), ("quantile", True)) and len(names) == 1:
        own = classes_of(record).get(names[0])
        if own is None or own.are_numbers:
            return None
        level = checked_share("A quantile's probability", argument) if is_pair else 0.5
        return pd.Series(
            own.labelled(record.distribution(frame).ppf(level)), frame.index, name=form
        )
    if (form, is_pair) not in (("prob", False), ("class", False), ("set", True)):
        return None
    classes = required_classes(record, names, f"which={which!r}")
    fitted, parts = record.distribution(frame), {}
    for own in classes:
        if form == "prob":
            parts[own.response] = own.table(own.probabilities(fitted), frame.index)
        elif form == "set":
            parts[own.response] = own.prediction_set(fitted, argument, frame.index)
        else:
            parts[own.response] = pd.Series(own.likeliest(fitted), frame.index, name=own.response)
    if len(parts) == 1:
        return parts.popitem()[1]
    table = pd.concat(parts, axis=1)
    return table.rename_axis(columns=[None] * table.columns.nlevels)


def class_residuals(record: FitRecord, frame: Frame) -> pd.DataFrame | None:
    """For unordered classes: whether a row has each, less its probability."""
    own = next(iter(classes_of(record).values()), None)
    if own is None or own.is_ordered:
        return None
    y = record.observed(frame)[0].y[:, None]
    has_class = np.where(np.isnan(y), np.nan, y == own.values)
    return own.table(has_class - own.probabilities(record.distribution(frame)), frame.index)


def cutpoint_tables(record: FitRecord, alpha: float, most: int | None) -> Iterator[Table]:
    """For the summary."""
    if not implied_by_cutpoints(record)[0]:
        return
    headers = ["cutpoint", "coef", "std err", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
    for response, own in cutpoint_table(record, alpha).groupby("response", sort=False):
        figures = own.drop(columns="response")
        decimals = decimals_for(figures.to_numpy()[:, :2].ravel())
        rows = [
            [shorten(name, 40), *("NaN" if np.isnan(x) else coefficient(x, decimals) for x in line)]
            for name, *line in figures.iloc[:most].itertuples()
        ]
        if len(rows) < len(own):
            rows.append([f"({len(own) - len(rows):,} more)", *[""] * figures.shape[1]])
        yield Table(f"{shorten(response, 30)}, cutpoints", headers[: len(rows[0])], rows)
