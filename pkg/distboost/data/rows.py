"""The rows that a model is fitted to or scored on."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._util.messages import count_of, quoted
from distboost.data.checks import exact_labels, number_column
from distboost.data.columns import Labels, Numbers
from distboost.data.folds import Units
from distboost.data.frame import Frame

#: The column in which training rows keep weights that were passed as an array.
WEIGHTS_COLUMN = "(weights)"
Self = TypeVar("Self", bound="Rows")


@dataclass(frozen=True, eq=False)
class Rows:
    frame: Frame
    #: A column per response, then the trials.
    response: Floats
    weights: Floats
    #: A column per parameter.
    offsets: Floats
    #: The groups that folds and resamples keep whole.
    groups: Labels | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def units(self) -> Units:
        return Units.of(self.weights, self.groups)

    @cached_property
    def features(self) -> list[Floats]:
        """The frame's columns, if `feature_frame` made it."""
        return [cast(Numbers, self.frame[name]).values for name in self.frame.columns]

    def take(self, rows: Ints) -> Rows:
        arrays = self.response[rows], self.weights[rows], self.offsets[rows]
        return Rows(self.frame.take(rows), *arrays, self.groups and self.groups.take(rows))

    def followed_by(self, other: Rows) -> Rows:
        """A copy without groups, which keeps neither part in memory."""
        return Rows(
            copy(Frame.concat([self.frame, other.frame])),
            np.asfortranarray(np.concatenate([self.response, other.response])),
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.offsets, other.offsets]),
        )

    def without_lone_group(self: Self) -> Self:
        """Within a lone group, only single rows can be held out."""
        return self if self.groups is None or self.units.count > 1 else replace(self, groups=None)


def feature_frame(features: Iterable[Floats], n_rows: int) -> Frame:
    """Numbers with NaN where missing, and level codes with -1 if missing and -2 if unseen."""
    columns = {str(j): Numbers(values) for j, values in enumerate(features)}
    return Frame.from_columns(columns, pd.RangeIndex(n_rows))


def read_weights(name: str, frame: Frame) -> Floats:
    if name not in frame:
        return np.ones(len(frame))
    weights = np.array(number_column(name, frame))
    if negative := int(np.count_nonzero(weights < 0)):
        where = "weights" if name == WEIGHTS_COLUMN else f"weights in column {quoted(name)}"
        raise ValueError(f"The {where} are negative in {count_of(negative, 'row')}.")
    return weights


def read_groups(frame: Frame, name: str | None) -> Labels | None:
    """Numbers and dates have an order, which time-ordered folds follow."""
    if name is None:
        return None
    column = frame[name]
    ordered = isinstance(column, Numbers) or column.ordered
    return replace(exact_labels(name, column), ordered=ordered)
