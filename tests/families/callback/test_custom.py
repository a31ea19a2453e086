"""Families defined in Python, against SciPy and against their native twins."""

import json
import pickle
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import distboost as db
from distboost.io.families import family_from_dict

LOCATION_SCALE = {"mu": "identity", "sigma": "log"}


def normal_logpdf(y, mu, sigma):
    return -0.5 * ((y - mu) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi))


def normal_cdf(y, mu, sigma):
    return special.ndtr((y - mu) / sigma)


def gamma_logpdf(y, mu, sigma):
    shape = sigma**-2
    return shape * (np.log(y * shape / mu) - y / mu) - np.log(y) - special.gammaln(shape)


def beta_logpdf(y, mu, sigma):
    total = sigma**-2 - 1
    a, b = mu * total, (1 - mu) * total
    return (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - special.betaln(a, b)


def t_logpdf(y, mu, sigma, nu):
    kernel = -(nu + 1) / 2 * np.log1p(((y - mu) / sigma) ** 2 / nu)
    return kernel - np.log(sigma * np.sqrt(nu)) - special.betaln(nu / 2, 0.5)


def poisson_logpdf(y, mu):
    return y * np.log(mu) - mu - special.gammaln(y + 1)


NORMAL = db.CustomFamily(normal_logpdf, LOCATION_SCALE, cdf=normal_cdf)
LAPLACE = db.CustomFamily(
    lambda y, mu, sigma: -abs(y - mu) / sigma - np.log(2 * sigma), LOCATION_SCALE
)
MEDIAN = db.CustomFamily(lambda y, mu: -abs(y - mu) - np.log(2), {"mu": "identity"})
STUDENT = db.CustomFamily(t_logpdf, LOCATION_SCALE | {"nu": "log"})
POISSON = partial(db.CustomFamily, poisson_logpdf, {"mu": "log"}, discrete=True)
TWINS = {
    "NO": (NORMAL, ([0, 1e9, -3e-7], [1, 50, 1e-8])),
    "TF": (STUDENT, ([5, -1e4, 0], [2, 0.1, 1e5], [2.5, 8, 200])),
    "GA": (
        db.CustomFamily(gamma_logpdf, {"mu": "log", "sigma": "log"}, support=(0, np.inf)),
        ([1, 1e6, 1e-5], [0.5, 0.02, 2]),
    ),
    "BE": (
        db.CustomFamily(beta_logpdf, {"mu": "logit", "sigma": "logit"}, support=(0, 1)),
        ([0.5, 0.02, 0.6], [0.3, 0.1, 0.5]),
    ),
    "PO": (POISSON(), ([0.1, 7, 900],)),
    "PO with cdf": (POISSON(cdf=lambda y, mu: special.pdtr(y, mu)), ([0.1, 7, 900],)),
}


@pytest.fixture(params=TWINS)
def twins(request):
    custom, parameters = TWINS[request.param]
    return custom(*parameters), db.family(request.param.split()[0])(*parameters)


def regression(scale=1.0, shift=0.0, rows=400):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, rows))
    y = 2 * x + np.exp(0.5 * z) * rng.normal(size=rows)
    return pd.DataFrame({"y": shift + scale * y, "x": x, "z": z})


def test_the_frozen_distribution_is_derived_from_the_density(twins):
    custom, native = twins
    q = np.array([1e-12, 1e-3, 0.3, 0.5, 0.9, 1 - 1e-4])[:, None]
    y = native.ppf(q)
    for method in ("logpdf", "logcdf", "logsf", "crps", "mass"):
        assert_allclose(getattr(custom, method)(y), getattr(native, method)(y), rtol=2e-7)
    for method in ("ppf", "isf"):
        ours, exact = ((getattr(d, method)(q) - native.mean()) / native.std() for d in twins)
        assert_allclose(ours, exact, rtol=1e-6, atol=1e-6)
    assert_allclose((custom.mean() - native.mean()) / native.std(), 0, atol=1e-6)
    assert_allclose(custom.var(), native.var(), rtol=1e-6)
    assert_array_equal(custom.support(), native.support())
    assert_array_equal(custom.cdf([[-np.inf], [np.inf]]), [[0] * 3, [1] * 3])
    draws = custom.rvs((2000, 3), random_state=0)
    assert_allclose((draws <= y[2]).mean(axis=0), native.cdf(y[2]), atol=0.04)


def test_scores_match_exact_ones(twins):
    custom, native = twins
    y = native.rvs((50, 3), random_state=1)
    for column in range(3):
        response, weights = y[:, [column]], np.ones(50)
        eta = native.family.initial(response, weights) + np.zeros((50, 1))
        ours, exact = (
            family.likelihood(family.bounds(response, weights)).evaluate(response, eta)[1]
            for family in (custom.family, native.family)
        )
        assert_allclose((ours - exact) / exact.std(axis=0), 0, atol=2e-6)


def test_curvature_is_the_larger_of_squared_score_and_observed_information_and_ignores_kinks():
    y = np.arange(-400, 401) / 100
    size = np.abs(y)
    # By mu and log sigma, at zero. The Laplace density has its kink at y = 0.
    for family, expected in [
        (NORMAL, [np.maximum(y**2, 1), np.maximum((y**2 - 1) ** 2, 2 * y**2)]),
        (LAPLACE, [y != 0, np.maximum((size - 1) ** 2, size)]),
    ]:
        likelihood = family.likelihood(family.bounds(y[:, None], np.ones(len(y))))
        curvature = likelihood.evaluate(y[:, None], np.zeros((len(y), 2)))[2]
        assert_allclose(curvature, np.column_stack(expected), rtol=1e-6, atol=1e-12)


def test_tails_go_on_where_the_cdf_rounds():
    y = np.array([-60.0, -9.0, 9.0, 60.0])
    assert_allclose(NORMAL(0, 1).logsf(y), stats.norm.logsf(y), rtol=1e-10)
    assert_allclose(NORMAL(0, 1).logcdf(y), stats.norm.logcdf(y), rtol=1e-10)


def test_moments_that_do_not_exist():
    frozen = STUDENT(0, 1, [1, 1.5, 2, np.nan])
    assert_allclose(frozen.mean(), [np.nan, 0, 0, np.nan], atol=1e-9)
    assert_array_equal(frozen.var(), [np.nan, np.inf, np.inf, np.nan])


def test_two_peaks_and_a_moving_edge():
    def two_peaks(y, mu):
        return np.logaddexp(normal_logpdf(y, 0, 1), normal_logpdf(y, mu, 0.3)) - np.log(2)

    assert_allclose(db.CustomFamily(two_peaks, {"mu": "identity"})([3, 9]).mean(), [1.5, 4.5])
    extreme = db.CustomFamily(lambda y, c: stats.genextreme.logpdf(y, c), {"c": "identity"})
    assert_allclose(extreme([-0.3, 0.4]).var(), stats.genextreme.var([-0.3, 0.4]), rtol=1e-6)


def test_a_density_without_its_constant_is_refused():
    frozen = db.CustomFamily(lambda y, mu: -((y - mu) ** 2) / 2, {"mu": "identity"})(0)
    with pytest.raises(ValueError, match=r"adds up to 2\.506"):
        frozen.mean()


@pytest.mark.parametrize("support", [(-np.pi, np.pi), None])
def test_a_cdf_that_does_not_fit_the_support_is_refused(support):
    # SciPy's cdf is 0 at loc - pi, and goes on rising round the circle.
    links = {"kappa": "log", "loc": "identity"}
    family = db.CustomFamily(stats.vonmises.logpdf, links, support=support, cdf=stats.vonmises.cdf)
    with pytest.raises(ValueError, match="does not fit its support"):
        family(1, [0, np.nan, 2])


@pytest.mark.parametrize("cdf", [stats.norm.sf, stats.logistic.cdf])
def test_a_wrong_cdf_on_the_whole_line_is_refused_without_a_fit(cdf):
    family = db.CustomFamily(stats.norm.logpdf, {"loc": "identity", "scale": "log"}, cdf=cdf)
    for _ in range(2):
        with pytest.raises(ValueError, match="does not fit its density"):
            family(loc=1, scale=2)


def test_without_its_cdf_that_family_is_right():
    links = {"kappa": "log", "loc": "identity"}
    frozen = db.CustomFamily(stats.vonmises.logpdf, links, support=(-np.pi, np.pi))(1, 2)
    expected = stats.vonmises.cdf(-1, 1, 2) - stats.vonmises.cdf(-np.pi, 1, 2)
    assert_allclose(frozen.cdf(-1), expected, rtol=1e-7)


@pytest.mark.parametrize("booster", [db.BoostedGAMLSS, db.BoostedSoftTrees])
@pytest.mark.parametrize("kind", ["variance", "margin", "count"])
def test_a_cdf_of_another_density_is_refused(booster, kind):
    data, formula = regression(3, rows=200).eval("k = floor(abs(y))"), "y ~ x"
    family = db.CustomFamily(
        normal_logpdf, LOCATION_SCALE, cdf=lambda y, mu, sigma: normal_cdf(y, mu, sigma**0.5)
    )
    if kind == "margin":
        formula, family = "y + z ~ x", db.Copula("gaussian", (family, "NO"))
    if kind == "count":
        formula, family = "k ~ x", POISSON(cdf=lambda y, mu: stats.poisson.cdf(y - 1, mu))
    with pytest.raises(ValueError, match="does not fit its density"):
        booster.from_formula(formula, data, family).fit()


@pytest.mark.parametrize("name", ["NO", "TF", "GA", "BE", "PO with cdf"])
def test_the_joint_fit_matches_the_native_one(name):
    custom, native = TWINS[name][0], db.family(name.split()[0])
    data = regression(rows=600)
    truth = {"mu": 0.5 + 0.3 * np.sin(3 * data.x), "sigma": 0.2 + 0.1 * data.z, "nu": 5}
    truth["mu"] *= 10 if native.discrete else 1
    data["y"] = native(*(truth[k] for k in native.parameters)).rvs(random_state=1)
    # Selection draws a shape to its neutral value, which only a native family states.
    select = "nu" not in native.parameters
    ours, exact = (
        db.BoostedGAMLSS.from_formula("y ~ bbs(x) + z", data, family).fit(select=select)
        for family in (custom, native)
    )
    assert "bbs(x)" in ours.selected["mu"]
    assert_allclose(ours.predict(which="params"), exact.predict(which="params"), rtol=0.01)


@pytest.mark.parametrize("digits", [0, 1])
@pytest.mark.parametrize("family", [LAPLACE, MEDIAN], ids=["Laplace", "median"])
def test_ties_at_a_kink_do_not_stall_a_fit(family, digits):
    data = regression().round({"y": digits})
    model = db.BoostedGAMLSS.from_formula("y ~ x + z", data, family)
    assert_allclose(model.fit(25).params["mu-x"], 2, atol=0.2)
    result = model.fit()
    assert_allclose(result.params["mu-x"], 2, atol=0.2)
    assert 0.05 < result.bse["mu-x"] < 0.11
    assert family is MEDIAN or result.params["sigma-z"] == pytest.approx(0.5, abs=0.1)


def test_a_density_that_draws_random_numbers_is_refused():
    rng = np.random.default_rng(0)
    family = db.CustomFamily(
        lambda y, mu: normal_logpdf(y, mu + rng.normal(0, 0.01), 1), {"mu": "identity"}
    )
    with pytest.raises(ValueError, match="two values for the same arguments"):
        db.BoostedGAMLSS.from_formula("y ~ x", regression(), family).fit()


def test_fixed_steps_equal_the_native_ones():
    ours, native = (
        db.BoostedGAMLSS.from_formula("y ~ x + bbs(z)", regression(), family).fit(60, step="fixed")
        for family in (NORMAL, "NO")
    )
    assert_array_equal(ours.path.term, native.path.term)
    assert_allclose(ours.risk, native.risk, atol=1e-6)


@pytest.mark.parametrize("mstop", [None, 25], ids=["joint", "steps"])
def test_a_fit_is_free_of_units(mstop):
    for scale, shift in [(1, 0), (1e-7, 0), (1e6, -1e12)]:
        model = db.BoostedGAMLSS.from_formula("y ~ x + z", regression(scale, shift), LAPLACE)
        result = model.fit(mstop)
        assert_allclose(result.params["mu-x"] / scale, 2, atol=0.15)
        assert_allclose(result.params["sigma-z"], 0.5, atol=0.15)
        assert 0.3 < result.evaluate()["skill"] < 0.4


def test_an_infinite_best_value_starts_where_it_can_move():
    data = regression().assign(y=lambda frame: frame.x)
    result = db.BoostedGAMLSS.from_formula("y ~ z", data, STUDENT).fit(0)
    assert 10 < np.exp(result.start["nu"]) < 1e4
    assert "nu ended at its bound" in result.summary().as_text()


@pytest.mark.parametrize("copula", ["gaussian", "gumbel"])
def test_as_a_copula_margin_in_the_joint_fit(copula):
    data = regression()
    truth = db.Copula(copula, ("NO", "GA"))(data.x, 2, 3, 0.5, 0.5 + (copula == "gumbel"))
    data[["a", "b"]] = truth.rvs(random_state=0)
    ours, native = (
        db.BoostedGAMLSS.from_formula("a + b ~ x", data, db.Copula(copula, (margin, "GA"))).fit()
        for margin in (NORMAL, "NO")
    )
    assert ours.selected["mu1"] == ["x"]
    assert_allclose(ours.predict(which="params"), native.predict(which="params"), atol=0.01)


@pytest.mark.parametrize("copula", ["gaussian", "gumbel"])
def test_as_a_copula_margin(copula):
    y = db.Copula(copula, ("NO", "GA"))(1, 2, 3, 0.5, 0.5 + (copula == "gumbel")).rvs(600, 0)
    y[0, 0] = 40
    data = pd.DataFrame({"a": y[:, 0], "b": y[:, 1], "x": np.linspace(0, 1, 600)})
    ours, native = (
        db.BoostedGAMLSS.from_formula("a + b ~ x", data, db.Copula(copula, (margin, "GA"))).fit(
            20, step="fixed"
        )
        for margin in (NORMAL, "NO")
    )
    assert_allclose(ours.risk, native.risk, atol=1e-5)
    assert_allclose(ours.evaluate(data[:5]), native.evaluate(data[:5]), rtol=1e-6)
    with pytest.raises(ValueError, match="given no cdf"):
        db.Copula(copula, (STUDENT, "NO"))


@pytest.mark.parametrize(
    ("booster", "options"),
    [
        (db.BoostedGAMLSS, {}),
        (db.BoostedGAMLSS, {"cv": 3, "step": "optimal"}),
        (db.BoostedSoftTrees, {}),
    ],
)
def test_a_tuned_fit_matches_the_native_one_and_stays_on_the_calling_thread(booster, options):
    threads, data = set(), regression(rows=5500)

    def logpdf(y, mu, sigma):
        threads.add(threading.get_ident())
        return normal_logpdf(y, mu, sigma)

    ours, native = (
        booster.from_formula("y ~ x + z", data[:500], family).fit(threads=2, **options)
        for family in (db.CustomFamily(logpdf, LOCATION_SCALE), "NO")
    )
    assert threads == {threading.get_ident()}
    losses = (fit.get_distribution(data).logpdf(data.y)[500:].mean() for fit in (ours, native))
    assert_allclose(*losses, atol=0.01)
    exact = db.family("NO")(**ours.predict(data[:5], which="params"))
    expected = np.column_stack([exact.mean(), exact.median(), *exact.interval(0.9)])
    table = ours.get_prediction(data[:5]).summary_frame(0.1)
    assert_allclose(table.filter(regex="^mean$|median|obs"), expected, atol=1e-6)


@pytest.mark.parametrize("booster", [db.BoostedGAMLSS, db.BoostedSoftTrees])
@pytest.mark.parametrize("mstop", [None, 30])
@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_exception_in_the_density_reaches_the_user(booster, mstop, error):
    def logpdf(y, mu, sigma):
        # Only boosting gives the rows means of their own.
        if len(np.unique(mu)) > 200:
            raise error("the user's own")
        return normal_logpdf(y, mu, sigma)

    model = booster.from_formula("y ~ x", regression(), db.CustomFamily(logpdf, LOCATION_SCALE))
    with pytest.raises(error, match="the user's own") as caught:
        model.fit(mstop, threads=2)
    assert caught.traceback[-1].name == "logpdf"


def test_it_pickles_and_is_described_without_code():
    family = db.CustomFamily(stats.expon.logpdf, {"scale": "log"}, support=(0, np.inf))
    copy = pickle.loads(pickle.dumps(family))
    assert_allclose(copy(scale=3).mean(), 3)
    assert json.loads(json.dumps(family.to_dict(), allow_nan=False)) == copy.to_dict()
    with pytest.raises(ValueError, match="cannot restore a family of kind 'custom'"):
        family_from_dict(family.to_dict())


@pytest.mark.parametrize(
    ("booster", "mstop"),
    [(db.BoostedGAMLSS, None), (db.BoostedGAMLSS, 3), (db.BoostedSoftTrees, 3)],
)
def test_a_saved_model_needs_its_family_back(booster, mstop, tmp_path):
    data, path = regression(), tmp_path / "model"
    result = booster.from_formula("y ~ x", data, LAPLACE).fit(mstop)
    result.save(path)
    assert_array_equal(db.load(path, family=LAPLACE).predict(data[:3]), result.predict(data[:3]))
    with pytest.raises(ValueError, match="family="):
        db.load(path)
    with pytest.raises(ValueError, match="another density"):
        db.load(path, family=NORMAL)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"links": {"mu": "identity", "sigma": "exp"}}, "'exp', given for sigma"),
        ({"links": ["mu", "sigma"]}, "links must be a dict"),
        ({"links": {"mu": "identity", "sd": "log"}}, r"function of \(y, mu, sd\)"),
        ({"support": (1, 0)}, "two rising numbers"),
        ({"initial": {"sigma": -1}}, "log link cannot give"),
        ({"initial": {"nu": 2}}, "no parameter 'nu'"),
        ({"support": (0, np.inf)}, "'y' is outside the support of the custom family"),
        ({"logpdf": lambda y, mu, sigma: 0.0}, "a real number for each y"),
        ({"logpdf": lambda y, mu, sigma: np.log(y)}, "not finite.*at any start"),
        ({"logpdf": lambda y, mu, sigma: -abs(y) / sigma}, "does not depend on mu"),
    ],
)
def test_mistakes_are_named(arguments, message):
    def fit():
        family = db.CustomFamily(**{"logpdf": normal_logpdf, "links": LOCATION_SCALE} | arguments)
        db.BoostedGAMLSS.from_formula("y ~ x", regression(), family).fit(1)

    with pytest.raises((ValueError, TypeError), match=message):
        fit()
