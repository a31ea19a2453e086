"""The results of boosted and of adaptive soft trees."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from distboost.data import Frame
from distboost.data.parquet import Outcome, ParquetData, is_path
from distboost.records.soft_tree import SoftTreeRecord
from distboost.results import prediction
from distboost.results.base import BoostingResults


class TreeResults(BoostingResults):
    """Wherever ``data`` is taken, it may also be the path of a Parquet file or folder.

    `predict` and `evaluate` read files a batch at a time.
    """

    def predict_batches(
        self, data: Any = None, which: Any = None
    ) -> Iterator[pd.Series | pd.DataFrame]:
        """`predict` for one batch of a file after another, for predictions too many to hold."""
        return self._each(partial(prediction.predict, self._record, which=which), data)

    def _each(self, work: Callable[[Frame], Outcome], data: Any) -> Iterator[Outcome]:
        if is_path(data):
            return ParquetData(data).each(lambda b: work(self._frame(b)), self._columns_read())
        return super()._each(work, data)

    def _frame(self, data: Any, also: Iterable[str] = ()) -> Frame:
        if is_path(data):
            data = ParquetData(data).read({*self._columns_read(), *also})
        return super()._frame(data)

    def _columns_read(self) -> set[str]:
        groups = getattr(self._record.calibration, "groups", None)
        return self._record.spec.columns_read | (set() if groups is None else {groups.column})


class BoostedSoftTreesResults(TreeResults):
    """Fitted soft trees. `deselect` and `at` give new results and leave this one as it is.

    ``mstop`` counts rounds. ``risk`` and ``path`` have an entry for each parameter in each round.
    """


class SoftTreeResults(TreeResults):
    """Fitted adaptive soft trees. ``mstop`` counts splits, and so do ``risk`` and ``path``."""

    _record: SoftTreeRecord

    def gates(self) -> pd.DataFrame:
        """A row per split with its weights, on the features' own scales. ``1`` is the intercept.

        The share of a row that passes a gate is the logistic function of its weighted sum. Split
        j divides ``node`` into nodes 2j + 1 and, behind the gate, 2j + 2; the root is node 0.
        """
        return self._record.gates()
