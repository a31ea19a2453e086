import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from statsmodels.iolib.summary2 import summary_col

import distboost as db


def test_summary_col_compares_fits_without_stars(normal_fit, normal_data, tmp_path):
    trees = db.BoostedSoftTrees.from_formula("y ~ .", normal_data).fit(1, batch_size=100)
    normal_fit.deselect(0.05).save(tmp_path / "model")
    results = [normal_fit, db.load(tmp_path / "model"), trees]
    table = summary_col(results, stars=True, model_names=["all", "few", "trees"]).tables[0]
    for name, result in zip(table, results, strict=True):
        assert result.model.data.param_names == result.params.index.tolist()
        assert table[name]["sigma-1"] == f"{result.params['sigma-1']:.4f}"
        assert table[name]["Log-likelihood"] == f"{result.llf:.2f}"
        assert not table[name].str.contains("*", regex=False).any()
    assert table["all"]["mu-x1"] == f"{normal_fit.params['mu-x1']:.4f}"


def test_no_standard_error_is_offered(normal_fit):
    for values in (normal_fit.bse, normal_fit.tvalues, normal_fit.pvalues, normal_fit.conf_int()):
        assert values.index.equals(normal_fit.params.index)
        assert np.isnan(values.to_numpy()).all()


def test_what_makes_no_sense_for_boosting_is_refused(normal_fit):
    with pytest.raises(AttributeError, match="held-out"):
        _ = normal_fit.bic
    with pytest.raises(NotImplementedError, match="from a result"):
        normal_fit.model.predict(normal_fit.params)
    with pytest.raises(TypeError, match="fit again"):
        normal_fit.initialize(normal_fit.model, normal_fit.params)


def test_a_result_renders_as_its_summary_in_a_notebook(normal_fit):
    assert normal_fit._repr_html_() == normal_fit.summary().as_html()
    assert repr(normal_fit.model) == "<BoostedGAMLSS: NO, 400 rows>"
    assert normal_fit.model.endog_names == "y"
    assert normal_fit.model.exog_names == ["x1", "bbs(x2)", "x3", "x4", "g"]


@pytest.mark.parametrize("name", ["model", "params", "family", "mstop", "_record"])
def test_nothing_of_a_result_can_be_reassigned(normal_fit, name):
    with pytest.raises(AttributeError):
        setattr(normal_fit, name, None)
    with pytest.raises(AttributeError):
        delattr(normal_fit, name)


def test_the_names_of_a_joint_fit_are_its_own_in_summary_col(normal_data, tmp_path):
    data = normal_data.assign(k=np.arange(400) % 4, h=normal_data.x3 > 0)
    model = db.BoostedGAMLSS.from_formula("y ~ g + bbs(k) + bbs(x2, by=h) + x1", data)
    model.fit(select=False).save(tmp_path / "model")
    results = [model.fit(), model.fit().deselect(0.1), db.load(tmp_path / "model"), model.fit(9)]
    table = summary_col(results, model_names=list("abcd")).tables[0]
    for name, result in zip(table, results, strict=True):
        assert result.model.data.param_names == result.params.index.tolist()
        assert table[name][result.params.index].tolist() == [f"{v:.4f}" for v in result.params]
    assert results[3].model is model
    assert results[2].params.index.size < results[0].params.index.size


def test_exog_and_resid_are_as_in_statsmodels(normal_data):
    formula, new = "y ~ x1 + g", normal_data.head(5)
    result = db.BoostedGAMLSS.from_formula({"mu": formula}, normal_data[::-1]).fit(select=False)
    expected = smf.ols(formula, normal_data[::-1]).fit()
    pd.testing.assert_series_equal(result.resid, expected.resid, atol=1e-5)
    np.testing.assert_allclose(result.resid_pearson, expected.resid_pearson, rtol=0.01)
    for mean in (
        result.predict(exog=new),
        result.get_prediction(exog=new).predicted_mean,
        result.get_distribution(exog=new).mean(),
    ):
        np.testing.assert_allclose(mean, expected.predict(exog=new), atol=1e-5)
    with pytest.raises(TypeError, match="only one"):
        result.predict(new, exog=new)


def test_two_responses_have_a_column_of_residuals_each(booster, normal_data):
    family = db.Copula("frank", ("NO", "NO"))
    result = booster.from_formula("y + x4 ~ x1", normal_data, family).fit(3)
    pd.testing.assert_frame_equal(result.resid + result.fittedvalues, normal_data[["y", "x4"]])


@pytest.mark.parametrize("form", ["mask", "array", "labels", "polars"])
def test_subset_chooses_rows_as_in_statsmodels(normal_data, form):
    data = normal_data if form == "polars" else normal_data.set_axis(np.arange(400)[::-1] + 9)
    mask, weights = data.g != "a", 1.0 + np.arange(400) % 3
    subset = {"mask": mask[::-1], "labels": data.index[mask].tolist()}.get(form, mask.to_numpy())
    expected = smf.wls("y ~ x1 + g", data, subset=subset, weights=weights[mask]).fit()
    given = pl.from_pandas(data) if form == "polars" else data
    for own in (
        weights,
        weights[mask],
        pd.Series(weights, data.index),
        weights.tolist(),
        pa.array(weights),
    ):
        model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x1 + g"}, given, "NO", own, subset=subset)
        fitted = model.fit(select=False).fittedvalues
        pd.testing.assert_series_equal(fitted, expected.fittedvalues, check_names=False, atol=1e-5)
    with pytest.raises(ValueError, match="subset must be a mask of the 400 rows"):
        db.BoostedGAMLSS.from_formula("y ~ x1", given, subset=[True, False])
    with pytest.raises(ValueError, match="subset holds 0 and 1"):
        db.BoostedGAMLSS.from_formula("y ~ x1", normal_data, subset=1 * mask.to_numpy())
