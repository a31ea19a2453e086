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
from distboost.results.effect_table import said
from distboost.results.effects import EffectMethods


class ExplanationMethods(EffectMethods):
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

        ``row`` is a Series, a frame of one row, or the position of a training row.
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

        Up to ``max_rows`` rows of ``data`` are explained against each other. ``sd`` is the standard
        deviation of the pair's Shapley interaction index over them, on the link scale. ``share``
        is its square over the predictor's variance. Pairs that do not interact are left out.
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
        """Plot the ``top`` pairs of `interactions` for each parameter."""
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
        return {name: own.predictor_label for name, own in self._meanings(labels).items()}


def _shown(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    return f"{value:.4g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
