import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from bed_reader import to_bed
from numpy.testing import assert_allclose
from scipy import special, stats

import distboost as db

LIMITS = ["estimate", "lower", "upper"]


def whole(formula, data, family="NO", **options):
    return db.BoostedGAMLSS.from_formula(formula, data, family, **options).fit(select=False)


@pytest.fixture(scope="module")
def data(simulate):
    data, rng = simulate(300), np.random.default_rng(1)
    mean = np.exp(0.5 + data.x1 + 0.2 * (data.g == "b"))
    data["old"], data["w"] = rng.integers(0, 2, 300), rng.integers(1, 4, 300)
    return data.assign(count=rng.poisson(mean), event=rng.binomial(1, mean / (2 + mean)))


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(3)
    person, week = np.repeat(np.arange(40), 5), np.tile(np.arange(5.0), 40)
    eta = rng.normal(0, 0.7, 40)[person] + (0.2 + rng.normal(0, 0.2, 40)[person]) * week
    data = pd.DataFrame({"id": person.astype(str), "week": week, "count": rng.poisson(np.exp(eta))})
    return data.assign(y=rng.normal(eta, 0.3))


def test_ratios_are_the_exponentiated_coefficients(data):
    rates, peer = (
        whole("count ~ x1 + g", data, "PO"),
        smf.poisson("count ~ x1 + g", data).fit(disp=0),
    )
    table = rates.contrast(["g", "x1"], comparison="ratio")
    assert list(table.contrast) == ["b / a", "c / a", "(x1 + 1) / x1"]
    assert_allclose(table[["lower", "upper"]], np.exp(peer.conf_int()[1:]), rtol=1e-3)
    for own in (table, rates.contrast(["g", "x1"]), rates.contrast(["g", "x1"], ("above", 3))):
        assert_allclose(stats.norm.isf(own.pvalue / 2), peer.tvalues[1:].abs(), rtol=2e-3)
    odds, peer = whole("event ~ x1 + g", data, "BI"), smf.logit("event ~ x1 + g", data).fit(disp=0)
    table = odds.contrast("g", comparison="odds_ratio", over="typical")
    assert_allclose(table[["lower", "upper"]], np.exp(peer.conf_int()[1:3]), rtol=1e-3)


def test_an_average_risk_difference_is_statsmodels(data):
    formula = "event ~ x1 + old"
    peer = smf.logit(formula, data).fit(disp=0).get_margeff(dummy=True)
    (row,) = whole(formula, data, "BI").contrast("old").itertuples()
    assert row.contrast == "1 - 0"
    assert_allclose([row.estimate, row.se], [peer.margeff[1], peer.margeff_se[1]], rtol=2e-3)
    assert_allclose([row.lower, row.upper], peer.conf_int()[1], atol=0.1 * row.se)


def test_subgroups_and_held_values_are_tests_of_the_interaction(data):
    result = whole({"mu": "y ~ x1 * g", "sigma": "~ 1"}, data)
    peer = smf.ols("y ~ x1 * g", data).fit()
    table = result.contrast({"x1": [1, -1]}, by="g")
    expected = peer.t_test(-2 * np.column_stack([np.zeros((3, 3)), np.ones(3), np.eye(3)[:, 1:]]))
    assert (list(table.g), table.contrast[0]) == (["a", "b", "c"], "(-1) - 1")
    assert_allclose(table[["lower", "upper"]], expected.conf_int(), atol=0.03 * table.se[0])
    table = result.contrast({"g": "pairwise"}, at={"x1": [0, 1]})
    assert list(table.contrast[::2]) == ["b - a", "c - a", "c - b"]
    assert_allclose(table.estimate[[0, 2]], peer.params[1:3], rtol=1e-3)
    assert table.pvalue[2] == pytest.approx(peer.pvalues.iloc[2], rel=0.02)


def test_simultaneous_pairs_are_tukeys(data):
    data = data.groupby("g").head(80)
    table = whole({"mu": "y ~ g", "sigma": "~ 1"}, data).contrast(
        {"g": "pairwise"}, interval="simultaneous"
    )
    expected = stats.studentized_range.ppf(0.95, 3, 237) / np.sqrt(2)
    assert_allclose((table.upper - table.estimate) / table.se, expected, rtol=0.015)


def test_weights_count_as_copies(data):
    copies = data.loc[data.index.repeat(data.w)]
    tables = [
        result.contrast("g", ("above", 2))[LIMITS]
        for result in (whole("count ~ x1 + g", *own, **kw) for own, kw in [
            ((data, "PO"), {"weights": "w"}), ((copies, "PO"), {})])
    ]  # fmt: skip
    assert_allclose(*tables, atol=1e-4)


def test_selection_leaves_no_p_value(joint_fit, normal_data):
    table = joint_fit.contrast(["x1", "x4"]).set_index("term")
    assert table.pvalue.isna().all()
    assert table.lower["x1"] < 2 < table.upper["x1"]
    assert table.estimate["x4"] == 0
    assert np.isnan(table.lower["x4"])
    formula = {"mu": "y ~ keep(x3) + x1 + bbs(x2)", "sigma": "~ x3"}
    result = db.BoostedGAMLSS.from_formula(formula, normal_data).fit()
    table = result.contrast("x3", ["mean", "median", ("quantile", 0.9)])
    assert_allclose(table.pvalue, [result.pvalues["mu-x3"]] * 2 + [np.nan], rtol=1e-4)


def test_a_ratio_to_what_may_be_zero_is_unbounded(data):
    result = whole({"mu": "x4 ~ old", "sigma": "~ 1"}, data)
    assert result.conf_int().loc["mu-1"].prod() < 0
    table = result.contrast("old", comparison="ratio")
    assert (table.lower[0], table.upper[0]) == (-np.inf, np.inf)


def test_predictions_with_and_without_random_effects(visits):
    formula = "count ~ keep(week) + brandom(id) + brandom(id, by=week)"
    result, new = whole(formula, visits, "PO"), pd.DataFrame({"week": [0.0, 4.0]})
    typical = np.exp(result.params["mu-1"] + result.params["mu-week"] * new.week)
    assert_allclose(result.predict(new, random_effects=False), typical)
    marginal = result.predict(new, random_effects="marginal")
    assert_allclose(marginal, result.predict(new.assign(id="stranger")))
    mean = result.get_prediction(new[1:], random_effects="marginal")
    # A mean over rows is searched on draws of the effects, and one row's by quadrature.
    drawn = result.get_prediction(new.iloc[[1, 1]], random_effects="marginal", average=True)
    assert_allclose(drawn.conf_int(), mean.conf_int(), rtol=2e-3)
    assert (marginal > typical).all()
    table = result.contrast({"week": [0, 4]})
    assert table.estimate[0] == pytest.approx(marginal.diff()[1])
    curve = result.marginal_effect("week", at={"week": [0, 4]}, random_effects=False)
    assert_allclose(curve.value, typical)
    assert_allclose(np.log(curve[["lower", "upper"]].iloc[0]), result.conf_int().loc["mu-1"])


def test_a_contrast_is_the_populations(visits):
    formula = {"mu": "y ~ week + brandom(id) + brandom(id, by=week)", "sigma": "~ 1"}
    result = whole(formula, visits)
    slopes = [np.polyfit(own.week, own.y, 1)[0] for _, own in visits.groupby("id")]
    assert result.contrast("week").se[0] == pytest.approx(stats.sem(slopes), rel=0.1)
    assert result.contrast("week", random_effects=True).se[0] < stats.sem(slopes) / 2
    assert result.contrast("week", by="id").estimate.std() > 0.1


@pytest.mark.parametrize("plots", ["block:arm", "interaction(block, arm)"])
def test_a_treatment_of_whole_plots_is_judged_against_the_plots(plots):
    rng, plot = np.random.default_rng(4), np.arange(96) // 6
    trial = pd.DataFrame({"block": (plot // 2).astype(str), "arm": np.array(["a", "b"])[plot % 2]})
    trial["y"] = rng.normal(0, 4, 8)[plot // 2] + rng.normal(0, 2, 16)[plot] + rng.normal(size=96)
    result = whole({"mu": f"y ~ arm + brandom(block) + brandom({plots})"}, trial)
    means = trial.pivot_table("y", "block", "arm")
    found = result.contrast("arm").iloc[0]
    assert found.se == pytest.approx(stats.sem(means.b - means.a), rel=0.01)
    assert found.pvalue == pytest.approx(stats.ttest_rel(means.b, means.a).pvalue, rel=0.05)
    assert result.contrast("arm", by="block").estimate.std() > 0.1


def test_other_fits_give_estimates_and_bad_requests_are_named(normal_fit, joint_fit, tmp_path):
    table = normal_fit.contrast({"x1": 0.5})
    assert list(table) == ["term", "contrast", "quantity", "estimate"]
    assert table.estimate[0] == pytest.approx(normal_fit.params["mu-x1"] / 2)
    risk = joint_fit.contrast({"x1": [0, 1]}, ("below", 3), over="typical").estimate[0]
    curve = joint_fit.marginal_effect("x1", ("zscore", 3), at={"x1": [0, 1]})
    assert risk == pytest.approx(np.diff(special.ndtr(curve.value))[0])
    joint_fit.save(tmp_path / "fit")
    for match, call in {
        "over=": lambda: db.load(tmp_path / "fit").contrast("g"),
        "x must name": lambda: joint_fit.contrast(None),
        "over must be": lambda: joint_fit.contrast("g", over="mean"),
        "no covariate": lambda: joint_fit.contrast("x9"),
        "no level": lambda: joint_fit.contrast({"g": ["a", "d"]}),
        "two or more": lambda: joint_fit.contrast({"x1": [1, 1]}),
        "pairwise": lambda: joint_fit.contrast({"g": "all"}),
        "being changed": lambda: joint_fit.contrast("g", by="g"),
        "probability": lambda: joint_fit.contrast("g", comparison="odds_ratio"),
        "limit is": lambda: joint_fit.contrast("g", at={"x1": np.linspace(-1, 1, 999)}),
        "random_effects": lambda: joint_fit.contrast("g", random_effects="none"),
    }.items():
        with pytest.raises(ValueError, match=match):
            call()


def test_a_median_that_rests_on_zero_may_leave_it_within_the_limits():
    arm, rng = np.arange(400) // 200, np.random.default_rng(0)
    is_zero = np.arange(400) % 200 < np.where(arm, 102, 50)
    costs = pd.DataFrame({"arm": arm, "cost": rng.gamma(9, 1, 400) * ~is_zero})
    result = whole("cost ~ arm", costs, "ZAGA")
    medians = result.get_prediction({"arm": [0, 1]}, "median").summary_frame()
    assert medians.predicted[1] == 0 < medians.ci_upper[1]
    found = result.contrast("arm", "median").iloc[0]
    # The arms are independent, so the limit lies between those with one and with both at theirs.
    assert medians.ci_upper[1] - medians.predicted[0] - 0.01 < found.upper
    assert found.upper < medians.ci_upper[1] - medians.ci_lower[0]


@pytest.mark.parametrize(
    ("left", "at"),
    [("cbind(k, n - k)", {"n": 10}), ("cbind(k, I(n - k))", {"n": 10}),
     ("cbind(k, rest)", {"k": 4, "rest": 6})],
)  # fmt: skip
def test_trials_in_at_are_used(data, left, at):
    trials = data.assign(k=data["count"], rest=data.w, n=data["count"] + data.w)
    result = whole(f"{left} ~ old + x1", trials, "BI")
    risks = result.predict({"old": [0, 1], "x1": [0.5, 0.5]}, "mu").to_numpy()
    at = at | {"x1": 0.5}
    assert_allclose(result.marginal_effect("old", at=at, points=2).value, 10 * risks)
    assert_allclose(result.contrast("old", at=at, over="typical").estimate, 10 * np.diff(risks))
    assert "Successes in this many trials: 10." in result.centile_table("old", at=at).notes
    if "rest" in at:
        with pytest.raises(ValueError, match="trials also needs 'k'"):
            result.marginal_effect("old", at={"rest": 6})


def test_a_variant_goes_from_no_copies_of_its_named_allele(tmp_path):
    rng, ids = np.random.default_rng(0), list(map(str, range(200)))
    calls = rng.binomial(2, 0.3, (200, 1))
    people, fits = pd.DataFrame({"IID": ids, "y": rng.normal(calls[:, 0])}), []
    for own, (first, second) in ((calls, "AG"), (2 - calls, "GA")):
        about = {"iid": ids, "sid": ["rs1"], "allele_1": [first], "allele_2": [second]}
        to_bed(tmp_path / f"{first}.bed", own.astype(np.int8), about)
        fits.append(whole({"mu": "y ~ rs1"}, db.read_plink(tmp_path / first, people)))
    slope = np.polyfit(calls[:, 0], people.y, 1)[0]
    assert_allclose(fits[0].contrast("rs1").estimate, [slope, 2 * slope], rtol=1e-5)
    table = db.coefficient_table(fits, terms="rs1").frame
    assert table.term.tolist() == ["rs1 (copies of A)", "rs1 (copies of G)"]
    assert_allclose(table.estimate, [slope, -slope], rtol=1e-5)


def test_by_takes_one_column(data):
    with pytest.raises(TypeError, match="each name one column"):
        whole("y ~ x1 + old + g", data).contrast("x1", by=["old", "g"])
