"""The methods of a result that give curves of times to an event."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import check_choice, checked_count
from distboost.data import Frame
from distboost.diagnostics import survival
from distboost.diagnostics.observed import has_responses
from distboost.diagnostics.quantities import OF_TIME, checked_time, checked_times
from distboost.diagnostics.scenarios import Conditioning
from distboost.inference.survival_curves import Curve
from distboost.plots.canvas import Figure
from distboost.plots.survival import plot_survival
from distboost.records.random_effects import chosen_effects, with_random_effects
from distboost.results.bands import asked_bands
from distboost.results.contrasts import ContrastMethods
from distboost.results.labels import said

#: The times in a curve, and in one that needs quadrature at each.
_POINTS, _FEW_POINTS = 60, 25


class SurvivalMethods(ContrastMethods):
    """Of several responses, ``response`` names one. By default, those in ``Surv()``."""

    def survival_table(
        self, times: Any = None, quantity: str = "survival", **options: Any
    ) -> pd.DataFrame:
        """The survival curve of some rows as a whole, or its hazard or restricted mean.

        Parameters
        ----------
        times : number or list, optional
            By default, ``points`` times from the start to the last that the rows record.
        quantity : {"survival", "hazard", "cumulative_hazard", "restricted_mean"}
            What to give at each time.
        by : str, optional
            A column with a curve for each group of rows. If ``at`` lists its values, all rows are
            given each value in turn, which standardises the curves.
        at, over, random_effects
            As in `contrast`: by default, the curve is that of the training rows.
        start : number, optional
            Take each row given that it outlasts this time.
        max_rows : int
            Of a group with more rows, this many are used, evenly spaced in their risk.
        response, points, interval, bootstrap, alpha
            As in `marginal_effect`.

        Returns
        -------
        DataFrame
            Any ``by``, ``response``, ``time``, the quantity, and perhaps ``lower`` and ``upper``.

        Notes
        -----
        The curve is the rows' mean survival, and the hazard is that of this curve. As the frail die
        first, a group's hazard can fall while each member's rises. Where rows split a follow-up,
        each person counts once, by their first row. The defaults are 500 ``max_rows``, and 60
        ``points``, or 25 with random effects.
        """
        return self._survival_curves(times, quantity, False, **options)

    def plot_survival(
        self,
        times: Any = None,
        quantity: str = "survival",
        *,
        kaplan_meier: bool | None = None,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot `survival_table`.

        Parameters
        ----------
        times, quantity
            As in ``survival_table()``.
        kaplan_meier : bool, optional
            By default, survival and the cumulative hazard are drawn over the Kaplan-Meier estimate
            wherever it is of the same curve: for rows as they are, with no ``at``. True insists,
            and False leaves it out.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``survival_table()``.

        Notes
        -----
        Under delayed entry both curves are of those alive at the first entry, or at ``start``;
        choose one by which enough have entered. Each row then also stands for those like it who did
        not live to enter.
        """
        estimates: dict[str, pd.DataFrame] = {}
        if kaplan_meier is None or kaplan_meier:
            estimates, start = self._overlay(quantity, bool(kaplan_meier), options)
            options = options | {"start": start}
        table = self._survival_curves(times, quantity, bool(estimates), **options)
        asked = (
            options.get("interval", "auto"),
            options.get("bootstrap"),
            options.get("alpha", 0.05),
        )
        caption = asked_bands(self._record, *asked).caption
        return plot_survival(table, quantity, estimates, caption, partial(said, labels), ax)

    def plot_hazard(self, times: Any = None, **options: Any) -> Figure:
        """``plot_survival()`` of the hazard at these ``times``, with the same ``options``."""
        return self.plot_survival(times, "hazard", **options)

    def kaplan_meier(
        self,
        data: Any = None,
        *,
        by: str | None = None,
        response: str | None = None,
        start: float | None = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """The survival of these rows without the model, perhaps from a ``start`` on.

        Parameters
        ----------
        data : frame, optional
            Rows with responses; by default the training rows.
        by : str, optional
            A column with an estimate for each group.
        response : str, optional
            Which of several responses. By default, those in ``Surv()``.
        start : number, optional
            Take the rows that outlast this time.
        alpha : float
            The limits are Greenwood's on the log(-log) scale, at the level 1 - alpha. They take the
            rows as independent.

        Returns
        -------
        DataFrame
            Any ``by``, ``response``, ``time``, ``survival``, ``lower``, ``upper``, ``at_risk``,
            ``events`` and ``censored``. With left or interval censoring it is Turnbull's estimate,
            which falls to ``survival`` somewhere between ``since`` and ``time``.

        Notes
        -----
        Turnbull's estimate has no limits, and is refused with delayed entry. This method, the
        concordance and the Brier score are all refused where risk sets would mislead: under
        dependent censoring, under truncation on the right, and where a row is seen only if another
        response passes its own entry. Judge such a fit by ``evaluate()`` and its residuals.
        """
        frame = self._frame(data, [by] if isinstance(by, str) else [])
        if data is None:
            self._check_read(by, frame, "data")
        tables = (
            survival.kaplan_meier(self._record, frame, side, by, start, alpha)
            for side in survival.time_responses(self._record, response)
        )
        return pd.concat(tables, ignore_index=True)

    def _survival_curves(
        self,
        times: Any,
        quantity: str,
        restores_unseen: bool,
        /,
        *,
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        over: Any = None,
        response: str | None = None,
        start: float | None = None,
        points: int | None = None,
        max_rows: int | None = 500,
        random_effects: bool | str = "auto",
        interval: str | None = "auto",
        bootstrap: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        check_choice("quantity", quantity, OF_TIME)
        start = None if start is None else checked_time("start", start)
        random = chosen_effects(self._record, random_effects, at, by)
        record = with_random_effects(self._record, random)
        if restores_unseen:
            frame = self._rows_to_average(over, by)
        else:
            frame = self._people_to_average(over, by, at)
        bands, tables = asked_bands(self._record, interval, bootstrap, alpha, random), []
        if points is None:
            is_mixed = random == "marginal" and record is not self._record
            points = _FEW_POINTS if is_mixed else _POINTS
        for side in survival.time_responses(record, response):
            own = self._grid(frame, side, start, points, quantity) if times is None else times
            curve = Curve(quantity, side, checked_times("times", own), start, restores_unseen)
            if start is not None and curve.times.min() < start:
                raise ValueError(f"times must not lie before the start, {start:g}.")
            tables.append(curve.table(record, Conditioning(by, at, frame, None), max_rows, bands))
        return pd.concat(tables, ignore_index=True)

    def _grid(
        self, frame: Frame | None, side: int, start: float | None, points: int, quantity: str
    ) -> Floats:
        """Over the times that the training rows record, or else the given ones."""
        record, margin = self._record, self._record.family.margins[side]
        for rows in (self._rows_to_show(None), frame):
            if rows is not None and has_responses(record.spec, rows):
                sample = survival.recorded_times(record, rows, side)[1]
                if len(ends := survival.finite_ends(sample)):
                    break
        else:
            raise ValueError("This result does not hold its training rows, so it needs times.")
        first = survival.first_time(margin, sample) if start is None else start
        times = np.linspace(first, ends.max(), checked_count("points", points, 2))
        if margin.discrete:
            return np.unique(np.ceil(times))
        # A density may have no value at the end of its support.
        is_edge = quantity == "hazard" and first <= margin.support.lower
        return np.append((3 * times[0] + times[1]) / 4, times[1:]) if is_edge else times

    def _overlay(
        self, quantity: str, insists: bool, options: dict[str, Any]
    ) -> tuple[dict[str, pd.DataFrame], float | None]:
        """The Kaplan-Meier tables, and the start that they are conditional on."""
        record, by, start = self._record, options.get("by"), options.get("start")
        frame = self._rows_to_average(options.get("over"), by)
        try:
            if quantity not in ("survival", "cumulative_hazard"):
                raise survival.NoEstimateError(f"The Kaplan-Meier estimate has no {quantity}.")
            if (
                frame is None
                or options.get("at") is not None
                or not has_responses(record.spec, frame)
            ):
                raise survival.NoEstimateError(
                    "The Kaplan-Meier estimate is of rows as they are, with their times and no at."
                )
            sides = survival.time_responses(record, options.get("response"))
            samples = (survival.recorded_times(record, frame, k)[1] for k in sides)
            entry = min(own.entry.min(initial=np.inf) for own in samples)
            first = entry if start is None and np.isfinite(entry) else start
            tables = (survival.kaplan_meier(record, frame, k, by, first, 0.05) for k in sides)
            return {table["response"].iloc[0]: table for table in tables}, first
        except survival.NoEstimateError:
            if insists:
                raise
            return {}, start
