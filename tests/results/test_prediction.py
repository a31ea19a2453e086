"""Predictions for new rows: unseen levels, missing values and values beyond the range."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db


def test_an_unseen_level_never_becomes_the_baseline(booster, normal_data):
    data = normal_data.assign(y=normal_data.y + 9 * (normal_data.g != "a"))
    right = "g"
    if booster is db.BoostedGAMLSS:
        with pytest.warns(db.DataWarning, match="'g' has 'z'"):
            assert booster.from_formula("y ~ g", data).fit(5).predict({"g": "z"}).isna().all()
        right = "brandom(g)"
    result = booster.from_formula({"mu": f"y ~ {right}"}, data).fit(60)
    assert result.predict({"g": "z"}).item() == pytest.approx(data.y.mean(), abs=0.3)


def test_a_row_predicts_the_same_alone_and_in_other_codings(booster, normal_data):
    smooth = "bbs(x2)" if booster is db.BoostedGAMLSS else "x2"
    result = booster.from_formula(f"y ~ scale(x1) + {smooth} + x3 + g", normal_data).fit(30)
    together = result.predict(normal_data, which="params")
    row = normal_data.iloc[[17], ::-1].astype({"g": pd.CategoricalDtype(["c", "b", "a"])})
    pd.testing.assert_frame_equal(result.predict(row, which="params"), together.loc[[17]])


def test_a_parameter_is_not_passed_off_as_a_moment(booster, normal_data):
    data = normal_data.assign(y=np.exp(normal_data.y / 2))
    result = booster.from_formula("y ~ x1 + x3", data, "LOGNO").fit(10)
    linear = result.predict(which="linear")
    truth = stats.lognorm(np.exp(linear.sigma), scale=np.exp(linear.mu))
    assert_allclose(result.predict(which="sigma"), np.exp(linear.sigma))
    for which in ("mean", "median", "var", "std"):
        assert_allclose(result.predict(which=which), getattr(truth, which)())
    interval = result.get_prediction().summary_frame(0.2)[["obs_ci_lower", "obs_ci_upper"]]
    assert_allclose(interval.T, truth.interval(0.8))
    with pytest.raises(ValueError, match="which"):
        result.predict(which="mode")
    counts = data.assign(y=data.y.round() * (data.x4 > 0))
    inflated = booster.from_formula("y ~ x1", counts, "ZIP").fit(5)
    mu, zeros = inflated.predict(which="params").to_numpy().T
    assert_allclose(inflated.predict(), mu * (1 - zeros))


def test_a_constraint_binds_the_summed_effect_and_not_the_quantiles(normal_data):
    x = normal_data.x1
    y = x + np.sin(6 * x) / 2 + np.random.default_rng(1).normal(0, np.exp(1.5 * x - 1))
    formula = {"mu": "y ~ bmono(x1)", "sigma": "~ x1"}
    result = db.BoostedGAMLSS.from_formula(formula, normal_data.assign(y=y)).fit(200)
    grid = {"x1": np.linspace(-1.2, 1.2, 2000)}
    assert np.diff(result.predict(grid, "mu")).min() > -1e-9
    assert np.diff(result.get_distribution(grid).ppf(0.01)).min() < -1e-4


def test_a_missing_covariate_moves_no_other_row(booster, normal_data):
    result = booster.from_formula("y ~ .", normal_data).fit(30)
    new = normal_data.head(6).set_axis(list("uvwxyz"))
    whole = result.predict(new)
    new.loc["w", "x1"] = np.nan
    for predicted in (result.predict(new), result.get_prediction(new).summary_frame()["mean"]):
        assert predicted.index.equals(new.index)
        assert_allclose(predicted.drop("w"), whole.drop("w"))
        # Trees route a missing feature.
        assert np.isnan(predicted["w"]) == (booster is db.BoostedGAMLSS)


def test_beyond_its_range_a_spline_follows_its_tangent_or_wraps(normal_data):
    def predict(term, x):
        result = db.BoostedGAMLSS.from_formula(f"y ~ {term}", normal_data).fit(20)
        return result.predict({"x2": x}).to_numpy()

    x = normal_data.x2.max() + np.array([-1e-6, 0, 1, 3])
    slopes = np.diff(predict("bbs(x2)", x)) / np.diff(x)
    assert abs(slopes[0]) > 0.1
    assert_allclose(slopes, slopes[0], rtol=1e-4)
    wrapped = predict("bbs(x2, cyclic=TRUE, boundary.knots=c(-1, 1))", [0.5, 2.5, -41.5, -0.5])
    assert_allclose(wrapped[:3], wrapped[0])
    assert wrapped[0] - wrapped[3] > 1


def test_a_mean_that_does_not_exist_is_not_a_silent_nan():
    y = np.random.default_rng(0).standard_t(0.6, 300)
    result = db.BoostedGAMLSS(y, family="TF").fit()
    with pytest.warns(UserWarning, match="mean is undefined for 300 of 300.*median"):
        assert result.predict().isna().all()
