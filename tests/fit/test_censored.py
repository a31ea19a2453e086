"""Fits to censored and truncated rows, against known truths and direct maximisation."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import distboost as db
from distboost.fit.stream import data as stream


def cohort(n, seed=0, end=6.0):
    """Weibull times with shape 2. Only x1 and x2 matter."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(-1, 1, (n, 5)), columns=[f"x{j + 1}" for j in range(5)])
    scale = np.exp(1 + 0.7 * data.x1 - 0.5 * data.x2)
    true, stop = scale * rng.weibull(2, n), rng.uniform(0, end, n)
    return data.assign(time=np.minimum(true, stop), event=true < stop), true, scale


def test_delayed_entry_is_the_direct_maximum():
    data, _, _ = cohort(400)
    data["entry"] = np.random.default_rng(1).uniform(0, 2, 400)
    data = data[data.time > data.entry]
    fit = db.BoostedGAMLSS.from_formula({"mu": "Surv(entry, time, event) ~ x1"}, data, "WEI")
    result = fit.fit(select=False)

    def risk(b):
        own = stats.weibull_min(np.exp(b[2]), scale=np.exp(b[0] + b[1] * data.x1))
        seen = np.where(data.event, own.logpdf(data.time), own.logsf(data.time))
        return (own.logsf(data.entry) - seen).sum()

    best = optimize.minimize(risk, [1, 0, 0.5], method="BFGS")
    np.testing.assert_allclose(result.params, best.x, atol=1e-4)
    assert result.llf == pytest.approx(-best.fun, abs=1e-6)


def test_splitting_a_follow_up_changes_nothing():
    data, _, _ = cohort(200)
    first = data.assign(entry=0.0, time=data.time / 3, event=False)
    halves = pd.concat([first, data.assign(entry=data.time / 3)], ignore_index=True)
    whole, split = (
        db.BoostedGAMLSS.from_formula(f"Surv({entry}time, event) ~ x1", own, "WEI").fit(
            select=False
        )
        for entry, own in (("", data), ("entry, ", halves))
    )
    np.testing.assert_allclose(split.params, whole.params, atol=1e-6)
    np.testing.assert_allclose(split.bse, whole.bse, rtol=1e-4)


def test_zero_truncated_counts_are_those_of_statsmodels():
    from statsmodels.discrete.truncated_model import TruncatedLFPoisson

    rng = np.random.default_rng(2)
    data = pd.DataFrame({"x": rng.normal(size=500)})
    data = data.assign(y=rng.poisson(np.exp(0.2 + 0.5 * data.x))).query("y > 0")
    result = db.BoostedGAMLSS.from_formula("truncated(y, left=0) ~ x", data, "PO").fit(select=False)
    expected = TruncatedLFPoisson.from_formula("y ~ x", data).fit(disp=False)
    np.testing.assert_allclose(result.params, expected.params, atol=1e-4)
    np.testing.assert_allclose(result.bse, expected.bse, rtol=1e-3)


@pytest.mark.parametrize(
    ("kind", "options", "limit"),
    [
        (db.BoostedGAMLSS, {}, 0.06),
        (db.BoostedGAMLSS, {"step": "optimal"}, 0.1),
        (db.BoostedSoftTrees, {}, 0.15),
        (db.SoftTree, {}, 0.15),
    ],
    ids=["joint", "small steps", "boosted trees", "one tree"],
)
def test_every_fit_finds_the_time_behind_the_censoring(kind, options, limit):
    """Taken as exact, these times would give a scale that is too small by 0.6 in the log."""
    data, _, scale = cohort(1500)
    result = kind.from_formula("Surv(time, event) ~ .", data, "WEI").fit(**options)
    errors = np.log(result.predict(data, "params")["mu"] / scale)
    assert np.sqrt(np.mean(errors**2)) < limit


@pytest.mark.parametrize("kind", [db.BoostedGAMLSS, db.BoostedSoftTrees])
def test_rare_events_are_no_outliers_in_any_unit(kind):
    data, _, _ = cohort(3000, end=0.7)
    assert 0.01 < data.event.mean() < 0.05
    scales = [
        kind.from_formula("Surv(time, event) ~ x1 + x2", data.assign(time=data.time * unit), "WEI")
        .fit()
        .predict(data, "params")["mu"]
        / unit
        for unit in (1, 1e18, 1e-18)
    ]
    np.testing.assert_allclose(scales[1:], [scales[0]] * 2, rtol=1e-2)


def test_intervals_from_visits_select_the_true_terms():
    data, true, _ = cohort(800)
    data = data.drop(columns=["time", "event"]).assign(lower=np.minimum(np.floor(true), 5))
    data["upper"] = np.where(true > 5, np.nan, np.ceil(true))
    result = db.BoostedGAMLSS.from_formula(
        "Surv(lower, upper, type='interval2') ~ .", data, "WEI"
    ).fit()
    assert result.selected == {"mu": ["x1", "x2"], "sigma": []}
    np.testing.assert_allclose(result.params[["mu-x1", "mu-x2"]], [0.7, -0.5], atol=0.08)


def test_zeros_below_a_limit_still_have_their_mass():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.uniform(-1, 1, 2000)})
    data["y"] = db.family("ZAGA")(np.exp(1 + 0.5 * data.x), 0.5, 0.3).rvs(random_state=rng)
    result = db.BoostedGAMLSS.from_formula("censored(y, left=1) ~ x", data, "ZAGA").fit()
    assert result.selected == {"mu": ["x"], "sigma": [], "nu": []}
    assert result.predict(data, "params")["nu"].mean() == pytest.approx(0.3, abs=0.04)


def test_a_group_without_events_is_reported(summary_of):
    data, _, _ = cohort(300)
    data["arm"] = np.where(~data.event & (np.arange(300) % 3 == 0), "b", "a")
    result = db.BoostedGAMLSS.from_formula("Surv(time, event) ~ x1 + arm", data, "WEI").fit()
    assert "always right-censored at 'arm[b]'" in summary_of(result)


def test_open_ends_are_kept_in_a_streamed_file(tmp_path, monkeypatch, summary_of):
    data, _, scale = cohort(4000)
    data = data.assign(upper=data.time.where(data.event)).drop(columns="event")
    data.loc[:5, "upper"] = data.upper.fillna(np.inf)
    data.to_parquet(tmp_path / "rows.parquet")
    monkeypatch.setattr(stream, "part_rows", lambda _: 2000)
    formula = "Surv(time, upper, type='interval2') ~ ."
    result = db.BoostedSoftTrees.from_formula(formula, tmp_path / "rows.parquet", "WEI").fit()
    assert result.nobs == 4000
    assert abs(np.log(result.predict(data, "params")["mu"] / scale).mean()) < 0.1
    assert f"right-censored in {(~np.isfinite(data.upper)).sum():,} rows" in summary_of(result)


@pytest.fixture(scope="module")
def dropouts():
    """Those who would die early also leave early."""
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, 3000))
    pair = db.Copula("gumbel", ("WEI", "WEI"))(np.exp(1 + x), 2, np.exp(1 - z), 1.5, 2.5)
    times = pair.rvs(random_state=rng)
    return pd.DataFrame({"time": times.min(1), "event": times[:, 0] < times[:, 1], "x": x, "z": z})


def test_dependent_censoring_removes_the_bias(dropouts, tmp_path):
    family = db.Copula("gumbel", ("WEI", "WEI"), censoring="dependent")
    result = db.BoostedGAMLSS.from_formula("Surv(time, event) ~ x + z", dropouts, family).fit()
    alone = db.BoostedGAMLSS.from_formula("Surv(time, event) ~ x + z", dropouts, "WEI").fit()
    assert result.params["mu1-1"] == pytest.approx(1, abs=0.04)
    assert alone.params["mu-1"] > 1.1
    result.save(tmp_path / "model")
    loaded = db.load(tmp_path / "model")
    assert loaded.model.family == family != db.Copula("gumbel", ("WEI", "WEI"))
    assert loaded.evaluate(dropouts)["nll"] == pytest.approx(-result.llf / len(dropouts))


def test_dependent_censoring_under_independence_is_the_two_fits(dropouts):
    def llf(left, family):
        return db.BoostedGAMLSS.from_formula(f"{left} ~ x", dropouts, family).fit(select=False).llf

    family = db.Copula("independence", ("WEI", "LOGNO"), censoring="dependent")
    apart = llf("Surv(time, event)", "WEI") + llf("Surv(time, !event)", "LOGNO")
    assert llf("Surv(time, event)", family) == pytest.approx(apart, abs=1e-6)


@pytest.mark.parametrize(
    "left", ["time", "Surv(time, event) + Surv(z, event)", "Surv(time, event, type='left')"]
)
def test_dependent_censoring_takes_one_right_censored_time(dropouts, left):
    family = db.Copula("frank", ("WEI", "WEI"), censoring="dependent")
    with pytest.raises(ValueError, match="takes one right-censored response"):
        db.BoostedGAMLSS.from_formula(f"{left} ~ x", dropouts, family)
