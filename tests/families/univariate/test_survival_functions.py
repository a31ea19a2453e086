"""The hazard, cumulative hazard and restricted mean of frozen distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import distboost as db
from distboost.families import areas
from distboost.families.effects import Effects
from distboost.families.mixture import MixedDistribution


@pytest.mark.parametrize("shape", [0.3, 1.0, 8.0])
def test_the_weibull_has_its_closed_forms(shape):
    scale = np.array([2.0, 3000.0])
    fitted, t = db.family("WEI")(scale, shape), np.outer([1e-3, 0.5, 1, 1.5, 4], scale)
    cumulative = (t / scale) ** shape
    assert_allclose(fitted.cumulative_hazard(t), cumulative, rtol=1e-10)
    assert_allclose(fitted.hazard(t), shape * cumulative / t, rtol=1e-9)
    area = scale * special.gamma(1 + 1 / shape) * special.gammainc(1 / shape, cumulative)
    assert_allclose(fitted.restricted_mean(t), area, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("LOGNO", (0, 3)),
        ("LOGLOG", (1, 0.5)),
        ("GA", (1, 0.3)),
        ("ZAGA", (1, 1.5, 0.3)),
        ("BEINF", (0.3, 0.5, 0.5, 1)),
        ("NO", (1, 2)),
        ("TF", (1, 2, 1.5)),
    ],
)
def test_the_restricted_mean_is_that_of_the_least_of_y_and_t(name, parameters):
    fitted = db.family(name)(*parameters)
    for t in fitted.ppf([0.45, 0.99]):
        below = integrate.quad(fitted.cdf, fitted.support()[0], t, epsabs=1e-9)[0]
        assert fitted.restricted_mean(t) == pytest.approx(t - below, rel=1e-5)


@pytest.mark.parametrize("mean", [3.0, 300.0])
def test_counts_have_the_discrete_hazard_and_a_summed_mean(mean):
    fitted, k = db.family("NBI")(mean, 0.5), np.arange(20_000)
    mass = stats.nbinom.pmf(k, 2, 2 / (2 + mean))
    for t in (0, 2.5, mean, 9 * mean):
        assert fitted.restricted_mean(t) == pytest.approx(mass @ np.minimum(k, t), rel=1e-6)
    assert_allclose(fitted.hazard([0, 4]), mass[[0, 4]] / [1, mass[4:].sum()])


def test_the_ends_and_missing_values():
    fitted = db.family("GA")([2.0, np.nan], 0.5)
    found = fitted.restricted_mean([[-1], [0], [np.inf], [np.nan]])
    assert_allclose(found, np.c_[[-1, 0, 2, np.nan], np.full(4, np.nan)])
    assert db.family("TF")(0, 1, 0.9).restricted_mean(1) == -np.inf
    assert db.family("ZAGA")(1, 1, 0.3).hazard(0) == pytest.approx(0.3)


def test_a_frailty_gives_the_populations_curves():
    family, eta = db.family("EXP"), np.array([[0.5]])
    bounds = family.bounds(np.array([[1.0], [2.0]]), np.ones(2))
    mixed = MixedDistribution(Effects.of(family, eta, np.array([[0.8]]), bounds))
    scores, weights = special.roots_hermitenorm(80)
    means, weights = np.exp(0.5 + 0.8 * scores), weights / weights.sum()
    survival = np.exp(-2 / means)
    assert_allclose(mixed.restricted_mean(2), weights @ (means * (1 - survival)), rtol=1e-6)
    assert_allclose(mixed.hazard(2), weights @ (survival / means) / (weights @ survival), rtol=1e-5)
    assert_allclose(mixed.restricted_mean(np.inf), weights @ means, rtol=1e-6)


@pytest.mark.parametrize("name", ["WEI", "WEI3", "EXP", "GA", "LOGNO", "LOGLOG"])
def test_closed_forms_are_the_quadrature(name):
    family = db.family(name)
    fitted = family(*(2.0, np.array([0.05, 0.5, 1.0, 1.2, 2.0]))[: len(family.parameters)])
    t = np.array([[-1], [0], [1e-9], [0.5], [2], [30], [np.inf], [np.nan]])
    assert_allclose(fitted.restricted_mean(t), areas.restricted_mean(fitted, t), rtol=2e-5)


def test_the_tweedies_series_is_the_quadrature():
    fitted = db.family("TW")(
        [3, 0.1, 50, 1e9, np.nan], [1.5, 2, 0.1, 1, 1], [1.5, 1.2, 1.8, 1.5, 1.5]
    )
    t = np.c_[[-1, 0.3, 4, 60, np.inf]]
    assert_allclose(fitted.restricted_mean(t), areas.restricted_mean(fitted, t), rtol=1e-6)
