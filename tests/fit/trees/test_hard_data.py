"""Both kinds of soft tree on the data that users bring."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import distboost as db


def test_units_do_not_matter(fit, normal_data):
    rescaled = normal_data.assign(
        y=1e7 * normal_data.y - 3e9, x1=4e6 * normal_data.x1 + 9e8, x2=1e-9 * normal_data.x2
    )
    plain, other = (fit(data).predict(which="params") for data in (normal_data, rescaled))
    np.testing.assert_allclose((other.mu + 3e9) / 1e7, plain.mu, atol=1e-3)
    np.testing.assert_allclose(other.sigma / 1e7, plain.sigma, rtol=1e-3)


@pytest.mark.parametrize(("unit", "weight"), [(1e90, 1e-170), (1e-80, 1e160)])
def test_extreme_units_and_weights_give_the_plain_fit(fit, simulate, unit, weight):
    data = simulate(300)
    weights = np.random.default_rng(0).integers(1, 4, len(data))
    plain = fit(data, weights=weights)
    other = fit(data.assign(y=unit * data.y), weights=weight * weights)
    expected = plain.predict(which="params")
    assert expected.mu.std() > 0.5 * data.y.std()
    np.testing.assert_allclose(other.predict(which="params") / unit, expected, atol=1e-6)
    np.testing.assert_allclose(other.risk / weight - weights.sum() * np.log(unit), plain.risk)


@pytest.mark.parametrize("family", ["NO", "LO"])
@pytest.mark.parametrize("unit", [1e-160, 1e160])
def test_units_whose_squares_no_float_holds_are_refused(fit, normal_data, family, unit):
    with pytest.raises(ValueError, match="rescale it"):
        fit(normal_data.assign(y=unit * normal_data.y), family=family)


def test_skill_is_against_the_constant_fit_though_shapes_start_neutral(fit, uniform):
    rng, data = uniform(600, 1)
    data["y"] = data.x1 + rng.exponential(size=len(data))
    result, constant = (fit(data, formula, "SN2") for formula in ("y ~ x1", "y ~ 1"))
    scores, baseline = result.evaluate(), constant.at(0).evaluate()
    assert scores.skill == pytest.approx(1 - scores.crps / baseline.crps, abs=1e-6)


def test_few_rows_of_noise_stay_near_the_constant(fit, uniform):
    excess = []
    for seed in range(2):
        rng, data = uniform(5300, 10, seed)
        data["y"] = rng.normal(size=len(data))
        result = fit(data[:300])
        excess.append(result.evaluate(data[300:]).nll - result.at(0).evaluate(data[300:]).nll)
    assert np.mean(excess) < 0.02


def test_few_rows_give_honest_intervals(fit, simulate):
    test = simulate(4000, seed=1)
    result = fit(simulate(300))
    lower, upper = result.get_distribution(test).interval(0.9)
    assert 0.85 < test.y.between(lower, upper).mean() < 0.95
    assert result.evaluate(test).skill > 0.5


@pytest.mark.parametrize("n", [3, 4, 7, 20])
def test_a_handful_of_rows_gives_a_finite_fit(fit, simulate, n):
    result = fit(simulate(n).drop(columns="g"))
    assert np.isfinite(result.evaluate(simulate(50, seed=1))).all()


def test_a_constant_column_changes_nothing(fit, normal_data):
    expected = fit(normal_data, "y ~ x1 + x2").predict()
    result = fit(normal_data.assign(c=7.0, d="a"), "y ~ x1 + x2 + c + d")
    assert result.selected["mu"] == ["x1", "x2"]
    np.testing.assert_allclose(result.predict(), expected, rtol=1e-12)


def test_no_feature_gives_the_maximum_likelihood_constants(fit, normal_data):
    params = fit(normal_data, "y ~ 1").predict(which="params")
    np.testing.assert_allclose(params.mu, normal_data.y.mean(), atol=0.01)
    np.testing.assert_allclose(params.sigma, normal_data.y.std(ddof=0), rtol=0.01)


def test_a_constant_response_is_refused_by_name(fit, normal_data):
    with pytest.raises(ValueError, match=r"'y'.*(constant|same)"):
        fit(normal_data.assign(y=2.5))


def test_a_response_without_noise_stays_finite(fit, normal_data):
    data = normal_data.assign(y=1.0 * (normal_data.x1 > 0))
    params = fit(data).predict(which="params")
    assert np.isfinite(params).all(axis=None)
    assert np.median(np.abs(params.mu - data.y)) < 0.01


@pytest.mark.parametrize("outlier", [1e3, 1e12])
def test_a_gross_outlier_in_the_response_is_noted_and_harmless(fit, simulate, outlier):
    data, test = simulate(), simulate(2000, seed=1)
    clean = fit(data).evaluate(test).crps
    data.loc[17, "y"] = outlier
    result = fit(data)
    assert result.evaluate(test).crps < 1.05 * clean
    assert "Gross outliers under NO: 1 row" in result.summary().as_text()
    assert result.llf == pytest.approx(result.get_distribution().logpdf(data.y).sum())


def test_a_rare_group_far_out_is_signal_and_no_outlier(fit, uniform):
    rng, data = uniform(1000, 2)
    data["rare"] = np.arange(len(data)) < 10
    result = fit(data.assign(y=rng.normal(data.x1 + 1000 * data.rare)))
    assert result.predict()[data.rare].mean() == pytest.approx(1000, abs=5)
    assert result.predict(which="sigma").median() == pytest.approx(1, abs=0.1)


def test_a_long_tail_counts_in_the_mean(fit, uniform):
    rng, data = uniform(2000, 1)
    data["y"] = rng.permutation(
        db.family("LOGNO")(mu=0, sigma=1.6).ppf(np.arange(0.5, 2000) / 2000)
    )
    assert fit(data).predict().mean() == pytest.approx(data.y.mean(), rel=0.1)


def test_a_gross_outlier_in_a_feature_is_harmless(fit, simulate):
    data, test = simulate(), simulate(2000, seed=1)
    clean = fit(data).evaluate(test).crps
    data.loc[17, "x1"], data.loc[18, "x2"] = 1e300, -1e9
    assert fit(data).evaluate(test).crps < 1.08 * clean


def test_predictions_are_flat_beyond_the_training_range(fit, normal_data):
    new = normal_data.iloc[[0, 0]].assign(x1=[normal_data.x1.max(), 1e200])
    edge, beyond = fit(normal_data).predict(new)
    assert beyond == pytest.approx(edge)


def test_missing_features_are_routed_and_not_dropped(fit, uniform, rmse):
    rng, data = uniform(1000, 2)
    data["g"] = rng.choice(["a", "b", None], len(data))
    gone = rng.uniform(size=len(data)) < 0.25
    truth = np.where(gone, 4, 2 * data.x1) - 2 * data.g.isna()
    data = data.assign(y=rng.normal(truth, 0.5), x1=data.x1.mask(gone))
    result = fit(data)
    assert result.nobs == len(data)
    assert rmse(result.predict(), truth) < 0.15


def test_a_value_never_missing_in_training_gets_a_middling_prediction(fit, normal_data):
    new = normal_data.iloc[[0, 0, 0]].assign(x1=[-0.5, np.nan, 0.5])
    low, missing, high = fit(normal_data).predict(new)
    assert low < missing < high


def test_an_unseen_level_gets_the_average_of_the_levels(fit, uniform):
    rng, data = uniform(1500, 1)
    data["g"] = rng.choice(["a", "b", "c"], len(data), p=[0.6, 0.2, 0.2])
    data["y"] = rng.normal(data.g.map({"a": 0, "b": 1, "c": 4}).astype(float), 1)
    new = pd.DataFrame({"x1": 0.0, "g": ["z", None]})
    np.testing.assert_allclose(fit(data).predict(new), 1, atol=0.25)


def test_a_factor_of_thousands_of_levels_is_learnt(fit, uniform, rmse):
    rng, data = uniform(12_000, 1)
    codes, effects = rng.integers(2000, size=len(data)), rng.normal(size=2000)
    truth = effects[codes] + data.x1
    data = data.assign(place=[f"p{code}" for code in codes], y=rng.normal(truth, 1))
    result = fit(data[:10_000])
    # The best shrunken means of five rows a level miss by about 0.43.
    assert rmse(result.predict(data[10_000:]), truth[10_000:]) < 0.52
    lower, upper = result.get_distribution(data[10_000:]).interval(0.9)
    assert 0.87 < data.y[10_000:].between(lower, upper).mean() < 0.93


def test_a_large_factor_of_noise_does_no_harm(fit, simulate):
    data = simulate(3000)
    data["place"] = [f"p{code}" for code in np.random.default_rng(1).integers(300, size=3000)]
    with_noise, without = (fit(data[:1000], formula) for formula in ("y ~ .", "y ~ . - place"))
    assert with_noise.evaluate(data[1000:]).crps < 1.03 * without.evaluate(data[1000:]).crps


def test_a_weight_of_zero_removes_a_row(fit, normal_data):
    spoilt = normal_data[:40].assign(y=1e3, w=0.0)
    data = normal_data.assign(w=1.0)
    expected = fit(data, weights="w").predict()
    result = fit(pd.concat([spoilt, data]), weights="w")
    np.testing.assert_allclose(result.predict(data), expected, rtol=1e-6)


def test_only_the_proportions_of_weights_matter(fit, normal_data):
    weights = np.random.default_rng(0).integers(1, 4, len(normal_data))
    small, large = (fit(normal_data, weights=weights * scale) for scale in (1, 1024))
    np.testing.assert_allclose(large.predict(), small.predict(), atol=1e-3)
    assert large.llf == pytest.approx(1024 * small.llf, rel=1e-3)


def test_weights_decide_between_rows_that_disagree(fit, uniform, rmse):
    rng, data = uniform(2000, 1)
    heavy = np.arange(len(data)) % 2 == 0
    data["y"] = rng.normal(np.where(heavy, 1, -1) * data.x1, 0.5)
    result = fit(data, {"mu": "y ~ x1"}, weights=np.where(heavy, 9, 1))
    assert rmse(result.predict(), 0.8 * data.x1) < 0.08


def test_an_offset_is_used_in_fitting_and_for_new_rows(fit, uniform, rmse):
    rng, data = uniform(1500, 2)
    data["t"] = np.exp(2 * data.x2 + 1)
    data["y"] = rng.poisson(data.t * np.exp(data.x1))
    result = fit(data, "y ~ x1 + x2 + offset(log(t))", "PO")
    assert rmse(np.log(result.predict() / data.t), data.x1) < 0.1
    np.testing.assert_allclose(result.predict(data.assign(t=3 * data.t)), 3 * result.predict())


def test_each_parameter_keeps_to_its_formula(fit, normal_data):
    result = fit(normal_data, {"mu": "y ~ x1 + x2", "sigma": "~ x3"}, "TF")
    assert result.selected == {"mu": ["x1", "x2"], "sigma": ["x3"], "nu": []}


def test_base_learners_are_refused(fit, normal_data):
    with pytest.raises(ValueError, match="plain features"):
        fit(normal_data, "y ~ bbs(x1)")


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("GA", {"sigma": 0.4}),
        ("NBI", {"sigma": 0.1}),
        ("BE", {"sigma": 0.25}),
        ("ZIP", {"sigma": 0.2}),
        ("BI", {"bd": 12}),
        ("TF", {"sigma": 0.3, "nu": 3}),
        ("SEP3", {"sigma": 0.3, "nu": 1.3, "tau": 0.8}),
        ("SEP3", {"sigma": 0.5, "nu": 0.8, "tau": 5}),
        ("BCT", {"sigma": 0.15, "nu": -0.5, "tau": 6}),
    ],
)
def test_other_families_come_near_the_truth(fit, uniform, name, others):
    _, data = uniform(2800, 2)
    mu = 0.5 + 0.35 * np.sin(3 * data.x1.to_numpy())
    truth = db.family(name)(mu=mu if name in ("BE", "BI") else 6 * mu, **others)
    data["y"] = truth.rvs(random_state=1)
    result = fit(data[:800], family=name, bd=others.get("bd"))
    assert result.evaluate(data[800:]).nll < 0.05 - truth.logpdf(data.y)[800:].mean()


def test_a_gumbel_dependence_that_varies_is_recovered(fit, uniform, rmse):
    _, data = uniform(2000, 3)
    family = db.Copula("gumbel", ("NO", "NO"))
    theta = 1 + np.exp(1.5 * np.sin(2 * data.x1.to_numpy()))
    truth = family(mu1=data.x2.to_numpy(), sigma1=1, mu2=0, sigma2=2, theta=theta)
    data[["y1", "y2"]] = truth.rvs(random_state=1)
    result = fit(data, "y1 + y2 ~ .", family)
    assert rmse(result.get_distribution().kendall_tau(), 1 - 1 / theta) < np.std(1 / theta) / 3
    assert result.deselect(0.03).selected["theta"] == ["x1"]


def test_a_row_predicts_the_same_alone_and_needs_only_used_columns(fit, normal_data):
    result = fit(normal_data).deselect(0.05)
    used = sorted({term for terms in result.selected.values() for term in terms})
    assert "x4" not in used
    alone = result.predict(normal_data.loc[[77], used], which="params")
    pd.testing.assert_frame_equal(alone, result.predict(which="params").loc[[77]], rtol=1e-12)


def without_widening(record):
    return replace(record, widenings=()) if hasattr(record, "widenings") else record


def test_the_accounts_of_a_fit_agree(fit, normal_data):
    result = fit(normal_data)
    assert result.llf == pytest.approx(result.get_distribution().logpdf(normal_data.y).sum())
    assert result.risk[0] == pytest.approx(-result.at(0).llf)
    trees = type(result)(result.model, without_widening(result._record), result._data)
    assert result.risk[-1] == pytest.approx(-trees.get_distribution().logpdf(normal_data.y).sum())
    assert result.path.risk_reduction.sum() == pytest.approx(result.risk[0] - result.risk[-1])
    importance = result.importance()
    assert 0.5 < importance.share.sum() <= 1 + 1e-9
    assert set(importance.term[:2]) == {"x1", "x2"}
    assert importance[importance.parameter == "sigma"].term.iloc[0] == "x3"
    assert f"{importance.risk_reduction[0]:.2f}" in result.summary().as_text()


def test_trees_neither_saturate_on_millions_nor_fit_a_lone_row(simulate):
    data, new = (simulate(300, seed).eval("x1 = 5e6 + 1e6 * x1") for seed in (0, 1))
    data.loc[0, ["x1", "y"]] = 1e9, 9.0
    result = db.BoostedSoftTrees.from_formula("y ~ .", data).fit()
    assert result.evaluate(new).skill > 0.45
    assert result.predict(which="sigma").min() > 0.1
    assert result.mstop < len(result.held_out_risk) - 1


@pytest.mark.parametrize("seed", range(4))
def test_the_last_row_of_a_long_tail_does_not_decide_the_stop(uniform, seed):
    rng, data = uniform(1500, 3, seed)
    data["y"] = rng.lognormal(data.x1, 1.8)
    result = db.BoostedSoftTrees.from_formula("y ~ .", data).fit(threads=1)
    mean, high = result.predict(), data.x1 > 0
    # The true ratio is e, and that of a fit which stops at once is 1.
    assert mean[high].median() > 1.25 * mean[~high].median()


@pytest.mark.parametrize("model", [db.BoostedSoftTrees, db.SoftTree])
def test_a_code_in_many_responses_is_left_out(model):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(0, 5, 400)})
    data["y"] = np.where(np.arange(400) < 120, -999, 2 * data.x + rng.normal(size=400))
    with pytest.warns(db.DataWarning, match="tied far from its other values, and are left out"):
        result = model.from_formula("y ~ x", data).fit()
    assert np.abs(result.predict(data) - 2 * data.x).mean() < 0.3
