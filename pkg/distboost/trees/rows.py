"""Rows as the tree fitters read them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from distboost._arrays import Floats, Ints
from distboost.data import Frame
from distboost.formula import ModelFrame, ModelSpec
from distboost.formula.syntax import columns_of
from distboost.formula.terms import Feature
from distboost.formula.variables import Number


@dataclass(frozen=True, eq=False)
class Rows:
    """Features, responses, weights and offsets of some rows.

    A number is NaN where missing. A factor holds level codes: -1 if missing and -2 if unseen.
    """

    features: Sequence[Floats]
    response: Floats
    weights: Floats
    offsets: Floats
    #: The number of each row's group, from zero on, if groups are to be held out whole.
    groups: Ints | None = None

    @classmethod
    def read(cls, spec: ModelSpec, frame: Frame, response: Floats, weights: Floats) -> Rows:
        """The rows of positive weight."""
        offsets = spec.offsets(frame)
        if offsets is None:
            offsets = np.broadcast_to(0.0, (len(frame), len(spec.parameters)))
        rows = cls(feature_values(spec, frame, range(len(spec.terms))), response, weights, offsets)
        return rows if weights.all() else rows.take(np.flatnonzero(weights))

    @classmethod
    def of(cls, rows: ModelFrame) -> Rows:
        """A model's training rows of positive weight."""
        read = cls.read(rows.spec, rows.frame, rows.response, rows.weights)
        return replace(read, groups=group_numbers(rows))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def n_units(self) -> int:
        """The groups, or else the rows."""
        return len(self) if self.groups is None else int(self.groups.max()) + 1

    def deal(self, unit_ends: Sequence[int], random: np.random.Generator) -> tuple[Ints, list[int]]:
        """Shuffle the units, and cut them at ``unit_ends``. Gives the rows' order and ends."""
        order = random.permutation(len(self))
        if self.groups is None:
            return order, list(unit_ends)
        ranks = random.permutation(self.n_units)[self.groups[order]]
        pieces = np.searchsorted(unit_ends, ranks, side="right")
        ends = np.bincount(pieces).cumsum()[: len(unit_ends)]
        return order[np.argsort(pieces, kind="stable")], ends.tolist()

    def take(self, rows: Ints) -> Rows:
        features = [values[rows] for values in self.features]
        return Rows(features, self.response[rows], self.weights[rows], self.offsets[rows])

    def followed_by(self, other: Rows) -> Rows:
        return Rows(
            [np.concatenate(pair) for pair in zip(self.features, other.features, strict=True)],
            np.concatenate([self.response, other.response]),
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.offsets, other.offsets]),
        )


def group_numbers(rows: ModelFrame) -> Ints | None:
    """For the rows of positive weight. Within a lone group, single rows are held out."""
    if rows.groups is None:
        return None
    numbers = np.unique(rows.groups.codes[rows.weights > 0], return_inverse=True)[1]
    return numbers if numbers.any() else None


def columns_read(spec: ModelSpec) -> set[str]:
    nodes = [*spec.response_nodes, *filter(None, [spec.trials_node])]
    return {*spec.column_summaries, *columns_of(*nodes), *filter(None, [spec.weights_name])}


def features_of(spec: ModelSpec) -> tuple[Feature, ...]:
    return cast("tuple[Feature, ...]", spec.terms)


def feature_values(spec: ModelSpec, frame: Frame, needed: Collection[int]) -> list[Floats]:
    """An array for each feature. Those not ``needed`` are zero, and may be absent."""
    zeros = np.zeros(len(frame))
    return [
        np.asarray(feature.values(frame), np.float64) if j in needed else zeros
        for j, feature in enumerate(features_of(spec))
    ]


def feature_ranges(spec: ModelSpec) -> Floats:
    """A row per feature: a number's least and greatest training value, and a factor's levels."""
    variables = [feature.variable for feature in features_of(spec)]
    ranges = [
        (v.low, v.high, 0) if isinstance(v, Number) else (0, 0, len(v.levels)) for v in variables
    ]
    return np.array(ranges, dtype=np.float64).reshape(-1, 3)
