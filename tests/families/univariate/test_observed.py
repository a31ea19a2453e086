"""Censored and truncated rows, for every family."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import distboost as db
from distboost import _core
from distboost.families.observed import Observed, Scheme, join_response, log_likelihood

INF = np.inf


def setting(frozen, **ends):
    """The family for such rows, their response, their predictors, and open bounds."""
    family, size = frozen.family, len(ends["lower"])
    scheme = Scheme(family.has_trials, True, "left" in ends)
    trials = {"trials": np.broadcast_to(frozen.params["bd"], size)} if family.has_trials else {}
    seen = Observed.of(
        np.zeros(size), **{k: np.asarray(v, float) for k, v in ends.items()}, **trials
    )
    eta = np.column_stack([_core.link(link, frozen.params[k]) for k, link in family.links.items()])
    bounds = np.tile([-INF, INF, -INF, INF, 1.0], (eta.shape[1], 1))
    eta = np.broadcast_to(eta, (size, eta.shape[1]))
    return family.observing([scheme]), join_response([seen], [scheme]), eta, bounds


def values_of(frozen, **ends):
    family, response, eta, bounds = setting(frozen, **ends)
    return family.likelihood(bounds).log_likelihood(response, eta)


def of_every_kind(frozen, seed=0):
    """Rows that are exact, open on either side, between two ends, or missing."""
    rng = np.random.default_rng(seed)
    low, high = np.sort(frozen.rvs((2, *frozen.shape), rng), axis=0)
    kind = np.arange(len(low)) % 5
    lower = np.select([kind == 0, np.isin(kind, [1, 4])], [high, -INF], low)
    upper = np.where(np.isin(kind, [2, 4]) & (low < frozen.support()[1]), INF, high)
    return {"lower": lower, "upper": upper}


def differences(function, eta, step=1e-5):
    moves = step * np.eye(eta.shape[1])
    return np.stack([(function(eta + m) - function(eta - m)) / (2 * step) for m in moves], axis=-1)


@pytest.mark.parametrize("is_truncated", [False, True])
def test_values_are_the_distributions_and_scores_their_slopes(family, ordinary, is_truncated):
    frozen = ordinary(family, 60)
    ends = of_every_kind(frozen)
    if is_truncated:
        is_open = np.arange(60) % 3
        ends["left"] = np.where(
            is_open == 0, -INF, np.minimum(ends["lower"], frozen.ppf(0.3)) - 1e-3
        )
        ends["right"] = np.where(is_open == 1, INF, np.maximum(ends["upper"], frozen.ppf(0.8)))
    family, response, eta, bounds = setting(frozen, **ends)
    likelihood = family.likelihood(bounds)
    values, scores, curvatures = likelihood.evaluate(response, eta)
    expected = log_likelihood(frozen, family.observed(response))
    np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(
        likelihood.log_likelihood(response, eta), values, rtol=1e-12, atol=1e-13
    )
    slopes = differences(lambda at: likelihood.log_likelihood(response, at), eta)
    np.testing.assert_allclose(scores, slopes, rtol=2e-5, atol=2e-6)
    assert (np.isfinite(curvatures) & (curvatures >= 0)).all()


def test_a_partition_has_probability_one(family, ordinary):
    frozen = ordinary(family)
    cuts = np.unique(frozen.ppf([1e-9, 0.01, 0.2, 0.5, 0.7, 0.99, 1 - 1e-9]))
    cuts = cuts[cuts < frozen.support()[1]]
    values = values_of(frozen, lower=[-INF, *cuts], upper=[*cuts, INF])
    assert special.logsumexp(values) == pytest.approx(0, abs=1e-12)


def test_spans_are_the_tails_at_both_ends(family, ordinary):
    frozen = ordinary(family, 60, seed=1)
    ends = of_every_kind(frozen, seed=1)
    family, response, eta, bounds = setting(frozen, **ends)
    (margin,) = family._observed_margins(bounds)
    logits, *slopes = margin.span(response, eta)
    has_mass = (ends["lower"] == ends["upper"]) & (frozen.mass(ends["upper"]) > 0)
    lower = np.where(has_mass, np.nextafter(ends["lower"], -INF), ends["lower"])
    for j, end in enumerate([lower, ends["upper"]]):
        expected = frozen.logcdf(end) - frozen.logsf(end)
        np.testing.assert_allclose(logits[:, j], expected, rtol=1e-7, atol=1e-7)
        found = differences(lambda at, j=j: np.nan_to_num(margin.span(response, at)[0][:, j]), eta)
        np.testing.assert_allclose(slopes[j], found, rtol=2e-5, atol=2e-5)


def weibull_sf(t):
    return mp.exp(-((mp.mpf(t) / 2) ** 3))


def poisson_sf(k):
    return mp.gammainc(k + 1, 0, 4, regularized=True)


def negative_binomial_sf(k):
    return mp.betainc(k + 1, 2, 0, mp.mpf(2) / 3, regularized=True)


@pytest.mark.parametrize(
    ("frozen", "sf", "intervals"),
    [
        (db.family("NO")(0, 1), lambda y: mp.ncdf(-y),
         [(40, INF), (-INF, -40), (30, 30.5), (-9, -8), (1, 1 + 1e-9), (8, 8 + 1e-6), (-30, 30)]),
        (db.family("WEI")(2, 3), weibull_sf,
         [(40, INF), (0, 1e-30), (1e-9, 2e-9), (20, 20.001), (2, 2 + 1e-12), (1e-8, INF)]),
        (db.family("PO")(4), poisson_sf, [(90, INF), (60, 63), (14, 15), (14, 17)]),
        (db.family("NBI")(4, 0.5), negative_binomial_sf, [(900, INF), (300, 303), (30, 33)]),
    ],
    ids=["NO", "WEI", "PO", "NBI"],
)  # fmt: skip
def test_far_and_narrow_intervals_keep_their_digits(frozen, sf, intervals):
    lower, upper = np.transpose(intervals)
    with mp.workdps(900):
        tails = [[sf(mp.mpf(e)) if np.isfinite(e) else int(e < 0) for e in i] for i in intervals]
        expected = [float(mp.log(a - b)) for a, b in tails]
    np.testing.assert_allclose(
        values_of(frozen, lower=lower, upper=upper), expected, rtol=1e-9, atol=1e-14
    )


@pytest.mark.parametrize("frozen", [db.family("PO")(700), db.family("NBI")(50, 1e-3)], ids=repr)
def test_counts_far_from_the_mean_have_both_ends(frozen):
    y = np.array([1.0, 2, 30, 50, 120, 399, 401, 700, 1500])
    family, response, eta, bounds = setting(frozen, lower=y, upper=y)
    logits = family._observed_margins(bounds)[0].span(response, eta)[0]
    ends = np.column_stack([y - 1, y])
    np.testing.assert_allclose(logits, frozen.logcdf(ends) - frozen.logsf(ends), rtol=1e-9)


@pytest.mark.parametrize("has_cdf", [True, False])
def test_a_custom_family_is_censored_as_its_native_twin(has_cdf):
    custom = db.CustomFamily(
        lambda y, mu, sigma: -0.5 * ((y - mu) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi)),
        links={"mu": "identity", "sigma": "log"},
        cdf=(lambda y, mu, sigma: special.ndtr((y - mu) / sigma)) if has_cdf else None,
    )
    native = db.family("NO")(np.linspace(-1, 1, 20), np.linspace(0.5, 2, 20))
    ends = of_every_kind(native) | {"left": np.full(20, -INF), "right": np.full(20, INF)}
    ends["left"][::2] = np.minimum(ends["lower"], -1)[::2]
    found = []
    for frozen in (native, custom(**native.params)):
        family, response, eta, bounds = setting(frozen, **ends)
        bounds[:, 2:4] = -4, 4
        found.append(family.likelihood(bounds).evaluate(response, eta))
    np.testing.assert_allclose(found[1][0], found[0][0], atol=1e-7)
    np.testing.assert_allclose(found[1][1], found[0][1], atol=1e-5)
