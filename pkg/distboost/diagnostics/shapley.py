"""Shapley values and interaction indices of a sum of parts, with the columns as players.

A set of columns is worth the mean of the sum when those come from the row, and all others from a
background row. Both measures are linear in the parts, and a part owes nothing to a column that it
does not read.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations

import numpy as np
from scipy import sparse, special

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost._util.limits import check_limit
from distboost._util.runtime import thread_count
from distboost.data import Frame
from distboost.data.joining import concatenate
from distboost.records.forest import Forest
from distboost.terms.kinds.feature import Feature, feature_values, ranges_of

#: All sets of up to so many columns are tried. Of more, at least so many orders are drawn.
_MOST_EXACT, _LEAST_ORDERS = 8, 200
#: Pairs need not add up to anything, so beyond so many made-up rows for one they take a part of
#: the background.
_MOST_FOR_PAIRS, _ROWS_FOR_PAIRS = 10_000, 32
#: Made-up rows: at once, for one row, and in all.
_AT_ONCE, _MOST_FOR_ONE, _MOST_IN_ALL = 100_000, 4_000_000, 2_000_000_000
#: Oblique gates take about a quarter of a CPU hour for so many.
_MOST_STEPS = 100_000_000_000
_FEWER = "Explain fewer rows, or lower max_rows."

#: For each made-up row: its background row, the columns that it takes from the explained row, and
#: its weight in the result for each column or pair.
Plan = tuple[Ints, Bools, sparse.csr_array]


class Game:
    """Adds up the parts of one predictor. The rows must be complete."""

    def __init__(
        self, rows: Frame, background: Frame, weights: Floats, of_pairs: bool, seed: int
    ) -> None:
        self._rows, self._background, self._weights = rows, background, weights / weights.sum()
        self._order, self._seed = 1 + of_pairs, seed
        self._random = np.random.default_rng(seed)
        #: The background's mean, and the values under each column or sorted pair of them.
        self.base = 0.0
        self.values: dict[tuple[str, ...], Floats] = {}
        self.is_exact = True

    def add(self, columns: Sequence[str], predict: Callable[[Frame], Floats]) -> None:
        """A part that depends on these columns alone."""
        mean = float(self._weights @ np.broadcast_to(predict(self._background), len(self._weights)))
        self.base += mean
        if len(columns) < self._order:
            return
        if len(columns) == 1:
            self._credit(columns, predict(self._rows) - mean)
            return
        is_exact = len(columns) <= _MOST_EXACT
        if self._order == 2 and len(self._weights) > _ROWS_FOR_PAIRS and len(columns) > 2:
            is_exact &= len(self._weights) * 2 ** len(columns) <= _MOST_FOR_PAIRS
        self.is_exact &= is_exact
        drawn = self._drawn_orders if self._order == 1 else self._drawn_sets
        plan = (self._all_sets if is_exact else drawn)(len(columns))
        values = self._evaluated(columns, predict, plan)
        for names, own in zip(combinations(columns, self._order), values.T, strict=True):
            self._credit(names, own)

    def add_forest(self, features: Sequence[Feature], forest: Forest, scale: float) -> None:
        """The sum of all these trees, times ``scale``. Features that none reads may be absent."""
        used, ranges = forest.features_read, ranges_of(features)
        columns = list(dict.fromkeys(name for j in sorted(used) for name in features[j].columns))
        player: dict[tuple[str, ...], int] = {(name,): i for i, name in enumerate(columns)}
        read = partial(feature_values, features, needed=used)
        steps = len(forest.tilt_feature) * len(self._weights) * len(self._rows)
        noun = "steps (rows, times background rows, times further columns in oblique gates)"
        check_limit(steps, _MOST_STEPS, "This explanation", noun, _FEWER)
        seed = int(self._random.integers(2**62))
        base, values, skipped, is_exact = _core.explain_trees(
            forest, read(self._rows), read(self._background), ranges, len(self._rows),
            self._weights, [player.get(own.columns, -1) for own in features], self._order == 2,
            seed, thread_count(None),
        )  # fmt: skip
        self.is_exact &= is_exact
        self.base += scale * base
        for pair, own in values.items():
            self._credit([columns[i] for i in set(pair)], scale * own)
        if skipped:
            rest = forest.take(np.isin(np.arange(len(forest.size)), skipped), ranges)
            names = {name for j in rest.features_read for name in features[j].columns}
            width, threads = int(rest.parameter.max()) + 1, thread_count(None)
            self.add(
                sorted(names),
                lambda f: scale * rest.predict(read(f), ranges, (len(f), width), threads).sum(1),
            )

    def _credit(self, names: Sequence[str], values: Floats) -> None:
        key = tuple(sorted(names))
        self.values[key] = self.values.get(key, 0.0) + values

    def _all_sets(self, count: int) -> Plan:
        masks = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(np.bool_)
        inside = masks[:, list(combinations(range(count), self._order))].sum(axis=2)
        beside, others = masks.sum(axis=1)[:, None] - inside, count - self._order
        weights = (-1.0) ** (self._order - inside) / (others + 1) / special.comb(others, beside)
        size = len(self._weights)
        self._check_size(size * len(masks))
        matrix = sparse.csr_array(np.kron(self._weights[:, None], weights))
        return np.arange(size).repeat(len(masks)), np.tile(masks, (size, 1)), matrix

    def _drawn_orders(self, count: int) -> Plan:
        """Each background row takes on the columns one by one, in an order and its reverse."""
        random, size = np.random.default_rng(self._seed), len(self._weights)
        rows = np.tile(np.arange(size), copies := math.ceil(_LEAST_ORDERS / 2 / size))
        self._check_size(2 * len(rows) * (count + 1))
        ranks = random.permuted(np.tile(np.arange(count), (len(rows), 1)), axis=1)
        ranks = np.vstack([ranks, count - 1 - ranks])
        chains = ranks[:, None] < np.arange(count + 1)[:, None]
        before = np.arange(len(ranks))[:, None] * (count + 1) + ranks
        shares = np.tile(self._weights / (2 * copies), 2 * copies).repeat(count)
        places = np.append(before + 1, before), np.tile(np.arange(count), 2 * len(ranks))
        steps = sparse.csr_array((np.append(shares, -shares), places))
        return np.tile(rows, 2).repeat(count + 1), chains.reshape(-1, count), steps

    def _drawn_sets(self, count: int) -> Plan:
        """Each pair's second difference at a set and its complement, by Owen's extension.

        A set holds each column with a uniform probability. That and the background rows are drawn
        from equal strata.
        """
        random = np.random.default_rng(self._seed)
        draws = 2 * _ROWS_FOR_PAIRS if len(self._weights) > _ROWS_FOR_PAIRS else _LEAST_ORDERS
        rows = self._weights.cumsum()[:-1].searchsorted(
            (np.arange(draws) + random.random()) / draws
        )
        first, second = np.triu_indices(count, 1)
        size = 1 + count + len(first)
        self._check_size(2 * draws * size)
        chances = (random.permutation(draws) + random.random(draws)) / (2 * draws)
        sets = random.random((draws, count)) < chances[:, None]
        sets, singles = np.vstack([sets, ~sets]), np.eye(count, dtype=np.bool_)
        flips = np.vstack([np.zeros(count, np.bool_), singles, singles[first] | singles[second]])
        pairs = np.arange(len(first))
        corners = np.array([0 * pairs, 1 + count + pairs, 1 + first, 1 + second])
        signs = np.where(sets[:, first] == sets[:, second], 0.5, -0.5) / draws
        shares = signs[:, None] * np.c_[[1, 1, -1, -1]]
        places = size * np.arange(len(sets))[:, None, None] + corners
        matrix = sparse.csr_array((shares.ravel(), (places.ravel(), np.tile(pairs, 4 * len(sets)))))
        return np.tile(rows, 2).repeat(size), (sets[:, None] ^ flips).reshape(-1, count), matrix

    def _check_size(self, for_one: int) -> None:
        subject, noun = "This explanation", "made-up rows"
        check_limit(for_one, _MOST_FOR_ONE, subject, f"{noun} for each", "Lower max_rows.")
        check_limit(for_one * len(self._rows), _MOST_IN_ALL, subject, noun, _FEWER)

    def _evaluated(
        self, columns: Sequence[str], predict: Callable[[Frame], Floats], plan: Plan
    ) -> Floats:
        sources, masks, matrix = plan
        frames, count = (self._rows, self._background), len(self._rows)
        joined = {name: concatenate(name, [frame[name] for frame in frames]) for name in columns}
        step, results = max(_AT_ONCE // len(sources), 1), []
        for first in range(0, count, step):
            own = np.arange(first, min(first + step, count))[:, None]
            made_up = {
                name: joined[name].take(np.where(mask, own, count + sources).ravel())
                for name, mask in zip(columns, masks.T, strict=True)
            }
            frame = self._rows.take(own.repeat(len(sources))).assign(made_up)
            results.append(predict(frame).reshape(len(own), -1) @ matrix)
        return np.vstack(results)
