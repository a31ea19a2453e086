"""Dates, times and durations as numbers, and back. Nothing here reads the machine's time zone."""

from __future__ import annotations

import datetime
import numbers
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._arrays import Floats
from distboost._util.messages import quoted

DATE_TYPES = (datetime.date, np.datetime64)
DURATION_TYPES = (datetime.timedelta, np.timedelta64)
TIME_TYPES = (*DATE_TYPES, *DURATION_TYPES, datetime.time, pd.Period)

_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d)(?::?(?P<minutes>\d\d))?"
_ISO_DATE = re.compile(
    rf"(?P<day>\d{{4}}-\d\d-\d\d)"
    rf"(?:(?P<time>[T ]\d\d:\d\d(?::\d\d(?:\.\d{{1,9}})?)?) ?(?P<offset>Z|{_OFFSET})?)?",
    re.ASCII,
)
#: As NumPy, pandas and Python print one.
_DURATION = re.compile(r"-?\d{1,19} (?:days?|(?:nano|micro|milli)?seconds)\b[ ,+\d:.]*", re.ASCII)
_MICROSECONDS = {"days": 86_400_000_000, "hours": 3_600_000_000}
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_NOUNS = {
    "date": "dates without a time zone",
    "instant": "dates with a time zone",
    "duration": "durations",
    "time": "times of day",
}


@dataclass(frozen=True)
class Clock:
    """What a column's numbers count: days since 1970, days of a duration, or the hour of the day.

    An "instant" is a date with a time zone. It is counted in UTC, and shown in its ``zone``.
    """

    kind: Literal["date", "instant", "duration", "time"]
    zone: str = "UTC"

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "instant")

    @property
    def unit(self) -> str:
        return "hours" if self.kind == "time" else "days"

    @property
    def noun(self) -> str:
        return _NOUNS[self.kind]

    def index(self, values: Any) -> pd.Index:
        """The dates, durations or times that these numbers stand for, to the microsecond."""
        values = np.asarray(values, np.float64)
        fraction, whole = np.modf(np.nan_to_num(values))
        size = _MICROSECONDS[self.unit]
        ticks = whole.astype(np.int64) * size + np.rint(fraction * size).astype(np.int64)
        spans = np.where(np.isnan(values), np.timedelta64("NaT", "us"), ticks.astype("m8[us]"))
        if self.kind == "duration":
            return pd.TimedeltaIndex(spans)
        dates = pd.DatetimeIndex(spans.view("M8[us]"))
        if self.kind == "instant":
            return dates.tz_localize("UTC").tz_convert(_time_zone(self.zone))
        return dates if self.is_date else pd.Index(dates.time, dtype=object)

    def names(self, values: Any) -> list[str]:
        texts = map(str, self.index(values))
        return [text.removesuffix(" 00:00:00") for text in texts]

    def show(self, value: float) -> str:
        """For a message, to the second."""
        seconds = _MICROSECONDS[self.unit] / 1e6
        return self.names([round(value * seconds) / seconds])[0]

    def number(self, value: Any) -> float:
        """A value that the user gave. A date without a time zone is taken in the column's."""
        if isinstance(value, numbers.Real) and not isinstance(value, TIME_TYPES):
            return float(value)
        if (found := read_times([self._parsed(value)])) and found[1].kind == self.kind:
            return float(found[0][0])
        example = {"duration": "3 days", "time": "14:30"}.get(self.kind, "2021-03-31")
        raise ValueError(
            f"{quoted(value)} cannot be compared with {self.noun}. Write one as {example!r}."
        )

    def localised(self, text: str) -> str:
        """An ISO date with this zone's offset, if it has none. Other text stays as it is."""
        match = _ISO_DATE.fullmatch(text)
        if self.kind != "instant" or not match or match["offset"]:
            return text
        # Where clocks go back, a time occurs twice; like Python, this takes the first.
        local = pd.Timestamp(text).to_pydatetime().replace(tzinfo=_time_zone(self.zone))
        return local.isoformat(" ")

    def validate(self) -> None:
        _time_zone(self.zone)

    def _parsed(self, value: Any) -> Any:
        with suppress(ValueError):
            if self.is_date:
                return self.localised(str(value))
            if isinstance(value, str) and self.kind == "time":
                return datetime.time.fromisoformat(value)
            # pandas would take a bare number for nanoseconds.
            if isinstance(value, str) and re.search("[A-Za-z:]", value):
                return pd.Timedelta(value)
        return value


def days(values: NDArray[Any]) -> Floats:
    """From datetime64 or timedelta64, with the same result in every resolution."""
    if np.datetime_data(values.dtype)[0] not in _PER_SECOND:
        values = values.astype(f"{values.dtype.kind}8[us]")
    per_day = 86_400 * _PER_SECOND[np.datetime_data(values.dtype)[0]]
    whole, rest = np.divmod(values.astype(np.int64), per_day)
    return np.where(np.isnat(values), np.nan, whole + rest / per_day)


def read_time_array(values: Any) -> tuple[Floats, Clock]:
    """From a NumPy or pandas array whose type is of dates or durations."""
    if getattr(values.dtype, "tz", None) is not None:
        present = values[~values.isna()]
        clock = Clock("instant", _zone_name(present[0]) if len(present) else "UTC")
        return days(np.asarray(values.tz_convert(None))), clock
    return days(np.asarray(values)), Clock("date" if values.dtype.kind == "M" else "duration")


def read_times(values: Sequence[Any]) -> tuple[Floats, Clock] | None:
    """From objects or ISO 8601 dates, none missing. None unless they are all of one kind."""
    if all(isinstance(value, DURATION_TYPES) for value in values):
        spans = [pd.Timedelta(value).to_timedelta64() for value in values]
        return days(np.array(spans, "m8[us]")), Clock("duration")
    if all(isinstance(value, datetime.time) and value.tzinfo is None for value in values):
        ticks = [((t.hour * 60 + t.minute) * 60 + t.second) * 10**6 + t.microsecond for t in values]
        return np.array(ticks) / _MICROSECONDS["hours"], Clock("time")
    matches = []
    for value in values:
        text = str(value.start_time if isinstance(value, pd.Period) else value).strip()
        if not (match := _ISO_DATE.fullmatch(text)):
            return None
        matches.append(match)
    if len({match["offset"] is None for match in matches}) > 1:
        return None
    try:
        local = np.array([match["day"] + (match["time"] or "") for match in matches], "M8[us]")
        if matches[0]["offset"] is None:
            return days(local), Clock("date")
        zone = _zone_name(pd.Timestamp(values[0]))
    except ValueError:
        return None
    offsets = np.array([_minutes(match) for match in matches], "m8[m]")
    return days(local - offsets), Clock("instant", zone)


def time_text(value: Any) -> str:
    """A date, a time or a duration as it would be typed in a formula."""
    if isinstance(value, DURATION_TYPES):
        return str(pd.Timedelta(value))
    return str(pd.Timestamp(value) if isinstance(value, np.datetime64) else value)


def standard_spelling(level: str) -> str | None:
    """One text for all spellings of a date, an instant or a duration; None for other text."""
    found = None
    if _ISO_DATE.fullmatch(level):
        found = read_times([level])
    elif _DURATION.fullmatch(level):
        with suppress(ValueError, OverflowError):
            found = read_times([pd.Timedelta(level)])
    return None if found is None else Clock(found[1].kind).names(found[0])[0]


def _minutes(offset: re.Match[str]) -> int:
    minutes = 60 * int(offset["hours"] or 0) + int(offset["minutes"] or 0)
    return -minutes if offset["sign"] == "-" else minutes


def _zone_name(instant: pd.Timestamp) -> str:
    """Its name in the time zone database, as zoneinfo or pytz has it, or else its offset."""
    name = getattr(instant.tzinfo, "key", None) or getattr(instant.tzinfo, "zone", None)
    return name or (instant.strftime("%z")[:5] if instant.utcoffset() else "UTC")


def _time_zone(name: str) -> datetime.tzinfo:
    if offset := re.fullmatch(_OFFSET, name):
        return datetime.timezone(datetime.timedelta(minutes=_minutes(offset)))
    return datetime.timezone.utc if name == "UTC" else ZoneInfo(name)
