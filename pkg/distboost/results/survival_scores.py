"""The methods of a result that score its predictions of times to an event."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._util.messages import quoted
from distboost.diagnostics import survival
from distboost.diagnostics.concordance import Concordance
from distboost.fit.joint.weights import unit_weight
from distboost.results.view import View


class SurvivalScoreMethods(View):
    def concordance(
        self,
        data: Any = None,
        until: float | None = None,
        *,
        method: str = "harrell",
        response: str | None = None,
        groups: str | None = None,
    ) -> Concordance:
        """Of the pairs of rows whose order is known, the share that the fit orders rightly.

        Parameters
        ----------
        data : frame, optional
            Rows with responses; by default the training rows.
        until : number, optional
            Count only events up to this time, and order the rows by their predicted survival
            there. By default, all events and the predicted median.
        method : {"harrell", "uno"}
            Uno's weights undo what censoring does to the mix of pairs.
        groups : str, optional
            A column of clusters, for the standard error. The training rows have the model's.
        response : str, optional
            Which of several responses. By default, those in ``Surv()``.

        Returns
        -------
        Concordance
            ``estimate``, ``se``, and the ``concordant``, ``discordant`` and ``tied`` pairs.

        Notes
        -----
        A tie in the predictions counts half. Counts are ordered by their survival at the median
        event. Intervals and delayed entry are allowed for, but Uno's weights need right censoring
        without delayed entry. The standard error is the infinitesimal jackknife's, and takes the
        fit as given.
        """
        record, frame = self._record, self._frame(data, [groups] if isinstance(groups, str) else [])
        predicted = survival.Predicted.of(record, frame, response, "Concordance")
        labels = self._data.rows.groups if data is None else None
        if groups is not None:
            labels = frame[groups].labels()
            if (labels.codes[predicted.rows] < 0).any():
                raise ValueError(f"The groups {quoted(groups)} have missing values.")
        units = None if labels is None else np.asarray(labels.codes, np.int64)
        rows = record.spec.rows(frame.take(predicted.rows))
        if units is None and unit_weight(rows, record.spec, record.family) is not None:
            units = np.arange(len(frame))
        return predicted.concordance(until, method, units)

    def brier_score(
        self, data: Any = None, times: Any = None, *, response: str | None = None
    ) -> pd.DataFrame:
        """The mean squared error of the predicted survival at each time, weighted for censoring.

        Parameters
        ----------
        data : frame, optional
            Rows with responses; by default the training rows.
        times : number or list, optional
            By default 20, as far as a tenth of the rows are followed.
        response : str, optional
            Which of several responses. By default, those in ``Surv()``.

        Returns
        -------
        DataFrame
            ``time``, ``brier``, ``null`` for these rows' Kaplan-Meier curve, and ``skill``, the
            share of that which the fit saves.

        Notes
        -----
        Each row whose state is known at a time is weighted by one over the chance of that, from the
        Kaplan-Meier estimate of the censoring in these rows. That needs right censoring which does
        not depend on the covariates. A row that entered late is predicted and weighted from its
        entry on. Split rows are joined up to a gap or an event, and predicted from the first.
        """
        return self._for_brier(data, response).brier(times)

    def integrated_brier_score(
        self, data: Any = None, until: float | None = None, *, response: str | None = None
    ) -> pd.Series:
        """The means of `brier_score` from the start ``until`` a time, and their ``skill``.

        Parameters
        ----------
        data, response
            As in ``brier_score()``.
        until : number, optional
            By default, as far as a tenth of the rows are followed.
        """
        return self._for_brier(data, response).integrated_brier(until)

    def _for_brier(self, data: Any, response: str | None) -> survival.Predicted:
        frame = self._frame(data)
        rows = survival.Predicted.of(self._record, frame, response, "The Brier score")
        return rows.of_people(frame, self._groups_name)
