"""The observations that curves and contours are drawn over."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost.data import Column, Frame, Numbers, tidy
from distboost.diagnostics.grid import Covariates
from distboost.formula import ModelSpec
from distboost.formula.proportions import response_as_given
from distboost.terms import columns_of


def responses_if_any(spec: ModelSpec, frame: Frame) -> pd.DataFrame | None:
    """Of two responses, the ends of each in turn; or None if the rows have covariates only."""
    if not has_responses(spec, frame):
        return None
    return pd.concat(_ends(spec, frame), axis=1).dropna()


def has_responses(spec: ModelSpec, frame: Frame) -> bool:
    return all(name in frame for name in columns_of(*spec.response_nodes))


def observed_values(spec: ModelSpec, frame: Frame | None, name: str) -> pd.Series:
    """A column's numbers or dates in the rows that count; none if there is no such column."""
    column = frame[name] if frame is not None and name in frame else None
    if frame is None or not isinstance(column, Numbers):
        return pd.Series(np.zeros(0))
    values = column.floats()
    values = values[np.isfinite(values) & (spec.weights(frame) > 0)]
    return pd.Series(column.clock.index(values) if column.clock else values)


def rows_at(spec: ModelSpec, frame: Frame, at: Mapping[str, Any] | None) -> Frame:
    """The rows that have the levels named in ``at``. Numbers, which few rows match, are ignored."""
    covariates = Covariates(spec, at)
    for name, levels in covariates.given.items():
        if covariates.has_levels(name) and name in frame:
            frame = frame.take(pd.Index(_level_names(frame[name])).isin(levels))
    return frame


def observed_along(
    spec: ModelSpec, frame: Frame, x: str, by: str | None, groups: pd.Series | None
) -> pd.DataFrame:
    """``x``, ``response``, its ``lower`` and ``upper`` end, and the nearest ``group``."""
    covariates, values = Covariates(spec, None), _numbers(frame[x])
    table = covariates.shown(pd.DataFrame({x: values})).set_axis(["x"], axis=1)
    if by is not None and groups is not None:
        column, clock = frame[by], covariates.clock(by)
        if clock or (isinstance(column, Numbers) and pd.api.types.is_float_dtype(groups)):
            shown = groups.drop_duplicates().sort_values()
            centres = np.array([clock.number(each) for each in shown] if clock else shown)
            values = _numbers(column)
            nearest = shown.iloc[np.searchsorted((centres[1:] + centres[:-1]) / 2, values)]
            table["group"] = nearest.reset_index(drop=True).mask(np.isnan(values))
        else:
            table["group"] = _level_names(column)
    pairs = zip(spec.response_names, _ends(spec, frame), strict=True)
    tables = [table.assign(**ends, response=name) for name, ends in pairs]
    return pd.concat(tables, ignore_index=True).dropna()


def _numbers(column: Column) -> Floats:
    if isinstance(column, Numbers):
        return column.floats()
    values = column.as_values()
    return np.full(len(column.codes), np.nan) if values is None else values.floats()


def _level_names(column: Column) -> Any:
    labels = column.labels()
    return np.array([*map(tidy, labels.levels), None])[labels.codes]


def _ends(spec: ModelSpec, frame: Frame) -> list[pd.DataFrame]:
    """Of each response, ``lower`` and ``upper``: equal if it is exact, NaN if it does not count."""
    tables, counts = [], spec.weights(frame) > 0
    for y, seen in zip(response_as_given(spec, frame).T, spec.observed(frame), strict=True):
        ends = np.where(seen.exact, y, [seen.lower, seen.upper])
        ends[:, ~counts | np.isnan(y)] = np.nan
        tables.append(pd.DataFrame(ends.T, columns=["lower", "upper"]))
    return tables
