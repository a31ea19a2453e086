"""A frame that teaches a model's terms what all the rows would, and holds none of them.

It is made from a census. Each column and each expression has the range, levels and quantiles of
all the rows, and lies in an order of its own. So nothing may be read from two columns together.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost.data import Column, Frame, Labels, Numbers
from distboost.data.columns import labels_from
from distboost.data.frame import Given
from distboost.data.joining import concatenate
from distboost.data.summaries import summarised
from distboost.data.tallies import Tally, apportion
from distboost.fit.stream.census import MARKS, Census, Entry, Key, Strata, order_patterns
from distboost.fit.stream.needs import NeededColumns, Response

Columns = dict[Key, Column]


def stand_in(needs: NeededColumns, censuses: Mapping[bool, Census]) -> tuple[Frame, Floats]:
    """With the weights that give each response its weighted distribution.

    The rows that stand for those of weight zero come last.
    """
    blocks = [_block(needs, censuses[own]) for own in (True, False) if own in censuses]
    weights = np.concatenate([own for own, _, _ in blocks])
    index = pd.RangeIndex(len(weights))
    main = _stacked([columns for _, columns, _ in blocks])
    for key, entry in censuses[True][1].items() if True in censuses else ():
        main[key] = summarised(main[key], entry.tally)
    apart = {place: _stacked([own[place] for _, _, own in blocks]) for place in blocks[0][2]}
    for number in range(len(needs.responses)):
        main = apart[number] | main
    frames = {place: _frame(main | own, index, needs, {}) for place, own in apart.items()}
    return _frame(main, index, needs, frames), weights


def _frame(
    columns: Columns, index: pd.Index, needs: NeededColumns, frames: dict[Hashable, Frame]
) -> Frame:
    values = {key[0]: own for key, own in columns.items() if isinstance(key, tuple)}
    named = {key: own for key, own in columns.items() if isinstance(key, str)}
    return Frame.from_columns(named, index, Given(needs.statistics, values, frames))


def _block(needs: NeededColumns, census: Census) -> tuple[Floats, Columns, dict[Hashable, Columns]]:
    """Its weights, its columns, and those of each table and response."""
    count, entries, tables, responses = census
    sizes = [entry.tally.least_size for entry in entries.values()]
    sizes += [*map(len, tables.values()), *(_least_sizes(own).sum() for own in responses)]
    # With about as many levels as rows, a factor would pass for an identifier.
    size = min(count, 2 * int(max(needs.most_values, *sizes)))
    columns = {
        key: _spread(entry.tally, size, by_rows=False).take(_order([entry], size))
        for key, entry in entries.items()
    }
    apart: dict[Hashable, Columns] = {
        place: {key: own.take(np.arange(size) % len(table)) for key, own in table.factors.items()}
        for place, table in tables.items()
    }
    weights = np.ones(size)
    for number, (response, strata) in enumerate(zip(needs.responses, responses, strict=True)):
        apart[number], own_weights = _response(response, dict(sorted(strata.items())), size)
        weights *= own_weights / own_weights.mean()
    return weights, columns, apart


def _response(response: Response, strata: Strata, size: int) -> tuple[Columns, Floats]:
    counts, pieces, weights = np.array([count for count, _ in strata.values()]), [], []
    sizes = apportion(size, _least_sizes(strata), counts).tolist()
    for ((pattern, mark, _), (_, entries)), own in zip(strata.items(), sizes, strict=True):
        piece = {key: _spread(entry.tally, own, by_rows=True) for key, entry in entries.items()}
        keys = list(piece)
        ordered = keys[: len(response.ordered)]
        # Quantiles are not exact. Where they have crossed, the last that had not stand for them.
        is_valid = order_patterns([piece[key] for key in ordered], own) == pattern
        valid = np.maximum.accumulate(np.arange(own) * is_valid)
        for key in keys:
            piece[key] = piece[key].take(valid if key in ordered else _order([entries[key]], own))
        if mark >= 0:
            piece[keys[0]] = _as_text(MARKS[mark], piece[keys[0]])
        pieces.append(piece)
        # An interval may lack its first end.
        tally = max((entries[key].tally for key in ordered), key=lambda tally: tally.count)
        weights.append(np.resize(tally.spread_weights(min(own, tally.count)), own)[valid])
    order = _order((own for _, entries in strata.values() for own in entries.values()), size)
    columns = {key: column.take(order) for key, column in _stacked(pieces).items()}
    return columns, np.concatenate(weights)[order]


def _least_sizes(strata: Strata) -> Ints:
    tallies = ([own.tally for own in entries.values()] for _, entries in strata.values())
    return np.array([max(1, *(tally.least_size for tally in own)) for own in tallies])


def _spread(tally: Tally, size: int, *, by_rows: bool) -> Column:
    """Values are missing only if too few are there."""
    count = min(size, tally.count)
    parts = [tally.spread(count, by_rows=by_rows)] if count else []
    parts += [Numbers(np.full(size - count, np.nan))] * (count < size)
    return parts[0] if len(parts) == 1 else concatenate("", parts)


def _order(entries: Iterable[Entry], size: int) -> Ints:
    """Columns that are equal in every row stay so."""
    return np.random.default_rng(sum(own.mark for own in entries) % 2**64).permutation(size)


def _as_text(mark: str, column: Column) -> Labels:
    labels = column.labels()
    names = [mark + level for level in labels.levels]
    return labels_from(labels.codes, names, sorted(names), "text")


def _stacked(pieces: list[Columns]) -> Columns:
    if len(pieces) == 1:
        return pieces[0]
    return {key: concatenate(str(key), [own[key] for own in pieces]) for key in pieces[0]}
