"""A matrix of genotypes that is only ever multiplied, in a pass over its two-bit codes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost._util.runtime import Tick
from distboost.data.genotypes.stores import Calls, PackedCalls, Store

#: One call of the core has at most so many variants, and gives about so many sums.
_MOST_VARIANTS, _MOST_SUMS = 2**15, 2**20


class Sums(NamedTuple):
    """Of some columns of values, with a row for each of some variants."""

    variants: Ints
    #: Of the values times the calls; of the values where there is a call; where it is 2.
    counts: Floats
    present: Floats
    twos: Floats

    def of(self, columns: slice) -> Sums:
        return Sums(self.variants, *(own[:, columns] for own in self[1:]))

    def means(self) -> Floats:
        """If the values are weights. Without any call it is 0."""
        return np.clip(self.counts / np.where(self.present > 0, self.present, np.inf), 0, 2)

    def centred(self, means: Floats) -> Floats:
        return self.counts - means * self.present

    def squares(self, means: Floats) -> Floats:
        return (1 - 2 * means) * self.counts + 2 * self.twos + means**2 * self.present


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Rows by variants. In a product a call counts less its variant's mean, and 0 if missing.

    Each method is one pass. `scan` tells ``tick`` how many variants it has done.
    """

    stores: tuple[Store, ...]
    #: For each store, the rows' places among its people.
    people: tuple[Ints, ...]
    #: Among the lines of all stores, end to end.
    places: Ints
    #: Whether each variant counts the allele that its line does not.
    swapped: Bools

    @classmethod
    def of(cls, stores: Sequence[Store], people: Sequence[Ints], places: Ints) -> Genotypes:
        return cls(tuple(stores), tuple(people), places, np.zeros(len(places), np.bool_))

    @classmethod
    def of_columns(cls, columns: Sequence[Calls]) -> Genotypes:
        store = PackedCalls(columns)
        return cls.of([store], [np.arange(store.n_people)], np.arange(store.n_lines))

    @property
    def n_rows(self) -> int:
        return len(self.people[0])

    @property
    def n_variants(self) -> int:
        return len(self.places)

    def take(self, rows: Ints | Bools) -> Genotypes:
        return replace(self, people=tuple(own[rows] for own in self.people))

    def select(self, variants: Ints | Bools) -> Genotypes:
        return replace(self, places=self.places[variants], swapped=self.swapped[variants])

    def means(self, weights: Floats) -> Floats:
        means = np.empty(self.n_variants)
        for own in self.scan(weights[:, None], 40, 0, 1, None):
            means[own.variants] = own.means()[:, 0]
        return means

    def sums(self, values: Floats, means: Floats, threads: int = 1, bits: int = 32) -> Floats:
        """X'U, with each column of U rounded to so many ``bits`` of its largest entry."""
        out = np.empty((self.n_variants, values.shape[1]), order="F")
        for own in self.scan(values, bits, 0, threads, None):
            out[own.variants] = own.centred(means[own.variants, None])
        return out

    def squares(self, values: Floats, means: Floats, threads: int = 1) -> Floats:
        """As `sums`, for the squares of X."""
        out = np.empty((self.n_variants, values.shape[1]), order="F")
        for own in self.scan(values, 32, values.shape[1], threads, None):
            out[own.variants] = own.squares(means[own.variants, None])
        return out

    def times(self, slopes: Floats, means: Floats, threads: int = 1) -> Floats:
        """XB. Four columns cost as much as one."""
        out = np.zeros((self.n_rows, slopes.shape[1]), order="F")
        signs, means = 1 - 2.0 * self.swapped, np.where(self.swapped, 2 - means, means)
        for store, people, variants, lines in self._chunks(slopes.shape[1], None):
            own = slopes[variants] * signs[variants, None], means[variants]
            with store.reading():
                sums = _core.people_sums(*store.codes(lines), store.n_people, *own, threads)
            out += sums[people]
        return out

    def scan(
        self, values: Floats, bits: Any, squared: int, threads: int, tick: Tick
    ) -> Iterator[Sums]:
        """Only the first ``squared`` columns get `Sums.twos`. ``bits`` may differ by column."""
        if not np.isfinite(values).all():
            raise ValueError("Genotypes can be multiplied only by finite numbers.")
        digits = np.broadcast_to(-(-np.asarray(bits) // 8), values.shape[1])
        placed, spread = None, values
        for store, people, variants, lines in self._chunks(values.shape[1], tick):
            if people is not placed:
                placed, spread = people, _spread(values, people, store.n_people)
            with store.reading():
                counts, missing, twos, totals = _core.variant_sums(
                    *store.codes(lines), spread, digits, squared, threads
                )
            # Where no call is present, the two sums are equal but for their last bits.
            present = totals - missing
            present[np.abs(present) <= 1e-13 * np.abs(totals)] = 0.0
            if (own := self.swapped[variants]).any():
                twos[own] += (present[own] - counts[own])[:, :squared]
                counts[own] = 2 * present[own] - counts[own]
            yield Sums(variants, counts, present, twos)

    def _chunks(self, n_columns: int, tick: Tick) -> Iterator[tuple[Store, Ints, Ints, Ints]]:
        first = 0
        for store, people in zip(self.stores, self.people, strict=True):
            own = np.flatnonzero((self.places >= first) & (self.places < first + store.n_lines))
            size = min(max(_MOST_SUMS // max(n_columns, 1), 1024), _MOST_VARIANTS, store.most_lines)
            for start in range(0, len(own), size):
                variants = own[start : start + size]
                yield store, people, variants, self.places[variants] - first
                if tick is not None:
                    tick(len(variants))
            first += store.n_lines


def _spread(values: Floats, people: Ints, n_people: int) -> Floats:
    """The rows' values by person of the store. A person may be in no row, or in several."""
    spread = np.empty((n_people, values.shape[1]), order="F")
    for c, column in enumerate(values.T):
        spread[:, c] = np.bincount(people, column, n_people)
    return spread
