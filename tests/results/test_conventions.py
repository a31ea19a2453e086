import numpy as np
import pytest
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
