import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import distboost as db

MODELS = [db.BoostedGAMLSS, db.BoostedSoftTrees, db.SoftTree]


def with_value(data, column, value):
    return data.assign(**{column: data[column].mask(data.index == 7, value)})


@pytest.mark.parametrize("cv", [10, "subsampling"])
def test_one_stray_covariate_does_not_empty_the_model(simulate, cv):
    data = with_value(simulate(), "x1", 999)
    model = db.BoostedGAMLSS.from_formula("y ~ .", data)
    steps = model.fit(cv=cv, step="optimal")
    with pytest.warns(db.DataWarning, match="'x1' is far from its other values in 1 row"):
        joint = model.fit(cv=cv)
    for result in (steps, joint):
        assert {"x2", "g"} <= set(result.selected["mu"])
        assert "x3" in result.selected["sigma"]
    assert joint.params["mu-x1"] == pytest.approx(2, abs=0.15)
    note = "A covariate ('x1') is far from all its other values in 1 row."
    assert note in steps.summary().extra_txt


def test_a_fold_of_stray_rows_alone_is_left_out(simulate):
    data = with_value(simulate(25), "x1", 999)
    result = db.BoostedGAMLSS.from_formula("y ~ x1 + x2", data).fit(5, cv=25)
    assert result._record.stop.fold_curves.shape == (24, 6)


def test_a_stray_response_is_named_and_still_scored(simulate):
    data = with_value(simulate(), "y", 999)
    result = db.BoostedGAMLSS.from_formula("y ~ x1", data).fit(0, cv=5)
    assert "The response 'y' is far from all" in result.summary().extra_txt
    assert result.held_out_risk[0] > 100


def test_ordinary_columns_and_rows_of_no_weight_have_no_strays(simulate):
    data = with_value(simulate(), "x1", 999)
    data = data.assign(rare=1.0 * (data.index == 3), skewed=np.exp(500 * data.x4))
    model = db.BoostedGAMLSS.from_formula(
        "y ~ x1 + rare + bbs(x2) + log(skewed) + g", data, weights=1 * (data.index != 7)
    )
    assert "far from all" not in model.fit(3).summary().extra_txt


def test_a_single_event_is_too_few_for_cross_validation(normal_data):
    data = with_value(normal_data.assign(y=0), "y", 1)
    model = db.BoostedGAMLSS.from_formula("y ~ x1", data, "BI")
    with pytest.raises(db.ResampleError, match=r"too few rows.*'y' is constant at 0.*with mstop"):
        model.fit(step="optimal")
    assert model.fit().predict().mean() == pytest.approx(1 / len(data), rel=0.01)
    assert model.fit(0).predict().iloc[0] == pytest.approx(1 / len(data))


def test_counts_without_trials_ask_for_them(normal_data):
    with pytest.raises(ValueError, match=r"code for yes, write I\(y == 2\)"):
        db.BoostedGAMLSS.from_formula("y ~ x", {"y": [1, 2, 2, 1], "x": [1, 2, 3, 5]}, "BI")
    with pytest.raises(ValueError, match="number of trials as bd="):
        db.BoostedGAMLSS.from_formula("y ~ x1", normal_data.assign(y=normal_data.index % 5), "BI")


@pytest.mark.parametrize("ordered", [False, True])
def test_an_arrow_dictionary_is_a_factor_with_its_order(normal_data, ordered):
    codes = normal_data.g.map({"a": 30, "b": 10, "c": 20})
    data = normal_data.assign(g=pd.Categorical(codes, [30, 10, 20], ordered=ordered))
    expected = db.BoostedGAMLSS.from_formula("y ~ x1 + g", data).fit(20)
    result = db.BoostedGAMLSS.from_formula("y ~ x1 + g", pa.table(data)).fit(20)
    pd.testing.assert_series_equal(result.params, expected.params)


@pytest.mark.parametrize("model", MODELS)
def test_a_model_from_arrays_is_scored_on_a_pair(simulate, model):
    data = simulate(60)
    y, x = data.y.to_numpy(), data[["x1", "x3"]].to_numpy()
    result = model(y, x).fit(2)
    pd.testing.assert_series_equal(result.evaluate((y, x)), result.evaluate())
    np.testing.assert_allclose(result.quantile_residuals((y, x)), result.quantile_residuals())
    np.testing.assert_allclose(result.predict(tuple(x[0])), result.predict(x[:1]))
    with pytest.raises(ValueError, match=r"needs the response 'y' too.*\(endog, exog\)"):
        result.evaluate(x)


def test_a_frame_of_one_column_is_a_value_for_each_row(normal_fit, normal_data):
    rows = normal_data[:3]
    custom = db.CustomFamily(lambda y, mu: -np.abs(y - mu) - np.log(2), links={"mu": "identity"})
    for distribution in (normal_fit.get_distribution(rows), custom(mu=rows.x1)):
        for method in (distribution.logpdf, distribution.cdf, distribution.crps):
            np.testing.assert_array_equal(method(rows[["y"]]), method(rows.y), strict=True)
    assert normal_fit.get_distribution(rows).ppf([[0.1], [0.9]]).shape == (2, 3)


def test_common_slips_are_named(normal_fit, normal_data):
    with pytest.raises(ValueError, match=r"shape \(2,\), but the parameters have \(400,\)"):
        normal_fit.get_distribution().ppf([0.1, 0.9])
    with pytest.raises(ValueError, match="Centiles are percentages"):
        normal_fit.centiles("x1", [0.05, "mean", 0.95])
    assert "0.4%" in normal_fit.centiles("x1", [0.4, 50], points=2)
    with pytest.raises(ValueError, match=r"'x1' must be numeric.*to_numeric"):
        normal_fit.predict(normal_data[:2].assign(x1=["0.3", "0.4"]))
    with pytest.raises(TypeError, match=r"BoostedGAMLSS\.from_formula"):
        db.BoostedGAMLSS("y ~ x1", normal_data)
    with pytest.raises(ValueError, match="'y' and 'copy' are equal in every row"):
        db.BoostedGAMLSS.from_formula(
            "y + copy ~ x1",
            normal_data.assign(copy=normal_data.y),
            db.Copula("gaussian", margins=("NO", "NO")),
        )


def test_a_degenerate_term_fits_what_it_can_or_is_named(booster, normal_data, summary_of):
    data = normal_data.head(150).assign(three=lambda d: d.x1.round(), flat=1.0)
    data.loc[0, "g"] = "in one fold only"
    right = "bbs(three) + bols(g)" if booster is db.BoostedGAMLSS else "three"
    result = booster.from_formula(f"y ~ {right} + .", data[["y", "three", "g", "flat"]]).fit()
    assert np.isfinite(result.held_out_risk).all()
    means = result.predict().groupby(data.three).mean()
    assert_allclose(means, data.y.groupby(data.three).mean(), atol=0.3)
    assert "Left out as constant or empty: 'flat'" in summary_of(result)
    with pytest.raises(ValueError, match=r"bbs\(flat\).*constant"):
        db.BoostedGAMLSS.from_formula("y ~ bbs(flat)", data)
