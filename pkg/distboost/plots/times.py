"""Dates, durations and times of day along an axis."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost.plots.canvas import Words


def is_time(values: pd.Series | pd.Index) -> bool:
    return values.dtype.kind in "Mm" or _is_time_of_day(values)


def positions(values: pd.Series | pd.Index) -> Floats:
    """Matplotlib's numbers for dates, days for durations, hours for times; numbers as they are."""
    from matplotlib.dates import date2num

    if values.dtype.kind == "M":
        return date2num(pd.DatetimeIndex(pd.to_datetime(values, utc=True)).tz_convert(None))
    if values.dtype.kind == "m":
        return np.asarray(values / pd.Timedelta(days=1))
    if _is_time_of_day(values):
        return np.asarray(pd.to_timedelta(values.astype(str)) / pd.Timedelta(hours=1))
    return np.asarray(values, np.float64)


def mark_dates(axis: Any, values: pd.Series) -> None:
    """If these are dates, make it a date axis in their time zone.

    Call it before drawing: with new units, Matplotlib forgets the extent of images and points.
    """
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    if values.dtype.kind == "M":
        zone = values.dt.tz or datetime.timezone.utc
        axis.axis_date(zone)
        locator = AutoDateLocator(zone, minticks=3, maxticks=8)
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator, zone))


def axis_name(values: pd.Series, said: Words) -> str:
    name = said(str(values.name))
    if _is_time_of_day(values):
        return f"{name} (hour of the day)"
    return f"{name} (days)" if values.dtype.kind == "m" else name


def _is_time_of_day(values: pd.Series | pd.Index) -> bool:
    return values.dtype == object and pd.api.types.infer_dtype(values) == "time"
