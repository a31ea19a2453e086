"""The bivariate distribution, for every copula and rotation."""

import numpy as np
import pytest
import pyvinecopulib as pv
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import distboost as db


def integral(function, lower, upper):
    nodes, weights = special.roots_sh_legendre(160)
    widths = np.subtract(upper, lower)
    grid = np.stack(np.meshgrid(nodes, nodes, indexing="ij"), axis=-1) * widths + lower
    return weights @ function(grid) @ weights * widths.prod()


def vinecopulib(case, params):
    if case.theta is None:
        return pv.Bicop()
    if (
        family := getattr(pv.BicopFamily, {"t": "student"}.get(case.name, case.name), None)
    ) is None:
        pytest.skip("pyvinecopulib lacks this copula")
    values = [params[name] for name in ("theta", "df") if name in params]
    return pv.Bicop(family, rotation=case.rotation, parameters=np.c_[values])


def test_density_integrates_to_one_and_to_each_quadrant(case):
    frozen, point = case.frozen(), [0.4, -0.3]
    assert_allclose(integral(frozen.pdf, [-7, -7], [7, 7]), 1, rtol=1e-7)
    assert_allclose(integral(frozen.pdf, [-7, -7], point), frozen.cdf(point), rtol=1e-7)
    assert_allclose(integral(frozen.pdf, point, [7, 7]), frozen.sf(point), rtol=1e-7)


def test_body_matches_pyvinecopulib(case):
    u = np.random.default_rng(0).uniform(0.01, 0.99, (301, 2))
    y, frozen = special.ndtri(u), case.frozen()
    peer = vinecopulib(case, frozen.params)
    assert_allclose(frozen.pdf(y) / stats.norm.pdf(y).prod(axis=1), peer.pdf(u), rtol=1e-10)
    # The peer interpolates Student's cdf between whole degrees of freedom.
    whole = frozen if case.name != "t" else case.family()(0, 1, 0, 1, case.theta, 5)
    below = vinecopulib(case, whole.params).cdf(u)
    assert_allclose(whole.cdf(y), below, atol=1e-12)
    assert_allclose(whole.sf(y), 1 - u.sum(axis=1) + below, atol=1e-12)
    below, above = np.exp(frozen.conditional_logtails(y))
    assert_allclose(below, peer.hfunc1(u), atol=1e-12)
    assert_allclose(above, 1 - peer.hfunc1(u), atol=1e-12)
    assert_allclose(frozen.kendall_tau(), peer.tau, atol=1e-7)


def test_draws_follow_the_distribution(case):
    frozen = case.frozen(("LOGNO", "LOGLOG"), (0.5, 0.4, 2.0, 5.0))
    draws = frozen.rvs(20_000, random_state=1)
    assert_allclose(stats.kendalltau(*draws.T).statistic, frozen.kendall_tau(), atol=0.015)
    for point in np.quantile(draws, [0.1, 0.5, 0.9], axis=0):
        assert_allclose((draws <= point).all(axis=1).mean(), frozen.cdf(point), atol=0.012)
    assert_allclose(draws.mean(axis=0), frozen.mean(), rtol=0.02)


def test_edges_of_the_support(case):
    frozen = case.frozen(("LOGNO", "NO"))
    y = np.array([[-1, 0.5], [0, 0.5], [np.inf, 0.5], [2, np.inf], [2, -np.inf]])
    first, second = special.ndtr([np.log(2), 0.5])
    assert_array_equal(frozen.pdf(y), 0)
    assert_allclose(frozen.cdf(y), [0, 0, second, first, 0])
    assert_allclose(frozen.sf(y), [1 - second, 1 - second, 0, 0, 1 - first])


def test_a_missing_value_affects_its_own_row_only(case):
    frozen = case.frozen(parameters=([0, np.nan, 0], 1, 0, 1))
    y = np.array([[0.1, 0.2], [0.1, 0.2], [0.1, np.nan]])
    for values in (frozen.logpdf(y), frozen.cdf(y), frozen.sf(y), frozen.energy(y)):
        assert_array_equal(np.isnan(values), [False, True, True])
    assert_array_equal(np.isnan(frozen.conditional_logtails(y)[0]), [False, True, True])
    assert_array_equal(np.isnan(frozen.rvs(random_state=0)).all(axis=1), [False, True, False])


@pytest.mark.parametrize(
    ("name", "theta"), [("gumbel", 1), ("joe", 1), ("frank", 0), ("gaussian", 0)]
)
def test_exact_independence(name, theta):
    frozen = db.Copula(name, ("NO", "NO"))(0, 1, 0, 1, theta)
    independent = db.Copula("independence", ("NO", "NO"))(0, 1, 0, 1)
    y = np.array([[0.3, -1.0], [-20, -10], [15, 20], [45, 45]])
    for method in ("logpdf", "cdf", "sf", "conditional_logtails"):
        assert_allclose(getattr(frozen, method)(y), getattr(independent, method)(y), rtol=1e-9)
    assert_allclose(frozen.rvs(9, random_state=0), independent.rvs(9, random_state=0))
    assert_allclose(frozen.kendall_tau(), 0, atol=1e-15)


def test_shapes():
    frozen = db.Copula("frank", ("NO", "GA"))(mu1=[0, 1, 2], sigma1=2, mu2=3, sigma2=0.5, theta=2)
    assert_allclose(frozen.mean(), [[0, 3], [1, 3], [2, 3]])
    assert_allclose(frozen.var(), [[4, 2.25]] * 3)
    assert_allclose(frozen.median()[:, 1], frozen.margins[1].ppf(0.5))
    assert frozen.kendall_tau().shape == frozen.cdf([0, 1]).shape == (3,)
    assert frozen.rvs().shape == (3, 2)
    assert frozen.rvs((5, 3)).shape == (5, 3, 2)
    assert frozen.logpdf(np.ones((4, 1, 2))).shape == (4, 3)
    with pytest.raises(ValueError, match="two responses"):
        frozen.logpdf(np.ones(3))
    with pytest.raises(ValueError, match="size=1"):
        frozen.rvs(1)
