"""The record of boosted soft trees: how they were boosted, and the trees as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost._util.arguments import checked_nu, checked_seed, whole_number
from distboost._util.messages import count_of
from distboost._util.saved import (
    Int32s,
    Int64s,
    Key,
    Vector,
    array_codec,
    require,
    require_below,
    require_shape,
)
from distboost.records.trees import SplitShares, TreeRecord

MOST_ROUNDS = 1_000_000
#: Up to this many rows a fit is the mean of several that each leave out a fold.
MOST_ROWS_FOR_FOLDS = 50_000
_FOLDS = 5
_PAPER_SPLITS = 4
_DEFAULT_NU = {"folds": 0.1, "holdout": 0.2, "plain": 0.1}


@dataclass(frozen=True)
class Scheme:
    """``kind`` is "folds", "holdout" or, for the paper's scheme with nothing held out, "plain"."""

    kind: str
    members: int
    nu: float
    #: None where the fit decides as it goes.
    splits: int | None
    batch_size: int | None
    seed: int

    @classmethod
    def choose(
        cls,
        n_rows: int | None,
        n_units: int,
        *,
        has_mstop: bool,
        nu: Any,
        splits: Any,
        batch_size: Any,
        seed: Any,
    ) -> Scheme:
        """The scheme for what a user passed to ``fit``.

        ``n_rows`` is None if the rows are streamed. Units are rows or whole groups.
        """
        kind = "folds" if n_rows and n_rows <= MOST_ROWS_FOR_FOLDS else "holdout"
        if has_mstop and batch_size is not None:
            kind, splits = "plain", _PAPER_SPLITS if splits is None else splits
        members = min(_FOLDS, n_units) if kind == "folds" else 1
        nu = _DEFAULT_NU[kind] if nu is None else nu
        return cls(kind, members, nu, splits, batch_size, seed).checked()

    def checked(self) -> Scheme:
        splits, batch_size = self.splits, self.batch_size
        if splits is not None:
            splits = whole_number("splits", splits, least=1, most=_core.MOST_SPLITS)
        if batch_size is not None:
            batch_size = whole_number("batch_size", batch_size, least=2)
        nu, seed = checked_nu(self.nu), checked_seed(self.seed)
        return Scheme(self.kind, self.members, nu, splits, batch_size, seed)

    def validate(self) -> None:
        require(self.checked().kind in _DEFAULT_NU and 1 <= self.members <= _FOLDS, "kind")


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose predictions add up.

    A tree's split j divides its ``leaf``: the left part keeps that number and the right part
    becomes leaf j + 1. The share of a row that goes right is expit((x - centre) / width), or
    ``missing``. For a factor it is read from ``shares``, in 255ths.
    """

    #: For each tree: the predictor that it adds to, and its number of splits.
    parameter: Int32s
    size: Int32s
    #: For each leaf.
    value: Vector
    #: For each split. ``gain_share`` is its part of its update's risk reduction.
    leaf: Int32s
    feature: Int32s
    centre: Vector
    width: Vector
    missing: Vector
    gain_share: Annotated[Vector, Key("credit")]
    #: For each split on a factor: a byte for each level, for missing and for unseen.
    shares: Annotated[NDArray[np.uint8], array_codec(np.uint8)]

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> Forest:
        return cls(*map(np.concatenate, zip(*(vars(own).values() for own in forests), strict=True)))

    @property
    def tree_of_split(self) -> Ints:
        return np.repeat(np.arange(len(self.size)), self.size)

    def first(self, trees: int, ranges: Floats) -> Forest:
        return self.take(np.arange(len(self.size)) < trees, ranges)

    def take(self, trees: Bools, ranges: Floats) -> Forest:
        splits = trees.repeat(self.size)
        masks = {"parameter": trees, "size": trees, "value": trees.repeat(self.size + 1)}
        masks["shares"] = splits.repeat(_share_counts(self.feature, ranges))
        return Forest(**{name: own[masks.get(name, splits)] for name, own in vars(self).items()})

    def predict(
        self, features: Sequence[Floats], ranges: Floats, shape: tuple[int, int], threads: int
    ) -> Floats:
        """The sum of the trees, in an array with a row per row and a column per parameter."""
        return _core.predict_trees(self, features, ranges, *shape, threads)

    def check(self, ranges: Floats) -> None:
        """Refuse a loaded forest that is not one of features with these ranges."""
        size = self.size
        require_below(size, _core.MOST_SPLITS + 1, "size")
        splits = int(size.sum(dtype=np.int64))
        require_shape(
            self, (splits,), "leaf", "feature", "centre", "width", "missing", "gain_share"
        )
        require_shape(self, size.shape, "parameter")
        require_shape(self, (len(size) + splits,), "value")
        leaves = np.arange(splits) - np.repeat(size.cumsum() - size, size) + 1
        require_below(self.leaf, leaves, "leaf")
        require_below(self.feature, len(ranges), "feature")
        require_shape(self, (_share_counts(self.feature, ranges).sum(),), "shares")
        require((self.width >= np.finfo(np.float64).tiny).all(), "width")
        for name, shares in (("missing", self.missing), ("gain_share", self.gain_share)):
            require(((shares >= 0) & (shares <= 1)).all(), name)


def _share_counts(features: Ints, ranges: Floats) -> Ints:
    levels = ranges[features, 2].astype(np.int64)
    return np.where(levels > 0, levels + 2, 0)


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
        return self.risk[:: len(self.predictors)]

    def split_shares(self) -> SplitShares:
        forest, members = self.forest, self.scheme.members
        return SplitShares(forest.tree_of_split // members, forest.feature, forest.gain_share)

    def predict_features(self, features: list[Floats], n_rows: int, threads: int) -> Floats:
        shape = (n_rows, len(self.predictors))
        return self.from_predictors(self.forest.predict(features, self.ranges, shape, threads))

    def until(self, mstop: int) -> BoostedTreesRecord:
        """The fit after an earlier round."""
        updates = mstop * len(self.predictors)
        return replace(
            self,
            forest=self.forest.first(updates * self.scheme.members, self.ranges),
            risk=self.risk[: updates + 1],
            batch_sizes=self.batch_sizes[:mstop],
            batch_loglik=self.batch_loglik[:updates],
            stop=replace(self.stop, how="given"),
        )

    def path_frame(self) -> pd.DataFrame:
        table, parameters = super().path_frame(), len(self.predictors)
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
        updates = self.mstop * len(self.predictors)
        require_shape(self, (updates + 1,), "risk")
        require_shape(self, (updates,), "batch_loglik")
        turns = (np.arange(updates) % len(self.predictors)).repeat(self.scheme.members)
        require(np.array_equal(self.forest.parameter, turns), "parameter")
