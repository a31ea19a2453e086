"""What every frozen distribution must satisfy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import distboost as db
from distboost import _core

SEEDS = range(3)
LEVELS = np.array([1e-9, 1e-4, 0.03, 0.25, 0.5, 0.6, 0.9, 0.9999])


@pytest.mark.parametrize("seed", SEEDS)
def test_mass_cdf_and_moments_follow_from_the_density(family, ordinary, masses, seed):
    dist = ordinary(family, seed=seed)
    cuts = dist.ppf([0.02, 0.4, 0.97])
    y, mass = masses(dist, *cuts)
    assert mass.sum() == pytest.approx(1, abs=1e-9)
    assert_allclose(dist.cdf(cuts), [mass[y <= cut].sum() for cut in cuts], atol=1e-9)
    assert_allclose(dist.cdf(cuts) + dist.sf(cuts), 1, rtol=1e-14)
    if family.name.startswith("BC"):
        return  # Their moments leave out a far tail; see test_box_cox.py.
    if np.isfinite(dist.mean()):
        assert dist.mean() == pytest.approx(mass @ y, rel=1e-7, abs=1e-9)
    if np.isfinite(dist.var()):
        assert dist.var() == pytest.approx(mass @ (y - dist.mean()) ** 2, rel=1e-7)
        assert dist.std() ** 2 == pytest.approx(dist.var())


@pytest.mark.parametrize("seed", SEEDS)
def test_crps_is_its_defining_integral(family, ordinary, quadrature, seed):
    dist = ordinary(family, seed=seed)
    observed = dist.ppf([0.001, 0.3, 0.8, 0.999]) + (0.3 if family.discrete else 0)
    x, length = quadrature(dist, *observed)
    # Box-Cox tails can diverge far beyond where they have become negligible.
    x, length = x[x < 1e12], length[x < 1e12]
    below = np.clip(observed[:, None] - x, 0, 1) if family.discrete else x < observed[:, None]
    expected = (below * dist.cdf(x) ** 2 + (1 - below) * dist.sf(x) ** 2) @ length
    assert_allclose(dist.crps(observed), expected, rtol=1e-6)


def test_closed_forms_of_the_crps_agree_with_the_general_method(family, ordinary):
    if family.definition.support.atoms or family.name.startswith("Z"):
        family = db.family("PO" if family.discrete else "BE")
    dist = ordinary(family, 200)
    y = dist.rvs(random_state=1)
    assert_allclose(dist._in_core(_core.crps, y), dist.crps(y), rtol=3e-7)


def test_quantiles_invert_both_tails(family, ordinary):
    dist = ordinary(family, (20, 1))
    low, high = dist.ppf(LEVELS), dist.isf(LEVELS)
    assert np.all(dist.cdf(low) >= LEVELS * (1 - 1e-9))
    assert np.all(dist.cdf(low) - dist.mass(low) <= LEVELS * (1 + 1e-9) + 1e-14)
    assert np.all(dist.sf(high) <= LEVELS * (1 + 1e-6))
    assert np.all(dist.sf(high) + dist.mass(high) >= LEVELS * (1 - 1e-6))
    y = dist.rvs((20, 10), random_state=0)
    assert_allclose(dist.ppf(dist.cdf(y)), y, rtol=1e-9, atol=1e-12)
    assert_allclose(dist.isf(dist.sf(y)), y, rtol=1e-9, atol=1e-12)


def test_median_and_interval_are_quantiles(family, ordinary):
    dist = ordinary(family, 5)
    assert_array_equal(dist.median(), dist.ppf(0.5))
    assert_allclose(dist.interval(0.8), [dist.ppf(0.1), dist.ppf(0.9)], rtol=1e-10)


def test_samples_follow_the_cdf(family, ordinary):
    dist = ordinary(family, 3000)
    y = dist.rvs(random_state=1)
    uniform = dist.cdf(y) - dist.mass(y) * np.random.default_rng(2).random(y.shape)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3


def test_sampling_takes_shapes_and_seeds_as_scipy_does(family, ordinary):
    dist = ordinary(family, 3)
    assert ordinary(family).rvs(random_state=0).shape == ()
    assert_array_equal(dist.rvs((4, 3), 7), dist.rvs((4, 3), np.random.default_rng(7)))
    assert dist.rvs(random_state=np.random.RandomState(0)).shape == (3,)
    with pytest.raises(ValueError, match="size"):
        dist.rvs(5)


def test_outside_the_support(family, ordinary):
    dist = ordinary(family)
    least, greatest = dist.support()
    outside = [least - 1, -np.inf, greatest + 1, np.inf]
    assert_array_equal(dist.logpdf(outside), -np.inf)
    assert_array_equal(dist.cdf(outside), [0, 0, 1, 1])
    assert_array_equal(dist.sf(outside), [1, 1, 0, 0])
    assert_allclose(
        dist.crps(outside),
        dist.crps([least, least, greatest, greatest]) + np.array([1, np.inf] * 2),
    )
    assert np.isnan(dist.ppf([-0.1, 1.1])).all()
    if family.discrete:
        assert dist.pdf(1.5) == 0
        assert dist.cdf(1.5) == dist.cdf(1)


def test_extreme_arguments_give_ordered_numbers(family, ordinary):
    dist = ordinary(family, (4, 1))
    sizes = 10.0 ** np.array([-300, -150, -30, -5, 0, 1, 3, 9, 17, 40, 160, 300])
    y = np.r_[-sizes[::-1], sizes]
    assert not np.isnan(dist.logpdf(y)).any()
    lower, upper = dist.logcdf(y), dist.logsf(y)
    assert np.all(lower[:, 1:] >= lower[:, :-1] - 1e-14)
    assert np.all(upper[:, 1:] <= upper[:, :-1] + 1e-14)
    assert_allclose(dist.crps(1e30), 1e30, rtol=1e-6)


def test_a_missing_value_spoils_its_own_row_only(family, ordinary):
    whole = ordinary(family, 3)
    y = whole.median()
    for name in whole.params:
        dist = family(**{**whole.params, name: np.where([0, 1, 0], np.nan, whole.params[name])})
        for method in ("logpdf", "cdf", "logsf", "mass", "crps"):
            assert_array_equal(getattr(dist, method)(y), getattr(whole, method)(y) * [1, np.nan, 1])
        for values in (dist.mean(), dist.var(), dist.median(), dist.rvs(random_state=0)):
            assert_array_equal(np.isnan(values), [False, True, False])
    assert np.isnan([whole.pdf(np.nan), whole.crps(np.nan), whole.ppf(np.nan)]).all()


def test_a_row_is_the_same_alone_and_in_a_batch(family, ordinary):
    batch = ordinary(family, (2, 3))
    alone = family(**{name: values[1, 2] for name, values in batch.params.items()})
    y = alone.median()
    for method in ("logpdf", "cdf", "crps"):
        assert getattr(batch, method)(y)[1, 2] == pytest.approx(
            getattr(alone, method)(y), rel=1e-12
        )
    assert isinstance(alone.mean(), float)
    assert ordinary(family, 0).crps(1.0).shape == (0,)


@pytest.mark.parametrize(
    ("name", "params", "mean", "var"),
    [
        ("TF", (0, 1, 1), np.nan, np.nan),
        ("TF", (3, 1, 2), 3, np.inf),
        ("ST3", (0, 1, 2, 0.8), np.nan, np.nan),
        ("LOGLOG", (1, 1), np.inf, np.inf),
        ("LOGLOG", (1, 2), np.pi / 2, np.inf),
        ("GB2", (1, 2, 1, 1), np.pi / 2, np.inf),
        ("GG", (1, 1, -1), np.inf, np.inf),
        ("GG", (1, 0.5, 0), np.exp(0.125), np.expm1(0.25) * np.exp(0.25)),
        ("BCCG", (1, 0.5, 0), np.exp(0.125), np.expm1(0.25) * np.exp(0.25)),
        ("BEINF", (0.5, 0.3, 0.2, 0.3), 8 / 15, 0.875 / 9),
    ],
)
def test_the_rule_for_moments(name, params, mean, var):
    dist = db.family(name)(*params)
    assert_allclose([dist.mean(), dist.var()], [mean, var], rtol=1e-8)


def test_crps_without_a_mean():
    y = np.array([0.0, 1.0, -40.0])
    cauchy = (np.log(4) - np.log1p(y**2) + 2 * y * np.arctan(y)) / np.pi
    assert_allclose(db.family("TF")(0, 1, 1).crps(y), cauchy, rtol=1e-6)
    # At y = 0 the log-logistic's is the mean of the smaller of two draws.
    b = 1 / np.array([1, 0.7, 0.52])
    assert_allclose(
        db.family("LOGLOG")(1, 1 / b).crps(0), 2 * special.beta(1 + b, 2 - b), rtol=1e-6
    )
    assert db.family("TF")(0, 1, 0.4).crps(0) == np.inf


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("NBI", (3e4, 0.7)),
        ("NBI", (2e3, 30)),
        ("NBI", (1e6, 1e-6)),
        ("PIG", (1e4, 0.5)),
        ("BI", (0.3, 1e6)),
        ("BB", (0.4, 3, 1e5)),
    ],
)
def test_large_counts_agree_with_plain_sums(name, params):
    dist = db.family(name)(*params)
    k = np.arange(dist.ppf(1e-13), dist.isf(1e-13) + 1)
    cdf = np.cumsum(dist.pdf(k))
    for y in dist.ppf([0.01, 0.5, 0.99]):
        assert dist.cdf(y) == pytest.approx(cdf[k == y][0], abs=1e-9)
        assert dist.crps(y) == pytest.approx(np.sum((cdf - (k >= y)) ** 2), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("NO", (0, [1, -2]), "sigma of the NO family must be positive and finite, not -2"),
        ("NO", (np.inf, 1), "mu of the NO family must be finite"),
        ("BE", (1, 0.5), "mu of the BE family must be strictly between 0 and 1"),
        ("BI", (0.5, 2.5), "trials bd of the BI family must be whole numbers"),
        ("NO", ([0, 1], [1, 2, 3]), r"mu \(2,\), sigma \(3,\)"),
        ("NO", ("high", 1), "mu must be a number"),
    ],
)
def test_invalid_parameters_are_named(name, params, message):
    with pytest.raises(ValueError, match=message):
        db.family(name)(*params)


def test_each_parameter_is_given_once():
    for args, named in [((0,), {}), ((0, 1), {"mu": 0}), ((0, 1), {"nu": 2}), ((0, 1, 2), {})]:
        with pytest.raises(TypeError, match="mu, sigma"):
            db.family("NO")(*args, **named)


def test_a_distribution_keeps_its_own_parameters():
    mu = np.zeros(2)
    dist = db.family("NO")(mu, 1)
    mu += 1
    dist.mean()[:] = 5
    assert_array_equal(dist.mean(), 0)


@pytest.mark.parametrize("name", ["BCTo", "SEP3", "JSU"])
def test_the_density_integrates_to_one_and_to_the_mean_and_ppf_inverts_cdf(name):
    rows = db.family(name)(mu=[2.0, 9.0], sigma=[0.2, 0.1], nu=[0.7, 1.5], tau=[8.0, 4.0])
    lower = 0 if name == "BCTo" else -np.inf
    for i, middle in enumerate(rows.median()):

        def moment(y, power, i=i):
            return y**power * rows.pdf(y)[i]

        for power, expected in enumerate([1, rows.mean()[i]]):
            halves = ((lower, middle), (middle, np.inf))
            total = sum(integrate.quad(moment, *half, args=power)[0] for half in halves)
            assert total == pytest.approx(expected, rel=1e-6)
    for p in (1e-9, 0.3, 0.999):
        assert_allclose(rows.cdf(rows.ppf(p)), p, rtol=1e-6)
