"""Binomial proportions with their trials as weights, as glm takes them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db
from distboost.sklearn import BoostedGAMLSSRegressor, log_likelihood_scorer


@pytest.fixture(scope="module")
def wards():
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"dose": rng.normal(size=150), "beds": rng.integers(1, 60, 150)})
    data["cured"] = rng.binomial(data.beds, 1 / (1 + np.exp(0.5 - 0.7 * data.dose)))
    return data.assign(rate=data.cured / data.beds, rounded=(data.cured / data.beds).round(2))


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("left", ["rate", "rounded", "I(cured / beds)"])
def test_they_are_fitted_and_predicted_as_by_glm(wards, left, as_array, tmp_path):
    weights = wards.beds.to_numpy() if as_array else "beds"
    result = db.BoostedGAMLSS.from_formula(f"{left} ~ dose", wards, "BI", weights).fit(200)
    glm = sm.GLM(
        wards.rate, sm.add_constant(wards.dose), sm.families.Binomial(), var_weights=wards.beds
    ).fit()
    assert_allclose(result.params, glm.params, atol=1e-4)
    assert_allclose(result.fittedvalues, glm.fittedvalues, atol=1e-4)
    assert -result.evaluate().nll * len(wards) == pytest.approx(result.llf)
    result.save(tmp_path / "fit.distboost")
    loaded = db.load(tmp_path / "fit.distboost")
    assert_allclose(loaded.predict(wards[["dose"]]), glm.fittedvalues, atol=1e-4)


@pytest.mark.parametrize("family", ["BI", "BB"])
def test_predictions_are_those_of_the_counts_over_the_trials(wards, booster, family):
    shares = booster.from_formula("rate ~ dose", wards, family, "beds").fit()
    counts = booster.from_formula("cured ~ dose", wards, family, bd="beds").fit()
    for which in ("mean", "std", ("quantile", 0.8)):
        assert_allclose(shares.predict(wards, which) * wards.beds, counts.predict(wards, which))
    new = wards.assign(beds=10)
    for side in ("below", "above"):
        assert_allclose(shares.predict(new, (side, 0.3)), counts.predict(new, (side, 3)))
    assert_allclose(
        10 * shares.get_prediction(new).conf_int(obs=True),
        counts.get_prediction(new).conf_int(obs=True),
    )


def test_residuals_are_those_of_glm(wards):
    result = db.BoostedGAMLSS.from_formula("rate ~ dose", wards, "BI", "beds").fit(select=False)
    glm = sm.GLM(
        wards.rate, sm.add_constant(wards.dose), sm.families.Binomial(), var_weights=wards.beds
    ).fit()
    assert_allclose(result.params, glm.params, atol=1e-6)
    assert_allclose(result.resid, glm.resid_response, atol=1e-6)
    assert_allclose(result.resid_pearson, glm.resid_pearson, atol=1e-5)


def test_curves_and_their_points_are_proportions_too(wards):
    result = db.BoostedGAMLSS.from_formula("rate ~ dose", wards, "BI", "beds").fit()
    at = {"dose": [-1.0, 1.0], "beds": 40}
    assert_allclose(result.marginal_effect("dose", at=at).value, result.predict(pd.DataFrame(at)))
    upper = result.predict(pd.DataFrame(at), ("quantile", 0.97))
    assert_allclose(result.centiles("dose", at=at)["97%"], upper)
    assert result.plot_centiles("dose", at={"beds": 40}).axes[0].get_ylim()[1] < 1.2


def test_scikit_learns_scorer_takes_the_trials_as_weights_too(wards):
    X = wards[["dose"]]
    regressor = BoostedGAMLSSRegressor("BI").fit(X, wards.rate, sample_weight=wards.beds)
    expected = stats.binom.logpmf(wards.cured, wards.beds, regressor.predict(X)).mean()
    assert log_likelihood_scorer(regressor, X, wards.rate, wards.beds) == pytest.approx(expected)
    with pytest.raises(ValueError, match="trials as sample_weight"):
        log_likelihood_scorer(regressor, X, wards.rate)


def test_a_rounding_that_the_user_typed_gives_counts(wards):
    model = db.BoostedGAMLSS.from_formula("round(I(rate) * beds) ~ dose", wards, "BI", bd="beds")
    assert model.fit(5).predict().sum() == pytest.approx(wards.cured.sum(), rel=1e-3)


@pytest.mark.parametrize("options", [{}, {"bd": "beds"}, {"weights": np.full(150, 2.5)}])
def test_other_proportions_are_told_how_to_give_their_trials(wards, options):
    with pytest.raises(ValueError, match=r"bd=.*cbind") as error:
        db.BoostedGAMLSS.from_formula("rate ~ dose", wards, "BI", **options)
    assert "BEINF" not in str(error.value)


@pytest.mark.parametrize(("left", "bd"), [("k - 1", "beds"), ("cbind(k - 1, beds - cured)", None)])
def test_a_count_less_one_keeps_its_trials(wards, left, bd):
    data = wards.assign(k=wards.cured + 1)
    model = db.BoostedGAMLSS.from_formula(f"{left} ~ dose", data, "BI", bd=bd)
    assert_allclose(model._data.rows.response, wards[["cured", "beds"]])


@pytest.mark.parametrize("score", ["nll", "crps"])
def test_counts_are_not_ranked_against_the_proportions_themselves(wards, score):
    with pytest.raises(ValueError, match="takes these proportions as counts"):
        db.compare("rate ~ dose", wards, ["NO", "BI"], weights="beds", score=score)
