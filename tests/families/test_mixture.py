"""Mixtures over a new group's random effects, against closed forms and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special, stats

import distboost as db
from distboost.families.calibrated import CalibratedDistribution, ScoreMap
from distboost.families.calibrated_joint import CalibratedJoint
from distboost.families.effects import Effects
from distboost.families.mixed_joint import MixedJoint
from distboost.families.mixture import MixedDistribution
from distboost.families.trapezoid import log_normal_means

LEVELS = np.array([[0.001], [0.1], [0.5], [0.8], [0.999]])


def effects_of(family, eta, sd, trials=None):
    family = db.family(family) if isinstance(family, str) else family
    eta, sd = np.atleast_2d(eta).astype(float), np.atleast_2d(sd).astype(float)
    limits = [
        (-np.inf, np.inf) if link == "identity" else (-30, 30) for link in family.links.values()
    ]
    bounds = np.array([(*own, *own, 2.0) for own in limits])
    return Effects.of(family, eta, sd, bounds, None if trials is None else np.array([trials]))


def on_a_grid(effects, points):
    """Weights, and the family at evenly spaced values of each effect."""
    varying = np.flatnonzero(effects.sd[0])
    axes = np.meshgrid(*(np.linspace(-8, 8, count) for count in points), indexing="ij")
    scores = np.column_stack([axis.ravel() for axis in axes])
    eta = np.tile(effects.eta, (len(scores), 1))
    eta[:, varying] += scores * effects.sd[0, varying]
    weights = stats.norm.pdf(scores).prod(axis=1)
    eta = np.clip(eta, *effects.bounds.T[:2])
    trials = {} if effects.trials is None else {"bd": effects.trials}
    return weights / weights.sum(), effects.family(**effects.family.inverse_link(eta), **trials)


@pytest.mark.parametrize("closed", [True, False], ids=["closed form", "quadrature"])
@pytest.mark.parametrize("ratio", [0.05, 1, 30, 1e4])
@pytest.mark.parametrize("name", ["NO", "LOGNO"])
def test_a_normal_location_adds_its_variance(name, ratio, closed):
    effects = effects_of(name, [1, np.log(0.7 / max(ratio, 1))], [0.7 * min(ratio, 1), 0])
    mixed = MixedDistribution(replace(effects, is_closed=closed))
    sd = np.hypot(np.exp(effects.eta[0, 1]), effects.sd[0, 0])
    truth = stats.norm(1, sd) if name == "NO" else stats.lognorm(sd, scale=np.e)
    y, tolerance = truth.ppf(LEVELS), 1e-12 if closed else 2e-5
    for method in ("pdf", "cdf", "sf"):
        assert_allclose(getattr(mixed, method)(y), getattr(truth, method)(y), rtol=tolerance)
    assert_allclose(mixed.ppf(LEVELS), y, rtol=tolerance)
    assert_allclose(mixed.isf(1e-9), truth.isf(1e-9), rtol=10 * tolerance)
    assert_allclose([mixed.mean(), mixed.var()], np.c_[truth.stats()].T, rtol=tolerance)
    assert_allclose(mixed.crps(y), db.family(name)(1, sd).crps(y), rtol=10 * tolerance)
    far = truth.isf(special.ndtr(-15))
    assert_allclose(mixed.logpdf(far), truth.logpdf(far), rtol=100 * tolerance)
    assert_allclose(mixed.params["sigma"], np.exp(effects.eta[0, 1]))


CASES = {
    "t, wide": (effects_of("TF", [3, -2, 1.5], [4, 0, 0]), [4001]),
    "gamma, wide": (effects_of("GA", [1, -3], [1, 0]), [2001]),
    "gamma, inverse link": (
        effects_of(db.family("GA", {"mu": "inverse"}), [2, -2], [0.2, 0]),
        [801],
    ),
    "gumbel": (effects_of("GU", [0, -1], [3, 0]), [2001]),
    "beta": (effects_of("BE", [0.5, -2.5], [1.2, 0]), [801]),
    "mass at zero": (effects_of("ZAGA", [1, -1, -1], [0.8, 0, 0.7]), [201, 41]),
    "normal, scale too": (effects_of("NO", [0, -1], [2, 0.5]), [1601, 61]),
    "scale alone": (effects_of("LO", [0, 0], [0, 0.6]), [201]),
    "poisson": (effects_of("PO", [0.5], [0.9]), [2001]),
    "poisson, large": (effects_of("PO", [5], [0.4]), [2001]),
    "negative binomial": (effects_of("NBI", [2, -1], [0.5, 0.4]), [101, 41]),
    "binomial": (effects_of("BI", [0.3], [3], trials=40), [2001]),
    "bernoulli": (effects_of("BI", [-1], [6], trials=1), [2001]),
}


@pytest.mark.parametrize("case", CASES)
def test_a_mixture_is_that_of_a_fine_grid(case):
    effects, points = CASES[case]
    mixed, (weights, given) = MixedDistribution(effects), on_a_grid(effects, points)
    tolerance = 1e-4 if effects.sd[0, 1:].sum() == 0 else 3e-3
    y = mixed.ppf(LEVELS)
    for method in ("pdf", "cdf", "sf"):
        truth = getattr(given, method)(y) @ weights
        assert_allclose(getattr(mixed, method)(y)[:, 0], truth, rtol=tolerance)
    reached, mass = mixed.cdf(y), mixed.mass(y)
    assert ((reached > LEVELS - 1e-8) & (reached - mass < LEVELS + 1e-8)).all()
    mean = given.mean() @ weights
    assert_allclose(mixed.mean(), mean, rtol=tolerance, atol=1e-10)
    assert_allclose(mixed.var(), (given.var() + (given.mean() - mean) ** 2) @ weights, tolerance)


@pytest.mark.parametrize("case", CASES)
def test_draws_and_the_crps_follow_the_mixture(case):
    mixed = MixedDistribution(CASES[case][0])
    draws = np.sort(mixed.rvs((40_000, 1), random_state=0)[:, 0])
    y = mixed.ppf(LEVELS[1:4])
    assert_allclose((draws <= y).mean(axis=1), mixed.cdf(y)[:, 0], atol=0.01)
    if mixed.family.discrete:
        counts = np.arange(mixed.isf(1e-6).item() + 1)
        cdf = mixed.cdf(counts[:, None])[:, 0]
        assert_allclose(mixed.crps(y)[:, 0], ((cdf - (counts >= y)) ** 2).sum(axis=1), rtol=1e-3)
    else:
        half_spread = np.mean(draws * np.linspace(-1, 1, len(draws)))
        assert_allclose(mixed.crps(y)[:, 0], np.abs(draws - y).mean(axis=1) - half_spread, 0.025)


@pytest.mark.parametrize("shape", [0.1, 0.9, 1.7, 2.5])
def test_the_crps_of_a_heavy_tail_is_its_integral(shape):
    mixed = MixedDistribution(effects_of("GPD", [0, shape], [1.5, 0]))
    scores, weights = special.roots_hermitenorm(40)
    y = np.exp(np.arange(-20, 200, 0.25))
    tails = stats.genpareto.sf(y[:, None], shape, scale=np.exp(1.5 * scores)) @ weights
    truth = 0.25 * y @ (tails / weights.sum()) ** 2 if shape < 2 else np.inf
    assert_allclose(mixed.crps(0), truth, rtol=5e-5)


def test_other_rows_and_impossible_values_are_left_alone():
    eta = [[1, -1], [1, -1], [np.nan, np.nan], [2, -2]]
    effects = effects_of("GA", eta, [[0, 0], [0.5, 0], [0, 0], [1, 0.3]])
    mixed, plain = MixedDistribution(effects), effects.frozen()
    alone = MixedDistribution(effects.take([1]))
    for method in ("logpdf", "cdf", "ppf", "isf", "crps"):
        values = getattr(mixed, method)(0.7)
        assert_array_equal(values[[0, 2]], getattr(plain, method)(0.7)[[0, 2]])
        assert values[1] == getattr(alone, method)(0.7).item() != values[0]
    assert_array_equal(alone.cdf([-1, 0, np.inf, np.nan]), [0, 0, 1, np.nan])
    assert_array_equal(alone.pdf([-1, np.inf]), 0)
    assert_array_equal(alone.ppf([0, 1, 2]), [0, np.inf, np.nan])
    assert_allclose(alone.crps(-2), alone.crps(0) + 2)


@pytest.mark.parametrize("spread", [0.5, 25])
def test_normal_margins_in_a_gaussian_copula_stay_normal(spread):
    family = db.Copula("gaussian", ("NO", "NO"))
    effects = effects_of(family, [1, 0, -2, -0.5, 1.2], [spread, 0, 0.7, 0, 0])
    exact, by_nodes = MixedJoint(effects), MixedJoint(effects)
    by_nodes._is_open = np.array([True])
    shared = np.tanh(1.2) * np.exp(-0.5)
    covariance = np.array([[1 + spread**2, shared], [shared, np.exp(-1) + 0.49]])
    truth = stats.multivariate_normal([1, -2], covariance)
    y = truth.rvs(4, random_state=0)[:, None]
    slope = shared / covariance[0, 0]
    given = stats.norm(-2 + slope * (y[..., 0] - 1), np.sqrt(covariance[1, 1] - slope * shared))
    for mixed, tolerance in ((exact, 1e-10), (by_nodes, 3e-3)):
        assert_allclose(mixed.pdf(y)[:, 0], truth.pdf(y), rtol=tolerance)
        assert_allclose(mixed.cdf(y)[:, 0], truth.cdf(y), atol=2e-4)
        assert_allclose(np.exp(mixed.conditional_logtails(y)[0]), given.cdf(y[..., 1]), tolerance)
        assert_allclose(mixed.var(), [covariance.diagonal()])
    assert_allclose(by_nodes.energy(y), exact.energy(y), rtol=0.05)
    assert_allclose(np.cov(exact.rvs((40_000, 1), 0)[:, 0].T), covariance, rtol=0.03, atol=0.3)


@pytest.mark.parametrize("eta", [-9, -5, -1])
def test_the_energy_of_rare_events_in_a_new_group_is_the_sum_over_their_table(eta):
    family = db.Copula("gaussian", ("BI", "BI"))
    mixed = MixedJoint(effects_of(family, [eta, eta - 1, 0.8], [1, 0.7, 0]))
    cells = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    chances, distances = mixed.pmf(cells[:, None])[:, 0], np.hypot(*(cells[:, None] - cells).T)
    expected = [chances @ (own[:, None] + own - distances) @ chances / 2 for own in distances]
    assert_allclose(mixed.energy(cells[:, None])[:, 0], expected, rtol=0.01)


@pytest.mark.parametrize(
    ("sd", "points"),
    [([0.8, 0, 2, 0, 0], [161, 161]), ([0, 0.3, 1, 0, 0.5], [21, 81, 21])],
    ids=["locations", "scale and dependence"],
)
def test_a_mixed_copula_is_that_of_a_fine_grid(sd, points):
    effects = effects_of(db.Copula("clayton", ("GA", "LO"), 90), [1, -1.2, 0, -1, 0.5], sd)
    mixed, (weights, given) = MixedJoint(effects), on_a_grid(effects, points)
    y = mixed.rvs((3, 1), random_state=1)
    for method in ("pdf", "cdf", "sf"):
        truth = getattr(given, method)(y) @ weights
        assert_allclose(getattr(mixed, method)(y)[:, 0], truth, rtol=5e-3)


@pytest.mark.parametrize("correlation", [-0.6, 0.9, 1.0])
@pytest.mark.parametrize("sd", [[0.8, 0, 2, 0, 0], [0.8, 0.3, 1, 0, 0]], ids=["plain", "scale"])
def test_correlated_locations_are_those_of_a_fine_grid(sd, correlation):
    own = effects_of(db.Copula("frank", ("GA", "LO")), [1, -0.7, 0, -0.5, 3], sd)
    parts = [(k, k, np.square([each])) for k, each in enumerate(sd)]
    parts += [(k, 2 - k, np.array([correlation * sd[0] * sd[2]])) for k in (0, 2)]
    mixed = MixedJoint(Effects.summed(own.family, own.eta, parts, own.bounds, None))
    axes = [
        np.linspace(-6, 6, 61),
        np.linspace(-5, 5, 15) if sd[1] else [0],
        np.linspace(-6, 6, 61),
    ]
    u, v, w = (axis.ravel() for axis in np.meshgrid(*axes))
    scores = np.c_[u, v, correlation * u + np.sqrt(1 - correlation**2) * w, 0 * u, 0 * u]
    weights = special.softmax(-(u**2 + v**2 + w**2) / 2)
    given = own.family(**own.family.inverse_link(own.eta + scores * sd))
    y = mixed.rvs((20_000, 1), random_state=1)
    for method in ("pdf", "cdf"):
        truth = getattr(given, method)(y[:2]) @ weights
        assert_allclose(getattr(mixed, method)(y[:2])[:, 0], truth, rtol=2e-3)
    assert np.mean((y[:, 0] < [2.5, 0]).all(axis=1)) == pytest.approx(
        mixed.cdf([2.5, 0]), abs=0.012
    )


@pytest.mark.parametrize("spread", [0.5, 100])
def test_three_responses_are_mixed_however_far_out_or_narrow(spread):
    family = db.Copula("gaussian", ("NO",) * 3)
    mixed = MixedJoint(
        effects_of(family, [0] * 6 + [np.arctanh(0.8), 0, 0], [spread, 0] * 3 + [0] * 3)
    )
    within = linalg.block_diag([[1, 0.8], [0.8, 1]], 1)
    truth = stats.multivariate_normal(np.zeros(3), within + spread**2 * np.eye(3))
    y = truth.rvs(4, random_state=0) * [[1], [2], [4], [8]]
    assert_allclose(mixed.logpdf(y[:, None])[:, 0], truth.logpdf(y), atol=1e-3)


def test_the_trapezoid_rule_is_exact_or_gives_no_answer():
    centres, widths = np.meshgrid(np.linspace(0, 9, 73), np.geomspace(0.01, 3, 12))
    centres, widths = centres.ravel(), widths.ravel()
    found = log_normal_means(
        lambda rows, z: stats.norm.logpdf(z[:, None], centres[rows], widths[rows]), len(widths)
    )
    is_given = ~np.isnan(found)
    assert is_given[(widths > 0.2) & (centres < 1)].all()
    truth = stats.norm.logpdf(centres, 0, np.hypot(1, widths))
    assert_allclose(found[is_given], truth[is_given], atol=1e-6, rtol=0)


def test_a_calibration_that_changes_nothing_keeps_the_energy_score_of_rare_counts():
    own = effects_of(db.Copula("independence", ("PO", "NO")), [-3, 0, -7], [0.8, 1e-3, 0])
    mixed, levels = MixedJoint(own.take([0, 0, 0])), np.array([0.1, 0.9])
    unchanged = [ScoreMap(100, levels, special.ndtri(levels))]
    margins = [CalibratedDistribution(m, unchanged, np.zeros(3, int)) for m in mixed.margins]
    y = np.array([[0, 0], [1, 0], [0, 0.01]])
    assert_allclose(CalibratedJoint(mixed, margins).energy(y), mixed.energy(y), rtol=0.03)
