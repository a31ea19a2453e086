"""The record of boosted soft trees."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._util.messages import count_of
from distboost._util.saved import Int64s, Vector, require, require_shape
from distboost.records.forest import Forest
from distboost.records.scheme import Scheme
from distboost.records.trees import SplitShares, TreeRecord


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedTreesRecord(TreeRecord):
    """Each round updates each parameter in turn, by one tree for each of the scheme's members."""

    title = "Boosted soft trees"
    kind = "boosted_trees"
    step_name = "Round"

    scheme: Scheme
    forest: Forest
    #: For each round.
    batch_sizes: Int64s
    #: For each update, the mean over its batch just before it.
    batch_loglik: Vector

    @property
    def mstop(self) -> int:
        return len(self.batch_sizes)

    @property
    def update_parameters(self) -> Ints:
        return self.forest.parameter[:: self.scheme.members].astype(np.intp)

    def risk_by_stop(self) -> Floats:
        return self.risk[:: len(self.start)]

    def split_shares(self) -> SplitShares:
        forest, members = self.forest, self.scheme.members
        return SplitShares(forest.tree_of_split // members, forest.feature, forest.gain_share)

    def predict_features(self, features: list[Floats], n_rows: int, threads: int) -> Floats:
        shape = (n_rows, len(self.start))
        return self.start + self.forest.predict(features, self.ranges, shape, threads)

    def until(self, mstop: int) -> BoostedTreesRecord:
        """The fit after an earlier round."""
        updates = mstop * len(self.start)
        return replace(
            self,
            forest=self.forest.first(updates * self.scheme.members, self.ranges),
            risk=self.risk[: updates + 1],
            batch_sizes=self.batch_sizes[:mstop],
            batch_loglik=self.batch_loglik[:updates],
            stop=replace(self.stop, how="given"),
        )

    def path_frame(self) -> pd.DataFrame:
        table, parameters = super().path_frame(), len(self.start)
        return table.assign(
            round=np.arange(1, self.mstop + 1).repeat(parameters),
            splits=self.forest.size.reshape(-1, self.scheme.members).mean(axis=1),
            batch_size=self.batch_sizes.repeat(parameters),
            batch_loglik=self.batch_loglik.copy(),
        )

    def describe(self) -> dict[str, str]:
        scheme, sizes = self.scheme, self.forest.size
        boosting = f"nu = {scheme.nu:g}"
        if self.mstop:
            ends = dict.fromkeys(f"{size:,}" for size in self.batch_sizes[[0, -1]])
            boosting += f", batches of {' to '.join(ends)} rows"
        if scheme.members > 1:
            boosting += f", the mean of {scheme.members} folds' fits"
        trees = f"{np.count_nonzero(sizes):,}, with {count_of(int(sizes.sum()), 'split')}"
        return {"Boosting": boosting, "Trees": trees}

    def validate(self) -> None:
        super().validate()
        self.forest.check(self.ranges)
        updates = self.mstop * len(self.start)
        require_shape(self, (updates + 1,), "risk")
        require_shape(self, (updates,), "batch_loglik")
        turns = (np.arange(updates) % len(self.start)).repeat(self.scheme.members)
        require(np.array_equal(self.forest.parameter, turns), "parameter")
