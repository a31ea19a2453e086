"""The methods of a result that take a prediction apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import checked_names, whole_number
from distboost.diagnostics import explanation
from distboost.diagnostics.explanation import Background
from distboost.plots.canvas import Figure
from distboost.plots.explanation import plot_interactions, plot_waterfall
from distboost.results.labels import labelled_meanings, said
from distboost.results.view import View


class ExplanationMethods(View):
    def explain(
        self,
        data: Any = None,
        parameter: str | Sequence[str] | None = None,
        *,
        background: Any = None,
        max_rows: int | None = 200,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Each column's Shapley value in each row's predictors, on the link scale.

        Parameters
        ----------
        data : frame, optional
            The rows to explain. One that cannot be predicted gets NaN.
        parameter : str or list of str, optional
            By default, all.
        background : frame, optional
            The rows that a prediction is compared with; by default the training rows. A loaded
            model has none, and needs this.
        max_rows : int or None
            Of a larger background, so many rows are drawn. ``seed`` decides which.

        Returns
        -------
        DataFrame
            Under each parameter: ``(base)``, the background's mean, and the columns in use. They
            add up to ``predict(data, "linear")``. One parameter's name gives only its own part.
            ``attrs["exact"]`` is False if the split among the columns was estimated.

        Notes
        -----
        A set of columns is worth the mean predictor when those columns come from the explained row,
        and all others from a background row. A column's Shapley value is what it adds to that
        worth, averaged over all orders in which the columns could join. So a line gets its slope
        times the distance from the background's mean, a smooth gets its centred effect, and a
        product is shared between its columns. The background is averaged with the model's weights.

        This is the interventional value. It describes the model, not causes: a column that the
        model does not read gets nothing, however well it would predict. Where columns are strongly
        correlated, the mixed rows include some that never occur, and there the model is little
        constrained.

        A column ``(other)`` holds what no column adds, if there is any: a predictor that is held at
        its limit, or a scale that boosted trees widen where they are unsure.

        Terms of one column are exact, and cost as much as a prediction. So are ``btree()`` and
        boosted trees with up to 14 columns on a path, leaf by leaf. A path with an oblique gate may
        have 11, and costs the rows times the background times 2 to its columns. Past those limits,
        or 30 million such terms for a row, each tree draws at least 200 orders of its columns. The
        sum is then still exact, and the shares are right to under 1% of their typical size. Rows
        times background times the further columns of all oblique gates may be 100 billion.

        Any other part of up to 8 columns is exact over all sets, at a cost of the rows times the
        background times 2 to the columns. One of more columns takes at least 200 drawn orders.
        These two take at most 4 million mixed rows for each explained one, and 2 billion in all.
        """
        rows = self._background(background, "background", max_rows, seed)
        return explanation.explain(self._record, self._frame(data), parameter, rows)

    def plot_explanation(
        self,
        row: Any = 0,
        parameter: str | Sequence[str] | None = None,
        *,
        background: Any = None,
        max_rows: int | None = 200,
        seed: int = 0,
        top: int = 10,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
    ) -> Figure:
        """Plot `explain` for one row as a waterfall, with the ``top`` columns named.

        Parameters
        ----------
        row : Series, frame or int
            One row, or the position of a training row.
        parameter, background, max_rows, seed
            As in ``explain()``.
        top : int
            How many of the largest to show.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        spec = self._record.spec
        if isinstance(row, Integral):
            frame = self._frame(None)
            frame = frame.take(np.array([whole_number("row", row, least=0, most=len(frame) - 1)]))
        else:
            frame = self._frame(row)
        if len(frame) != 1:
            raise ValueError(f"A waterfall explains one row, not {len(frame):,}.")
        names = checked_names(parameter, spec.parameters, "parameter")
        rows = self._background(background, "background", max_rows, seed)
        shares = explanation.explain(self._record, frame, names, rows).iloc[0]
        if shares.isna().any():
            raise ValueError("The row cannot be predicted: it lacks a value, or has a new level.")
        used = spec.column_summaries.keys() & set(shares.index.unique(1))
        values = {name: _shown(pd.Series(frame[name].to_pandas()).iloc[0]) for name in used}
        return plot_waterfall(shares, values, self._scales(labels), top, partial(said, labels), ax)

    def interactions(
        self,
        data: Any = None,
        parameter: str | Sequence[str] | None = None,
        *,
        max_rows: int | None = 500,
        seed: int = 0,
    ) -> pd.DataFrame:
        """How strongly each pair of columns interacts in each predictor, the strongest first.

        Parameters
        ----------
        data : frame, optional
            Up to ``max_rows`` of these rows are explained against each other.
        parameter, max_rows, seed
            As in ``explain()``.

        Returns
        -------
        DataFrame
            For each ``parameter`` and pair of columns, ``first`` and ``second``: ``sd``, the
            standard deviation over the rows of their Shapley interaction index, on the link scale;
            and ``share``, its square over the predictor's variance.

        Notes
        -----
        The index is what two columns add together beyond what each adds alone. For b x z with
        independent columns, its sd is abs(b) sd(x) sd(z). An interaction of three columns shows in
        each of its pairs, so the shares need not add up. A pair that never meets in a term or on a
        tree's path is left out. These are sizes, not tests: trees give small values to many pairs.
        Where all sets of a part would need over 10,000 mixed rows for each row, its indices are
        estimated from 64 background rows, and ``attrs["exact"]`` is False. So are those of trees
        with many oblique gates, where each tree draws 32 of its own.
        """
        rows = self._background(data, "data", max_rows, seed)
        return explanation.interactions(self._record, parameter, rows)

    def plot_interactions(
        self,
        data: Any = None,
        parameter: str | Sequence[str] | None = None,
        *,
        max_rows: int | None = 500,
        seed: int = 0,
        top: int = 10,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
    ) -> Figure:
        """Plot the ``top`` pairs of `interactions` for each parameter.

        Parameters
        ----------
        data, parameter, max_rows, seed
            As in ``interactions()``.
        top : int
            How many of the largest to show.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        table = self.interactions(data, parameter, max_rows=max_rows, seed=seed)
        names, scales = self._record.spec.parameters, self._scales(labels)
        asked = {name: scales[name] for name in checked_names(parameter, names, "parameter")}
        return plot_interactions(table, asked, top, partial(said, labels), ax)

    def _background(self, rows: Any, name: str, max_rows: int | None, seed: int) -> Background:
        if rows is None and self._data.held is None:
            raise ValueError(
                f"This result holds no training rows to compare with. Pass some as {name}; a few "
                "hundred are enough, and they need no response."
            )
        return Background.of(self._record, self._frame(rows), max_rows, seed)

    def _scales(self, labels: Mapping[Any, str] | None) -> dict[str, str]:
        return {
            name: own.predictor_label
            for name, own in labelled_meanings(self._record, labels).items()
        }


def _shown(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    return f"{value:.4g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
