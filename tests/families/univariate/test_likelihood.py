"""Scores, curvatures and copula coordinates, for every family and link."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import distboost as db
from distboost import _core
from distboost.families.links import LINK_RANGES

UNBOUNDED = [-np.inf, np.inf, -np.inf, np.inf, np.inf]


def rows_of(dist, y=None):
    """The likelihood, with a response and the predictors of ``dist``."""
    family = dist.family
    y = dist.rvs(random_state=1) if y is None else y
    response = np.column_stack([y, dist.params["bd"]] if family.has_trials else [y])
    links = family.links.items()
    eta = np.column_stack(
        [_core.link(link, np.broadcast_to(dist.params[k], y.shape)) for k, link in links]
    )
    return family.likelihood(np.tile(UNBOUNDED, (len(links), 1))), response, eta


def differences(function, eta, step=1e-5):
    """Five-point derivatives by each predictor."""
    columns = []
    for h in step * np.eye(eta.shape[1]):
        near, far = (function(eta + k * h) - function(eta - k * h) for k in (1, 2))
        columns.append((8 * near - far) / (12 * step))
    return np.column_stack(columns)


def test_scores_match_finite_differences(family, ordinary):
    dist = ordinary(family, 261)
    likelihood, response, eta = rows_of(dist)
    value, score, _ = likelihood.evaluate(response, eta)
    assert_allclose(value, dist.logpdf(response[:, 0]), rtol=1e-12, atol=1e-12)
    assert_allclose(likelihood.log_likelihood(response, eta), value, rtol=1e-12, atol=1e-12)
    numerical = differences(lambda at: likelihood.log_likelihood(response, at), eta)
    assert_allclose(score, numerical, rtol=1e-7, atol=3e-8)


@pytest.mark.parametrize(
    ("name", "tau"), [("BCCG", None), ("BCT", (0.5, 1e6)), ("BCPE", (0.25, 60))]
)
def test_box_cox_kernels_hold_however_much_is_cut_off(name, tau):
    rng = np.random.default_rng(0)
    shapes = [(0.01, 2), (1e-4, 5), *([tau] if tau else [])]
    sigma, size, *rest = (np.exp(rng.uniform(*np.log(ends), 2000)) for ends in shapes)
    dist = db.family(name)(3, sigma, size * rng.choice([-1, 1], 2000), *rest)
    likelihood, response, eta = rows_of(dist, dist.ppf(rng.uniform(0.02, 0.98, 2000)))
    value, score, _ = likelihood.evaluate(response, eta)
    assert_allclose(value, dist.logpdf(response[:, 0]), rtol=1e-11, atol=1e-11)
    numerical = differences(lambda at: likelihood.log_likelihood(response, at), eta, 1e-6)
    # A power below 2 is not smooth at mu.
    smooth = np.abs(np.log(response[:, 0] / 3)) > 1e-3
    assert_allclose(score[smooth], numerical[smooth], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("link", LINK_RANGES)
def test_scores_match_finite_differences_under_every_link(family, ordinary, link):
    params = ordinary(family, 40).params
    lower, upper = LINK_RANGES[link]
    for name in family.parameters:
        reachable = (params[name] > lower + 0.1) & (params[name] < upper - 0.1)
        if not reachable.any():
            continue
        linked = db.family(family.name, links={name: link})
        dist = linked(**{key: values[reachable] for key, values in params.items()})
        likelihood, response, eta = rows_of(dist)
        assert_allclose(linked.inverse_link(eta)[name], dist.params[name], rtol=1e-13)
        value, score, _ = likelihood.evaluate(response, eta)
        assert_allclose(value, dist.logpdf(response[:, 0]), rtol=1e-11, atol=1e-11)
        numerical = differences(lambda at: likelihood.log_likelihood(response, at), eta, 1e-6)  # noqa: B023
        assert_allclose(score, numerical, rtol=1e-6, atol=1e-6)


def information(dist, y, weights):
    """Minus the second derivatives of the expected log density, which use no score."""
    likelihood, response, eta = rows_of(dist, y)

    def expected(shift):
        return np.average(likelihood.log_likelihood(response, eta + shift), weights=weights)

    def over(step):
        shifts = step * np.eye(eta.shape[1])
        return np.array([2 * expected(0) - expected(h) - expected(-h) for h in shifts]) / step**2

    # A kink, as in a Laplace density, leaves an error in proportion to the step.
    return 2 * over(2**-11) - over(2**-10)


def untruncated_box_cox_information(dist):
    """That of mu and sigma, if the truncation removes less than 1% and is therefore left out."""
    mu, sigma, nu, tau = (dist.params.get(name) for name in ("mu", "sigma", "nu", "tau"))
    if dist.family.name.startswith("BCT"):
        z, location, scale = stats.t(tau), (tau + 1) / (tau + 3), 2 * tau / (tau + 3)
    else:
        tau = 2 if tau is None else tau
        z, scale = stats.gennorm(tau, scale=1 / stats.gennorm.std(tau)), tau
        location = tau**2 * special.gamma([2 - 1 / tau, 3 / tau]).prod()
        location /= special.gamma(1 / tau) ** 2
    if z.sf(1 / (sigma * abs(nu))) >= 0.01:
        return {}
    unit = mu if dist.family.links["mu"] == "identity" else 1
    return {"mu": (location / sigma**2 + scale * nu**2) / unit**2, "sigma": scale}


# These have no closed form, and their curvature joins two limits. Its ratio to the information
# lies in these ranges, which also say whether steps come out long or short.
BLENDS = {("NBI", "sigma"): (0.94, 1), ("NBII", "mu"): (0.91, 1), ("PIG", "mu"): (1, 1.17)}


@pytest.mark.parametrize("seed", range(3))
def test_curvature_is_the_information(family, ordinary, masses, seed):
    dist = ordinary(family, seed=seed)
    y, weights = masses(dist)
    rows = family(**{name: np.full(y.shape, value) for name, value in dist.params.items()})
    likelihood, response, eta = rows_of(rows, y)
    curvature = likelihood.evaluate(response, eta)[2]
    assert np.all(curvature >= 0)
    expected = dict(zip(family.parameters, information(rows, y, weights), strict=True))
    if family.name.startswith("BC"):
        expected |= untruncated_box_cox_information(dist)
    means = np.average(curvature, axis=0, weights=weights)
    for name, mean in zip(family.parameters, means, strict=True):
        # The differences err by up to 1e-5, at the cusp of a power exponential.
        least, most = BLENDS.get((family.name, name), (1 - 3e-5, 1 + 3e-5))
        assert least < mean / expected[name] < most, name


@pytest.mark.parametrize("normal_score", [False, True])
@pytest.mark.parametrize("link", [None, "sqrt"])
def test_coordinates_and_their_slopes(margin, ordinary, normal_score, link):
    if link:
        margin = db.family(margin.name, links={"mu" if margin.name == "EXP" else "sigma": link})
    dist = ordinary(margin, 70)
    levels = np.resize([0.4, 0.1, 1e-3, 1e-8, 1e-30], 70)
    if margin.definition.end_moves:
        # Any nearer to an end point, the differences would step over it.
        levels = np.where(dist.params["nu"] < 0, np.maximum(levels, 1e-8), levels)
    y = np.where(
        (np.arange(70) % 2 == 0) | (dist.isf(levels) == 1), dist.ppf(levels), dist.isf(levels)
    )
    likelihood, response, eta = rows_of(dist, y)
    place, slope = likelihood.locate(response, eta, normal_score)
    lower, upper = dist.logcdf(y), dist.logsf(y)
    score = np.where(lower < upper, special.ndtri_exp(lower), -special.ndtri_exp(upper))
    assert_allclose(place, score if normal_score else lower - upper, rtol=1e-11, atol=1e-12)
    numerical = differences(lambda at: likelihood.locate(response, at, normal_score)[0], eta)
    assert_allclose(slope, numerical, rtol=1e-7, atol=1e-7)


def test_the_two_coordinates_convert_exactly_at_any_distance():
    sizes = np.r_[0, np.linspace(1e-3, 40, 500), 10.0 ** np.arange(2, 9)]
    z = np.r_[-sizes, sizes]
    logit = special.log_ndtr(z) - special.log_ndtr(-z)
    likelihood, response, eta = rows_of(db.family("NO")(0, 1), z)
    assert_allclose(likelihood.locate(response, eta, False)[0], logit, rtol=1e-14, atol=2e-15)
    likelihood, response, eta = rows_of(db.family("LOGLOG")(1, 1), np.ones_like(z))
    eta[:, 0] = -logit
    assert_allclose(likelihood.locate(response, eta, True)[0], z, rtol=1e-14, atol=2e-15)


def test_a_response_exactly_at_mu(margin, ordinary):
    dist = ordinary(margin, 5)
    mu = np.full(5, 0.5 if margin.name == "BE" else 1.0)
    likelihood, response, eta = rows_of(margin(**{**dist.params, margin.parameters[0]: mu}), mu)
    assert np.isfinite(likelihood.evaluate(response, eta)[1:]).all()
    numerical = differences(lambda at: likelihood.locate(response, at, False)[0], eta, 1e-7)
    assert_allclose(likelihood.locate(response, eta, False)[1], numerical, rtol=1e-5, atol=1e-6)


def test_predictors_are_clamped_and_everything_stays_finite(family, ordinary):
    dist = ordinary(family)
    y = dist.rvs(600, random_state=0)
    rows = family(**{name: np.full(600, value) for name, value in dist.params.items()})
    _, response, eta = rows_of(rows, y)
    bounds = family.bounds(response, np.ones(600))
    lower, upper = bounds[:, 0], bounds[:, 1]
    side = np.random.default_rng(0).integers(-1, 2, eta.shape)
    beyond = np.select(
        [side < 0, side > 0], [np.maximum(lower - 1, -1e9), np.minimum(upper + 1, 1e13)], eta
    )
    likelihood = family.likelihood(bounds)
    value, score, curvature = likelihood.evaluate(response, beyond)
    assert np.isfinite(value).all()
    assert np.isfinite([score, curvature]).all()
    assert np.all(curvature >= 0)
    assert_array_equal(value, likelihood.evaluate(response, np.clip(beyond, lower, upper))[0])
    assert_array_equal(score[(beyond < lower) | (beyond > upper)], 0)


def test_the_skew_power_curvature_is_positive_for_any_tau():
    tau = 10.0 ** np.linspace(-2, 9, 100)
    likelihood, response, eta = rows_of(db.family("SEP3")(0, 1, 1.5, tau), np.full(100, 0.3))
    curvature = likelihood.evaluate(response, eta)[2]
    assert np.all((curvature > 0) & (curvature < np.inf))


def test_wrong_shapes_raise():
    likelihood, response, eta = rows_of(db.family("NO")(0, 1), np.zeros(3))
    for arguments in [(response[:2], eta), (eta, eta), (response, eta[:, :1])]:
        with pytest.raises(ValueError, match=r"column|row"):
            likelihood.evaluate(*arguments)
