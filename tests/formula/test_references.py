"""A categorical's first level is the reference, as in statsmodels and R."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import distboost as db
from distboost.inference.estimates import estimates


@pytest.fixture
def data(normal_data):
    arm = pd.Categorical(np.where(normal_data.x4 > 0, "drug", "placebo"), ["placebo", "drug"])
    return normal_data.assign(g=pd.Categorical(normal_data.g, ["none", "c", "a", "b"]), arm=arm)


@pytest.mark.parametrize(
    ("right", "theirs", "select"),
    [
        ("g + arm * x1", None, False),
        ("C(g) + x1", None, False),
        ("keep(g) + keep(arm) + keep(x1)", "g + arm + x1", True),
    ],
)
def test_contrasts_are_those_of_least_squares(data, right, theirs, select, tmp_path):
    result = db.BoostedGAMLSS.from_formula({"mu": f"y ~ {right}"}, data).fit(select=select)
    used = data.assign(g=data.g.cat.remove_unused_categories())
    ols = smf.ols(f"y ~ {theirs or right}", used).fit()
    assert_allclose(result.params["mu-1"], ols.params["Intercept"], atol=1e-6)
    for name, value in ols.params.filter(regex=r"^[^:]*\[T\.[^:]*$").items():
        assert_allclose(result.params[f"mu-{name.replace('[T.', '[')}"], value, atol=1e-6)
    result.save(tmp_path / "fit")
    as_text = data.astype({"g": str, "arm": str})
    assert_allclose(db.load(tmp_path / "fit").predict(as_text), ols.fittedvalues, atol=1e-6)


def test_the_order_leaves_a_selecting_fit_alone_and_sets_its_tables_reference(data):
    listed, plain = (
        db.BoostedGAMLSS.from_formula("y ~ g + x1", own).fit()
        for own in (data, data.astype({"g": str}))
    )
    pd.testing.assert_series_equal(listed.params, plain.params)
    table = estimates(listed._record, 0.05).query("k == 0 and level != ''")
    assert table.level.tolist() == ["c", "a", "b"]
    effects = plain.params[["mu-g[c]", "mu-g[a]", "mu-g[b]"]]
    assert_allclose(table.estimate, effects - effects.iloc[0])
    contrasts = listed.contrast("g")
    assert contrasts.contrast.tolist() == ["a - c", "b - c"]
    assert_allclose(contrasts.estimate, table.estimate[1:])
