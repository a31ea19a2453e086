"""How the values of one column are distributed, in a form that adds up over batches.

A tally does not depend on the order or the partition of the rows, and no two can be joined by row.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pandas.util import hash_array

from distboost._arrays import Floats, Ints
from distboost._util.sums import add, exact_sum
from distboost.data.columns import Column, Labels, Numbers
from distboost.data.hashes import Hashes
from distboost.data.joining import concatenate

#: So many values are exact at each end: one more than may be far from the others.
_EXTREMES = 6
#: Beside a number's values, weights have so many bits. Exact ones would name their rows.
_WEIGHT_BITS = 4
_SIGN = np.uint64(1 << 63)


@dataclass(frozen=True, eq=False)
class Histogram:
    """A bin holds the floats that share their leading bits, so bins suit any origin and unit."""

    #: The number of bits that are dropped, and what is left of each bin that has a value.
    shift: int
    keys: Hashes
    counts: Ints
    weights: Floats
    #: The least hash of each bin's values, which shows if few of them differ.
    least: Hashes
    is_whole: bool

    @classmethod
    def of(cls, values: Floats, counts: Ints, weights: Floats) -> Histogram:
        """With a bin for each of these increasing values."""
        bits = (values + 0.0).view(np.uint64)
        keys = np.where(bits & _SIGN, ~bits, bits | _SIGN)
        return cls(
            0, keys, counts, weights, hash_array(keys), bool((values == values.round()).all())
        )

    def joined(self, other: Histogram) -> Histogram:
        """It may have a bin twice, until it is `coarsened`."""
        both, shift = (self, other), max(self.shift, other.shift)
        keys = np.concatenate([own.keys >> np.uint64(shift - own.shift) for own in both])
        order = np.argsort(keys, kind="stable")
        names = "counts", "weights", "least"
        sums: Any = (np.append(getattr(self, n), getattr(other, n))[order] for n in names)
        return Histogram(shift, keys[order], *sums, self.is_whole and other.is_whole)  # type: ignore[call-arg]

    def coarsened(self, most: int) -> Histogram:
        """With the finest bins of which no more than so many have a value."""
        changes = self.keys[1:] ^ self.keys[:-1]
        more = int(np.partition(changes, -most)[-most]).bit_length() if len(changes) >= most else 0
        firsts = np.append(0, 1 + np.flatnonzero(changes >> np.uint64(more)))
        return Histogram(
            self.shift + more, self.keys[firsts] >> np.uint64(more),
            np.add.reduceat(self.counts, firsts), np.add.reduceat(self.weights, firsts),
            np.minimum.reduceat(self.least, firsts), self.is_whole,
        )  # fmt: skip

    def ends(self) -> tuple[Floats, Floats]:
        """The least and the greatest float of each bin."""
        first = self.keys << np.uint64(self.shift)
        keys = np.array([first, first + np.uint64((1 << self.shift) - 1)])
        low, high = np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
        return low, np.where((low == 0) | np.isinf(low), low, high)

    def distinct(self) -> Floats:
        """The counts, but not far above the number of different values."""
        return np.minimum(self.counts, 2.0**68 / (self.least + 1.0))

    def quantiles(self, shares: Floats, masses: Any) -> Floats:
        """As if each bin's mass were spread evenly over it."""
        running, (low, high) = np.cumsum(masses), self.ends()
        bins = running.searchsorted(places := shares * running[-1]).clip(max=len(running) - 1)
        within = 1 - (running[bins] - places) / masses[bins]
        low, high = low[bins], high[bins]
        values = low + within * np.subtract(high, low, where=high > low, out=np.zeros(len(low)))
        return np.floor(values) if self.is_whole else values


@dataclass(frozen=True, eq=False)
class Tally:
    """Of the values that are present."""

    #: A number with more distinct values gets a histogram of so many bins. Levels have None.
    most: int | None
    #: Each distinct value, in order, with its rows and weight. Beside ``bins``, only the extremes.
    values: Column
    counts: Ints
    weights: Floats
    #: Of a number: its weighted sum, and the weight.
    sums: tuple[Any, Any]
    bins: Histogram | None = None

    @classmethod
    def of(cls, column: Column, most: int | None, weights: Floats | None = None) -> Tally:
        if (missing := column.missing()) is not None:
            column = column.take(rows := np.flatnonzero(~missing))
            weights = None if weights is None else weights[rows]
        sums, count = (0, 0), len(_sort_keys(column, most))
        if isinstance(column, Labels) or column.calls:
            most = None
        elif weights is None:
            sums = exact_sum(column.floats()), count
        else:
            with np.errstate(invalid="ignore", over="ignore"):
                sums = exact_sum(weights * column.floats()), exact_sum(weights)
        if weights is not None and most is not None:
            fractions, powers = np.frexp(weights)
            weights = np.ldexp(np.round(fractions * 2**_WEIGHT_BITS), powers - _WEIGHT_BITS)
        if weights is None and isinstance(column, Numbers) and column.exact is None:
            values, counts = np.unique(column.values, return_counts=True)
            return cls(
                most, replace(column, values=values), counts, counts.astype(float), sums
            )._limited()
        ones = np.ones(count, np.intp)
        return cls(
            most, column, ones, np.ones(count) if weights is None else weights, sums
        )._merged()

    def __add__(self, other: Tally) -> Tally:
        return self.joined(other, "")

    def joined(self, other: Tally, name: str) -> Tally:
        values = concatenate(name, [self.values, other.values])
        counts, weights = (
            np.append(self.counts, other.counts),
            np.append(self.weights, other.weights),
        )
        most, bins = self.most and other.most, None
        if most and (self.bins or other.bins):
            bins = self._histogram().joined(other._histogram())
        return Tally(most, values, counts, weights, add(self.sums, other.sums), bins)._merged()

    @property
    def count(self) -> int:
        return int((self.bins or self).counts.sum())

    @property
    def mean(self) -> float:
        if self.most is None:
            return float(np.average(self.floats, weights=self.weights))
        return float(self.sums[0] / self.sums[1])

    @property
    def floats(self) -> Floats:
        assert isinstance(self.values, Numbers)
        return self.values.floats()

    def quantiles(self, shares: Floats) -> Floats:
        """By weight; the lower of two values."""
        if self.bins is not None:
            return self.bins.quantiles(shares, self.bins.weights).clip(*self.floats[[0, -1]])
        running = self.weights.cumsum()
        return self.floats[running.searchsorted(shares * running[-1])]

    @property
    def least_size(self) -> int:
        """Of `spread`, such that it has all that is rare."""
        return min(self.count, 4 * _EXTREMES) if self.bins else int(self._least_repeats().sum())

    def spread(self, size: int, *, by_rows: bool) -> Column:
        """So many increasing values with this distribution, and with all of its `values`.

        Unless ``by_rows``, a histogram gives the distribution of the distinct values.
        """
        if self.bins is None:
            repeats = apportion(size, self._least_repeats(), self.counts)
            return self.values.take(np.arange(len(repeats)).repeat(repeats))
        assert isinstance(self.values, Numbers)
        ends = self.values.values.repeat(self.counts.clip(max=_EXTREMES))
        low, high = ends[:_EXTREMES], ends[-_EXTREMES:]
        masses = self.bins.counts if by_rows else self.bins.distinct()
        inner = self.bins.quantiles(np.linspace(0, 1, size)[_EXTREMES:-_EXTREMES], masses)
        inner = inner.clip(low[-1], high[0]).astype(self.values.precision or low.dtype)
        return replace(self.values, values=np.concatenate([low, inner, high]), exact=None)

    def spread_weights(self, size: int) -> Floats:
        """For each value of `spread` by rows, the weight of the rows that it stands for."""
        if self.bins is None:
            repeats = apportion(size, self._least_repeats(), self.counts)
            return (self.weights / repeats).repeat(repeats)
        bins = self.bins.counts.cumsum().searchsorted(np.linspace(0, self.count, size))
        return (self.bins.weights / self.bins.counts)[bins] * self.count / size

    def _least_repeats(self) -> Ints:
        least = np.ones(len(self.counts), np.intp)
        least[:_EXTREMES] = least[-_EXTREMES:] = _EXTREMES
        return np.minimum(least, self.counts)

    def _histogram(self) -> Histogram:
        return self.bins or Histogram.of(self.floats, self.counts, self.weights)

    def _merged(self) -> Tally:
        """With each value once."""
        if not len(keys := _sort_keys(self.values, self.most)):
            return self
        order = np.argsort(keys)
        keys = keys[order]
        firsts = np.append(0, 1 + np.flatnonzero(keys[1:] != keys[:-1]))
        counts, weights = (
            np.add.reduceat(own[order], firsts) for own in (self.counts, self.weights)
        )
        values = self.values.take(order[firsts])
        return replace(self, values=values, counts=counts, weights=weights)._limited()

    def _limited(self) -> Tally:
        """It leaves out the levels that no value has, too."""
        if self.most is None or not (self.bins or len(self.counts) > self.most):
            return replace(self, values=self.values.snapshot(None))
        rows = np.unique(np.arange(len(self.counts))[np.r_[:_EXTREMES, -_EXTREMES:0]])
        return replace(
            self, values=self.values.snapshot(rows), counts=self.counts[rows],
            weights=self.weights[rows], bins=self._histogram().coarsened(self.most),
        )  # fmt: skip


def apportion(size: int, least: Ints, counts: Ints) -> Ints:
    """Whole numbers with this sum, each at least its ``least``, in proportion to the counts."""
    running = np.cumsum(counts - least)
    shares = np.rint(running / max(running[-1], 1) * (size - least.sum())).astype(np.intp)
    return least + np.diff(shares, prepend=0)


def _sort_keys(column: Column, most: int | None) -> Any:
    if isinstance(column, Labels):
        return column.codes
    return column.exact.codes if column.exact and most is None else column.values
