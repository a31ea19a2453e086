"""Fitted soft trees as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost._saved import require, require_below, saved_array


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose predictions add up.

    A tree's split j divides its ``leaf``: the left part keeps that number and the right part
    becomes leaf j + 1. The share of a row that goes right is expit((x - centre) / width), or
    ``missing``. For a factor it is read from ``shares``, in 255ths.
    """

    #: For each tree: the predictor that it adds to, and its number of splits.
    parameter: NDArray[np.int32]
    size: NDArray[np.int32]
    #: For each leaf.
    value: Floats
    #: For each split. ``credit`` is its part of its update's risk reduction.
    leaf: NDArray[np.int32]
    feature: NDArray[np.int32]
    centre: Floats
    width: Floats
    missing: Floats
    credit: Floats
    #: For each split on a factor: a byte for each level, for missing and for unseen.
    shares: NDArray[np.uint8]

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

    def to_dict(self) -> dict[str, Any]:
        return {name: array.copy() for name, array in vars(self).items()}

    @classmethod
    def from_dict(cls, saved: Any, ranges: Floats) -> Forest:
        """The inverse of `to_dict`, for features with these ranges."""
        size = saved_array(saved, "size", np.int32)
        require_below(size, _core.MOST_SPLITS + 1, "size")
        splits = int(size.sum(dtype=np.int64))
        leaf, feature = (saved_array(saved, n, np.int32, (splits,)) for n in ("leaf", "feature"))
        centre, width, missing, credit = (
            saved_array(saved, name, np.float64, (splits,))
            for name in ("centre", "width", "missing", "credit")
        )
        require_below(leaf, np.arange(splits) - np.repeat(size.cumsum() - size, size) + 1, "leaf")
        require_below(feature, len(ranges), "feature")
        require((width >= np.finfo(np.float64).tiny).all(), "width")
        require(((missing >= 0) & (missing <= 1)).all(), "missing")
        require(((credit >= 0) & (credit <= 1)).all(), "credit")
        parameter = saved_array(saved, "parameter", np.int32, size.shape)
        value = saved_array(saved, "value", np.float64, (len(size) + splits,))
        shares = saved_array(saved, "shares", np.uint8, (_share_count(feature, ranges),))
        return cls(parameter, size, value, leaf, feature, centre, width, missing, credit, shares)


def _share_count(features: Ints, ranges: Floats) -> int:
    levels = ranges[features, 2].astype(np.int64)
    return int(np.sum(levels[levels > 0] + 2))
