import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import distboost as db
from distboost.records.linear_maps import params_matrix, predictor_matrix, vector

PEERS = {"NO": ("y", smf.ols), "BI": ("event", smf.logit), "PO": ("count", smf.poisson)}


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    n = 300
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.uniform(-2, 2, n)})
    data["g"], data["site"] = rng.choice(list("abc"), n), rng.integers(25, size=n)
    eta = 0.4 * data.x + 0.3 * (data.g == "b") + rng.normal(0, 0.4, 25)[data.site]
    data["y"] = eta + np.sin(2 * data.z) + rng.normal(size=n) * np.exp(0.3 * data.x)
    return data.assign(event=1 * (rng.logistic(size=n) < eta), count=rng.poisson(np.exp(eta)))


def fit(formula, data, family="NO", **options):
    return db.BoostedGAMLSS.from_formula({"mu": formula}, data, family).fit(select=False, **options)


def in_our_names(values):
    names = values.index.str.replace("Intercept", "1").str.replace("[T.", "[", regex=False)
    return values.set_axis("mu-" + names)


@pytest.mark.parametrize("family", PEERS)
def test_without_selection_the_table_is_that_of_statsmodels(rows, family):
    response, peer = PEERS[family]
    formula = f"{response} ~ x * z + g"
    ours, theirs = fit(formula, rows, family), peer(formula, rows).fit(disp=0)
    for name in ("params", "bse", "tvalues", "pvalues"):
        expected = in_our_names(getattr(theirs, name))
        assert_allclose(getattr(ours, name)[expected.index], expected, rtol=5e-3, atol=1e-4)
    names = expected.index
    assert_allclose(ours.conf_int(0.1).loc[names], theirs.conf_int(0.1), atol=1e-3)
    assert_allclose(ours.cov_params().loc[names, names], theirs.cov_params(), atol=1e-4)


def test_only_kept_lines_and_factors_get_p_values(rows):
    result = db.BoostedGAMLSS.from_formula("y ~ keep(g) + x + bbs(z)", rows).fit()
    assert result.pvalues.dropna().index.str.contains(r"-g\[").all()
    assert result.pvalues[["mu-g[b]", "sigma-g[c]"]].notna().all()
    limits = result.conf_int()
    assert limits.loc["mu-x", 0] < 0.4 < limits.loc["mu-x", 1]
    assert "mu-x" in limits.attrs["given_selection"]
    assert "mu-g[b]" not in limits.attrs["given_selection"]


@pytest.mark.parametrize("select", [True, False])
@pytest.mark.parametrize(
    "terms", ["x * g + bbs(z, by=g)", "bols(g) + bols(x, z) + brandom(site)", "0 + g + bmono(x)"]
)
def test_the_linear_maps_give_params_and_predictions(rows, terms, select):
    result = db.BoostedGAMLSS.from_formula(f"y ~ {terms}", rows).fit(select=select)
    record, frame = result._record, result._data.rows.frame
    assert_allclose(params_matrix(record)[0] @ vector(record), result.params, atol=1e-10)
    for k, expected in enumerate(result.predict(which="linear").T.to_numpy()):
        assert_allclose(predictor_matrix(record, frame, k) @ vector(record), expected, atol=1e-10)
