"""The spelling of censored and truncated responses, and the refusal of bad ones."""

import io

import numpy as np
import pandas as pd
import pytest

import distboost as db

INF = np.inf
NAN = np.nan


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    time, end = np.exp(1 + 0.5 * x) * rng.weibull(2, 200), rng.uniform(1, 6, 200)
    data = pd.DataFrame({"time": np.minimum(time, end), "event": time < end, "x": x})
    return data.set_axis([f"p{i}" for i in range(200)])


def model(left, data, family="WEI", **options):
    return db.BoostedGAMLSS.from_formula({"mu": f"{left} ~ x"}, data, family, **options)


def ends(left, family="NO", **columns):
    size = len(next(iter(columns.values())))
    own = model(left, pd.DataFrame(columns).assign(x=np.arange(size)), family)
    (seen,) = own.family.observed(own._data.rows.response)
    return seen


@pytest.mark.parametrize(
    ("left", "change"),
    [
        ("Surv(time, e)", lambda d: d.event.astype(int)),
        ("Surv(time, e)", lambda d: d.event + 1),
        ("Surv(time, e)", lambda d: d.event.astype("Float64")),
        ("Surv(time, e)", lambda d: d.event.astype("boolean")),
        ("Surv(time, e)", lambda d: (d.event + 1).astype("category")),
        ("Surv(time, e)", lambda d: d.event.map({True: "TRUE", False: "FALSE"})),
        ("Surv(time, e == 2)", lambda d: np.where(d.event, 2, np.arange(200) % 2)),
        ("Surv(time, e == 'dead')", lambda d: d.event.map({True: "dead", False: "alive"})),
        ("Surv(time, !e)", lambda d: ~d.event),
        ("Surv(event=e, time=time, type='right')", lambda d: d.event),
        ("Surv(0, time, e)", lambda d: d.event),
        ("Surv(time, e, type='interval2')", lambda d: d.time.where(d.event)),
        ("Surv(time, e, type='interval2')", lambda d: d.time.where(d.event, INF)),
        ("Surv(2 * time / 2, 2 * e / 2, type='interval2')", lambda d: d.time.where(d.event, INF)),
        ("Surv(time, time, e, type='interval')", lambda d: d.event.astype(int)),
        ("censored(time, right=e)", lambda d: d.time.where(~d.event)),
        ("censored(time, left=-Inf, right=e)", lambda d: d.time.where(~d.event, INF)),
        ("truncated(Surv(time, e), left=0)", lambda d: d.event),
    ],
)
def test_spellings_of_right_censoring_agree(trial, left, change):
    expected = model("Surv(time, event)", trial).fit(select=False)
    found = model(left, trial.assign(e=change(trial))).fit(select=False)
    assert found.nobs == 200
    np.testing.assert_allclose(found.params, expected.params, rtol=1e-6)
    assert found.llf == pytest.approx(expected.llf, abs=1e-9)


def test_durations_are_days(trial):
    spans = trial.assign(time=pd.to_timedelta(trial.time, unit="D"))
    fits = [model("Surv(time, event)", own).fit(select=False) for own in (trial, spans)]
    assert fits[1].llf == pytest.approx(fits[0].llf, abs=1e-6)


def test_open_and_equal_ends():
    seen = ends(
        "Surv(a, b, type='interval2')",
        a=[1, NAN, -INF, 2, 3, 4, NAN],
        b=[1, 2, 3, NAN, INF, 6, NAN],
    )
    assert seen.lower.tolist() == [1, -INF, -INF, 2, 3, 4]
    assert seen.upper.tolist() == [1, 2, 3, INF, INF, 6]


def test_left_censoring():
    seen = ends("Surv(y, e, type='left')", y=[1.0, 2, 3], e=[1, 0, 1])
    assert (seen.lower.tolist(), seen.upper.tolist()) == ([1, -INF, 3], [1, 2, 3])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("left", ["censored(y, left=0.1)", "censored(log(y), log(0.1))"])
def test_a_value_at_its_limit_is_censored_in_any_precision(left, dtype):
    seen = ends(left, y=np.array([0.1, 0.05, 0.3, 0.7], dtype))
    assert seen.exact.tolist() == [False, False, True, True]
    assert seen.upper[0] == seen.upper[1]


def test_a_limit_includes_itself_for_counts():
    y = np.random.default_rng(1).poisson(3, 100)
    data = pd.DataFrame({"y": np.minimum(y, 4), "x": np.arange(100.0)})
    data["low"], data["high"] = np.where(y <= 1, 0, y), np.maximum(y, 1)
    top = model("censored(y, right=4)", data, "PO").fit(select=False)
    frozen = top.get_distribution(data)
    assert top.llf == pytest.approx(np.where(y >= 4, frozen.logsf(3), frozen.logpmf(y)).sum())
    bottom = model("Surv(low, high, type='interval2')", data, "PO").fit(select=False)
    frozen = bottom.get_distribution(data)
    assert bottom.llf == pytest.approx(np.where(y <= 1, frozen.logcdf(1), frozen.logpmf(y)).sum())


def test_limits_as_a_laboratory_reports_them():
    seen = ends("censored(y)", y=["<0.5", "1.25", "< .2", ">=9", "3", None, "≤1", ">1e2"])
    np.testing.assert_allclose(seen.lower, [-INF, 1.25, -INF, 9, 3, -INF, 100])
    np.testing.assert_allclose(seen.upper, [0.5, 1.25, 0.2, INF, 3, 1, INF])
    counts = ends("censored(y)", "PO", y=["<2", "<=2", "4", ">5", ">=5"])
    assert np.floor(counts.upper[:2]).tolist() == [1, 2]
    assert np.floor(counts.lower[3:]).tolist() == [5, 4]
    with pytest.raises(ValueError, match=r"'y' is neither .* index 1\. It is 'ND'"):
        ends("censored(y)", y=["<0.5", "ND", "2"])
    with pytest.raises(ValueError, match=r"write censored\(y\)"):
        ends("y", y=["<0.5", "1.5", "2.5", "0.7"])


def test_a_dot_leaves_out_the_columns_of_the_response(trial):
    data = trial.assign(entry=trial.time / 2, limit=100 + trial.x)
    own = db.BoostedGAMLSS.from_formula(
        "truncated(Surv(entry, time, event), right=limit) ~ .", data, "WEI"
    )
    assert own.exog_names == ["x"]


def test_the_codes_of_training_hold_for_new_rows_and_saved_models(trial):
    coded = trial.assign(event=trial.event + 1)
    file = io.BytesIO()
    model("Surv(time, event)", coded).fit().save(file)
    loaded = db.load(io.BytesIO(file.getvalue()))
    censored = coded[coded.event == 1]
    expected = -loaded.get_distribution(censored).logsf(censored.time).mean()
    assert loaded.evaluate(censored)["nll"] == pytest.approx(expected)
    with pytest.raises(ValueError, match="1 stands for censoring and 2 for an event"):
        loaded.evaluate(trial.astype({"event": int}))
    for rows in (trial, trial[trial.event]):
        assert loaded.evaluate(rows)["nll"] == loaded.evaluate(coded.loc[rows.index])["nll"]


def test_new_rows_of_a_laboratory_need_no_limit_among_them(trial):
    text = trial.assign(time=[f"{t:.3f}" if t > 1 else "<1" for t in trial.time])
    result, rows = model("censored(time)", text).fit(), text[trial.time > 1]
    expected = -result.get_distribution(rows).logpdf(rows.time.astype(float)).mean()
    assert result.evaluate(rows)["nll"] == pytest.approx(expected)


def test_infinite_ends_go_through_arithmetic():
    given = {"a": [0, 1, 2, 3], "b": [1, 2, INF, 4]}
    for left, lower, upper in [
        ("-b, -a", [-1, -2, -INF, -4], [0, -1, -2, -3]),
        ("a, pmin(b, 5)", [0, 1, 2, 3], [1, 2, 5, 4]),
        ("log(a), log(b)", [-INF, *np.log([1, 2, 3])], np.log(given["b"])),
    ]:
        seen = ends(f"Surv({left}, type='interval2')", **given)
        np.testing.assert_allclose([seen.lower, seen.upper], [lower, upper], atol=1e-300)
    seen = ends("censored(log(a), left=log(0.5))", **given)
    assert (seen.lower[0], seen.upper[0]) == (-INF, np.log(0.5))
    with pytest.raises(ValueError, match=r"'log\(a\)' is infinite.* index 0"):
        ends("censored(log(a), right=1)", **given)


def with_cell(data, column, value):
    data = data.astype({column: object if isinstance(value, str) else float})
    data.loc[["p7", "p90"], column] = value
    return data


@pytest.mark.parametrize(
    ("left", "change", "message"),
    [
        ("Surv(time, b, type='interval2')", lambda d: with_cell(d.assign(b=d.time), "b", 1e-9),
         "reversed: 'time' is above 'b' in 2 rows, first at index 'p7'"),
        ("Surv(a, time, event)", lambda d: with_cell(d.assign(a=0), "a", 99),
         "exit 'time' is before the entry 'a' in 2 rows, first at index 'p7'"),
        ("Surv(time, event)", lambda d: with_cell(d, "event", 2),
         "codes of 'event' are ambiguous.* 2 rows, first at index 'p7'.*event == 2"),
        ("Surv(time, event)", lambda d: with_cell(d, "event", -9), "'event' are ambiguous"),
        ("Surv(time, e)", lambda d: d.assign(e=d.event.map({True: "dead", False: "alive"})),
         "event 'e' is text.*index 'p0'.*e == 'dead'"),
        ("Surv(time, e == 'dead')", lambda d: with_cell(d.assign(e="dead"), "e", "Dead"),
         "'e' is 'Dead' and not 'dead' in 2 rows, first at index 'p7'"),
        ("Surv(event, time)", lambda d: d, "The event comes last"),
        ("Surv(time, event)", lambda d: d.assign(event=0), "'event' marks none.*index 'p0'"),
        ("Surv(time, event == 3)", lambda d: d, "needs an event.*right-censored"),
        ("censored(time, left=99)", lambda d: d, "needs an event.*left-censored"),
        ("censored(time, left=3, right=2)", lambda d: d, "left limit is not below the right"),
        ("truncated(time, right=50)", lambda d: with_cell(d, "time", 99),
         "'time' lies outside the limits of its truncation in 2 rows, first at index 'p7'"),
        ("Surv(time, event)", lambda d: with_cell(with_cell(d, "time", -99), "event", 0),
         "'time' is censored outside the support"),
        ("Surv(time, event)", lambda d: with_cell(with_cell(d, "time", 0), "event", 1),
         "outside the support.*left-censored there"),
        ("Surv(time, event)", lambda d: d.assign(time=pd.Timestamp("2020-01-01")), "holds dates"),
        ("Surv(time, event, type='mstate')", lambda d: d, "is none of"),
        ("Surv(time, event, origin=1)", lambda d: d, "is none of"),
        ("Surv(event=event)", lambda d: d, "is none of"),
        ("censored(time)", lambda d: d, "left=, right= or both"),
        ("censored(time, left=lod)", lambda d: d, "no column 'lod'"),
        ("censored(Surv(time, event), left=1)", lambda d: d, "censored twice"),
        ("log(Surv(time, event))", lambda d: d, "a whole response"),
    ],
)  # fmt: skip
def test_bad_responses_are_refused(trial, left, change, message):
    with pytest.raises(ValueError, match=message):
        model(left, change(trial))


def test_a_truncation_excludes_its_left_limit():
    with pytest.raises(ValueError, match="equals its left limit"):
        ends("truncated(y, left=1)", "PO", y=[1, 2, 3, 5])


def test_the_summary_counts_each_kind(trial, summary_of):
    text = summary_of(model("Surv(time, event)", trial.assign(event=trial.event + 1)).fit())
    events = trial.event.sum()
    assert f"exactly in {events} rows, right-censored in {200 - events} rows" in text
    assert "2 is an event" in text
