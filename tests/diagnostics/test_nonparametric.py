"""Kaplan-Meier, Turnbull and concordance against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from distboost.diagnostics.concordance import concordance
from distboost.diagnostics.nonparametric import ProductLimit, Times, Turnbull


def times(rng, n, kinds, delayed=False):
    """Whole numbers, so that every kind of tie occurs. The kinds: exact, right, left, interval."""
    t, kind = 1.0 * rng.integers(1, 12, n), rng.integers(kinds, size=n)
    lower = np.choose(kind, [t, t, -np.inf, t])
    upper = np.choose(kind, [t, np.inf, t, t + rng.integers(1, 4, n)])
    entry = np.floor(lower * rng.uniform(size=n)) if delayed else np.full(n, -np.inf)
    return Times(lower, upper, entry, rng.uniform(0.5, 2, n))


@pytest.mark.parametrize("seed", range(3))
def test_turnbull_is_kaplan_meier_under_right_censoring(seed):
    sample = times(np.random.default_rng(seed), 80, 2)
    fit = Turnbull.of(sample)
    expected = ProductLimit.of(sample).survival(fit.upper[:-1])
    assert_allclose(1 - fit.masses.cumsum()[:-1], expected, atol=1e-5)


def test_turnbull_is_isotonic_regression_for_current_status():
    rng = np.random.default_rng(0)
    visit = np.sort(rng.uniform(0, 3, 500))
    had = rng.exponential(size=500) < visit
    lower, upper = np.where(had, -np.inf, visit), np.where(had, visit, np.inf)
    fit = Turnbull.of(Times(lower, upper, np.full(500, -np.inf), np.ones(500)))
    cdf = (fit.upper <= visit[:, None]) @ fit.masses
    assert_allclose(cdf, optimize.isotonic_regression(had).x, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_no_value_would_raise_turnbulls_likelihood(seed):
    sample = times(np.random.default_rng(seed), 60, 4)

    def holds(t):
        return ((sample.lower[:, None] < t) & (t <= sample.upper[:, None])) | (
            sample.exact[:, None] & (t == sample.lower[:, None])
        )

    fit = Turnbull.of(sample)
    chances = holds(np.minimum(fit.upper, 99)) @ fit.masses
    gains = (sample.weights / chances) @ holds(np.arange(0, 16, 0.5)) / sample.weights.sum()
    assert gains.max() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("kinds", "delayed"), [(2, False), (2, True), (4, False), (4, True)])
def test_concordance_counts_the_pairs_whose_order_is_known(kinds, delayed):
    rng = np.random.default_rng(kinds)
    sample, predicted = times(rng, 150, kinds, delayed), 1.0 * rng.integers(20, size=150)
    ends, factors = sample.upper[:, None], rng.uniform(size=150)
    is_known = (ends < sample.lower) | ((ends == sample.lower) & ~sample.exact)
    is_known &= sample.entry < ends
    signs = np.sign(predicted - predicted[:, None])

    def counts(weights):
        pairs = np.outer(weights * factors, weights) * is_known
        return np.array([pairs[signs == sign].sum() for sign in (1, -1, 0)])

    def share(weights):
        return counts(weights) @ [1, 0, 0.5] / counts(weights).sum()

    found = concordance(sample, predicted, factors, np.arange(150))
    assert_allclose(found[2:], counts(sample.weights))
    assert found.estimate == pytest.approx(share(sample.weights))
    slopes = optimize.approx_fprime(sample.weights, share)
    assert found.se == pytest.approx(np.linalg.norm(slopes * sample.weights), rel=1e-4)
