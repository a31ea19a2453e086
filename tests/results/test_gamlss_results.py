import numpy as np
import pandas as pd
import pytest
from scipy import stats

import distboost as db


@pytest.mark.parametrize("step", ["optimal", "fixed"])
@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_cutting_and_extending_give_the_direct_fit(normal_model, step, method):
    long, short = (normal_model.fit(m, step=step, method=method) for m in (100, 20))
    for made, direct in ((long.at(20), short), (long.at(20).at(100), long)):
        assert made.mstop == direct.mstop
        np.testing.assert_array_equal(made.risk, direct.risk)
        pd.testing.assert_frame_equal(made.path, direct.path)
        pd.testing.assert_series_equal(made.params, direct.params)


def test_a_cyclic_fit_can_move_to_a_stop_per_parameter(normal_model):
    stops = {"mu": 30, "sigma": 5}
    moved = normal_model.fit(40, method="cyclic").at(stops)
    np.testing.assert_array_equal(moved.risk, normal_model.fit(stops, method="cyclic").risk)
    assert moved.path.parameter.value_counts().to_dict() == stops


@pytest.mark.parametrize("step", ["optimal", "fixed"])
@pytest.mark.parametrize("mstop", [0, 1, 7, 60])
def test_params_rebuild_the_predictors_and_the_risk(normal_data, step, mstop):
    data = normal_data.assign(x1=normal_data.x1 + 50)
    model = db.BoostedGAMLSS.from_formula("y ~ x1 + bols(x3) + g + x1:x4", data)
    result = model.fit(60, step=step).at(mstop)
    columns = {"1": 1.0, "x1": data.x1, "bols(x3)": data.x3, "x1:x4": data.x1 * data.x4}
    columns |= {f"g[{level}]": data.g == level for level in "abc"}
    rebuilt = pd.DataFrame(0.0, data.index, ["mu", "sigma"])
    for name, value in result.params.items():
        parameter, term = name.split("-")
        rebuilt[parameter] += value * columns[term]
    pd.testing.assert_frame_equal(result.predict(which="linear"), rebuilt, atol=1e-10)
    llf = stats.norm.logpdf(data.y, rebuilt.mu, np.exp(rebuilt.sigma)).sum()
    assert result.llf == pytest.approx(llf, abs=1e-8)


def test_zero_steps_predict_the_constants_for_each_row(normal_model, normal_data):
    result = normal_model.fit(0)
    parameters = result.predict(normal_data.head(4), which="params")
    np.testing.assert_allclose(parameters, [[normal_data.y.mean(), normal_data.y.std(ddof=0)]] * 4)
    assert result.selected == {"mu": [], "sigma": []}
    assert result.importance().empty
    assert result.deselect().mstop == 0
    assert "constant" in result.summary().as_text()


def test_a_row_predicts_the_same_alone_and_needs_no_response(normal_fit, normal_data):
    together = normal_fit.predict(normal_data, which="params")
    row = normal_data.drop(columns="y").iloc[[17], ::-1]
    row["g"] = pd.Categorical(row.g, ["c", "b", "a"])
    pd.testing.assert_frame_equal(normal_fit.predict(row, which="params"), together.loc[[17]])


def test_a_missing_covariate_gives_nan_in_its_own_row(normal_fit, normal_data):
    new = normal_data.head(6).set_axis(list("uvwxyz"))
    new.loc["w", "x1"] = np.nan
    for predicted in (
        normal_fit.predict(new),
        normal_fit.get_prediction(new).summary_frame()["mean"],
    ):
        assert predicted.index.equals(new.index)
        assert predicted.isna().tolist() == [False, False, True, False, False, False]


def test_an_unseen_level_is_named(normal_fit, normal_data):
    with pytest.raises(ValueError, match=r"(?s)'g'.*'z'|'z'.*'g'"):
        normal_fit.predict(normal_data.head(3).assign(g="z"))


def test_a_spline_goes_on_along_its_tangent(normal_fit, normal_data):
    edge = normal_data.x2.max()
    grid = normal_data.loc[[0] * 4].assign(x2=edge + np.array([-1e-6, 0, 1, 3]))
    slopes = np.diff(normal_fit.predict(grid)) / np.diff(grid.x2)
    np.testing.assert_allclose(slopes, slopes[0], rtol=1e-4)


def test_moments_are_not_parameters(normal_data):
    data = normal_data.assign(y=np.exp(normal_data.y / 2))
    result = db.BoostedGAMLSS.from_formula("y ~ x1 + x3", data, "LOGNO").fit(30)
    linear = result.predict(which="linear")
    truth = stats.lognorm(np.exp(linear.sigma), scale=np.exp(linear.mu))
    np.testing.assert_allclose(result.predict(which="sigma"), np.exp(linear.sigma))
    for which in ("mean", "median", "var", "std"):
        np.testing.assert_allclose(result.predict(which=which), getattr(truth, which)())
    interval = result.get_prediction().summary_frame(0.2)[["obs_ci_lower", "obs_ci_upper"]]
    np.testing.assert_allclose(interval.T, truth.interval(0.8))
    with pytest.raises(ValueError, match="which"):
        result.predict(which="mode")


def test_evaluate_gives_mean_scores(normal_fit, normal_data, simulate):
    new = simulate(200, seed=1)

    def crps(mu, sigma):
        z = (new.y - mu) / sigma
        unit = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
        return np.mean(sigma * unit)

    mu, sigma = normal_fit.predict(new, which="params").to_numpy().T
    constant = crps(normal_data.y.mean(), normal_data.y.std(ddof=0))
    assert normal_fit.evaluate(new).to_dict() == pytest.approx({
        "nll": -stats.norm.logpdf(new.y, mu, sigma).mean(),
        "crps": crps(mu, sigma),
        "skill": 1 - crps(mu, sigma) / constant,
    })  # fmt: skip


def test_two_responses_are_predicted_and_scored_together():
    data, _ = db.datasets.make_copula_study(300, 4)
    family = db.Copula("gumbel", ("LOGNO", "LOGLOG"))
    result = db.BoostedGAMLSS.from_formula("y1 + y2 ~ .", data, family).fit(40)
    assert list(result.predict()) == ["y1", "y2"]
    assert result.get_prediction().summary_frame()["y2"].shape == (300, 4)
    scores = result.evaluate(data)
    assert list(scores.index) == ["nll", "energy"]
    assert scores.nll == pytest.approx(-result.llf / 300)
