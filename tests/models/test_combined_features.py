"""Offsets, weights, formulas and selection, used together from fitting to prediction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db


@pytest.mark.parametrize("family", ["PO", "NBI", "GA"])
def test_an_offset_acts_in_held_out_rows_and_new_ones(booster, family):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=300), "years": rng.uniform(20, 500, 300)})
    data["y"] = rng.poisson(data.years * np.exp(0.3 * data.x))
    result = booster.from_formula("y ~ x + offset(log(years))", data, family).fit()
    # Without the exposure a count would cost about 6.5.
    assert result.held_out_risk.min() < 4.6
    assert_allclose(result.predict(data.assign(years=2 * data.years)), 2 * result.predict())
    with pytest.raises(ValueError, match="no column 'years'"):
        result.predict(data[["x"]])


def test_a_copula_takes_offsets_weights_missing_levels_and_selection_together(booster):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(1, 3, (300, 5)), columns=["x", "z", "v", "t", "w"])
    data["g"] = rng.choice(["a", "b", None], 300, p=[0.5, 0.45, 0.05])
    data["y1"], data["y2"] = rng.lognormal(data.x, 0.3) * data.t, rng.gamma(5, data.z) * data.t
    family = db.Copula("clayton", ("LOGNO", "GA"), rotation=180)
    model = booster.from_formula("y1 + y2 ~ . + offset(log(t))", data[:200], family, weights="w")
    results = [model.fit(validation=data[200:]).deselect()]
    if booster is db.BoostedGAMLSS:
        for method in ("cyclic", "noncyclic"):
            stable = model.stability_selection(q=5, cutoff=0.9, n=6, method=method)
            results.append(stable.refit(20))
    for result in results:
        assert "x" in result.selected["mu1"]
        assert np.isfinite(result.evaluate(data[200:])).all()
        assert result.get_prediction(data.dropna()).summary_frame().notna().all(axis=None)


def test_a_model_built_in_a_function_predicts_from_its_covariates_alone(booster, simulate):
    def fit():
        local, power = simulate(), 3
        smooth = "bbs(x2)" if booster is db.BoostedGAMLSS else "x2"
        formula = f"y ~ I(x1^power) + {smooth} + g"
        model = booster.from_formula(formula, local.assign(w=2), weights="w", context=locals())
        return model.fit(20)

    result = fit()
    assert_allclose(result.predict(simulate()[["g", "x2", "x1"]]), result.predict())
