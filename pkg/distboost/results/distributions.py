"""The methods of a result that show whole predicted distributions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distboost.diagnostics import density, marginal, observed
from distboost.diagnostics.bands import Bands
from distboost.diagnostics.grid import Covariates
from distboost.diagnostics.quantities import read_quantities
from distboost.diagnostics.scenarios import Conditioning
from distboost.inference.intervals import asked_intervals
from distboost.plots.canvas import Figure
from distboost.plots.density import plot_density
from distboost.plots.distributions import plot_centiles
from distboost.records.random_effects import for_population
from distboost.results.centile_layout import (
    centile_layout,
    centiles_at,
    named_by_scores,
    round_values,
)
from distboost.results.journal import JournalTable
from distboost.results.labels import said
from distboost.results.number_format import checked_digits
from distboost.results.view import View

#: The centiles of the WHO's growth charts.
CENTILES = (3, 15, 50, 85, 97)


class DistributionMethods(View):
    """Each table has a plot that takes the same arguments. None needs the training rows."""

    def centiles(
        self,
        x: str | None = None,
        centiles: Sequence[float | str] = CENTILES,
        *,
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        response: str | None = None,
        points: int = 200,
        random_effects: bool | str = "auto",
        interval: str | None = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Centiles of the response along a covariate, with the others held still.

        Parameters
        ----------
        x : str, optional
            By default, the most useful number column.
        centiles : list
            Percentages between 0 and 100. ``"mean"`` among them adds the mean.
        random_effects : "auto", bool or "marginal"
            As in `contrast`: by default, a joint fit gives the centiles of all groups together.
        by, at, response, points, interval, alpha
            As in `marginal_effect`.

        Returns
        -------
        DataFrame
            ``x``, any ``by``, ``response``, and a column for each centile, such as ``97%``. With
            an ``interval``, then ``97% lower``, ``97% upper`` and so on.
        """
        (x,) = marginal.leading_columns(self._record, [x], by)
        record = for_population(self._record, random_effects, at, x, by)
        bands = Bands(alpha, limits=asked_intervals(record, interval, alpha))
        conditioning = Conditioning(by, at)
        return marginal.centile_table(record, x, centiles, response, conditioning, points, bands)

    def plot_centiles(
        self,
        x: str | None = None,
        centiles: Sequence[float | str] = CENTILES,
        *,
        z_scores: Sequence[float] | None = None,
        by: str | None = None,
        labels: Mapping[Any, str] | None = None,
        data: Any = None,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot `centiles` over ``data``, or over the training rows if the result has them.

        The points vary in the other covariates, so they may scatter more widely than the curves. A
        censored row is a triangle that points to where it lies, or a line across its interval. The
        curves are those before any censoring and truncation.

        Parameters
        ----------
        x, centiles, by
            As in ``centiles()``.
        z_scores, labels
            As in ``centile_table()``.
        data : frame, optional
            The points. Only rows with the levels named in ``at`` are drawn.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``centiles()``.
        """
        (x,) = marginal.leading_columns(self._record, [x], by)
        table = self._curves(x, centiles, z_scores, by=by, **options)
        frame, points = self._rows_to_show(data), None
        if frame is not None:
            frame = observed.rows_at(self._record.spec, frame, options.get("at"))
            groups = None if by is None else table.iloc[:, 1]
            points = observed.observed_along(self._record.spec, frame, x, by, groups)
        return plot_centiles(table, points, partial(said, labels), options.get("alpha", 0.05), ax)

    def centile_table(
        self,
        x: str | None = None,
        centiles: Sequence[float | str] = CENTILES,
        *,
        z_scores: Sequence[float] | None = None,
        parameters: bool = False,
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        labels: Mapping[Any, str] | None = None,
        digits: int | None = None,
        title: str = "",
        **options: Any,
    ) -> JournalTable:
        """`centiles` as a reference table, at round values of ``x`` or at those in ``at``.

        Parameters
        ----------
        z_scores : list, optional
            In place of centiles, the responses at these scores, such as ``[-2, 0, 2]``.
        parameters : bool
            Add the distribution's parameters: L, M and S for a Box-Cox family.
        labels : dict, optional
            Words to print in place of responses, columns and levels.
        digits : int, optional
            The centiles' decimals. By default, as many as give three digits.
        x, centiles, by, at
            As in ``centiles()``.
        title : str
            The caption.
        **options
            The other arguments of ``centiles()``, such as ``interval``.

        Returns
        -------
        JournalTable
            With a section for each group of ``by``, and a note of the values that are held still.
        """
        record, digits = self._record, checked_digits(digits)
        (x,) = marginal.leading_columns(record, [x], by)
        if parameters and record.calibration is not None:
            raise ValueError("Calibrated centiles no longer follow from the parameters.")
        at = {x: round_values(record, x), **Covariates(record.spec, at).given}
        table = self._curves(x, centiles, z_scores, by=by, at=at, **options)
        fit = for_population(record, options.get("random_effects", "auto"), at, x, by)
        if parameters:
            asked = read_quantities(fit, "params")
            long = marginal.marginal_effect(fit, [x], asked, Conditioning(by, at), 2)
            columns = long["value"].to_numpy().reshape(len(asked), -1)
            for name, values in zip(record.family.parameters, columns, strict=True):
                table.insert(table.shape[1], name, np.resize(values, len(table)))
        return centile_layout(fit, table, at, labels, digits, title, options.get("alpha", 0.05))

    def density_table(
        self,
        *,
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        over: Any = None,
        points: int = 80,
        max_rows: int | None = 500,
        seed: int = 0,
    ) -> pd.DataFrame:
        """The joint density of two responses on a grid.

        Parameters
        ----------
        by, at, over, points, max_rows, seed
            As in ``marginal_effect()``.

        Returns
        -------
        DataFrame
            The responses, any ``by``, ``density``, and ``probability``: that of the region where
            the density is higher than at this point. Where a response has a mass, so has
            ``density``.
        """
        conditioning = Conditioning(by, at, self._given_people(over, by, at), max_rows, seed)
        return density.density_table(self._record, conditioning, points)

    def plot_density(
        self,
        levels: float | Sequence[float] = (0.5, 0.8, 0.95),
        *,
        over: Any = None,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot the contours of `density_table` that enclose the probabilities ``levels``.

        Two discrete responses are drawn as tiles, and a few classes beside a measurement as a curve
        for each. The responses of the rows ``over``, if they have any, are drawn beneath.

        Parameters
        ----------
        levels : number or list
            Each contour bounds the smallest region that holds this probability. The rows on a point
            mass have regions of their own.
        over
            As in ``density_table()``.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``density_table()``.
        """
        frame = self._given(over, options.get("by"))
        table = self.density_table(over=frame, **options)
        points = None if frame is None else observed.responses_if_any(self._record.spec, frame)
        return plot_density(
            table, density.scales(self._record), levels, points, partial(said, labels), ax
        )

    def _curves(self, x: str, centiles: Any, z_scores: Any, **options: Any) -> pd.DataFrame:
        if z_scores is None:
            return self.centiles(x, centiles, **options)
        return named_by_scores(self.centiles(x, centiles_at(z_scores), **options), z_scores)
