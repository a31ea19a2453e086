"""Dates, times and durations as covariates."""

import datetime as dt
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import distboost as db

RNG = np.random.default_rng(0)
DAYS = RNG.integers(0, 730, 200)
#: 2020-01-01 is day 18,262, as R's as.numeric(as.Date("2020-01-01")) has it.
DATA = pd.DataFrame({
    "y": DAYS / 100 + np.sin(DAYS / 90) + RNG.normal(0, 0.1, 200), "k": 18_262.0 + DAYS,
    "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(DAYS, "D"),
    "start": pd.Timestamp("2020-01-01"), "wait": pd.to_timedelta(DAYS, "D"),
    "seen": pd.Timestamp("2020-01-01 12:00", tz="UTC") + pd.to_timedelta(DAYS, "D"),
})  # fmt: skip
DATA["seen"] = DATA.seen.dt.tz_convert("Pacific/Auckland")
CONTEXT = {"cut": dt.date(2021, 1, 1), "some": np.array(["2020-07-01", "2021-01-01"], "M8[ns]")}


def fit(right, data=DATA):
    return db.BoostedGAMLSS.from_formula({"mu": f"y ~ {right}"}, data, context=CONTEXT).fit()


@pytest.mark.parametrize(
    ("dated", "plain"),
    [
        ("day", "k"),
        ("as.numeric(day)", "k"),
        ("bbs(day)", "bbs(k)"),
        ("seen", "I(k + 0.5)"),
        ("wait", "I(k - 18262)"),
        ("I(day - start)", "I(k - 18262)"),
        ('I(day - "2020-01-01")', "I(k - 18262)"),
        ('as.numeric(wait, units="hours")', "I((k - 18262) * 24)"),
        ('difftime(day, start, units="weeks")', "I((k - 18262) / 7)"),
        ('I(day >= as.Date("2021-01-01"))', "I(k >= 18628)"),
        ("I(day >= cut)", "I(k >= 18628)"),
        ('I(wait > "100 days")', "I(k > 18362)"),
        ('bbs(day, knots=c("2020-07-01", "2021-01-01"))', "bbs(k, knots=c(18444, 18628))"),
        ("bbs(day, knots=some)", "bbs(k, knots=c(18444, 18628))"),
    ],
)
def test_a_date_is_its_number_of_days(dated, plain):
    right = fit(plain)
    assert right.selected["mu"]
    assert_allclose(fit(dated).params, right.params, 1e-7)


@pytest.fixture(scope="module")
def trend():
    return fit("bbs(day)")


@pytest.mark.parametrize(
    "form",
    [
        lambda day: day.dt.date,
        lambda day: day.astype("M8[s]"),
        lambda day: day.astype("category"),
        lambda day: day.dt.strftime("%Y-%m-%d"),
        lambda day: day.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        lambda day: day.dt.to_period("D"),
        lambda day: day.dt.date.astype("date32[pyarrow]"),
        lambda day: pl.from_pandas(day).cast(pl.Date),
    ],
)
def test_new_dates_may_have_any_type(trend, form):
    assert_allclose(trend.predict({"day": form(DATA.day)}), trend.predict(), 1e-12)


def test_one_row_and_a_missing_date(trend):
    assert trend.predict(DATA.iloc[3]).item() == pytest.approx(trend.predict()[3])
    assert trend.predict({"day": [pd.NaT, DATA.day[0]]}).isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("day", "message"),
    [
        (DATA.k, "'day' holds numbers, but held dates"),
        (DATA.wait, "'day' holds durations, but held dates"),
        (DATA.seen, "'day' holds dates with a time zone, but held dates without"),
        (DATA.day.dt.strftime("%d/%m/%Y"), "'day' must be numeric.*to_datetime"),
    ],
    ids=["numbers", "durations", "zone", "ambiguous text"],
)
def test_new_rows_that_count_something_else_are_refused(trend, day, message):
    with pytest.raises(ValueError, match=message):
        trend.predict({"day": day})


def test_messages_show_dates(trend):
    with pytest.warns(db.ExtrapolationWarning, match=f"range, {DATA.day.min():%Y-%m-%d} to"):
        trend.predict({"day": ["2030-01-01"]})


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("day ~ y", "'day' must be numeric here, but holds dates"),
        ("y ~ I(seen - day)", "mixes dates with and without a time zone"),
        ('y ~ I(day > "01/02/2021")', "Write one as '2021-03-31'"),
        ('y ~ difftime(day, start, units="years")', "units is one of 'secs'"),
    ],
)
def test_what_has_no_one_meaning_is_refused(read, formula, message):
    with pytest.raises(ValueError, match=message):
        read(formula, DATA)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA.day.astype(str).mask(DATA.index == 3, "2021-02-30"), "and also '2021-02-30'"),
        (DATA.day.astype(str).mask(DATA.index == 3, "unknown"), "and also 'unknown'"),
        (DATA.wait.astype(str), "to_timedelta"),
        ((DATA.wait / 7).astype(str), "to_timedelta"),
    ],
    ids=["no such day", "a word", "days", "days and hours"],
)
def test_text_that_cannot_be_read_is_shown(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("y ~ v", DATA.assign(v=text))


@pytest.mark.parametrize("mstop", [None, 300])
def test_a_cycle_of_the_time_of_day_has_24_hours(mstop):
    hours = 2 + DAYS % 20
    data = {"y": np.cos(hours * np.pi / 12) + DAYS % 7 / 100, "at": list(map(dt.time, hours))}
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ bbs(at, cyclic=TRUE)"}, data).fit(mstop)
    before, after = result.predict({"at": [dt.time(23, 59, 59), dt.time(0)]})
    assert before == pytest.approx(after, abs=1e-3)
    assert mstop or after == pytest.approx(1.03, abs=0.05)


def test_a_typed_time_is_in_the_zone_of_training(read):
    # Noon in UTC is 1:00 the next day in Auckland's summer, and midnight in its winter.
    rows = read('y ~ I(seen >= "2020-07-02 00:00")', DATA)
    elsewhere = rows.spec.new_rows({"seen": DATA.seen.dt.tz_convert("America/Lima")})
    assert rows.spec.terms[0].learner(elsewhere).codes.tolist() == (DAYS >= 182).tolist()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the process cannot change its zone")
def test_a_model_saved_in_one_zone_predicts_the_same_in_another(booster, tmp_path, monkeypatch):
    data = DATA.assign(local=pd.Series([t.to_pydatetime() for t in DATA.day], dtype=object))
    formula = 'y ~ local + seen + I(seen > "2021-01-01")'
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "Asia/Tokyo")
            time.tzset()
            result = booster.from_formula(formula, data).fit(20)
            right = result.predict()
            result.save(tmp_path / "model")
            patch.setenv("TZ", "America/Los_Angeles")
            time.tzset()
            data["seen"] = data.seen.dt.tz_convert("America/Los_Angeles")
            assert right.std() > 0.1
            assert_allclose(db.load(tmp_path / "model").predict(data), right, 1e-12)
    finally:
        time.tzset()
