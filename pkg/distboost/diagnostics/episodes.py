"""Which rows with an entry and an exit continue one another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, special, stats
from scipy.sparse.csgraph import connected_components

from distboost._arrays import Bools, Floats, Ints

#: Times closer than this share of the largest differ by rounding.
_ROUNDING = 1e-11
#: Fewer matches of exits with entries than this may be chance.
_FEW = 5
#: Minus the log of the chance that unrelated rows are found to match too well.
_EVIDENCE = 12.0


def crossed(*keys: Ints) -> Ints:
    """A code for each combination of codes that are not negative."""
    codes = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes = pd.factorize(codes * (int(key.max(initial=0)) + 1) + key)[0]
    return codes


@dataclass(frozen=True, eq=False)
class Episodes:
    #: The distinct times, and each row's entry and exit as places among them.
    times: Floats
    start: Ints
    stop: Ints
    is_event: Bools

    @classmethod
    def of(cls, entry: Floats, end: Floats, is_event: Bools) -> Episodes:
        times, codes = np.unique(np.append(entry, end), return_inverse=True)
        is_new = np.append(True, np.diff(times) > _ROUNDING * np.abs(end).max())
        start, stop = (is_new.cumsum() - 1)[codes].reshape(2, -1)
        return cls(times[is_new], start, stop, is_event)

    def __len__(self) -> int:
        return len(self.start)

    def successions(self, labels: Ints) -> tuple[Ints, Ints, Bools]:
        """Each row that has a next of its label, that next, and whether they abut."""
        order = np.lexsort((self.stop, self.start, labels))
        is_pair = np.diff(labels[order]) == 0
        before, after = order[:-1][is_pair], order[1:][is_pair]
        gaps = self.times[self.start[after]] - self.times[self.stop[before]]
        # Days may be counted inclusively, as in 1 to 30 and 31 to 60.
        step = 0
        if 2 * np.count_nonzero(gaps == 1) > len(gaps):
            step = int(np.median(self.times[self.stop] - self.times[self.start]) >= _FEW)
        return before, after, (gaps >= 0) & (gaps <= step)

    def are_people(self, labels: Ints, covariates: Ints) -> bool | None:
        """Whether each label is one person's, or None if it may as well be several people's."""
        before, after, abuts = self.successions(labels)
        if (self.start[after] < self.stop[before]).any():
            return False
        if abuts.all():
            return True
        ended, changes = self.is_event[before], covariates[before] != covariates[after]
        mostly_abut = abuts.mean() > 0.5
        if mostly_abut and (ended & abuts).sum() > (ended & ~abuts).sum():
            return True
        if (gaps := ended[~abuts]).any():
            # Nobody returns from an event, unless it is events that open the gaps, as relapses do.
            return False if gaps.sum() >= _FEW and gaps.mean() < 0.9 else None
        # Covariates that change only across gaps may be those of another person.
        return True if not changes[~abuts].any() or (mostly_abut and changes[abuts].any()) else None

    def unbroken(self, people: Ints) -> Ints:
        """A code for each run of a person's rows without a gap or an event within it."""
        before, after, abuts = self.successions(people)
        joins = abuts & ~self.is_event[before]
        return self._chains(before[joins], after[joins])

    def ends(self, people: Ints) -> tuple[Ints, Ints]:
        """Each person's first and last row."""
        order = np.lexsort((self.stop, self.start, people))
        is_edge = np.diff(people[order]) != 0
        return order[np.append(True, is_edge)], order[np.append(is_edge, True)]

    def looks_split(self, people: Ints, keys: Sequence[Ints]) -> bool:
        """Whether these people's exits are others' entries more than rounded times explain."""
        first, last = self.ends(people)
        lasts = self._lasting(last[~self.is_event[last]]), self._lasting(last)
        first = self._lasting(first)
        exits, entries = (
            np.bincount(own, minlength=len(self.times))
            for own in (self.stop[lasts[0]], self.start[first])
        )
        if not entries[self.stop[last]].any():
            return False
        is_late = np.arange(len(self.times)) > self.start.min()
        if (entries <= exits)[is_late].all():
            return True
        if (np.minimum(exits, entries)[self._is_cut] >= _FEW).any():
            return True
        return any(
            self._match_too_well(key, first, own) and self._is_sharp(key, first, own)
            for own in lasts
            for key in keys
        )

    def linked(self, key: Ints, after_events: bool, one_to_one: bool) -> Ints | None:
        """People, if wherever rows of one key both end and begin, just as many do each."""
        first = self._lasting(np.arange(len(self)))
        last = first if after_events else first[~self.is_event[first]]
        begun, ended, entries, exits = self._cells(key, first, last)
        meets = (entries > 0) & (exits > 0)
        if (entries != exits)[meets].any() or (one_to_one and (entries[meets] > 1).any()):
            return None
        if not self._is_sharp(key, first, last):
            return None
        before, after = (
            rows[meets[cells]][np.argsort(cells[meets[cells]], kind="stable")]
            for rows, cells in ((last, ended), (first, begun))
        )
        return self._chains(before, after) if len(before) >= _FEW else None

    @cached_property
    def _is_cut(self) -> Bools:
        """The times that no row runs through."""
        entries, exits = (
            np.bincount(own[self.start < self.stop], minlength=len(self.times))
            for own in (self.start, self.stop)
        )
        return (entries - exits).cumsum() == entries

    def _lasting(self, rows: Ints) -> Ints:
        """A row of no length would continue itself."""
        return rows[self.start[rows] < self.stop[rows]]

    def _cells(
        self, key: Ints, first: Ints, last: Ints, lag: int = 0
    ) -> tuple[Ints, Ints, Ints, Ints]:
        """By key and time: the cell of each entry and of each exit, and each cell's counts."""
        times = np.append(self.start[first], self.stop[last] + lag) + 1
        cells = crossed(np.append(key[first], key[last]), times)
        begun, ended, size = cells[: len(first)], cells[len(first) :], cells.max(initial=0) + 1
        return begun, ended, np.bincount(begun, minlength=size), np.bincount(ended, minlength=size)

    def _match_too_well(self, key: Ints, first: Ints, last: Ints) -> bool:
        entries, exits = self._cells(key, first, last)[2:]
        # Among unrelated rows, a cell's two counts agree no oftener than heads and tails do.
        sizes = (entries + exits)[(entries + exits) % 2 == 0]
        chance = stats.binom.pmf(sizes // 2, sizes, 0.5).sum() / max(len(sizes), 1)
        if _is_too_often(int((entries == exits).sum()), len(sizes), chance):
            return True
        # Nor do most pairs that share a value abut, if few of all pairs do.
        counts, matches = np.bincount(key[first]), int(entries @ exits)
        if not matches <= (pairs := int(counts @ (counts - 1)) // 2) < 2 * matches:
            return False
        chance = 2 * np.dot(*self._cells(0 * key, first, last)[2:]) / len(first) ** 2
        return _is_too_often(matches, pairs, chance)

    def _is_sharp(self, key: Ints, first: Ints, last: Ints) -> bool:
        """Whether matches far outnumber gaps of one step, as those of relatives would not."""
        if not key.any():
            return True
        begun, ended, entries, exits = self._cells(key, first, last)
        rest = first[(entries > exits)[begun]], last[(exits > entries)[ended]]
        misses = np.minimum(*self._cells(key, *rest, lag=1)[2:]).sum()
        return bool(np.minimum(entries, exits).sum() > 3 * misses)

    def _chains(self, before: Ints, after: Ints) -> Ints:
        graph = sparse.coo_matrix((np.ones(len(before)), (before, after)), (len(self),) * 2)
        return connected_components(graph, directed=False)[1].astype(np.int64)


def _is_too_often(count: int, trials: int, chance: float) -> bool:
    """By Chernoff's bound."""
    if count <= chance * trials:
        return False
    rate = special.rel_entr([count / trials, 1 - count / trials], [chance, 1 - chance]).sum()
    return bool(trials * rate > _EVIDENCE)
