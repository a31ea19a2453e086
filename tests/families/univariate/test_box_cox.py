"""The moments of the Box-Cox families, which leave out a tail that has next to no mass."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

import distboost as db

SHAPES = [("BCCG", ()), ("BCT", (5,)), ("BCT", (1.5,)), ("BCPE", (1.2,)), ("BCPE", (12,))]


@pytest.mark.parametrize(("name", "tau"), SHAPES)
@pytest.mark.parametrize("nu", [-1.7, -1, -0.4, 0, 1, 3])
@pytest.mark.parametrize("sigma", [0.04, 0.5])
def test_moments_are_those_below_the_documented_limit(name, tau, nu, sigma):
    dist, limit = db.family(name)(20, sigma, nu, *tau), np.log(100) + 6 * sigma + 2 * sigma**2
    steps = sigma * 1.3 ** np.arange(-25, 30)
    edges = np.unique(np.clip([*-steps, 0, *steps], -40, limit))

    def mean_of(function):
        def integrand(x):
            return function(20 * np.exp(x)) * dist.pdf(20 * np.exp(x)) * 20 * np.exp(x)

        whole = sum(integrate.fixed_quad(integrand, a, b, n=30)[0] for a, b in pairwise(edges))
        return (whole + function(0) * dist.cdf(20 * np.exp(edges[0]))) / dist.cdf(
            20 * np.exp(limit)
        )

    mean = mean_of(lambda y: y)
    assert dist.mean() == pytest.approx(mean, rel=1e-6)
    assert dist.var() == pytest.approx(mean_of(lambda y: (y - mean) ** 2), rel=1e-5)


@pytest.mark.parametrize(("name", "tau"), [("BCCG", ()), ("BCTo", (8,)), ("BCPE", (1.5,))])
def test_the_mean_of_growth_data_is_near_the_median_and_continuous_in_nu(name, tau):
    means = db.family(name)(17, 0.09, np.linspace(-2, 1, 301), *tau).mean()
    assert_allclose(means, 17, rtol=0.03)
    assert np.abs(np.diff(means)).max() < 0.01


@pytest.mark.parametrize("family", ["BCCGo", "BCT", "BCPE"])
def test_the_default_prediction_is_the_sample_mean_with_a_negative_nu(family):
    y = db.family("BCCG")(20, 0.15, -0.7).rvs(2000, random_state=0)
    result = db.BoostedGAMLSS(y, family=family).fit()
    assert result.predict(which="nu").between(-1, 0).all()
    assert_allclose(result.predict(), y.mean(), rtol=0.005)
