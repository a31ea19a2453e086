"""Three ways to grow trees beside a joint fit. Each gives a column of out-of-fold predictions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from distboost._arrays import Floats
from distboost._util.runtime import Tick
from distboost.data import Labels, Rows
from distboost.data.rows import feature_frame
from distboost.families.roles import SCALE, roles
from distboost.fit.joint.effects import term_values
from distboost.fit.joint.pair_trees import WorkingRows, pair_trees
from distboost.fit.joint.run import Run
from distboost.fit.trees.cross_fit import cross_fit
from distboost.fit.trees.start import RobustStart, robust_start
from distboost.records.forest import Forest

#: A column pays if its score statistic is above this.
_LEAST_Z = 3.0
#: That statistic is below the root of the number of rows or groups.
_LEAST_UNITS = 10


@dataclass(frozen=True, eq=False)
class Column:
    forest: Forest
    #: Out of fold. A row of weight zero is in no fold, and has the prediction of all.
    values: Floats

    @classmethod
    def sum(cls, columns: Sequence[Column], slopes: Floats) -> Column:
        pairs = list(zip(columns, slopes, strict=True))
        forests = [replace(own.forest, value=by * own.forest.value) for own, by in pairs]
        return cls(Forest.join(forests), np.sum([by * own.values for own, by in pairs], axis=0))


#: Columns, each with its predictor.
Found = Iterator[tuple[int, Column]]


class Residuals:
    """What a fit leaves to the trees of one term."""

    def __init__(self, fitted: Run, term: int, threads: int, tick: Tick) -> None:
        problem, bounds = fitted.problem, fitted.start.bounds
        self._fitted, self._threads, self._tick = fitted, threads, tick
        self._inputs, self._used = problem.trees[term], np.flatnonzero(problem.weights)
        groups = None if problem.groups is None else Labels(problem.groups.codes, (), "category")
        frame = feature_frame(self._inputs.features, problem.n_rows)
        weights = problem.weights / problem.weights.max()
        rows = Rows(frame, problem.response, weights, fitted.out["eta"], groups)
        self._rows = rows = rows.take(self._used).without_lone_group()
        # Once a scale has vanished, the residuals are rounding error.
        is_exact = (rows.offsets.max(axis=0) <= bounds[:, 2])[roles(problem.family) == SCALE].any()
        self._is_open = rows.units.count >= _LEAST_UNITS and not (
            is_exact and getattr(problem.family, "continuous", False)
        )
        floor = fitted.start.floor
        self._start = RobustStart(np.zeros(len(bounds)), bounds, floor, floor)
        _, self._scores, self._curvatures = self._start.derivatives(
            problem.family.likelihood(bounds), rows.response, rows.offsets, rows.weights
        )

    def pays(self, k: int, column: Column) -> bool:
        """By its score as a line in predictor k, with a variance that is robust and clustered."""
        values, curvatures = column.values[self._used], self._curvatures[:, k]
        centred = values - curvatures @ values / (curvatures.sum() or 1)
        sums = np.bincount(self._rows.units.codes, self._scores[:, k] * centred)
        return bool(sums.sum() > _LEAST_Z * np.linalg.norm(sums))

    def edf(self, k: int, column: Column) -> float:
        """Of a column that is in the fit: how much better its trees fit the rows that they saw."""
        rows, weights = self._rows, self._fitted.problem.weights
        seen = column.forest.predict(
            rows.features, self._inputs.ranges, (len(rows), 1), self._threads
        )
        optimism = self._scores[:, k] @ (seen[:, 0] - column.values[self._used])
        return max(float(optimism * weights.max() / self._fitted.unit), 0.0)

    def of_pairs(self, parameters: Sequence[int]) -> Found:
        """`pair_trees`, which finds weak interactions of two features."""
        rows = self._rows
        for k in parameters if self._is_open else ():
            own = self._scores[:, k], self._curvatures[:, k]
            if found := pair_trees(
                WorkingRows(rows.features, self._inputs.ranges, rows.units, *own)
            ):
                yield k, self._column(*found)

    def boosted(self, parameters: Sequence[int]) -> Found:
        """From the fit, which finds jumps and interactions of many features."""
        if parameters and self._is_open:
            yield from self._boost(self._rows, parameters, self._start)

    def boosted_anew(self, parameters: Sequence[int]) -> Found:
        """In place of the terms within the trees' columns, whose effects then guide the splits."""
        problem, rows = self._fitted.problem, self._rows
        eta = rows.offsets.copy(order="F")
        for (k, j), coefficients in self._fitted.coefficients.items():
            if k in parameters and j in self._inputs.within:
                effect = term_values(problem, (k, j), coefficients[:, None])[self._used, 0]
                eta[:, k] -= effect - np.average(effect, weights=rows.weights)
        return self._boost(replace(rows, offsets=eta), parameters, None)

    def _boost(self, rows: Rows, parameters: Sequence[int], start: RobustStart | None) -> Found:
        family, ranges, threads = self._fitted.problem.family, self._inputs.ranges, self._threads
        features = tuple(range(len(ranges)))
        usable = tuple(features * (k in parameters) for k in range(len(family.parameters)))
        start = start or robust_start(family, rows, ranges, usable, threads)
        forest, values = cross_fit(family, rows, ranges, usable, start, threads, self._tick)
        for k in np.unique(forest.parameter[forest.size > 0]).tolist():
            yield k, self._column(forest.take(forest.parameter == k, ranges), values[:, k])

    def _column(self, forest: Forest, out_of_fold: Floats) -> Column:
        forest = replace(forest, parameter=np.zeros_like(forest.parameter))
        values, inputs = np.zeros((self._fitted.problem.n_rows, 1)), self._inputs
        if len(self._used) < len(values):
            values = forest.predict(inputs.features, inputs.ranges, (len(values), 1), self._threads)
        values[self._used, 0] = out_of_fold
        return Column(forest, values[:, 0])
