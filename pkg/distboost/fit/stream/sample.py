"""The rows from which a model learns its terms, if it cannot hold all.

They are a random share of the rows, with all that is rare: each level and combination of levels,
each value of a number that has few, and the most extreme values of every other. Rows are chosen by
a hash of their values, so their order and their partition do not matter.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.util import hash_array

from distboost._arrays import Bools, Floats, Ints
from distboost._util.limits import MAX_LEVELS, check_limit
from distboost._util.messages import quoted
from distboost.data import Frame, Labels, Numbers
from distboost.data.batches import batch_rows
from distboost.data.columns import Column
from distboost.data.hashes import Hashes, column_hashes, joint_hashes, row_hashes
from distboost.data.rows import read_weights
from distboost.fit.stream.needs import NeededColumns
from distboost.formula.ends import marked
from distboost.terms import Name, Node
from distboost.terms.expressions import evaluate
from distboost.terms.freezing import freeze

#: So many distinct values of each number are kept; a spline on fewer is summed by value.
_FEW_VALUES = 512
#: At each end: one more than may be far from the others.
_EXTREMES = 6


@dataclass(frozen=True, eq=False)
class Sample:
    """Of some batches. Its sum with another is that of both."""

    needs: NeededColumns
    share: float
    frames: list[Frame]
    #: Each row's hash, and its rank in the random draw, from 0 to 1; over 1 if its weight is zero.
    hashes: Hashes
    ranks: Floats

    @classmethod
    def of(cls, needs: NeededColumns, share: float, batch: Frame) -> tuple[Sample, int, int]:
        """Of complete rows; with the sum of all their hashes, and the number that have a weight."""
        hashes = row_hashes(batch, needs.columns)
        drawn = hashes
        # Equal rows must not all be in or all be out.
        if (is_copy := pd.Index(hashes).duplicated(keep=False)).any():
            counts = pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64)
            drawn = np.where(is_copy, hash_array(hashes + counts + hashes.sum()), hashes)
        ranks = drawn / 2.0**64
        if needs.weights:
            ranks += 2 * (read_weights(needs.weights, batch) == 0)
        sample = cls(needs, share, [batch], hashes, ranks).chosen()
        return sample, int(hashes.sum()), int(np.count_nonzero(ranks < 1.5))

    def __add__(self, other: Sample) -> Sample:
        both = replace(
            self,
            frames=self.frames + other.frames,
            hashes=np.append(self.hashes, other.hashes),
            ranks=np.append(self.ranks, other.ranks),
        )
        most = 2 * max(map(len, both.frames)) + batch_rows(len(self.needs.columns))
        return both.chosen() if len(both.ranks) > most else both

    def chosen(self) -> Sample:
        """In one frame, by rank."""
        order = np.argsort(self.ranks)
        frame = self.frames[0] if len(self.frames) == 1 else Frame.concat(self.frames)
        frame, ranks = frame.take(order), self.ranks[order]
        chosen = ranks < self.share
        for rows in self._rare(frame, int(ranks.searchsorted(1.5))) if len(frame) else ():
            chosen[rows] = True
        frames = [frame.snapshot(self.needs.columns, chosen)]
        return replace(self, frames=frames, hashes=self.hashes[order][chosen], ranks=ranks[chosen])

    @property
    def relative_weights(self) -> Floats:
        """A row that was drawn stands for many, and one that is here as it is rare for itself."""
        return np.where(self.ranks < self.share, 1.0, min(self.share, 1.0))

    def _rare(self, frame: Frame, n_used: int) -> Iterator[Ints]:
        """The first ``n_used`` rows have a weight."""
        needs, levels = self.needs, {}
        declared = {node.key for node in needs.declared}
        nodes = [*map(Name, needs.columns), *needs.measured, *needs.declared]
        nodes += [node for own in needs.inputs for node in own]
        for key, node in {node.key: node for node in nodes}.items():
            column = self._column(node, frame, key in declared)
            if isinstance(column, Labels):
                levels[key] = column_hashes(column)
                yield (firsts := _levels(node.text, levels[key]))
                if isinstance(node, Name) and node.name in needs.swept:
                    # With a single row for each level, it would pass for an identifier.
                    others = np.delete(np.arange(len(frame)), firsts)
                    yield others[_firsts(levels[key][others], len(others))]
                continue
            values = column.floats()
            yield _firsts(values, _FEW_VALUES)
            for end in dict.fromkeys([n_used, len(values)]):
                yield from (_least(sign * values[:end]) for sign in (1, -1))
        for own in needs.inputs:
            if len(factors := [node for node in own if node.key in levels]) > 1:
                cells = joint_hashes((levels[node.key] for node in factors), len(frame))
                yield _levels(":".join(node.text for node in factors), cells)
        yield _firsts(row_hashes(frame, needs.responses), _FEW_VALUES)

    @cached_property
    def _responses(self) -> set[str]:
        return {node.key for node in (*self.needs.measured, *map(Name, self.needs.responses))}

    def _column(self, node: Node, frame: Frame, is_declared: bool) -> Column:
        is_response = node.key in self._responses
        column = evaluate(freeze(node, frame), frame, is_finite=not is_response)
        if is_declared:
            return column.labels()
        is_text = is_response and isinstance(column, Labels) and len(column.levels) > _FEW_VALUES
        # A column with limits such as "<0.5" holds numbers, and not levels.
        return Numbers(seen.y) if is_text and (seen := marked(node, frame)) else column


def _levels(name: str, hashes: Hashes) -> Ints:
    rows = _firsts(hashes, len(hashes))
    advice = "Leave it out if it is an identifier."
    check_limit(len(rows), MAX_LEVELS, f"So far, column {quoted(name)}", "levels", advice)
    return rows


def _firsts(values: Floats | Hashes, most: int) -> Ints:
    """Where each of the first so many distinct values is first found."""
    rows = np.flatnonzero(~pd.Index(values[: 2 * most]).duplicated())
    if len(rows) < most and 2 * most < len(values):
        rows = np.flatnonzero(~pd.Index(values).duplicated())
    return rows[:most]


def _least(values: Floats) -> Ints:
    """Of the finite values. Ties go to the first rows."""
    if len(values) <= _EXTREMES:
        return np.arange(len(values))
    is_finite: Bools = np.isfinite(values)
    values = np.where(is_finite, values, np.inf)
    rows = np.flatnonzero(values <= np.partition(values, _EXTREMES - 1)[_EXTREMES - 1])
    return rows[np.argsort(values[rows], kind="stable")[:_EXTREMES]]
