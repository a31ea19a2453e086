"""A light store of named columns, into which every kind of data frame is read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Bools, Ints
from distboost._util.messages import quoted, suggestion
from distboost.data.arrays import read_column
from distboost.data.arrow import array_of
from distboost.data.columns import Column
from distboost.data.joining import concatenate


@dataclass(frozen=True, eq=False)
class Given:
    """What a frame's columns cannot say, as it has only some of the rows or stands for them."""

    #: By the name of each statistic, and the key of its argument.
    statistics: Mapping[tuple[str, str], float] | None = None
    #: The values of expressions, by their keys.
    values: Mapping[str, Column] = field(default_factory=dict)
    #: See `Frame.together`.
    frames: Mapping[Hashable, Frame] = field(default_factory=dict)

    def for_other_rows(self) -> Given:
        return Given(self.statistics)


_NOTHING = Given()


class Frame:
    """Named columns of equal length, with the caller's index.

    A column is read when it is first asked for, so columns that a model does not use cost
    nothing and cannot cause an error. A named level of the index can be asked for too, but is
    not one of the ``columns``.
    """

    def __init__(
        self,
        names: Iterable[str],
        read: Callable[[str], Column],
        index: pd.Index,
        given: Given = _NOTHING,
    ) -> None:
        self._columns: dict[str, Column | None] = dict.fromkeys(names)
        self._read = read
        self.index, self.given = index, given
        #: The width of the array that the covariates came from, if they had no names.
        self.array_width: int | None = None

    @classmethod
    def from_columns(
        cls, columns: Mapping[str, Column], index: pd.Index, given: Given = _NOTHING
    ) -> Frame:
        return cls(columns, columns.__getitem__, index, given)

    @classmethod
    def concat(cls, frames: Sequence[Frame]) -> Frame:
        """The rows of all the frames, in the columns that they share."""
        return cls(
            (name for name in frames[0].columns if all(name in frame for frame in frames)),
            lambda name: concatenate(name, [frame[name] for frame in frames]),
            frames[0].index.append([frame.index for frame in frames[1:]]),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self._columns)

    def __len__(self) -> int:
        return len(self.index)

    def __contains__(self, name: object) -> bool:
        return name in self._columns or (name is not None and name in self.index.names)

    def __getitem__(self, name: str) -> Column:
        column = self._columns.get(name)
        if column is None:
            self.require(name)
            if name not in self._columns:
                return read_column(name, array_of(self.index.get_level_values(name)))
            column = self._columns[name] = self._read(name)
        return column

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy has read every column, and no longer holds their source."""
        columns = {name: self[name] for name in self._columns}
        return Frame.from_columns, (columns, self.index, self.given)

    def together(self, place: Hashable) -> Frame:
        """Where the columns of a response, or of crossed factors, can be read row by row."""
        return self.given.frames.get(place, self)

    def require(self, name: str) -> None:
        """Refuse a name that is not a column, offering the nearest ones."""
        if name in self:
            return
        advice = suggestion(name, self._columns, "columns")
        if self.array_width is not None:
            advice = "An array's columns have no names; pass a data frame."
        elif len(self._columns) <= 2 and any(set(known) & set(";,\t|") for known in self._columns):
            advice += " The file seems to have been read with the wrong separator."
        elif sum(known.startswith("Unnamed: ") for known in self._columns) > 1:
            advice += " The file's header does not seem to be on its first line."
        raise ValueError(f"The data have no column {quoted(name)}. {advice}")

    def missing(self, names: Iterable[str]) -> Bools:
        """The rows that lack a value in any of these columns."""
        missing = np.zeros(len(self), np.bool_)
        for name in names:
            if (mask := self[name].missing()) is not None:
                missing |= mask
        return missing

    def all_missing(self, names: Iterable[str]) -> Bools:
        """The rows that lack a value in every one of these columns."""
        return np.logical_and.reduce([self.missing([name]) for name in names])

    def take(self, rows: Ints | Bools) -> Frame:
        """The rows at these positions, or where this mask is true."""
        positions = np.arange(len(self))[rows]
        index, given = self.index[positions], self.given.for_other_rows()
        return Frame(self._columns, lambda name: self[name].take(positions), index, given)

    def assign(self, columns: Mapping[str, Column]) -> Frame:
        """A frame with these columns added or replaced."""
        return Frame(
            (*self._columns, *columns),
            lambda name: columns[name] if name in columns else self[name],
            self.index,
            self.given,
        )

    def snapshot(self, names: Iterable[str], kept: Bools) -> Frame:
        """A copy of some rows and columns that holds no reference to the caller's data."""
        rows = None if kept.all() else np.flatnonzero(kept)
        columns = {name: self[name].snapshot(rows) for name in names}
        given = self.given if rows is None else self.given.for_other_rows()
        return Frame.from_columns(columns, self.index[kept], given)

    def to_pandas(self) -> pd.DataFrame:
        return pd.DataFrame({name: self[name].to_pandas() for name in self._columns}, self.index)
