"""Made-up rows: some columns run over a grid, while the others are held still."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import MAX_POINTS, as_list, checked_count, checked_names
from distboost._util.messages import ExtrapolationWarning, quoted, suggestion
from distboost.data import Column, Frame, Labels, Numbers, level_name, tidy
from distboost.data.genotypes.genome import GENOME, MeanGenome
from distboost.data.times import Clock
from distboost.formula import ModelSpec
from distboost.records import FitRecord
from distboost.terms import Factor, Term, columns_of


class Covariates:
    """What a specification knows of its columns, and the values that a user gave in ``at``.

    A number column has levels if one of ``terms`` takes it as a factor.
    """

    def __init__(
        self, spec: ModelSpec, at: Mapping[str, Any] | None, terms: Sequence[Term] | None = None
    ) -> None:
        if not isinstance(at, Mapping | pd.Series | None):
            raise TypeError(f'at must be a dict such as {{"age": 30}}, not {at!r}')
        self._summaries: dict[str, Any] = spec.column_summaries
        self._trials = trial_columns(spec)
        self._factors = _factors(spec.terms if terms is None else terms)
        self._levels = {n: own.levels for n, own in self._summaries.items() if own.kind == "factor"}
        self._levels |= {name: factor.levels for name, factor in self._factors.items()}
        given = {} if at is None else dict(at)
        self.given = {name: self._checked(name, _values(given[name])) for name in given}

    def __contains__(self, name: str) -> bool:
        return name in self._summaries or name in self._trials

    def require(self, name: str) -> None:
        checked_names([name], [*self._summaries, *self._trials], "covariate")

    def has_levels(self, name: str) -> bool:
        return name in self._levels

    def clock(self, name: str) -> Clock | None:
        """What the column's numbers count, if it holds dates, durations or times of day."""
        return None if name in self._levels else getattr(self._summaries.get(name), "clock", None)

    def shown(self, grid: pd.DataFrame) -> pd.DataFrame:
        """The grid as a table has it: with dates, durations and times in place of their numbers."""
        grid = grid.copy()
        for name in grid:
            if (clock := self.clock(name)) and pd.api.types.is_float_dtype(grid[name]):
                grid[name] = clock.index(grid[name])
        return grid

    def span(self, name: str, points: int) -> pd.Index:
        """The values given for a column, or else its levels or points across its range."""
        points = checked_count("points", points, 2)
        if name in self.given:
            return self.given[name]
        checked_names([name], list(self._summaries), "covariate")
        if name in self._levels:
            return _categories(self._levels[name], name)
        summary = self._summaries[name]
        return pd.Index(np.unique(np.linspace(summary.min, summary.max, points)), name=name)

    def from_reference(self, name: str) -> pd.Index:
        """A column's levels, with the one that a categorical listed first in front."""
        levels, first = self._levels[name], getattr(self._factors.get(name), "reference", 0)
        return _categories((levels[first], *levels[:first], *levels[first + 1 :]), name)

    def landmarks(self, name: str) -> pd.Index:
        """As `span`, but a number takes only its least, median and greatest value."""
        values = self.span(name, 2)
        if name in self.given or name in self._levels:
            return values
        return pd.Index(np.unique([*values, self._summaries[name].median]), name=name)

    def typical_row(self, means: bool = False) -> Frame:
        """One row of medians, or of those ``means`` that are known, and commonest levels."""

        def read(name: str) -> Column:
            summary = self._summaries[name]
            typical = summary.median if self._is_number(name) else summary.commonest
            if means and name not in self._levels and summary.mean is not None:
                typical = summary.mean
            return self._column(name, pd.Index([typical]))

        return Frame(self._summaries, read, pd.RangeIndex(1))

    def check_range(self, record: FitRecord) -> None:
        """Warn of given values that lie where the fit says little."""
        for name, values in self.given.items():
            if name in self._summaries and name not in self._levels:
                record.check_range(self.cross(product([values]), self.typical_row()))

    def hold(self, rows: Frame, free: Sequence[str | None]) -> Frame:
        """The rows with the given values put in, but for those of the ``free`` columns."""
        held = [values for name, values in self.given.items() if name not in free]
        for values in held:
            if len(values) > 1:
                raise ValueError(
                    f"at gives {len(values):,} values for {quoted(values.name)}, which is held "
                    "still here and so takes one."
                )
        return self.cross(product(held), rows) if held else rows

    def cross(self, grid: pd.DataFrame, rows: Frame) -> Frame:
        """All the rows at the grid's first point, then at its second, and so on."""
        points, positions = np.divmod(np.arange(len(grid) * len(rows)), len(rows))
        columns = {name: self._column(name, pd.Index(grid[name])).take(points) for name in grid}
        return rows.take(positions).assign(columns)

    def _column(self, name: str, values: pd.Index) -> Column:
        if name == GENOME:
            return MeanGenome(np.zeros(len(values)))
        if self._is_number(name):
            numbers = np.asarray(values, dtype=object).astype(np.float64)
            return Numbers(numbers, clock=self.clock(name))
        codes, levels = pd.factorize(values)
        is_boolean = set(self._summaries[name].levels) <= {"False", "True"}
        if is_boolean:
            return Labels(np.asarray(values == "True", np.int32), ("False", "True"), "boolean")
        return Labels(codes.astype(np.int32), tuple(levels), "category")

    def _is_number(self, name: str) -> bool:
        return name not in self._summaries or self._summaries[name].kind == "number"

    def _checked(self, name: str, values: list[Any]) -> pd.Index:
        self.require(name)
        if name in self._levels and values:
            levels = dict.fromkeys(tidy(level_name(value)) for value in values)
            factor = self._factors.get(name)
            knows = set(self._levels[name]).__contains__ if factor is None else factor.knows
            for level in (level for level in levels if not knows(level)):
                advice = suggestion(level, self._levels[name], "levels")
                raise ValueError(f"Column {quoted(name)} has no level {quoted(level)}. {advice}")
            return _categories(tuple(levels), name)
        if clock := self.clock(name):
            values = [clock.number(value) for value in values]
        numbers = np.asarray(pd.to_numeric(pd.Series(values), errors="coerce"), np.float64)
        if not values or not np.isfinite(numbers).all():
            raise ValueError(f"at must give finite numbers for {quoted(name)}, not {values[:5]}.")
        return pd.Index(np.unique(numbers), name=name)


def trial_columns(spec: ModelSpec) -> tuple[str, ...]:
    return columns_of(*filter(None, (outcome.trials for outcome in spec.outcomes)))


def predictors_on_grid(record: FitRecord, rows: Frame) -> Floats:
    """Without a warning: the corners of our own grid may leave the range of a ratio."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExtrapolationWarning)
        return record.linear_predictors(rows)


def product(axes: Sequence[pd.Index]) -> pd.DataFrame:
    """Each combination of the axes' values; the last axis runs fastest."""
    size = math.prod(map(len, axes))
    if size > MAX_POINTS:
        names = " by ".join(quoted(axis.name) for axis in axes)
        raise ValueError(
            f"The grid of {names} has {size:,} points; the limit is {MAX_POINTS:,}. "
            "Ask for fewer points, or give fewer values in at."
        )
    return pd.MultiIndex.from_product(list(axes)).to_frame(index=False)


def labelled(grid: pd.DataFrame, values: Mapping[str, Any]) -> pd.DataFrame:
    """The grid's columns and then the values. A covariate yields its name with a trailing _."""
    names: list[str] = []
    for name in grid.columns:
        while name in values or name in names:
            name += "_"
        names.append(name)
    return pd.concat([grid.set_axis(names, axis=1), pd.DataFrame(values, grid.index)], axis=1)


def _values(given: Any) -> list[Any]:
    """As `as_list`, which would turn an array of nanoseconds into plain numbers."""
    is_time = isinstance(given, np.ndarray) and given.dtype.kind in "Mm"
    return list(given.ravel()) if is_time else as_list(given)


def _categories(levels: tuple[str, ...], name: str) -> pd.Index:
    return pd.CategoricalIndex(levels, levels, name=name)


def _factors(terms: Sequence[Term]) -> dict[str, Factor]:
    """Each column's factor of fewest levels. A map may have regions that the data lack."""
    factors: dict[str, Factor] = {}
    for factor in (variable for term in terms for variable in term.variables):
        if isinstance(factor, Factor) and factor.is_of_column:
            (name,) = columns_of(factor.node)
            factors[name] = min(factors.get(name, factor), factor, key=lambda own: len(own.levels))
    return factors
