"""Fitted soft trees as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost._util.saved import (
    Int32s,
    Key,
    Vector,
    array_codec,
    require,
    require_below,
    require_shape,
)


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
    def from_core(cls, arrays: dict[str, Any]) -> Forest:
        return cls(gain_share=arrays.pop("credit"), **arrays)

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> Forest:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(each, name) for each in forests]) for name in names))

    @property
    def tree_of_split(self) -> Ints:
        return np.repeat(np.arange(len(self.size)), self.size)

    def first(self, trees: int, ranges: Floats) -> Forest:
        splits = int(self.size[:trees].sum())
        ends = {"parameter": trees, "size": trees, "value": trees + splits}
        ends["shares"] = _share_count(self.feature[:splits], ranges)
        return Forest(
            **{name: array[: ends.get(name, splits)] for name, array in vars(self).items()}
        )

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
        require_shape(self, (_share_count(self.feature, ranges),), "shares")
        require((self.width >= np.finfo(np.float64).tiny).all(), "width")
        for name, shares in (("missing", self.missing), ("gain_share", self.gain_share)):
            require(((shares >= 0) & (shares <= 1)).all(), name)


def _share_count(features: Ints, ranges: Floats) -> int:
    levels = ranges[features, 2].astype(np.int64)
    return int(np.sum(levels[levels > 0] + 2))
