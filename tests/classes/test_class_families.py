"""The likelihoods and frozen distributions of OL and MN."""

import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import distboost as db
from distboost.io.families import family_from_dict

LOGIT = db.family("OL").with_classes([1, 2, 5, 6, 9])
PROBIT = db.family("OL", {"mu": "probit"}).with_classes(["low", "middle", "high"])
NOMINAL = db.family("MN").with_classes(["a", "b", "c", "d"])
FAMILIES = [LOGIT, PROBIT, NOMINAL, LOGIT.with_classes([0, 1]), NOMINAL.with_classes([0, 1])]


def drawn(family, n=203):
    rng = np.random.default_rng(0)
    eta = rng.normal(size=(n, len(family.parameters)))
    y = rng.choice(family.values, n)[:, None]
    return y, eta, family.likelihood(family.bounds(y, np.ones(n)))


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_the_core_agrees_with_the_frozen_distribution_and_with_differences(family):
    y, eta, likelihood = drawn(family)
    values, scores, _ = likelihood.evaluate(y, eta)
    frozen = family(**family.inverse_link(eta))
    assert_allclose(values, frozen.logpmf(y[:, 0]), rtol=1e-11, atol=1e-13)
    assert_allclose(frozen.probabilities().sum(axis=1), 1, rtol=1e-13)
    for k, step in enumerate(1e-5 * np.eye(eta.shape[1])):
        change = likelihood.log_likelihood(y, eta + step) - likelihood.log_likelihood(y, eta - step)
        assert_allclose(scores[:, k], change / 2e-5, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_the_curvature_is_the_information_in_expectation(family):
    _, eta, likelihood = drawn(family, 9)
    found = [likelihood.evaluate(np.full((9, 1), value), eta) for value in family.values]
    surplus = sum(np.exp(logs)[:, None] * (own - scores**2) for logs, scores, own in found)
    assert_allclose(surplus, 0, atol=1e-10)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("mu", [-35.0, -6.0, 0.2, 9.0, 36.0])
@pytest.mark.parametrize("gap", [1e-4, 1.0, 30.0])
def test_far_classes_agree_with_mpmath(link, mu, gap):
    family, y = db.family("OL", {"mu": link}).with_classes([0, 1, 2]), np.arange(3.0)[:, None]
    with mpmath.workdps(1200):
        cdf = mpmath.ncdf if link == "probit" else lambda x: 1 / (1 + mpmath.exp(-x))
        ends = [0, cdf(-mpmath.mpf(mu)), cdf(mpmath.mpf(gap) - mu), 1]
        expected = [float(mpmath.log(ends[j + 1] - ends[j])) for j in range(3)]
    likelihood = family.likelihood(family.bounds(y, np.ones(3)))
    found = likelihood.log_likelihood(y, np.tile([mu, np.log(gap)], (3, 1)))
    assert_allclose(found, expected, rtol=1e-9, atol=1e-13)
    assert_allclose(family(mu, gap).logpmf(y[:, 0]), expected, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("family", [LOGIT, PROBIT], ids=repr)
@pytest.mark.parametrize("normal_score", [False, True])
def test_an_ordinal_margin_locates_its_rows(family, normal_score):
    y, eta, margin = drawn(family)
    y = np.minimum(y, family.values[-1] - 1)
    eta /= 3
    places, slopes = margin.locate(y, eta, normal_score)
    cdf = family(**family.inverse_link(eta)).cdf(y[:, 0])
    assert_allclose((special.ndtr if normal_score else special.expit)(places), cdf, rtol=1e-10)
    for k, step in enumerate(1e-5 * np.eye(eta.shape[1])):
        above, below = (margin.locate(y, eta + s, normal_score)[0] for s in (step, -step))
        assert_allclose(slopes[:, k], (above - below) / 2e-5, rtol=1e-6, atol=1e-8)


def test_whole_numbers_keep_their_values_as_in_scipy():
    frozen = LOGIT(0.8, 0.5, 1.0, 0.7)
    peer = stats.rv_discrete(values=(LOGIT.classes, frozen.probabilities()))
    y, q = np.arange(0.0, 11.0), np.array([0.01, 0.4, 0.6, 0.8, 0.99])
    for method, points in (("pmf", y), ("cdf", y), ("sf", y), ("ppf", q), ("isf", q)):
        assert_allclose(getattr(frozen, method)(points), getattr(peer, method)(points), atol=1e-14)
    assert_allclose([frozen.mean(), frozen.var(), *frozen.support()], [*peer.stats(), 1, 9])
    assert_allclose(frozen.crps(5), np.sum((peer.cdf(y) - (y >= 5)) ** 2))


def test_unordered_classes_are_drawn_but_have_no_mean_or_quantile():
    frozen = NOMINAL(*np.log([2, 3, 4]))
    draws = frozen.rvs(20_000, random_state=0).astype(int)
    assert_allclose(np.bincount(draws) / len(draws), [0.1, 0.2, 0.3, 0.4], atol=0.012)
    for call in (frozen.mean, frozen.std, frozen.median, frozen.interval, lambda: frozen.cdf(1)):
        with pytest.raises(ValueError, match="have no order"):
            call()


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_a_family_is_made_again_with_its_classes(family):
    for twin in (pickle.loads(pickle.dumps(family)), family_from_dict(family.to_dict())):
        assert twin == family
        assert twin.classes == family.classes
    assert family != family.with_classes(["p", "q"])
