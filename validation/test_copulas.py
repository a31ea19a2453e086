"""Copulas with ordinal margins, and their rectangles, are those of polycor and mvtnorm."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db

PROBIT = db.family("OL", {"mu": "probit"})


@pytest.fixture(scope="module")
def graded():
    z = db.Copula("gaussian", ("NO", "NO"))(0, 1, 0, 1, -0.55).rvs(600, random_state=0)
    a, b = np.digitize(z[:, 0], [-0.8, 0.1, 1.2]), np.digitize(z[:, 1], [-0.3, 0.9])
    return pd.DataFrame({"a": a, "b": b, "ill": 1 * (b > 1), "y": z[:, 1]}, dtype=float)


@pytest.mark.parametrize(
    ("second", "margin", "call"),
    [
        ("b", PROBIT, "polychor(d$a, d$b"),
        ("ill", "BI", "polychor(d$a, d$ill"),
        ("y", "NO", "polyserial(d$y, d$a"),
    ],
)
def test_polychoric_and_polyserial_correlations(in_r, graded, second, margin, call):
    code = f"m <- polycor::{call}, ML = TRUE, std.err = TRUE); list(m$rho, sqrt(m$var[1, 1]))"
    rho, error = (value.item() for value in in_r(code, graded))
    family = db.Copula("gaussian", (PROBIT, margin))
    result = db.BoostedGAMLSS.from_formula(f"a + {second} ~ 1", graded, family).fit(select=False)
    ours = np.tanh(result.params.iloc[-1])
    assert_allclose(ours, rho, atol=1e-3)
    # polyserial takes the mean and the deviation of its measurement as known.
    tolerance = 0.1 if second == "y" else 0.01
    assert_allclose(result.bse.iloc[-1] * (1 - ours**2), error, rtol=tolerance)


@pytest.mark.parametrize("df", [0, 1, 4, 30])
def test_rectangles_are_mvtnorms(in_r, df):
    rng = np.random.default_rng(df)
    lower, rho = rng.normal(size=(40, 2)), np.tanh(rng.normal(0, 1.5, 40))
    upper = lower + rng.exponential(size=(40, 2))
    frame = pd.DataFrame(np.c_[lower, upper, rho], columns=list("abcdr"))
    code = f"""list(apply(d, 1, function(x) mvtnorm::pmvt(
        x[1:2], x[3:4], df = {df}, corr = matrix(c(1, x[5], x[5], 1), 2))))"""
    if df:
        joint = db.Copula("t", ("TF", "TF"))(0, 1, df, 0, 1, df, rho, df)
    else:
        joint = db.Copula("gaussian", ("NO", "NO"))(0, 1, 0, 1, rho)
    assert_allclose(joint.probability(lower, upper), in_r(code, frame)[0], rtol=1e-9, atol=1e-14)
