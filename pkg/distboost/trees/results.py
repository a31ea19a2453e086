"""What the results of boosted and of adaptive soft trees share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from distboost._runtime import Progress
from distboost.boosting.problem import Candidates
from distboost.data import Frame
from distboost.data.parquet import Outcome, ParquetData, is_path
from distboost.results import prediction
from distboost.results.base import BoostingResults
from distboost.selection.deselection import deselection
from distboost.trees.record import TreeRecord
from distboost.trees.rows import columns_read

Record = TypeVar("Record", bound=TreeRecord)
Self = TypeVar("Self", bound="TreeResults[Any]")


class TreeResults(BoostingResults[Record]):
    """Wherever ``data`` is taken, it may also be the path of a Parquet file or folder."""

    def deselect(
        self: Self,
        tau: float = 0.01,
        *,
        cumulative: bool = False,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> Self:
        """Drop the features that did little, and fit again with the rest.

        Boosted trees get as many rounds as before, and adaptive ones grow until BIC stops them.

        Parameters
        ----------
        tau : float
            A parameter keeps a feature if it lowered the risk by at least this share of the total
            reduction, ``risk[0] - risk[-1]``.
        cumulative : bool
            Drop the least useful only for as long as their sum stays within that threshold.
        """
        kept, reduction = deselection(self.record, tau, cumulative=cumulative)
        record = self._with_features(kept, threads, progress)
        return type(self)(self.model, replace(record, reduction=reduction))

    def predict(self, data: Any = None, which: str = "mean") -> pd.Series | pd.DataFrame:
        """Predict for each row, keeping its index. Files are read a batch at a time.

        Parameters
        ----------
        data : frame or path, optional
            The features, which may be missing; the response is not needed.
        which : str
            ``"mean"``, ``"median"``, ``"var"`` or ``"std"`` of the response; ``"params"`` or
            ``"linear"`` for a frame of the parameters or their predictors; or one parameter's name.
        """
        return pd.concat(self.predict_batches(data, which))

    def predict_batches(
        self, data: Any = None, which: str = "mean"
    ) -> Iterator[pd.Series | pd.DataFrame]:
        """`predict` for one batch of a file after another, for predictions too many to hold."""
        return self._each(lambda frame: prediction.predict(self.record, frame, which), data)

    def evaluate(self, data: Any = None) -> pd.Series:
        """Mean scores on rows with a known response. Files are read a batch at a time.

        ``nll`` is the negative log-likelihood. One response also gets ``crps``, and ``skill``, the
        share of a constant Normal's CRPS that the model saves. Two get the ``energy`` score.
        """
        if data is None and self.model.has_rows:
            return super().evaluate()
        record = self.record
        totals = self._each(
            lambda f: prediction.total_scores(record, f, record.spec.weights(f)), data
        )
        return prediction.mean_scores(totals)

    def _with_features(self, kept: Candidates, threads: int | None, progress: Progress) -> Record:
        raise NotImplementedError

    def _each(self, work: Callable[[Frame], Outcome], data: Any) -> Iterator[Outcome]:
        if is_path(data):
            return ParquetData(data).each(work, columns_read(self.record.spec))
        if data is None and (stream := getattr(self.model, "stream", None)):
            return stream.each(work)
        return iter([work(self._frame(data))])

    def _frame(self, data: Any) -> Frame:
        return (
            ParquetData(data).read(columns_read(self.record.spec))
            if is_path(data)
            else super()._frame(data)
        )
