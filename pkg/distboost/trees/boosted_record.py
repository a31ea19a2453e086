"""The record of boosted soft trees."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._saved import require, saved_array, saved_value
from distboost.data.messages import count_of
from distboost.families.base import Family
from distboost.formula import ModelSpec
from distboost.trees.forest import Forest
from distboost.trees.record import Credits, TreeRecord
from distboost.trees.rows import feature_ranges
from distboost.trees.scheme import Scheme


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedTreesRecord(TreeRecord):
    """Each round updates each parameter in turn, by one tree for each of the scheme's members."""

    title: ClassVar[str] = "Boosted soft trees"
    kind: ClassVar[str] = "boosted_trees"

    scheme: Scheme
    forest: Forest
    #: For each round.
    batch_sizes: Ints
    #: For each update, the mean over its batch just before it.
    batch_loglik: Floats

    @property
    def mstop(self) -> int:
        return len(self.batch_sizes)

    @property
    def update_parameters(self) -> Ints:
        return self.forest.parameter[:: self.scheme.members].astype(np.intp)

    def credits(self) -> Credits:
        forest = self.forest
        return Credits(forest.tree_of_split // self.scheme.members, forest.feature, forest.credit)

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
        parameters = len(self.start)
        return (
            super()
            .path_frame()
            .assign(
                round=np.arange(1, self.mstop + 1).repeat(parameters),
                splits=self.forest.size.reshape(-1, self.scheme.members).mean(axis=1),
                batch_size=self.batch_sizes.repeat(parameters),
                batch_loglik=self.batch_loglik.copy(),
            )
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

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "scheme": self.scheme.to_dict(),
            "forest": self.forest.to_dict(),
            "batch_sizes": self.batch_sizes.copy(),
            "batch_loglik": self.batch_loglik.copy(),
        }

    @classmethod
    def from_dict(cls, saved: Any, family: Family, spec: ModelSpec) -> BoostedTreesRecord:
        shared = cls.saved_fields(saved, family, spec)
        scheme = Scheme.from_dict(saved_value(saved, "scheme", dict))
        forest = Forest.from_dict(saved_value(saved, "forest", dict), feature_ranges(spec))
        sizes, parameters = saved_array(saved, "batch_sizes", np.int64), len(shared["start"])
        updates = len(sizes) * parameters
        require(len(shared["risk"]) == updates + 1, "risk")
        turns = (np.arange(updates) % parameters).repeat(scheme.members)
        require(np.array_equal(forest.parameter, turns), "parameter")
        loglik = saved_array(saved, "batch_loglik", np.float64, (updates,))
        record = cls(**shared, scheme=scheme, forest=forest, batch_sizes=sizes, batch_loglik=loglik)
        record.check_features()
        return record
