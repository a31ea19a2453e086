"""The methods of a result that report on extremes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import as_list, checked_names, is_number
from distboost._util.messages import listing, quoted, shorten
from distboost.data import Frame, Numbers
from distboost.diagnostics.grid import Covariates, labelled, product
from distboost.diagnostics.observed import has_responses
from distboost.families.recurrence import rate_and_threshold
from distboost.inference.return_levels import ReturnLevels
from distboost.plots.canvas import Figure
from distboost.plots.return_levels import plot_return_levels
from distboost.records.random_effects import chosen_effects, with_random_effects
from distboost.results.bands import asked_bands
from distboost.results.labels import said
from distboost.results.view import View

_PERIODS = (2, 5, 10, 20, 50, 100)
#: A plot has so many periods, from this many observations up to this many times all that were seen.
_POINTS, _LEAST_COUNT, _BEYOND = 40, 1.05, 5


class ReturnLevelMethods(View):
    def return_levels(
        self, periods: Any = _PERIODS, data: Any = None, **options: Any
    ) -> pd.DataFrame:
        """The level that is exceeded once in each period on average, if a row's conditions last.

        Parameters
        ----------
        periods : number or list
            In years, if the response is a yearly maximum or ``rate`` is a yearly one.
        data : frame, optional
            The rows. By default, one of the training medians and commonest levels.
        at : dict, optional
            Values to put in. Without ``data``, each combination of several is a row.
        rate : number or str, optional
            The mean number of observations in a unit of time, or a column of it. By default 1.
        threshold : number or str, optional
            What was subtracted from the response, or a column of it. GPD needs this and ``rate``.
        response, random_effects, interval, bootstrap, alpha
            As in `marginal_effect`. The limits take ``rate`` and ``threshold`` as known.

        Returns
        -------
        DataFrame
            The label of each ``row`` of ``data``, or else the columns of ``at``; ``response``,
            ``period``, ``level``, and perhaps ``lower`` and ``upper``.

        Notes
        -----
        Any family has return levels. One observation exceeds the level for a period T with the
        chance 1 / (rate T). The limits are longer above than below.
        """
        return self._return_levels(periods, data, **options)[0]

    def plot_return_levels(
        self,
        periods: Any = None,
        data: Any = None,
        *,
        observed: Any = True,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot `return_levels`, by default up to five times the length of the record.

        Parameters
        ----------
        periods, data
            As in ``return_levels()``.
        observed : bool or frame
            A single curve is drawn over these rows, if their responses are exact. True stands for
            the training rows. Each is moved to the same quantile of the curve's distribution.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``return_levels()``.
        """
        table, levels, record, bands = self._return_levels(periods, data, **options)
        points = None
        if observed is not False and len(levels.rows) == 1 and record.family.is_exact:
            frame = self._rows_to_show(None) if observed is True else self._frame(observed)
            if frame is not None and (observed is not True or has_responses(record.spec, frame)):
                points = levels.observed(record, frame)
        return plot_return_levels(table, points, bands.caption, partial(said, labels), ax)

    def _return_levels(
        self,
        periods: Any,
        data: Any,
        *,
        at: Mapping[str, Any] | None = None,
        rate: float | str | None = None,
        threshold: float | str | None = None,
        response: str | None = None,
        random_effects: bool | str = "auto",
        interval: str | None = "auto",
        bootstrap: Any = None,
        alpha: float = 0.05,
    ) -> tuple[pd.DataFrame, ReturnLevels, Any, Any]:
        spec = self._record.spec
        if len(names := checked_names(response, spec.response_names, "response")) != 1:
            raise ValueError(f"Give response= one of {listing(list(spec.response_names))}.")
        side, covariates = spec.response_names.index(names[0]), Covariates(spec, at)
        if data is not None:
            also = [own for own in (rate, threshold) if isinstance(own, str)]
            rows = covariates.hold(self._frame(data, also), ())
            keys = pd.DataFrame({"row": list(rows.index)})
        else:
            grid = product(list(covariates.given.values())) if at else pd.DataFrame(index=[0])
            rows, keys = covariates.cross(grid, covariates.typical_row()), covariates.shown(grid)
        is_own = data is not None and isinstance(random_effects, str) and random_effects == "auto"
        random = True if is_own else chosen_effects(self._record, random_effects, at)
        record = with_random_effects(self._record, random)
        record.check_range(rows)
        given = _by_row("rate", rate, rows, data), _by_row("threshold", threshold, rows, data)
        checked = rate_and_threshold(record.family.margins[side], *given)
        levels = ReturnLevels(rows, side, *(np.broadcast_to(own, len(rows)) for own in checked))
        if periods is None:
            shortest = _LEAST_COUNT / np.nanmin(levels.rate)
            periods = shortest * np.geomspace(1, _BEYOND * min(self.nobs, 1e5), _POINTS)
        periods, bands = (
            _checked_periods(periods),
            asked_bands(self._record, interval, bootstrap, alpha, random),
        )
        keys = keys.iloc[np.arange(len(rows)).repeat(len(periods))].reset_index(drop=True)
        columns = {"response": names[0], **levels.columns(record, periods, bands)}
        return labelled(keys, columns), levels, record, bands


def _by_row(name: str, given: Any, rows: Frame, data: Any) -> Floats | float | None:
    if given is None or (is_number(given) and not np.isnan(given)):
        return given
    if not isinstance(given, str):
        raise ValueError(f"{name} must be a number or a column's name, not {shorten(repr(given))}")
    if data is None or given not in rows or not isinstance(column := rows[given], Numbers):
        raise ValueError(f"The {name} {quoted(given)} must be a column of numbers in data.")
    return column.floats()


def _checked_periods(given: Any) -> Floats:
    periods = as_list(given)
    if not periods or not all(is_number(period) and 0 < period < np.inf for period in periods):
        raise ValueError(f"periods must be positive numbers, not {shorten(repr(given))}")
    return np.array(periods, np.float64)
