"""The record of adaptive soft trees: their oblique splits of standardised inputs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost._util.messages import count_of
from distboost._util.saved import Int64s, Matrix, Vector, require, require_below, require_shape
from distboost.records.codings import Coding, FactorCoding, NumberCoding, encode, feature_of_inputs
from distboost.records.trees import SplitShares, TreeRecord

MOST_SPLITS = 50
#: Inputs are made for so many values at a time.
_CHUNK_VALUES = 1 << 21
#: A row with an unseen level gets the mean of its predictors at these quantiles of the levels.
_STAND_INS = (np.arange(50) + 0.5) / 50


@dataclass(frozen=True, eq=False)
class Tree:
    """Split j divides node ``parents[j]`` into nodes 2j + 1 and, behind its gate, 2j + 2.

    Node 0 is the root, and a node may be divided more than once. The prediction is the sum over
    the even nodes of ``values`` times the probability of reaching them. Inputs have a row for each
    column of ``weights``, the first being ones.
    """

    parents: Int64s
    weights: Matrix
    values: Vector

    def __len__(self) -> int:
        return len(self.parents)

    def predict(self, inputs: Floats, threads: int) -> Floats:
        return _core.predict_adaptive_tree(
            self.parents.tolist(), self.weights, self.values.tolist(), inputs.T, threads
        )

    def validate(self) -> None:
        require(len(self.weights) == len(self.values) - 1 == len(self) <= MOST_SPLITS, "parents")
        require_below(self.parents, 2 * np.arange(len(self)) + 1, "parents")


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftTreeRecord(TreeRecord):
    """Each update is a split. The predictors are the mean over the members' trees."""

    title = "Adaptive soft trees"
    kind = "soft_tree"
    step_name = "Split"

    codings: tuple[Coding, ...]
    #: By member, then by parameter.
    trees: tuple[Tree, ...]
    #: The tree of each update.
    owners: Int64s
    seed: int
    #: The most splits that the user allowed.
    limit: int | None

    @property
    def mstop(self) -> int:
        return len(self.owners)

    @property
    def n_trees(self) -> int:
        return len(self.trees) // len(self.predictors)

    @property
    def update_parameters(self) -> Ints:
        return self.owners % len(self.predictors)

    def split_shares(self) -> SplitShares:
        """A split's gain is shared in proportion to the squares of its standardised weights."""
        feature, spreads = feature_of_inputs(self.codings)[1:], self._spreads()
        updates, features, shares = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)], [np.zeros(0)]
        for update, (_, tree, j) in enumerate(self._splits()):
            weights = tree.weights[j, 1:]
            used = np.unique(feature[weights != 0])
            sizes = np.abs(weights) / (np.abs(weights).max(initial=0) or 1) * spreads
            squares = np.bincount(feature, sizes**2)[used]
            updates.append(np.full(len(used), update))
            features.append(used)
            shares.append(squares / (squares.sum() or 1))
        return SplitShares(
            np.concatenate(updates), np.concatenate(features), np.concatenate(shares)
        )

    def predict_features(self, features: list[Floats], n_rows: int, threads: int) -> Floats:
        eta, used = np.empty((n_rows, len(self.start))), self.used_terms()
        step = _CHUNK_VALUES // (len(feature_of_inputs(self.codings)) + 200)
        for first in range(0, n_rows, step):
            part = eta[first : first + step]
            chunk = [
                np.clip(values[first : first + step], *((-2, levels) if levels else (low, high)))
                for values, (low, high, levels) in zip(features, self.ranges, strict=True)
            ]
            part[:] = self._predict(chunk, len(part), 0.5, threads)
            unknown = np.zeros(len(part), dtype=bool)
            for j in used:
                unknown |= self.codings[j].is_unknown(chunk[j])
            if count := int(unknown.sum()):
                chunk = [values[unknown] for values in chunk]
                each = [self._predict(chunk, count, q, threads) for q in _STAND_INS]
                part[unknown] = np.mean(each, axis=0)
        return eta

    def gates(self) -> pd.DataFrame:
        names, parameters = ["1"], self.predictors
        for coding, feature in zip(self.codings, self.spec.terms, strict=True):
            names += coding.names(feature, parameters)
        weights = np.array([tree.weights[j] for _, tree, j in self._splits()])
        weights = weights.reshape(-1, len(names))
        first_inputs = feature_of_inputs(self.codings).searchsorted(range(len(self.codings)))
        for column, coding in zip(first_inputs, self.codings, strict=True):
            if isinstance(coding, NumberCoding):
                weights[:, column] /= coding.scale
                weights[:, 0] -= weights[:, column] * coding.centre
        places = pd.DataFrame(
            [
                (parameters[i % len(parameters)], i // len(parameters), j, tree.parents[j])
                for i, tree, j in self._splits()
            ],
            columns=["parameter", "tree", "split", "node"],
        )
        table = pd.DataFrame(weights, pd.MultiIndex.from_frame(places), names)
        return table.loc[:, weights.any(axis=0)].sort_index()

    def describe(self) -> dict[str, str]:
        trees = f"one for each parameter, with {count_of(self.mstop, 'split')} in all"
        if self.n_trees > 1:
            trees = trees.replace("one", f"the mean of {self.n_trees:,}", 1)
        return {"Trees": trees}

    def validate(self) -> None:
        super().validate()
        parameters, trees = len(self.predictors), self.trees
        require(len(self.codings) == len(self.spec.terms), "codings")
        for coding, feature in zip(self.codings, self.spec.terms, strict=True):
            require(coding.fits(len(feature.levels), parameters), "codings")
        widths = {tree.weights.shape[1] for tree in trees}
        require(widths == {len(feature_of_inputs(self.codings))}, "trees")
        require(len(trees) % parameters == 0, "trees")
        require_shape(self, (len(self.risk) - 1,), "owners")
        require_below(self.owners, len(trees), "owners")
        sizes = np.bincount(self.owners, minlength=len(trees))
        require(sizes.tolist() == list(map(len, trees)), "owners")

    def _splits(self) -> Iterator[tuple[int, Tree, int]]:
        """For each update: its tree's number, that tree, and its number among the tree's splits."""
        made = [0] * len(self.trees)
        for i in self.owners.tolist():
            yield i, self.trees[i], made[i]
            made[i] += 1

    def _spreads(self) -> Floats:
        """About the standard deviation of each input."""
        spreads = [np.zeros(0)]
        for coding in self.codings:
            if isinstance(coding, FactorCoding) and not coding.has_effects:
                spreads.append(np.sqrt(coding.shares[1:] * (1 - coding.shares[1:])))
            else:
                spreads.append(np.ones(coding.width))
        return np.concatenate(spreads)

    def _predict(
        self, features: list[Floats], n_rows: int, quantile: float, threads: int
    ) -> Floats:
        inputs = encode(self.codings, features, n_rows, quantile)
        eta = np.zeros((len(self.predictors), n_rows))
        for i, tree in enumerate(self.trees):
            eta[i % len(eta)] += tree.predict(inputs, threads)
        return self.from_predictors(eta.T / self.n_trees)
