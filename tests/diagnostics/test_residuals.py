import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import distboost as db


def fitted(y, family, **options):
    data = pd.DataFrame({"y": y})
    return db.BoostedGAMLSS.from_formula("y ~ 1", data, family=family, **options).fit(0)


def test_normal_residuals_are_z_scores_however_far_out(normal_fit, simulate):
    data = simulate(6, seed=1).assign(y=[-1e8, -500, 0, 3, 500, 1e8]).set_axis(list("uvwxyz"))
    params = normal_fit.predict(data, "params")
    residuals = normal_fit.quantile_residuals(data)
    assert_allclose(residuals, (data.y - params.mu) / params.sigma, rtol=1e-9)
    assert residuals.index.equals(data.index)


def test_far_gamma_tails_match_mpmath():
    result = fitted(np.random.default_rng(0).gamma(4, size=200), "GA")
    mu, sigma = result.predict(which="params").iloc[0]
    low, high = result.quantile_residuals({"y": [1e-90, 5000.0]})
    shape, rate = sigma**-2, sigma**-2 / mu
    below = mpmath.gammainc(shape, 0, rate * 1e-90, regularized=True)
    above = mpmath.gammainc(shape, rate * 5000, regularized=True)
    assert float(mpmath.ncdf(low) / below) == pytest.approx(1, rel=1e-7)
    assert float(mpmath.ncdf(-high) / above) == pytest.approx(1, rel=1e-7)


def test_residuals_stay_finite_where_the_log_tail_overflows():
    result = fitted(np.random.default_rng(0).normal(size=50), "GU")
    residuals = result.quantile_residuals({"y": [-1e300, 1e4, 1e300]})
    assert np.isfinite(residuals).all()
    assert_array_equal(np.sign(residuals), [-1, 1, 1])


def test_counts_are_drawn_within_their_mass():
    y = np.random.default_rng(0).poisson(1.5, 4000)
    result = fitted(y, "PO")
    residuals, poisson = result.quantile_residuals(), stats.poisson(y.mean())
    within = (special.ndtr(residuals) - poisson.cdf(y - 1)) / poisson.pmf(y)
    assert within.between(0, 1).all()
    assert stats.kstest(within, "uniform").pvalue > 0.01
    assert stats.kstest(residuals, "norm").pvalue > 0.01
    assert residuals.equals(result.quantile_residuals(seed=0))
    assert not residuals.equals(result.quantile_residuals(seed=1))


@pytest.mark.parametrize(("mean", "y"), [(2, 400), (3000, 0), (3000, 5)])
def test_far_counts_lie_between_the_tails_on_either_side(mean, y):
    result = fitted([mean - 1, mean, mean + 1], "PO")
    (residual,) = result.quantile_residuals({"y": [y]})
    outer = range(y + 1, y + 200) if y > mean else range(y)
    least = special.logsumexp([-np.inf, *stats.poisson.logpmf(outer, mean)])
    most = np.logaddexp(least, stats.poisson.logpmf(y, mean))
    assert least < special.log_ndtr(-abs(residual)) < most
    assert np.sign(residual) == np.sign(y - mean)


def test_only_the_point_mass_of_a_mixed_family_is_randomised():
    rng = np.random.default_rng(0)
    y = rng.gamma(3, size=3000) * (rng.uniform(size=3000) > 0.3)
    result = fitted(y, "ZAGA")
    first, second = result.quantile_residuals(), result.quantile_residuals(seed=1)
    assert_array_equal(first == second, y > 0)
    assert stats.kstest(first, "norm").pvalue > 0.01


def test_draws_are_unrelated_to_data_simulated_with_the_same_seed():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(size=2000), rng.binomial(1, 0.5, 2000)
    assert abs(np.corrcoef(x, fitted(y, "BI").quantile_residuals())[0, 1]) < 0.07


def test_rosenblatt_residuals_of_a_gaussian_copula(pair_fit, pairs):
    p = pair_fit.predict(which="params")
    first, second = (pairs.a - p.mu1) / p.sigma1, (pairs.b - p.mu2) / p.sigma2
    assert_allclose(pair_fit.quantile_residuals(), np.column_stack([first, second]), atol=1e-9)
    residuals = pair_fit.quantile_residuals(rosenblatt=True)
    assert list(residuals) == ["a", "b | a"]
    conditional = (second - p.theta * first) / np.sqrt(1 - p.theta**2)
    assert_allclose(residuals["b | a"], conditional, atol=1e-8)
    far = pairs.head(2).assign(a=[60.0, -60.0], b=[-200.0, 200.0])
    assert np.isfinite(pair_fit.quantile_residuals(far, rosenblatt=True)).all(axis=None)


def test_missing_values_give_nan_and_impossible_ones_an_error(normal_fit, normal_data):
    data = normal_data.head(3).assign(y=[np.nan, 1, 1], x1=[0, np.nan, 0])
    assert normal_fit.quantile_residuals(data).isna().tolist() == [True, True, False]
    counts = fitted([1, 2, 3], "PO")
    assert counts.quantile_residuals({"y": [np.nan, 1]}).isna().tolist() == [True, False]
    with pytest.raises(ValueError, match="PO"):
        counts.quantile_residuals({"y": [2.5]})
    with pytest.raises(ValueError, match="two responses"):
        counts.quantile_residuals(rosenblatt=True)


@pytest.mark.parametrize("discrete", [False, True])
def test_a_family_defined_in_python_has_the_residuals_of_the_native_one(discrete):
    y = np.random.default_rng(0).poisson(3, 40) + (0.0 if discrete else 0.5)
    if discrete:
        logpdf, native = (lambda y, mu: stats.poisson.logpmf(y, mu)), "PO"
    else:
        logpdf, native = (lambda y, mu: -y / mu - np.log(mu)), "EXP"
    support = {"discrete": True} if discrete else {"support": (0, np.inf)}
    own = fitted(y, db.CustomFamily(logpdf, links={"mu": "log"}, **support))
    assert_allclose(own.quantile_residuals(), fitted(y, native).quantile_residuals(), atol=1e-5)


def test_residuals_stay_finite_in_far_tails_and_spread_over_point_masses(booster, normal_data):
    result = booster.from_formula("y ~ x1", normal_data).fit(10)
    outliers = normal_data.head(2).assign(y=[-500.0, 500.0])
    mu, sigma = result.predict(outliers, "params").to_numpy().T
    assert_allclose(result.quantile_residuals(outliers), (outliers.y - mu) / sigma)
    counts = normal_data.assign(y=np.random.default_rng(2).poisson(0.5, 400))
    result = booster.from_formula("y ~ x1", counts, "PO").fit(2)
    assert stats.kstest(result.quantile_residuals(seed=1), "norm").pvalue > 0.01
    assert_array_equal(result.quantile_residuals(seed=1), result.quantile_residuals(seed=1))
