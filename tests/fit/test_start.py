"""The constants under wide offsets and extreme units, and the mistakes made with offsets."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import distboost as db
from distboost.fit.start import find_start

MODELS = [db.BoostedGAMLSS, db.BoostedSoftTrees, db.SoftTree]


@pytest.fixture(scope="module")
def claims():
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"weeks": rng.uniform(1, 150, 500), "x": rng.normal(size=500)})
    data["count"] = rng.poisson(0.05 * data.weeks * np.exp(0.3 * data.x))
    data["cost"] = rng.gamma(4, data.weeks * np.exp(0.3 * data.x))
    return data.assign(years=data.weeks / 15, log_weeks=np.log(data.weeks))


@pytest.mark.parametrize("scale", [0.1, 0.3, 1])
def test_constants_reach_their_maximum_likelihood_under_wide_offsets(claims, scale):
    offsets, weights = scale * claims[["weeks"]].to_numpy(), np.ones(len(claims))
    count, cost = claims[["count"]].to_numpy(float), claims[["cost"]].to_numpy()
    poisson = find_start(db.family("PO"), count, weights, offsets).constants
    assert_allclose(poisson, np.log(count.sum()) - special.logsumexp(offsets), atol=1e-7)
    exponential = find_start(db.family("EXP"), cost, weights, offsets).constants
    assert_allclose(exponential, special.logsumexp(-offsets, b=cost / len(cost)), atol=1e-7)


@pytest.mark.parametrize("step", ["joint", "optimal"])
def test_a_poisson_fit_keeps_the_total_under_a_wide_offset(claims, step):
    with pytest.warns(db.DataWarning):
        model = db.BoostedGAMLSS.from_formula("count ~ x + offset(weeks)", claims, "PO")
    mean = model.fit(20 if step == "optimal" else None, step=step).predict().mean()
    assert mean == pytest.approx(claims["count"].mean(), rel=1e-3)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("left", "family"), [("count", "PO"), ("count", "NBI"), ("cost", "GA"), ("cost", "LOGNO")]
)
@pytest.mark.parametrize("exposure", ["weeks", "years"])
def test_a_forgotten_log_is_named(claims, model, left, family, exposure):
    with pytest.warns(db.DataWarning, match=rf"offset '{exposure}'.*offset\(log\({exposure}\)\)"):
        model.from_formula(f"{left} ~ x + offset({exposure})", claims, family)


@pytest.mark.parametrize(
    ("offset", "family"), [("log(weeks)", "GA"), ("log_weeks", "GA"), ("weeks", "NO")]
)
def test_a_sound_offset_gets_no_warning(claims, offset, family):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        db.BoostedGAMLSS.from_formula(f"cost ~ x + offset({offset})", claims, family)
    assert not caught


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("family", ["ZAGA", "ZANBI"])
def test_a_hurdle_family_asks_which_parameter_an_offset_is_for(claims, model, family):
    with pytest.raises(ValueError, match=r"Which parameter.*offset\(-\(log\(weeks\)\)\)"):
        model.from_formula("count ~ x + offset(log(weeks))", claims, family)


def test_the_advice_for_a_hurdle_family_keeps_the_observed_mean(claims):
    rng = np.random.default_rng(0)
    has_claim = rng.uniform(size=500) < claims.weeks / (claims.weeks + 200)
    data = claims.assign(y=has_claim * rng.gamma(3, 250, 500))
    formulas = {"mu": "y ~ x", "nu": "~ x + offset(-(log(weeks)))"}
    result = db.BoostedGAMLSS.from_formula(formulas, data, "ZAGA").fit()
    assert result.predict().mean() == pytest.approx(data.y.mean(), rel=0.02)


@pytest.mark.parametrize("unit", [1e-95, 1e95])
@pytest.mark.parametrize("family", ["NO", "TF", "BCCG", "GA"])
def test_extreme_units_give_the_same_small_steps(claims, family, unit):
    plain, scaled = (
        db.BoostedGAMLSS.from_formula("cost ~ x + bbs(weeks)", data, family).fit(30)
        for data in (claims, claims.assign(cost=claims.cost * unit))
    )
    assert plain.selected["mu"] == ["x", "bbs(weeks)"]
    # Rounding can move one step's length to the next point of its grid.
    for which in ("mean", "median"):
        assert_allclose(scaled.predict(which=which) / unit, plain.predict(which=which), rtol=1e-4)
