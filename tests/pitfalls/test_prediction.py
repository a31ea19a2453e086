import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import distboost as db


def test_04_an_unseen_level_never_becomes_the_baseline(booster, normal_data):
    data = normal_data.assign(y=normal_data.y + 9 * (normal_data.g != "a"))
    right = "g"
    if booster is db.BoostedGAMLSS:
        with pytest.raises(ValueError, match="Column 'g' has the level 'z'"):
            booster.from_formula("y ~ g", data).fit(5).predict({"g": "z"})
        right = "brandom(g)"
    result = booster.from_formula({"mu": f"y ~ {right}"}, data).fit(60)
    assert result.predict({"g": "z"}).item() == pytest.approx(data.y.mean(), abs=0.3)


def test_05_a_row_predicts_the_same_alone_and_in_other_codings(booster, normal_data):
    smooth = "bbs(x2)" if booster is db.BoostedGAMLSS else "x2"
    result = booster.from_formula(f"y ~ scale(x1) + {smooth} + x3 + g", normal_data).fit(30)
    together = result.predict(normal_data, which="params")
    row = normal_data.iloc[[17], ::-1].astype({"g": pd.CategoricalDtype(["c", "b", "a"])})
    pd.testing.assert_frame_equal(result.predict(row, which="params"), together.loc[[17]])


def test_06_a_parameter_is_not_passed_off_as_a_moment(booster, normal_data):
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


def test_15_a_fit_of_no_steps_predicts_its_constants_for_each_row(booster, normal_data):
    result = booster.from_formula("y ~ .", normal_data).fit(0)
    parameters = result.predict(normal_data.head(4), which="params")
    assert_allclose(parameters, [[normal_data.y.mean(), normal_data.y.std(ddof=0)]] * 4)
    assert result.selected == {"mu": [], "sigma": []}
    assert result.importance().empty
    assert result.deselect().mstop == 0
    assert "constant" in result.summary().as_text()


@pytest.mark.parametrize("step", ["optimal", "fixed"])
def test_16_coefficients_rebuild_the_predictors_at_every_stop(normal_data, step):
    data = normal_data.assign(x1=normal_data.x1 + 50)
    long = db.BoostedGAMLSS.from_formula("y ~ x1 + bols(x3) + g + x1:x4", data).fit(60, step=step)
    columns = {"1": 1.0, "x1": data.x1, "bols(x3)": data.x3, "x1:x4": data.x1 * data.x4}
    columns |= {f"g[{level}]": data.g == level for level in "abc"}
    for result in map(long.at, (0, 1, 7, 60)):
        rebuilt = pd.DataFrame(0.0, data.index, ["mu", "sigma"])
        for name, value in result.params.items():
            parameter, term = name.split("-")
            rebuilt[parameter] += value * columns[term]
        pd.testing.assert_frame_equal(result.predict(which="linear"), rebuilt, atol=1e-10)
        llf = stats.norm.logpdf(data.y, rebuilt.mu, np.exp(rebuilt.sigma)).sum()
        assert result.llf == pytest.approx(llf, abs=1e-8)


def test_29_a_constraint_binds_the_summed_effect_and_not_the_quantiles(normal_data):
    x = normal_data.x1
    y = x + np.sin(6 * x) / 2 + np.random.default_rng(1).normal(0, np.exp(1.5 * x - 1))
    formula = {"mu": "y ~ bmono(x1)", "sigma": "~ x1"}
    result = db.BoostedGAMLSS.from_formula(formula, normal_data.assign(y=y)).fit(200)
    grid = {"x1": np.linspace(-1.2, 1.2, 2000)}
    assert np.diff(result.predict(grid, "mu")).min() > -1e-9
    assert np.diff(result.get_distribution(grid).ppf(0.01)).min() < -1e-4


PREDICT_FROM_FILES = """
import sys, numpy as np, pandas as pd, distboost as db
for model in sys.argv[2:]:
    np.save(model + ".npy", db.load(model).predict(pd.read_pickle(sys.argv[1]), "params"))
"""


def test_30_a_saved_model_predicts_alike_in_a_new_process(normal_data, simulate, tmp_path):
    new = simulate(20, seed=1).drop(columns="y")
    new.to_pickle(tmp_path / "new")
    results = {
        tmp_path / "additive": db.BoostedGAMLSS.from_formula("y ~ bbs(.)", normal_data).fit(30),
        tmp_path / "trees": db.BoostedSoftTrees.from_formula("y ~ .", normal_data).fit(10),
    }
    for path, result in results.items():
        result.save(path)
        assert normal_data.y.to_numpy()[:2].tobytes() not in path.read_bytes()
    command = [sys.executable, "-c", PREDICT_FROM_FILES, tmp_path / "new", *results]
    subprocess.run(command, check=True)
    for path, result in results.items():
        assert_array_equal(np.load(f"{path}.npy"), result.predict(new, "params"))


def test_31_a_missing_covariate_moves_no_other_row(booster, result, normal_data):
    new = normal_data.head(6).set_axis(list("uvwxyz"))
    whole = result.predict(new)
    new.loc["w", "x1"] = np.nan
    for predicted in (result.predict(new), result.get_prediction(new).summary_frame()["mean"]):
        assert predicted.index.equals(new.index)
        assert_allclose(predicted.drop("w"), whole.drop("w"))
        # Trees route a missing feature.
        assert np.isnan(predicted["w"]) == (booster is db.BoostedGAMLSS)


def test_32_beyond_its_range_a_spline_follows_its_tangent_or_wraps(normal_data):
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


def test_35_no_p_value_is_printed_and_bands_are_called_shrunken(booster, result, summary_of):
    text = summary_of(result)
    assert not any(word in text for word in ("P>", "p-value", "std err"))
    assert result.pvalues.isna().all()
    if booster is db.BoostedGAMLSS:
        assert "the usual standard errors and tests do not apply" in text
        assert "band of the shrunken estimate" in str(result.bootstrap(4).conf_int())


def test_40_one_frame_of_covariates_is_enough_inside_a_function(booster, simulate):
    def fit():
        local, power = simulate(), 3
        smooth = "bbs(x2)" if booster is db.BoostedGAMLSS else "x2"
        formula = f"y ~ I(x1^power) + {smooth} + g"
        model = booster.from_formula(formula, local.assign(w=2), weights="w", context=locals())
        return model.fit(20)

    result = fit()
    assert_allclose(result.predict(simulate()[["g", "x2", "x1"]]), result.predict())
