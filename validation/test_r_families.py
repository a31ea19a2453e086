"""Families that R computes, in the joint fit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db

X = np.linspace(-1, 1, 300)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("GA", (np.exp(X), 0.4)),
        ("NBI", (np.exp(1 + X), 0.3)),
        ("ZAGA", (np.exp(X), 0.5, 0.3)),
        ("BEINF", (0.5 + 0.3 * X, 0.3, 0.1, 0.1)),
    ],
)
def test_the_fit_is_the_native_one(name, parameters):
    data = pd.DataFrame({"x": X, "y": db.family(name)(*parameters).rvs(random_state=1)})
    ours, native = (
        db.BoostedGAMLSS.from_formula({"mu": "y ~ x"}, data, family).fit()
        for family in (db.r.family(name), name)
    )
    assert ours.selected["mu"] == ["x"]
    assert_allclose(ours.params, native.params, atol=0.01)


@pytest.mark.parametrize("name", ["GIG", "SI", "SICHEL", "ZASICHEL", "ZISICHEL"])
def test_families_with_bessel_functions_are_fitted_without_a_crash(r, name):
    data = r(f"""{{
        set.seed(1)
        x <- runif(300, -1, 1)
        data.frame(x = x, y = r{name}(300, mu = exp(1 + x), sigma = 0.5, nu = -0.5))
    }}""")
    family = db.r.family(name)
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ x"}, data, family).fit()
    assert_allclose(result.params["mu-x"], 1, atol=0.3)
    with pytest.raises(ValueError, match=r"nu of the .* cannot be"):
        family(**dict.fromkeys(family.parameters, 0.5) | {"nu": 1e30})


@pytest.mark.parametrize(("name", "zero"), [("ZAIG", "nu"), ("ZAP", "sigma")])
def test_a_hurdle_family_asks_which_parameter_an_offset_is_for(name, zero):
    data = pd.DataFrame({"x": X, "y": np.arange(len(X)) % 4})
    with pytest.raises(ValueError, match=f"{zero} the chance of a zero"):
        db.BoostedGAMLSS.from_formula("y ~ offset(x)", data, db.r.family(name))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("GA", (np.exp(X), 0.4)),
        ("NBI", (np.exp(1 + X), 0.3)),
        # R's variance has a wrong sign in the first, and a rounded constant in the second.
        ("BEINF", (0.5 + 0.2 * X, 0.3, 0.2, 0.3)),
        ("GU", (X, np.exp(X))),
        ("TF", (X, 1, np.where(X < -0.9, 1.5, 5 + X))),
    ],
)
def test_the_moments_of_many_rows_are_right_even_where_rs_formula_is_not(name, parameters):
    ours, exact = db.r.family(name)(*parameters), db.family(name)(*parameters)
    assert_allclose(ours.mean(), exact.mean(), 1e-6, 1e-7)
    assert_allclose(ours.var(), exact.var(), 1e-6)
