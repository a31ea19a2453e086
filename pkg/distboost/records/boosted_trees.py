"""The record of boosted soft trees: how they were boosted, and the trees as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost._util.arguments import check_choice, checked_nu, checked_seed, whole_number
from distboost._util.messages import count_of
from distboost._util.saved import (
    Added,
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
from distboost.records.widening import Widening, novelty

MOST_ROUNDS = 1_000_000
_MOST_FOLDS = 5
_PAPER_SPLITS = 4
_OF_TILTS = ("tilt_feature", "tilt_centre", "tilt_width", "tilt_gain_share")
_KINDS = ("folds", "holdout", "plain")
#: Of more units, one fit on nearly all is better than the mean of two on halves.
_MOST_FOLDED = 160_000


@dataclass(frozen=True)
class Scheme:
    """``kind`` is "folds", "holdout" for very many rows, or "plain" for the paper's scheme."""

    kind: str
    members: int
    nu: float
    #: None where the fit decides as it goes.
    splits: int | None
    batch_size: int | None
    seed: int
    oblique: Added[bool] = False
    #: A parameter, a feature and 1 or -1 for each constraint.
    monotone: Added[tuple[tuple[int, int, int], ...]] = ()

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
        name: Any = None,
        oblique: Any = False,
        needs_folds: bool = False,
    ) -> Scheme:
        """The scheme for what a user passed to ``fit``.

        ``n_rows`` is None if the rows are streamed. Units are rows or whole groups.
        """
        if name is None:
            name = "batchwise" if has_mstop and batch_size is not None else "folds"
        check_choice("scheme", name, ("folds", "batchwise"))
        if oblique not in (None, True, False):
            raise ValueError(f"oblique must be True or False, not {oblique!r}")
        oblique = name == "folds" if oblique is None else bool(oblique)
        if name == "batchwise":
            kind, members, step = "plain", 1, 0.1
            splits = _PAPER_SPLITS if splits is None else splits
            batch_size = 10_000 if batch_size is None else batch_size
        elif n_rows is None or (n_units > _MOST_FOLDED and not needs_folds):
            kind, members, step = "holdout", 1, 0.2 if n_rows is None else 0.25
        else:
            # More rows need less averaging, and bear longer steps.
            kind, size = "folds", n_rows / 20_000
            members = min(max(1 + round(4 / size), 2), _MOST_FOLDS, n_units)
            step = round(min(0.1 * max(size, 1) ** 0.7, 0.25), 2)
        nu = step if nu is None else nu
        return cls(kind, members, nu, splits, batch_size, seed, oblique).checked()

    def checked(self) -> Scheme:
        splits, batch_size = self.splits, self.batch_size
        if splits is not None:
            splits = whole_number("splits", splits, least=1, most=_core.MOST_SPLITS)
        if batch_size is not None:
            batch_size = whole_number("batch_size", batch_size, least=2)
        nu, seed = checked_nu(self.nu), checked_seed(self.seed)
        return replace(self, nu=nu, splits=splits, batch_size=batch_size, seed=seed)

    def validate(self) -> None:
        require(self.checked().kind in _KINDS and 1 <= self.members <= _MOST_FOLDS, "kind")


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
    #: For each split, its number of tilts. Each makes a gate oblique by adding (x - centre) / width
    #: of a further number to the logit, unless that is missing.
    tilts: Added[Int32s] = field(default_factory=lambda: np.zeros(0, np.int32))
    tilt_feature: Added[Int32s] = field(default_factory=lambda: np.zeros(0, np.int32))
    tilt_centre: Added[Vector] = field(default_factory=lambda: np.zeros(0))
    tilt_width: Added[Vector] = field(default_factory=lambda: np.zeros(0))
    tilt_gain_share: Added[Vector] = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        if not len(self.tilts):
            object.__setattr__(self, "tilts", np.zeros(len(self.leaf), np.int32))

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> Forest:
        return cls(*map(np.concatenate, zip(*(vars(own).values() for own in forests), strict=True)))

    @property
    def tree_of_split(self) -> Ints:
        return np.repeat(np.arange(len(self.size)), self.size)

    @property
    def features_read(self) -> set[int]:
        return {*self.feature.tolist(), *self.tilt_feature.tolist()}

    def first(self, trees: int, ranges: Floats) -> Forest:
        return self.take(np.arange(len(self.size)) < trees, ranges)

    def take(self, trees: Bools, ranges: Floats) -> Forest:
        splits = trees.repeat(self.size)
        masks = {"parameter": trees, "size": trees, "value": trees.repeat(self.size + 1)}
        masks["shares"] = splits.repeat(_share_counts(self.feature, ranges))
        masks |= dict.fromkeys(_OF_TILTS, splits.repeat(self.tilts))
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
        require_shape(self, (splits,), "tilts")
        require_below(self.tilts, np.where(ranges[self.feature, 2], 1, len(ranges)), "tilts")
        require_shape(self, (self.tilts.sum(dtype=np.int64),), *_OF_TILTS)
        require_below(self.tilt_feature, len(ranges), "tilt_feature")
        require((np.abs(self.tilt_width) >= np.finfo(np.float64).tiny).all(), "tilt_width")
        for name in ("missing", "gain_share", "tilt_gain_share"):
            shares = getattr(self, name)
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
    widenings: Added[tuple[Widening, ...]] = ()
    #: What the user's folds added to each parameter's predictor, if there were any.
    shifts: Added[tuple[float, ...]] = ()

    @property
    def mstop(self) -> int:
        return len(self.batch_sizes)

    @property
    def update_parameters(self) -> Ints:
        return self.forest.parameter[:: self.scheme.members].astype(np.intp)

    def risk_by_stop(self) -> Floats:
        return self.risk[:: len(self.predictors)]

    def split_shares(self) -> SplitShares:
        forest = self.forest
        updates = forest.tree_of_split // self.scheme.members
        return SplitShares(
            np.append(updates, updates.repeat(forest.tilts)),
            np.append(forest.feature, forest.tilt_feature),
            np.append(forest.gain_share, forest.tilt_gain_share),
        )

    def predict_features(self, features: list[Floats], n_rows: int, threads: int) -> Floats:
        return np.add(*self.predictor_parts(features, n_rows, threads))

    def predictor_parts(
        self, features: list[Floats], n_rows: int, threads: int
    ) -> tuple[Floats, Floats]:
        if self.widenings:
            parts = self.member_parts(features, n_rows, threads)
            sums = sum(parts[1:], parts[0])
        else:
            shape = (n_rows, len(self.predictors))
            sums = self.forest.predict(features, self.ranges, shape, threads)
        eta = self.from_predictors(sums)
        added = np.zeros_like(eta) + (self.shifts or 0.0)
        for each in self.widenings:
            k = each.location
            members = [len(parts) * part[:, k] for part in parts]
            unknown = novelty(features, self.ranges, self._gain_shares(k))
            added[:, k + 1] += each.change(eta[:, k + 1], members, unknown)
        return eta, added

    def member_parts(self, features: list[Floats], n_rows: int, threads: int) -> list[Floats]:
        """The sum of each member's trees. Its own predictors have that times their number."""
        forest, count, members = self.forest, len(self.predictors), self.scheme.members
        columns = forest.parameter + count * (np.arange(len(forest.size), dtype=np.int32) % members)
        apart, shape = replace(forest, parameter=columns), (n_rows, count * members)
        return np.hsplit(apart.predict(features, self.ranges, shape, threads), members)

    def _gain_shares(self, parameter: int) -> dict[int, float]:
        gains = {j: gain for (k, j), gain in self.contributions().items() if k == parameter}
        total = sum(gains.values())
        return {j: gain / total for j, gain in gains.items() if gain > 0}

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
            widenings=self.widenings if mstop else (),
            shifts=self.shifts if mstop else (),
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
        if oblique := np.count_nonzero(self.forest.tilts):
            trees += f", {oblique:,} of them oblique"
        return {"Boosting": boosting, "Trees": trees}

    def validate(self) -> None:
        super().validate()
        self.forest.check(self.ranges)
        updates = self.mstop * len(self.predictors)
        require_shape(self, (updates + 1,), "risk")
        require_shape(self, (updates,), "batch_loglik")
        turns = (np.arange(updates) % len(self.predictors)).repeat(self.scheme.members)
        require(np.array_equal(self.forest.parameter, turns), "parameter")
        count = len(self.start)
        require(len(self.shifts) in (0, count), "shifts")
        require(all(0 <= each.location < count - 1 for each in self.widenings), "widenings")
        require(len({each.location for each in self.widenings}) == len(self.widenings), "widenings")
        for k, j, sign in self.scheme.monotone:
            require(0 <= k < count and 0 <= j < len(self.ranges) and abs(sign) == 1, "monotone")
