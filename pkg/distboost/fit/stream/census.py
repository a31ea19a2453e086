"""What a model learns of its rows before it has terms: a tally of each column and expression."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._util.limits import MAX_LEVELS, check_limit
from distboost._util.messages import quoted
from distboost.data import Column, Frame, Labels, Numbers
from distboost.data.checks import exact_labels
from distboost.data.hashes import Hashes, column_hashes, joint_hashes
from distboost.data.joining import concatenate
from distboost.data.rows import read_weights
from distboost.data.tallies import Tally
from distboost.fit.stream.needs import NeededColumns, Response
from distboost.formula.ends import marked
from distboost.terms import Name, Node, columns_of, ungrouped
from distboost.terms.expressions import evaluate
from distboost.terms.freezing import freeze

#: Those of a laboratory's values. A stratum has the place of one, or -1 if its values are no text.
MARKS = ("", "<", "<=", ">", ">=")
#: A column is known by its name, and an expression by its key in a tuple.
Key = str | tuple[str]


@dataclass(frozen=True, eq=False)
class Entry:
    """A tally that knows its column."""

    name: str
    tally: Tally
    #: The sum over the rows of their hashes times their values'. Equal columns share it.
    mark: int

    def __add__(self, other: Entry) -> Entry:
        tally = self.tally.joined(other.tally, self.name)
        _check_levels(self.name, len(tally.counts))
        return Entry(self.name, tally, self.mark + other.mark)


@dataclass(frozen=True, eq=False)
class Table:
    """The combinations of some factors' levels that occur."""

    name: str
    factors: dict[Key, Labels]

    @classmethod
    def of(cls, name: str, factors: dict[Key, Labels]) -> Table:
        codes = np.array([own.codes for own in factors.values()])
        rows = np.flatnonzero(~pd.DataFrame(codes.T).duplicated().to_numpy())
        rows = rows[np.lexsort(codes[:, rows])]
        _check_levels(name, len(rows))
        return cls(name, {key: own.snapshot(rows) for key, own in factors.items()})

    def __add__(self, other: Table) -> Table:
        both = {key: [own, other.factors[key]] for key, own in self.factors.items()}
        return self.of(self.name, {k: concatenate(self.name, v).labels() for k, v in both.items()})

    def __len__(self) -> int:
        return len(next(iter(self.factors.values())).codes)


#: The rows of a response and the entries of its expressions, by `order_patterns`, `MARKS` and
#: `_events_at_zero`. Where an entry is before its exit in every row, so it is at every quantile.
Strata = dict[tuple[int, int, int], tuple[int, dict[Key, Entry]]]
#: The number of rows, the entries, the tables by their factors' keys, and each response's strata.
Census = tuple[int, dict[Key, Entry], dict[Hashable, Table], tuple[Strata, ...]]


def census_of(needs: NeededColumns, batch: Frame, hashes: Hashes) -> dict[bool, Census]:
    """Of complete rows, by whether they have a weight."""
    weights = read_weights(needs.weights, batch) if needs.weights else None
    if weights is None or weights.all():
        return {True: _Counter(needs, batch, hashes, weights).census()} if len(batch) else {}
    found = {}
    for is_used in np.unique(weights > 0).tolist():
        rows = np.flatnonzero((weights > 0) == is_used)
        own = weights[rows] if is_used else None
        found[is_used] = _Counter(needs, batch.take(rows), hashes[rows], own).census()
    return found


def order_patterns(columns: list[Column], n_rows: int) -> Hashes:
    """For each row: which of these numbers are missing or infinite, and which exceed which."""
    if len(columns) < 2:
        return np.zeros(n_rows, np.uint64)
    numbers = [own.decimals() for own in columns if isinstance(own, Numbers)]
    tests = [test(own) for own in numbers for test in (np.isnan, np.isposinf, np.isneginf)]
    tests += [a < b for a, b in permutations(numbers, 2)]
    return joint_hashes((own.astype(np.uint64) for own in tests), n_rows)


def _events_at_zero(time: Column, event: Column) -> Ints:
    """A time of zero may be censored where it may be no event. Other rows get -1."""
    times, codes = (own.as_values() if isinstance(own, Labels) else own for own in (time, event))
    if times is None or codes is None:
        return np.full(len(time.labels().codes), -1)
    is_known = (times.floats() == 0) & np.isin(codes.floats(), range(4))
    return np.where(is_known, codes.floats(), -1).astype(np.intp)


@dataclass(frozen=True, eq=False)
class _Counter:
    needs: NeededColumns
    batch: Frame
    hashes: Hashes
    weights: Floats | None

    def census(self) -> Census:
        needs, entries, factors = self.needs, {}, {}
        for name in needs.tallied:
            entries[self._key(Name(name))] = self._entry(Name(name), self.batch[name])
        for node in needs.inputs:
            column = evaluate(freeze(node, self.batch), self.batch)
            if not (isinstance(ungrouped(node), Name) or self._is_relabelled(node, column)):
                entries[self._key(node)] = self._entry(node, column)
            if isinstance(column, Labels) or node.key in needs.declared:
                factors[node.key] = column
        tables: dict[Hashable, Table] = {}
        for nodes in needs.crossed:
            if len(own := [node for node in nodes if node.key in factors]) > 1:
                labels = {self._key(n): exact_labels(n.text, factors[n.key]) for n in own}
                place = frozenset(ungrouped(freeze(node, self.batch)).key for node in own)
                tables[place] = Table.of(":".join(node.text for node in own), labels)
        return len(self.batch), entries, tables, tuple(map(self._strata, needs.responses))

    def _strata(self, response: Response) -> Strata:
        batch, marks = self.batch, np.full(len(self.batch), -1)
        nodes = [*response.ordered, *response.events]
        columns = [evaluate(freeze(node, batch), batch, is_finite=False) for node in nodes]
        if response.may_be_marked and (seen := marked(nodes[0], batch)):
            columns[0], is_open = Numbers(seen.y), [np.isinf(seen.lower), np.isinf(seen.upper)]
            marks = np.select(is_open, [1 + (seen.upper == seen.y), 3 + (seen.lower < seen.y)], 0)
        patterns, strata = order_patterns(columns[: len(response.ordered)], len(batch)), {}
        events = (
            _events_at_zero(columns[0], columns[-1]) if response.events else np.zeros_like(marks)
        )
        left = np.ones(len(batch), np.bool_)
        while left.any():
            pattern, mark, event = (own[left.argmax()] for own in (patterns, marks, events))
            rows = np.flatnonzero((patterns == pattern) & (marks == mark) & (events == event))
            weights, left[rows] = None if self.weights is None else self.weights[rows], False
            own = replace(self, hashes=self.hashes[rows], weights=weights)
            pairs = zip(nodes, columns, strict=True)
            entries = {self._key(n): own._entry(n, column.take(rows)) for n, column in pairs}
            strata[int(pattern), int(mark), int(event)] = len(rows), entries
        return strata

    def _entry(self, node: Node, column: Column) -> Entry:
        most = None if ungrouped(node).key in self.needs.levelled else self.needs.most_values
        tally = Tally.of(column, most, self.weights)
        _check_levels(node.text, len(tally.counts))
        return Entry(node.text, tally, int(self.hashes @ column_hashes(column)))

    def _key(self, node: Node) -> Key:
        node = ungrouped(freeze(node, self.batch))
        return node.name if isinstance(node, Name) else (node.key,)

    def _is_relabelled(self, node: Node, column: Column) -> bool:
        """Such a factor is made again from its column, and so follows that one's listed order."""
        first, *others = columns_of(node) or ("",)
        is_plain = isinstance(column, Labels) and not column.ordered
        return is_plain and not others and isinstance(self.batch[first], Labels)


def _check_levels(name: str, count: int) -> None:
    advice = "Leave it out if it is an identifier."
    check_limit(count, MAX_LEVELS, f"So far, column {quoted(name)}", "levels", advice)
