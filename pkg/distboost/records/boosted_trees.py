"""The record of boosted soft trees: the trees, and how they were boosted."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost._util.arguments import checked_nu, checked_seed, whole_number
from distboost._util.messages import count_of
from distboost._util.saved import Added, Int64s, Vector, require, require_shape
from distboost.records.forest import Forest
from distboost.records.trees import SplitShares, TreeRecord
from distboost.records.widening import Widening, novelty

MOST_ROUNDS = 1_000_000
MOST_FOLDS = 5
_KINDS = ("folds", "holdout", "plain")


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
    #: What the first round's `nu` is longer by. That fades as the rounds go on.
    head_start: Added[float] = 0.0

    def checked(self) -> Scheme:
        splits, batch_size = self.splits, self.batch_size
        if splits is not None:
            splits = whole_number("splits", splits, least=1, most=_core.MOST_SPLITS)
        if batch_size is not None:
            batch_size = whole_number("batch_size", batch_size, least=2)
        nu, seed = checked_nu(self.nu), checked_seed(self.seed)
        return replace(self, nu=nu, splits=splits, batch_size=batch_size, seed=seed)

    def validate(self) -> None:
        require(self.checked().kind in _KINDS and 1 <= self.members <= MOST_FOLDS, "kind")
        require(0 <= self.head_start <= 1 - self.nu, "head_start")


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
        if scheme.head_start:
            boosting += f" (at first {scheme.nu + scheme.head_start:g})"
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
