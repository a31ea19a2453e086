"""The results of boosted and of adaptive soft trees."""

from __future__ import annotations

import pandas as pd

from distboost.records.soft_tree import SoftTreeRecord
from distboost.results.base import BoostingResults


class BoostedSoftTreesResults(BoostingResults):
    """Fitted soft trees. `deselect` and `at` give new results and leave this one as it is.

    ``mstop`` counts rounds. ``risk`` and ``path`` have an entry for each parameter in each round.
    ``data`` and ``ax`` are taken as `BoostedGAMLSSResults` describes.
    """


class SoftTreeResults(BoostingResults):
    """Fitted adaptive soft trees. ``mstop`` counts splits, and so do ``risk`` and ``path``."""

    _record: SoftTreeRecord

    def gates(self) -> pd.DataFrame:
        """A row per split with its weights, on the features' own scales. ``1`` is the intercept.

        The share of a row that passes a gate is the logistic function of its weighted sum. Split
        j divides ``node`` into nodes 2j + 1 and, behind the gate, 2j + 2; the root is node 0.
        """
        return self._record.gates()
