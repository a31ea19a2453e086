"""What a model remembers of a column, so that effects can be drawn without the data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats
from distboost._util.limits import MAX_LEVELS
from distboost._util.messages import quoted
from distboost._util.saved import Added, require
from distboost.data.columns import Column, Labels, Numbers, is_empty, labels_from
from distboost.data.frame import Frame
from distboost.data.tallies import Tally
from distboost.data.times import Clock


@dataclass(frozen=True)
class NumberSummary:
    """The mean and median are weighted. A saved model may have forgotten the mean."""

    kind: Literal["number"]
    mean: float | None
    median: float
    min: float
    max: float
    clock: Added[Clock | None] = None

    def validate(self) -> None:
        require(self.min <= self.median <= self.max, "median")


@dataclass(frozen=True)
class FactorSummary:
    kind: Literal["factor"]
    levels: tuple[str, ...]
    commonest: str

    def validate(self) -> None:
        require_levels(self.levels)
        require(self.commonest in self.levels, "commonest")


ColumnSummary = NumberSummary | FactorSummary


def require_levels(levels: tuple[str, ...]) -> None:
    require(0 < len(set(levels)) == len(levels) <= MAX_LEVELS, "levels")


@dataclass(frozen=True, eq=False, kw_only=True)
class _TalliedNumbers(Numbers):
    tally: Tally

    def labels(self) -> Labels:
        own = super().labels()
        return own if self.tally.bins else cast(Labels, summarised(own, self.tally))


@dataclass(frozen=True, eq=False, kw_only=True)
class _TalliedLabels(Labels):
    tally: Tally


def summarised(column: Column, tally: Tally) -> Column:
    """The same values, whose mean, median or shares are to be those of the tally."""
    if not tally.count:
        return column
    kind = _TalliedLabels if isinstance(column, Labels) else _TalliedNumbers
    return kind(**vars(column), tally=tally)


def level_shares(column: Labels, weights: Floats | None) -> Floats:
    if isinstance(column, _TalliedLabels):
        known, weights = column.tally.values.labels(), column.tally.weights
        column = labels_from(known.codes, known.levels, column.levels, known.origin)
    totals = np.bincount(column.codes + 1, weights, len(column.levels) + 1)[1:]
    return totals / (totals.sum() or 1.0)


def summarise_labels(column: Labels, weights: Floats | None) -> FactorSummary:
    commonest = column.levels[int(level_shares(column, weights).argmax())]
    return FactorSummary("factor", column.levels, commonest)


def summarise_numbers(column: Numbers, weights: Floats | None) -> NumberSummary:
    """Summarise the values that are present. ``weights`` is None if they are all equal.

    The median is always one of the values, the lower of two, so it is valid as a level too.
    """
    values, missing = column.values, column.missing()
    if missing is not None:
        values, weights = values[~missing], None if weights is None else weights[~missing]
    if weights is not None and not weights.any():
        weights = None
    if values.dtype == np.int8:
        values, weights = _tally(values, weights)
    elif weights is None:
        values = np.sort(values)
    else:
        order = np.argsort(values)
        values, weights = values[order], weights[order]
    if weights is None:
        mean, median = (values / len(values)).sum(), values[(len(values) - 1) // 2]
    else:
        running = weights.cumsum()
        mean = values @ (weights / running[-1])
        median = values[running.searchsorted(running[-1] / 2)]
    if isinstance(column, _TalliedNumbers):
        mean, median = column.tally.mean, column.tally.quantiles(np.array([0.5]))[0]
    low, high = float(values[0]), float(values[-1])
    return NumberSummary("number", float(mean), float(median), low, high, column.clock)


def check_clocks(
    summaries: Mapping[str, ColumnSummary], frame: Frame, names: Iterable[str]
) -> None:
    """Refuse new rows in which these columns count something else than they did in training."""
    for name in names:
        summary, column = summaries.get(name), frame[name]
        if not isinstance(summary, NumberSummary):
            continue
        values = column.as_values() if isinstance(column, Labels) else column
        if values is None:
            continue
        old, new = summary.clock, values.clock
        if (old and old.kind) == (new and new.kind) or is_empty(values):
            continue
        advice = ""
        if old and new and old.is_date and new.is_date:
            advice = (
                f" Say which zone they are in, as with .dt.tz_localize({old.zone!r})."
                if old.kind == "instant"
                else " Convert them to the zone of training, then use .dt.tz_localize(None)."
            )
        raise ValueError(
            f"Column {quoted(name)} holds {new.noun if new else 'numbers'}, but held "
            f"{old.noun if old else 'numbers'} in training.{advice}"
        )


def _tally(values: NDArray[np.int8], weights: Floats | None) -> tuple[Floats, NDArray[Any]]:
    """Each value from the least to the greatest, and its total weight."""
    low, high = int(values.min()), int(values.max())
    grid = np.arange(low, high + 1.0)
    if weights is None and high - low < 8:
        # Comparing bytes is many times faster than bincount, which widens them first.
        return grid, np.array([np.count_nonzero(values == k) for k in range(low, high + 1)])
    return grid, np.bincount(values.astype(np.intp) - low, weights)
