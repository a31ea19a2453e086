"""The method of a result that compares two settings of a covariate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from distboost._util.arguments import as_list
from distboost._util.messages import quoted
from distboost.data import Frame
from distboost.diagnostics.quantities import read_quantities
from distboost.diagnostics.scenarios import Conditioning
from distboost.inference.contrasts import contrast_table
from distboost.inference.intervals import asked_intervals
from distboost.records.random_effects import for_population
from distboost.results.view import View


class ContrastMethods(View):
    def contrast(
        self,
        x: str | Sequence[str] | Mapping[str, Any],
        quantity: Any = None,
        *,
        comparison: str = "difference",
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        over: Any = None,
        response: str | None = None,
        random_effects: bool | str = "auto",
        interval: str | None = "auto",
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Set a covariate to one value in all rows, then to another, and compare the two averages.

        Parameters
        ----------
        x : str, list or dict
            A covariate or several. Each level is compared with the first, and a number goes up by
            one. A dict says otherwise for each: a list of values with the reference first, a step,
            or for levels ``"pairwise"`` or ``"sequential"``.
        quantity, response
            As in `marginal_effect`.
        comparison : {"difference", "ratio", "odds_ratio"}
            How the two averages are compared.
        by : str, optional
            A column whose groups of rows are averaged apart.
        at : dict, optional
            Values at which to hold other covariates. Each combination of several gets a contrast.
        over : frame or "typical", optional
            The rows, by default the training rows. "typical" is one row of the training medians
            and commonest levels.
        random_effects : "auto", bool or "marginal"
            As in `predict`. "auto" is "marginal", so that the contrast is the population's, unless
            the groups are named in ``x``, ``by`` or ``at``, or the fit took small steps. Given
            the groups' own slopes, the interval would be about these groups alone. Marginal
            intervals allow for the uncertainty of the effects' variance.
        interval, alpha
            As in `effect`. Simultaneous limits hold for the whole table at once.

        Returns
        -------
        DataFrame
            Any ``by`` and ``at`` columns, ``term``, ``contrast``, ``quantity`` and ``estimate``.
            With an interval also ``se``, ``lower``, ``upper`` and ``pvalue``, which is NaN unless
            the covariate's terms were all kept. It is not adjusted for the other rows.

        Notes
        -----
        This is marginaleffects' ``avg_comparisons``. The averages are weighted, and the rows are
        taken as fixed. Where rows split a follow-up, each person counts once, by their first row. A
        column from 0 to 1 goes from 0 to 1, and a variant from 0 to 1 and to 2 copies. A table
        has at most 1,000 contrasts.

        An odds ratio needs a probability. The p-value is the same for a difference and a ratio, and
        a ratio is unbounded if the interval of its denominator holds zero. For a hazard, the rows'
        own hazards are averaged.

        A parameter and Kendall's tau are never mixed over random effects. Outside the Normal
        location, a marginal quantile takes quadrature in each row, so for a contrast of one pass a
        sample as ``over``.
        """
        names = list(x) if isinstance(x, Mapping) else as_list(x)
        if not names or not all(isinstance(name, str) for name in names):
            raise ValueError(f"x must name a covariate, or be a list or dict of them; not {x!r}")
        asked = dict(x) if isinstance(x, Mapping) else dict.fromkeys(names)
        record = for_population(self._record, random_effects, at, by, *asked)
        conditioning = Conditioning(by, at, self._people_to_average(over, by, at), max_rows=None)
        quantities = read_quantities(record, quantity, response)
        intervals = asked_intervals(record, interval, alpha)
        return contrast_table(record, asked, quantities, comparison, conditioning, intervals)

    def _people_to_average(self, over: Any, by: str | None, at: Any) -> Frame | None:
        frame = self._rows_to_average(over, by)
        return None if frame is None else self._people(frame, by, at)

    def _rows_to_average(self, over: Any, by: str | None) -> Frame | None:
        if isinstance(over, str):
            if over != "typical":
                raise ValueError(f'over must be a frame of rows, or "typical"; not {over!r}')
            return None
        if over is not None:
            return self._frame(over, [by] if isinstance(by, str) else [])
        if self._data.held is None:
            raise ValueError(
                "This result does not hold its training rows. Pass the rows to average as over=, "
                'or over="typical".'
            )
        frame = self._frame(None)
        self._check_read(by, frame, "over")
        return frame

    @staticmethod
    def _check_read(by: str | None, training: Frame, argument: str) -> None:
        if by is not None and by not in training:
            raise ValueError(
                f"The model does not read {quoted(by)}. To group by it, pass rows that have it as "
                f"{argument}."
            )
