"""Soft trees as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost._util.saved import (
    Added,
    Int32s,
    Key,
    Vector,
    array_codec,
    require,
    require_below,
    require_shape,
)

_OF_TILTS = ("tilt_feature", "tilt_centre", "tilt_width", "tilt_gain_share")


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
