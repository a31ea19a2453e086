"""Trees of two levels on a grid of gates, for the pairs of features that interact most.

Boosting learns a weak, smooth interaction only in part. Here all pairs are screened, as by Lou et
al. (2013). All products of a pair's gates are then fitted together under a ridge, with what each
feature does alone projected out.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import linalg

from distboost._arrays import Bools, Floats, Ints
from distboost.data.folds import Units
from distboost.records.forest import Forest

_MOST_GATES, _MOST_LEVELS = 8, 12
#: Of a gate, in distances between its neighbours: from a step to nearly a line.
_WIDTHS = (0.25, 1.0, 4.0)
#: The screen takes this many smooth directions of each of this many features.
_DIRECTIONS, _MOST_FEATURES = 4, 200
_SCREENED_ROWS, _SCREENED_VALUES = 50_000, 3_000_000
#: The search ends after so many pairs in all, or so many in a row that do not pay.
_MOST_PAIRS, _PATIENCE = 30, 3
_FOLDS, _LONGEST_FOLD = 10, 20_000
#: Prior variances of the first direction, over its sampling variance.
_SIGNALS = np.geomspace(0.1, 1e7, 65)


@dataclass(frozen=True, eq=False)
class WorkingRows:
    """Rows of positive weight, with the weighted scores and curvatures of one predictor."""

    features: list[Floats]
    ranges: Floats
    units: Units
    scores: Floats
    curvatures: Floats

    def gates(self, feature: int, width: float) -> Forest:
        """Trees of one split, each of which gives its gate's share in a column of its own."""
        values, levels = self.features[feature], int(self.ranges[feature, 2])
        values = values[:: 1 + len(values) // _SCREENED_ROWS]
        if levels:
            counts = np.bincount(values.astype(np.intp), minlength=levels)
            common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            centres, widths = np.zeros(len(common)), np.ones(len(common))
            shares = 255 * (common[:, None] == np.arange(levels + 2))
        else:
            ends = _gate_ends(values, self.ranges[feature, :2])
            # A tail's last value is no guide to where its rows are.
            gaps = np.minimum(np.diff(ends), 2 * np.median(np.diff(ends)))
            centres = ends[:-1] + gaps / 2
            centres[0] = ends[1] - gaps[0] / 2
            widths, shares = np.maximum(width * gaps, np.finfo(float).tiny), np.zeros(0)
        count = len(centres)
        return Forest(
            parameter=np.arange(count, dtype=np.int32), size=np.ones(count, np.int32),
            value=np.tile([0.0, 1.0], count), leaf=np.zeros(count, np.int32),
            feature=np.full(count, feature, np.int32), centre=centres, width=widths,
            missing=np.full(count, 0.5), gain_share=np.ones(count),
            shares=shares.astype(np.uint8).ravel(),
        )  # fmt: skip

    def shares(self, gates: Forest, rows: Ints) -> Floats:
        """A column for each of the `gates`."""
        own, unread = int(gates.feature[0]), np.zeros(len(rows))
        features = [self.features[j][rows] if j == own else unread for j in range(len(self.ranges))]
        return gates.predict(features, self.ranges, (len(rows), len(gates.size)), 1)


def _gate_ends(values: Floats, limits: Floats) -> Floats:
    """Quantiles of the rows or, if ties leave too few of those, of the distinct values."""
    shares, distinct = np.linspace(0, 1, _MOST_GATES + 1), np.unique(values)
    ends = np.unique(np.quantile(values, shares, method="lower"))
    if len(ends) <= _MOST_GATES // 2 or len(distinct) <= len(shares):
        ends = np.unique(np.quantile(distinct, shares, method="nearest"))
    return ends if len(ends) > 1 else limits


def pair_trees(rows: WorkingRows) -> tuple[Forest, Floats] | None:
    """One Newton step, and its values out of fold; None if no pair pays for its search."""
    if not (rows.scores @ rows.scores > 0 and rows.curvatures.sum() > 0):
        return None
    size, random = len(rows.scores), np.random.default_rng(0)
    count = min(max(_FOLDS, size // _LONGEST_FOLD), rows.units.count)
    order, ends = rows.units.deal(
        [rows.units.count * (i + 1) // count for i in range(count)], random
    )
    folds = np.split(order, ends[:-1])
    sample = min(_SCREENED_ROWS, _SCREENED_VALUES // min(len(rows.ranges), _MOST_FEATURES))
    ranked = _ranked_pairs(rows, random.permutation(size)[:sample])
    forests, total, misses = [], np.zeros(size), 0
    for pair in ranked[:_MOST_PAIRS]:
        grid = max((_Grid(rows, pair, width, folds) for width in _WIDTHS), key=lambda g: g.evidence)
        values = grid.out_of_fold()
        # Heavy tails and related rows make the evidence too sure.
        spread = np.square(np.bincount(rows.units.codes, rows.scores * values)).sum()
        expected = grid.dispersion * (rows.curvatures @ values**2)
        discount = expected / spread if spread > expected else 1.0
        if discount * grid.evidence > np.log(len(ranked)) + 2 and rows.scores @ values > 0:
            forests.append(grid.forest())
            total, misses = total + values, 0
            rows = replace(rows, scores=rows.scores - rows.curvatures * values)
        elif (misses := misses + 1) == _PATIENCE:
            break
    return (Forest.join(forests), total) if forests else None


def _ranked_pairs(rows: WorkingRows, sample: Ints) -> list[tuple[int, int]]:
    """By robust score tests of the products of their first one, two or four directions."""
    scores, weights = rows.scores[sample], rows.curvatures[sample] / rows.curvatures[sample].sum()
    features = np.flatnonzero(rows.ranges[:, 1] - rows.ranges[:, 0] + rows.ranges[:, 2])
    if len(features) < 2:
        return []
    if len(features) > _MOST_FEATURES:
        # Whatever interacts makes the size of the scores vary.
        sizes = np.abs(scores) - weights * np.abs(scores).sum()
        signs = [
            np.square(sizes @ _directions(rows, j, sample, weights)).sum()
            for j in features.tolist()
        ]
        features = np.sort(features[np.argsort(signs)[-_MOST_FEATURES:]])
    blocks = [_directions(rows, j, sample, weights) for j in features.tolist()]
    columns, ends = np.hstack(blocks), np.cumsum([own.shape[1] for own in blocks])
    sums, squares = columns.T @ (columns * scores[:, None]), columns**2 * np.abs(scores[:, None])
    variances = squares.T @ squares
    statistics = np.divide(sums**2, variances, out=np.zeros_like(sums), where=variances > 0)
    owners = np.searchsorted(ends, np.arange(len(sums)), side="right")
    places = np.arange(len(sums)) - np.append(0, ends)[owners]
    places[rows.ranges[features[owners], 2] > 0] = 0
    best = np.full((len(features),) * 2, -np.inf)
    for most in (1, 2, _DIRECTIONS):
        members = ((owners == np.arange(len(features))[:, None]) & (places < most)).astype(float)
        df = np.maximum(np.outer(members.sum(axis=1), members.sum(axis=1)), 1)
        # Wilson and Hilferty's Normal score of a chi-squared statistic, which cannot underflow.
        root = np.cbrt(members @ statistics @ members.T / df)
        best = np.maximum(best, (root - 1 + 2 / (9 * df)) / np.sqrt(2 / (9 * df)))
    pairs = sorted(combinations(range(len(features)), 2), key=lambda pair: -best[pair])
    return [(int(features[a]), int(features[b])) for a, b in pairs]


def _directions(rows: WorkingRows, feature: int, sample: Ints, weights: Floats) -> Floats:
    """The principal components of a feature's gates, the smoothest first."""
    shares = rows.shares(rows.gates(feature, 1.0), sample)
    shares -= weights @ shares
    values, vectors = np.linalg.eigh(shares.T @ (shares * weights[:, None]))
    kept = np.flatnonzero(values > 1e-9)[::-1][: None if rows.ranges[feature, 2] else _DIRECTIONS]
    return shares @ vectors[:, kept]


class _Grid:
    """A pair's ridge regression. Its columns are the constant, the gates and their products."""

    def __init__(
        self, rows: WorkingRows, pair: tuple[int, int], width: float, folds: list[Ints]
    ) -> None:
        self._rows, self._folds = rows, folds
        self._gates = first, second = [rows.gates(j, width) for j in pair]
        self._alone = alone = 1 + len(first.size) + len(second.size)
        grams, sums = [], []
        for fold, columns in self._columns():
            sums.append(rows.scores[fold] @ columns)
            columns *= np.sqrt(rows.curvatures[fold])[:, None]
            grams.append(columns.T @ columns)
        gram = np.sum(grams, axis=0)
        explained = linalg.pinvh(gram[:alone, :alone], rtol=1e-11) @ gram[:alone, alone:]
        pure = np.vstack([-explained, np.eye(len(gram) - alone)])
        values, vectors = np.linalg.eigh(pure.T @ gram @ pure)
        is_kept = values > max(1e-7 * values[-1], 1e-11 * gram[0, 0])
        values, self._basis = values[is_kept], pure @ vectors[:, is_kept]
        self._grams = self._basis.T @ np.array(grams) @ self._basis
        self._sums = np.array(sums) @ self._basis
        self.dispersion = float(np.sum(rows.scores**2) / rows.curvatures.sum())
        largest = values.max(initial=1e-300)
        signals = _SIGNALS[:, None] * values / largest
        squares = self._sums.sum(axis=0) ** 2 / (values * self.dispersion)
        evidence = (squares * signals / (1 + signals) - np.log1p(signals)).sum(axis=1) / 2
        self.evidence, self._ridge = float(evidence.max()), largest / _SIGNALS[evidence.argmax()]

    def out_of_fold(self) -> Floats:
        values = np.empty(len(self._rows.scores))
        for number, (fold, columns) in enumerate(self._columns()):
            values[fold] = columns @ self._solve(np.arange(len(self._folds)) != number)
        return values

    def forest(self) -> Forest:
        """For each gate of the first feature and each of the second, a tree of these two."""
        first, second = self._gates
        sizes, values = (len(first.size), len(second.size)), self._solve(slice(None))
        constant, own, other = np.split(values[: self._alone], [1, 1 + sizes[0]])
        # The splits are the first gate, and then the second on its left and on its right.
        a, b = np.indices(sizes).reshape(2, -1)
        left = np.full(len(a), constant / len(a))
        right, rise = left + own[a] / sizes[1], other[b] / sizes[0]
        leaves = np.column_stack([left, right, left + rise, right + rise + values[self._alone :]])
        gates, splits = Forest.join(self._gates), np.column_stack([a, *[sizes[0] + b] * 2]).ravel()
        tables = [row for own in self._gates for row in own.shares.reshape(len(own.size), -1)]
        return Forest(
            parameter=np.zeros(len(a), np.int32), size=np.full(len(a), 3, np.int32),
            value=leaves.ravel(), leaf=np.tile(np.array([0, 0, 1], np.int32), len(a)),
            feature=gates.feature[splits], centre=gates.centre[splits], width=gates.width[splits],
            missing=gates.missing[splits], gain_share=np.tile([0.5, 0.25, 0.25], len(a)),
            shares=np.concatenate([tables[i] for i in splits]),
        )  # fmt: skip

    def _solve(self, folds: Bools | slice) -> Floats:
        gram = self._grams[folds].sum(axis=0) + self._ridge * np.eye(self._basis.shape[1])
        return self._basis @ np.linalg.solve(gram, self._sums[folds].sum(axis=0))

    def _columns(self) -> Iterator[tuple[Ints, Floats]]:
        for fold in self._folds:
            first, second = (self._rows.shares(gates, fold) for gates in self._gates)
            products = (first[:, :, None] * second[:, None]).reshape(len(fold), -1)
            yield fold, np.hstack([np.ones((len(fold), 1)), first, second, products])
