"""Fits of the Tweedie to claims that are mostly zero."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import distboost as db


def claims(rows=3000, nu=1.4, seed=0):
    """Totals over an exposure, drawn as a Poisson number of gamma claims."""
    rng = np.random.default_rng(seed)
    x, noise = rng.uniform(-1, 1, (2, rows))
    exposure, mean = rng.uniform(0.1, 1, rows), 2 * np.exp(x)
    counts = rng.poisson(exposure * mean ** (2 - nu) / (6 * (2 - nu)))
    y = rng.gamma(counts * (2 - nu) / (nu - 1), 6 * (nu - 1) * mean ** (nu - 1))
    return pd.DataFrame({"x": x, "noise": noise, "exposure": exposure, "y": y})


def test_the_mean_is_the_glm_at_the_fitted_power():
    frame = claims()
    formula = {"mu": "y ~ x + offset(log(exposure))"}
    result = db.BoostedGAMLSS.from_formula(formula, frame, "TW").fit(select=False)
    power = result.get_distribution(frame).params["nu"][0]
    family = sm.families.Tweedie(var_power=power)
    glm = sm.GLM.from_formula("y ~ x", frame, family=family, exposure=frame.exposure).fit(tol=1e-12)
    assert_allclose(result.predict(), glm.fittedvalues, rtol=1e-5)


@pytest.mark.parametrize("nu", [1.1, 1.5, 1.8])
def test_the_dispersion_falls_with_the_exposure_to_the_power_one_less_nu(nu):
    formula = {"mu": "y ~ x + offset(log(exposure))", "sigma": "~ log(exposure) + noise"}
    result = db.BoostedGAMLSS.from_formula(formula, claims(6000, nu), "TW").fit()
    assert result.predict(which="params")["nu"].iloc[0] == pytest.approx(nu, abs=0.02)
    assert result.params["sigma-log(exposure)"] == pytest.approx(1 - nu, abs=0.08)


@pytest.mark.parametrize("unit", [1e-6, 100, 1e9])
def test_one_formula_leaves_the_power_constant_and_the_fit_free_of_units(unit):
    frame, formula = claims(), "y ~ x + noise + log(exposure)"
    plain, scaled = (
        db.BoostedGAMLSS.from_formula(formula, frame.assign(y=frame.y * u), "TW").fit()
        for u in (1, unit)
    )
    assert list(plain.params.filter(like="nu-").index) == ["nu-1"]
    assert_allclose(scaled.predict() / unit, plain.predict(), rtol=2e-3)
    assert scaled.params["nu-1"] == pytest.approx(plain.params["nu-1"], abs=5e-3)


def test_a_dict_gives_the_power_terms():
    frame = pd.concat([claims(nu=1.2).assign(line="a"), claims(nu=1.7, seed=1).assign(line="b")])
    formula = {"mu": "y ~ x + log(exposure)", "sigma": "~ line * log(exposure)", "nu": "~ line"}
    result = db.BoostedGAMLSS.from_formula(formula, frame, "TW").fit()
    assert_allclose(result.get_distribution(frame).params["nu"][[0, -1]], [1.2, 1.7], atol=0.03)


@pytest.mark.parametrize("draw", ["poisson", "standard_gamma"])
def test_the_power_stays_between_1_and_2_at_either_limit(draw):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 500)
    y = rng.poisson(2 * np.exp(x)) if draw == "poisson" else rng.gamma(3, np.exp(x) * 2 / 3)
    result = db.BoostedGAMLSS(y, x[:, None], family="TW").fit()
    assert_allclose(result.predict(), 2 * np.exp(x), rtol=0.15)
    assert 1.01 <= result.get_distribution().params["nu"].min() <= 1.99 + 1e-12
