"""SN1's nu cannot cross zero, and covariates can reverse the skewness of the response."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import distboost as db

F = db.BoostedGAMLSS.from_formula
RNG = np.random.default_rng(0)
X = RNG.binomial(1, 0.8, 1000) * 1.0
DATA = pd.DataFrame({"x": X, "y": 3 * X + stats.skewnorm(5).rvs(1000, random_state=RNG)})
DATA["z"] = -3 * X + stats.skewnorm(-5).rvs(1000, random_state=RNG)
DATA["g"] = RNG.integers(0, 20, 1000)


def maximum(y, sign=1):
    """SciPy's nu and log-likelihood, from the true values."""

    def risk(p):
        return -stats.skewnorm.logpdf(y, p[3], p[0] + p[1] * X, np.exp(p[2])).sum()

    found = optimize.minimize(risk, [0, 3 * sign, 0, 5 * sign])
    return found.x[3], -found.fun


def nu_of(result, which="nu"):
    return np.mean(result.predict(DATA, which=which))


@pytest.mark.parametrize(("name", "sign"), [("y", 1), ("z", -1)])
def test_the_fit_is_the_maximum(name, sign):
    assert sign * stats.skew(DATA[name]) < 0
    result = F({"mu": f"{name} ~ x"}, DATA, "SN1").fit(select=False)
    assert_allclose([nu_of(result), result.llf], maximum(DATA[name], sign), atol=1e-3)


@pytest.mark.parametrize(
    "formula",
    [{"mu": "y ~ x"}, "y ~ x", {"mu": "y ~ x + brandom(g)"}, {"mu": "censored(y, right=4.5) ~ x"}],
)
@pytest.mark.parametrize("select", [False, True])
def test_other_models_find_the_sign(formula, select):
    assert 4 < nu_of(F(formula, DATA, "SN1").fit(select=select)) < 6


def test_constants_beside_an_offset():
    result = F({"mu": "y ~ offset(3 * x)"}, DATA, "SN1").fit(select=False)
    assert_allclose(nu_of(result), stats.skewnorm.fit(DATA.y - 3 * X)[0], atol=1e-3)


def test_each_margin_of_a_copula():
    family = db.Copula("independence", margins=("SN1", "SN1"))
    formula = {"mu1": "y ~ x", "mu2": "z ~ x"}
    result = F(formula, DATA, family).fit(select=False)
    expected = maximum(DATA.y)[0], maximum(DATA.z, -1)[0]
    assert_allclose([nu_of(result, "nu1"), nu_of(result, "nu2")], expected, atol=1e-3)


@pytest.mark.parametrize("seed", [1, 9])
def test_small_steps_reach_the_maximum(seed):
    rng = np.random.default_rng(seed)
    x = rng.binomial(1, 0.8, 1000) * 1.0
    data = pd.DataFrame({"x": x, "y": 3 * x + stats.skewnorm(5).rvs(1000, random_state=rng)})
    model = F({"mu": "y ~ x"}, data, "SN1")
    steps = model.fit(step="optimal", mstop=500)
    assert steps.llf == pytest.approx(model.fit(select=False).llf, abs=0.01)


@pytest.mark.parametrize("kind", [db.BoostedSoftTrees, db.SoftTree])
@pytest.mark.parametrize(("name", "sign"), [("y", 1), ("z", -1)])
def test_trees_find_the_sign(kind, name, sign):
    assert sign * nu_of(kind.from_formula({"mu": f"{name} ~ x"}, DATA, "SN1").fit()) > 2
