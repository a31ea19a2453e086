"""Scores, residuals, comparisons and calibration never take a censored row for an exact one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import distboost as db

LEFTS = {
    "right": "Surv(stop, event)",
    "left": 'Surv(floor, seen, type="left")',
    "interval": 'Surv(before, after, type="interval2")',
    "entry": "Surv(entry, stop, event)",
    "limits": "censored(y, left=1, right=4)",
    "truncated": "truncated(y, left=1, right=6)",
}


def simulate(n, seed, kind="right"):
    """A log-normal ``y``, and each way to record it."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=n)
    y, end = np.exp(1.5 * x + 0.5 * rng.normal(size=n)), rng.exponential(np.exp(0.5 + 2 * x))
    gap = rng.uniform(0.5, 2, n)
    data = pd.DataFrame({
        "x": x, "y": y, "stop": np.minimum(y, end), "event": y <= end,
        "floor": np.maximum(y, gap), "seen": y > gap, "entry": rng.uniform(0, 2, n),
        "before": gap * (y // gap), "after": np.where(y < 3 * gap, gap * (y // gap + 1), np.inf),
    })  # fmt: skip
    data["before"] = np.minimum(data.before, 3 * gap)
    kept = {"entry": data.entry < data.stop, "truncated": data.y.between(1, 6)}
    return data[kept.get(kind, data.y > 0)]


def fit(kind, family="LOGNO", n=4000):
    data = simulate(n, 0, kind)
    return db.BoostedGAMLSS.from_formula({"mu": f"{LEFTS[kind]} ~ x"}, data, family).fit()


@pytest.mark.parametrize("kind", LEFTS)
def test_scores_are_the_likelihood_and_residuals_are_standard_normal(kind):
    result, new = fit(kind), simulate(3000, 1, kind)
    scores = result.evaluate()
    assert scores.nll * result.nobs == pytest.approx(-result.llf)
    assert list(scores.index) == ["nll", "crps", "skill"][: 3 if kind == "limits" else 1]
    residuals = result.quantile_residuals(new)
    assert stats.kstest(residuals, "norm").pvalue > 0.01
    assert abs(np.corrcoef(residuals, new.x)[0, 1]) < 0.07
    assert stats.kstest(fit(kind, "EXP").quantile_residuals(new), "norm").pvalue < 1e-3
    with pytest.raises(ValueError, match="quantile_residuals"):
        _ = result.resid


@pytest.mark.parametrize(
    "left", ["censored(k, left=1, right=5)", "truncated(k, left=0)", "truncated(k, right=4)"]
)
def test_residuals_of_limited_counts(left):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"k": rng.poisson(3, 4000)})
    if left.startswith("truncated"):
        data = data[data.k > 0] if "left" in left else data[data.k <= 4]
    result = db.BoostedGAMLSS.from_formula(f"{left} ~ 1", data, "PO").fit()
    assert stats.kstest(result.quantile_residuals(), "norm").pvalue > 0.01


def test_a_censored_z_score_is_at_the_middle_of_its_probability():
    result = fit("right")
    rows = pd.DataFrame({"x": 0.5, "stop": 2.0, "event": [1, 0, np.nan]})
    below = result.get_distribution(rows[:1]).cdf(2)[0]
    expected = special.ndtri([below, (1 + below) / 2, np.nan])
    assert_allclose(result.predict(rows, "zscore"), expected)
    residuals = result.quantile_residuals(rows)
    assert residuals[1] > residuals[0]
    assert np.isnan(residuals[2])


@pytest.mark.parametrize("family", ["NO", "GA", "NBI"])
@pytest.mark.parametrize("y", [1.0, 3.0, 90.0])
def test_the_crps_under_limits_is_that_of_the_censored_distribution(family, y):
    data = simulate(300, 0).assign(y=lambda d: np.ceil(d.y))
    result = db.BoostedGAMLSS.from_formula("censored(y, left=1, right=5) ~ 1", data, family).fit()
    row = pd.DataFrame({"y": [y]})
    fitted = result.get_distribution(row)
    square = lambda t: (fitted.cdf(t)[0] - (y <= t)) ** 2  # noqa: E731
    expected = integrate.quad(square, 1, 5, points=[2, 3, 4])[0]
    assert result.evaluate(row).crps == pytest.approx(expected, rel=1e-6)


def test_compare_finds_the_family_and_refuses_a_distance():
    data, formula = simulate(1500, 0), {"mu": "Surv(stop, event) ~ x"}
    table = db.compare(formula, data, ["EXP", "WEI", "LOGNO"], cv=3)
    assert list(table.index) == ["LOGNO", "WEI", "EXP"]
    with pytest.raises(ValueError, match="censored or truncated"):
        db.compare(formula, data, ["WEI", "LOGNO"], score="crps")
    # Where every row is an interval, counts and measurements both give it a probability.
    counts = data.assign(before=np.ceil(data.y), after=np.ceil(data.y) + 2)
    assert db.compare(f"{LEFTS['interval']} ~ 1", counts, ["PO", "GA"], cv=2).nll.notna().all()


def test_tests_need_the_same_censoring():
    data = simulate(400, 0).assign(other=lambda d: d.event & (d.x > 0.2))

    def fitted(left, right, family="WEI"):
        formula = {"mu": f"{left} ~ {right}"}
        return db.BoostedGAMLSS.from_formula(formula, data, family).fit(select=False)

    full, small = fitted("Surv(stop, event)", "x"), fitted("Surv(stop, event)", "1")
    assert full.compare_lr_test(small).statistic == pytest.approx(2 * (full.llf - small.llf))
    assert full.vuong_test(fitted("Surv(stop, event)", "x", "EXP")).statistic > 5
    for left in ("stop", "Surv(stop, other)"):
        with pytest.raises(ValueError, match="censored and truncated alike"):
            full.compare_lr_test(fitted(left, "1"))


def test_screening_passes_the_variant_of_the_event_and_not_that_of_the_censoring():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.binomial(2, 0.4, (1500, 12))).add_prefix("snp").astype(np.int8)
    y, end = rng.exponential(np.exp(0.3 * data.snp3)), rng.exponential(np.exp(data.snp7 - 1.0))
    data = data.assign(stop=np.minimum(y, end), event=y <= end)
    model = db.BoostedGAMLSS.from_formula("Surv(stop, event) ~ .", data, "EXP")
    assert model.fit(screening=1).selected == {"mu": ["snp3"]}


@pytest.mark.parametrize(("kind", "slack"), [("right", 0.02), ("left", 0.02), ("interval", 0.035)])
def test_calibration_recovers_the_tails_of_a_wrong_family(kind, slack):
    plain, new = fit(kind, "EXP", 500), simulate(20_000, 2)
    calibrated = plain.calibrate(simulate(4000, 1))
    for result, is_right in ((plain, False), (calibrated, True)):
        lower, upper = result.get_distribution(new).interval(0.6)
        tails = np.array([np.mean(new.y < lower), np.mean(new.y > upper)])
        assert (np.abs(tails - 0.2).max() < slack) == is_right
    assert "4,000 rows" in calibrated.summary().as_text()
    assert calibrated.evaluate(new).nll < plain.evaluate(new).nll - 0.05


def test_calibration_leaves_a_right_fit_alone_beyond_the_follow_up():
    held = simulate(3000, 1).assign(stop=lambda d: d.y.clip(None, 2), event=lambda d: d.y < 2)
    plain = fit("right")
    own, before = (r.predict(held, ("survival", [1.5, 4])) for r in (plain.calibrate(held), plain))
    assert (own - before).abs().max().max() < 0.04


def test_calibration_refuses_rows_that_entered_late():
    result, held = fit("entry"), simulate(300, 1, "entry")
    with pytest.raises(ValueError, match="delayed entry"):
        result.calibrate(held)
    assert "300 rows" in result.calibrate(simulate(300, 1).assign(entry=0)).summary().as_text()


def test_centile_plots_mark_censored_rows():
    rows = pd.DataFrame({"x": [0.1, 0.2, 0.3], "before": [1, 2, 3], "after": [1, 2.5, np.inf]})
    panel = fit("interval").plot_centiles("x", data=rows).axes[0]
    exact, above, between = panel.collections[:3]
    assert_allclose(exact.get_offsets(), [[0.1, 1]])
    assert_allclose(above.get_offsets(), [[0.3, 3]])
    assert_allclose(between.get_segments(), [[[0.2, 2], [0.2, 2.5]]])


@pytest.mark.parametrize(
    ("left", "names"),
    [("censored(text)", 1), ("censored(text, left=1)", 1), ("censored(text, left=2)", 3)],
)
def test_a_value_reported_below_an_unstated_limit_has_no_crps(left, names):
    data = simulate(200, 0)
    data["text"] = data.y.round(2).astype(str).mask(data.y < 2, "<2")
    scores = db.BoostedGAMLSS.from_formula(f"{left} ~ x", data, "LOGNO").fit().evaluate()
    assert list(scores.index) == ["nll", "crps", "skill"][:names]


def test_screening_does_not_take_classes_for_numbers():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.binomial(2, 0.4, (600, 30))).add_prefix("snp").astype(np.int8)
    is_middle = rng.uniform(size=600) < 0.1 + 0.3 * data.snp3
    data["kind"] = np.where(is_middle, "b", rng.choice(["a", "c"], 600))
    result = db.BoostedGAMLSS.from_formula("kind ~ .", data, "MN").fit(screening=1)
    assert ["snp3"] in result.selected.values()
