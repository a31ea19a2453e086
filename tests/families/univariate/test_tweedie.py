"""The Tweedie's series against plain sums over the number of jumps in mpmath."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import distboost as db
from distboost import _core

mp = mpmath.mp.clone()
mp.dps = 50


def log_sum(log_term, centre, width):
    terms = [log_term(j) for j in range(max(1, int(centre - width)), int(centre + width) + 2)]
    top = max(terms)
    assert terms[-1] < top - 35
    return top + mp.log(mp.fsum(mp.exp(term - top) for term in terms))


def jumps(mu, sigma, nu):
    mu, sigma, nu = map(mp.mpf, (mu, sigma, nu))
    rate = mu ** (2 - nu) / (sigma * (2 - nu))

    def log_chance(j):
        return j * mp.log(rate) - rate - mp.loggamma(j + 1)

    return rate, (2 - nu) / (nu - 1), sigma * (nu - 1) * mu ** (nu - 1), log_chance


def log_density(y, mu, sigma, nu):
    _, a, scale, log_chance = jumps(mu, sigma, nu)
    x, peak = y / scale, y ** (2 - nu) / (sigma * (2 - nu))
    return log_sum(
        lambda j: log_chance(j) + j * a * mp.log(x) - x - mp.loggamma(j * a) - mp.log(y),
        peak,
        20 + 11 * mp.sqrt(peak / (1 + a)),
    )


def log_tail(y, mu, sigma, nu, upper):
    rate, a, scale, log_chance = jumps(mu, sigma, nu)
    ends = (y / scale, mp.inf) if upper else (0, y / scale)
    peak = (max if upper else min)(rate, y ** (2 - nu) / (sigma * (2 - nu)))
    total = log_sum(
        lambda j: log_chance(j) + mp.log(mp.gammainc(j * a, *ends, regularized=True)),
        peak,
        20 + 11 * mp.sqrt(peak),
    )
    return total if upper else mp.log(mp.exp(total) + mp.exp(-rate))


@pytest.mark.parametrize("nu", [1.01, 1.3, 1.8, 1.99])
@pytest.mark.parametrize("count", [1e-6, 0.6, 2.5, 4.4, 30, 99.9, 100.1, 3000])
def test_density_and_scores_for_any_number_of_jumps(count, nu):
    y, mu = 7.0, 7 * (1 + 1 / (1 + count) ** 0.5)
    point = [mp.log(mu), mp.log(y ** (2 - nu) / (count * (2 - nu))), mp.log((nu - 1) / (2 - nu))]

    def exact(eta):
        return log_density(mp.mpf(y), mp.exp(eta[0]), mp.exp(eta[1]), 1 + mp.sigmoid(eta[2]))

    likelihood = db.family("TW").likelihood(np.tile([-np.inf, np.inf, 0, 0, 1], (3, 1)))
    value, score, _ = likelihood.evaluate([[y]], [[float(p) for p in point]])
    centre, step = exact(point), mp.mpf(1e-20)
    assert value[0] == pytest.approx(float(centre), rel=1e-11, abs=1e-10)
    for k in range(3):
        slope = (exact([p + step * (j == k) for j, p in enumerate(point)]) - centre) / step
        assert score[0, k] == pytest.approx(float(slope), rel=1e-9, abs=1e-8)


@pytest.mark.parametrize(
    "params", [(3, 2, 1.5), (150, 4000, 1.3), (2, 1, 1.02), (2, 3, 1.97), (50, 0.14, 1.4)]
)
def test_both_tails_hold_far_out(params):
    dist = db.family("TW")(*params)
    for upper, ours, points in [
        (True, dist.logsf, dist.isf([1e-60, 1e-6, 0.4 * dist.sf(0)])),
        (False, dist.logcdf, dist.ppf([1e-60, 1e-6, 0.3, 1 - 0.9 * dist.sf(0)])),
    ]:
        for y in points[points > 0]:
            assert ours(y) == pytest.approx(float(log_tail(mp.mpf(y), *params, upper)), rel=1e-10)


@pytest.mark.parametrize("sigma", [1e-5, 1e-8, 1e-11, 1e-15])
def test_a_small_dispersion_reaches_the_saddle_point_density_and_the_normal(sigma):
    dist, z = db.family("TW")(1, sigma, 1.5), np.array([-3, 0, 0.5, 4])
    y = 1 + np.sqrt(sigma) * z
    deviance = 4 * ((y - 1) / (np.sqrt(y) + 1)) ** 2
    saddle = -np.log(2 * np.pi * sigma * y**1.5) / 2 - deviance / (2 * sigma)
    assert_allclose(dist.logpdf(y), saddle, atol=sigma / 10 + 1e-15 / np.sqrt(sigma), rtol=0)
    assert_allclose(dist.cdf(y), db.family("NO")(0, 1).cdf(z), atol=2 * np.sqrt(sigma))


def test_the_crps_sums_agree_with_quadrature_whether_or_not_rows_share_a_power():
    rng = np.random.default_rng(0)
    for nu in (1.4, rng.uniform(1.1, 1.9, 30)):
        dist = db.family("TW")(100, np.geomspace(0.3, 3000, 30), nu)
        y = dist.rvs(random_state=1)
        assert_allclose(dist.crps(y), dist._in_core(_core.crps, y), rtol=2e-6)


def test_the_crps_of_rows_with_their_own_powers_is_that_of_each_alone():
    mu, nu, y = np.geomspace(0.01, 30, 200), np.linspace(1.02, 1.9, 200), np.linspace(0, 9, 200)
    alone = [db.family("TW")(mu[k], 2, nu[k]).crps(y[k]) for k in range(0, 200, 22)]
    assert_allclose(db.family("TW")(mu, 2, nu).crps(y)[::22], alone, rtol=1e-7)
