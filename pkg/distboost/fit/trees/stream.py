"""Streamed rows, dealt into random samples on disk, so that their order does not matter."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np

from distboost._util.sums import add
from distboost._util.temporary import temporary_space
from distboost.data import Rows
from distboost.data.rows import feature_frame
from distboost.fit.stream.data import Stream, checked_rows, part_rows
from distboost.fit.stream.totals import Totals
from distboost.fit.trees.codes import codes_left_out
from distboost.fit.trees.start import feature_rows
from distboost.records import Training
from distboost.records.boosted_trees import Scheme

_PILES_PER_PART = 8


class Spill(Sequence[Rows]):
    """Parts of about ``part_rows`` rows each, after a smaller first one to hold out.

    Each batch is shuffled and dealt round the piles, which have their own stretches of the file.
    """

    def __init__(self, file: IO[bytes], most_rows: int, part_rows: int, seed: int) -> None:
        piles = max(math.ceil(_PILES_PER_PART * most_rows / part_rows), _PILES_PER_PART)
        held = 2 if piles >= 3 * _PILES_PER_PART else 1
        parts = math.ceil((piles - held) / _PILES_PER_PART)
        self._parts = [np.arange(held), *np.array_split(np.arange(held, piles), parts)]
        self._file, self._capacity = file, math.ceil(most_rows / piles)
        self._sizes = np.zeros(piles, dtype=np.int64)
        self._random = np.random.default_rng(seed)
        #: Where a stored row's features, responses, weight and offsets end.
        self._ends: list[int] = []

    def add(self, rows: Rows) -> None:
        pieces = [*rows.features, *rows.response.T, rows.weights, *rows.offsets.T]
        widths = [len(rows.features), rows.response.shape[1], 1, rows.offsets.shape[1]]
        self._ends = np.cumsum(widths).tolist()
        table, order = np.array(pieces).T, self._random.permutation(len(rows))
        table, piles, dealt = np.ascontiguousarray(table), len(self._sizes), int(self._sizes.sum())
        for turn in range(min(piles, len(rows))):
            pile, hand = (dealt + turn) % piles, table[order[turn::piles]]
            self._seek(pile, self._sizes[pile])
            self._file.write(hand.data)
            self._sizes[pile] += len(hand)

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, part: Any) -> Any:
        piles, width = self._parts[part], self._ends[-1]
        columns, first = np.empty((width, self._sizes[piles].sum())), 0
        for pile, size in zip(piles, self._sizes[piles], strict=True):
            self._seek(pile, 0)
            stored = np.frombuffer(self._file.read(8 * width * size)).reshape(size, width)
            columns[:, first : first + size] = stored.T
            first += size
        features, response, weights, offsets = np.split(columns, self._ends[:-1])
        return Rows(feature_frame(features, first), response.T, weights[0], offsets.T)

    def _seek(self, pile: int, row: int) -> None:
        self._file.seek(8 * self._ends[-1] * (int(pile) * self._capacity + int(row)))


@contextmanager
def random_parts(data: Stream, scheme: Scheme) -> Iterator[tuple[Sequence[Rows], Training]]:
    """The temporary file has no name, so no copy of the rows can outlive the process."""
    size = max(part_rows(data.needs), 2 * (scheme.batch_size or 0))
    codes = codes_left_out(data)
    with temporary_space(), tempfile.TemporaryFile() as file:
        spill, totals = Spill(file, data.n_rows, size, scheme.seed), []
        for rows in data.each(partial(checked_rows, data.family, data.spec)):
            if len(used := feature_rows(data.spec, rows, codes)):
                spill.add(used)
            totals.append(Totals.of(data.spec, rows))
        yield spill, add(*totals).training(data.spec, data.n_read, data.notes)
