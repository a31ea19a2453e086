"""Recorded functions, against NumPy's own values and against differences of them."""

from collections.abc import Sized

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import distboost as db
from distboost import _core
from distboost.families.callback import tracing
from distboost.families.callback.rows import CallbackLikelihood
from distboost.families.links import LINK_RANGES

RNG = np.random.default_rng(0)
Y, ETA = RNG.uniform(0.1, 0.9, (70, 1)), RNG.uniform(0.1, 0.9, (70, 2))
BOUNDS = np.array([[0.2, 9, -2, 2, 1], [-np.inf, np.inf, -2, 2, 1]])


def compare(function, kind="density", link="identity", y=Y, eta=ETA):
    """The calls for differences of many rows that the function got, once both ways agree."""
    calls = []

    def counted(y, a, b):
        calls.append(type(y) is np.ndarray and len(y) > max(len(eta), 256))
        return function(y, a, b)

    family = db.CustomFamily(counted, {"a": link, "b": "identity"}, cdf=counted)
    found = family._row_likelihood(BOUNDS).columns(kind, y, eta, True)
    count, expected = sum(calls), CallbackLikelihood(family, BOUNDS).columns(kind, y, eta, True)
    assert_allclose(found[:, 0], expected[:, 0], rtol=1e-12, atol=1e-14)
    assert_allclose(found[:, 1:], expected[:, 1:], rtol=1e-4, atol=1e-5)
    return count


@pytest.mark.parametrize("name", [*tracing._DIRECT, *tracing.COMPOSED, *tracing._COMPARISONS])
def test_each_function_has_its_value_and_derivatives(name):
    ufunc = getattr(np, name, None) or getattr(special, name)

    def function(y, a, b):
        return -5 * (y + a + b + ufunc(*[a * y, b, a * b][: ufunc.nin])) ** 2

    # The incomplete functions have one derivative in a shape, which is all that a cdf needs.
    if name in ("gammainc", "gammaincc", "betainc", "stdtr"):
        assert compare(lambda *given: special.expit(function(*given) / 50), "logit") == 0
    else:
        assert compare(function) == 0


def in_place(y, a, b):
    z = y - a
    same = z
    z /= b
    return -same * z


@pytest.mark.parametrize(
    "function",
    [
        lambda y, a, b: np.where((y > a) & ~(b >= 0.5) | (y == 2), np.log(abs(y - a)), b**-3),
        lambda y, a, b: np.clip(a * 3 - y, 0.5, 1 + b) + np.ones_like(y) * 2**a,
        lambda y, a, b: (y - a) ** 3 + (y < b) * a + np.arcsinh(-b) + special.log_ndtr(-9 * a),
        lambda y, a, b: special.xlogy(np.floor(2 * y), a * np.floor(2 * y)) + np.sign(y - a) * b,
        in_place,
    ],
)
def test_expressions_are_recorded(function):
    assert compare(function) == 0


@pytest.mark.parametrize("link", LINK_RANGES)
def test_a_function_is_recorded_under_each_link(link):
    for kind in "logit", "normal_score":
        assert compare(lambda y, a, b: special.expit((y - b) / (a + 0.2)), kind, link) == 0
    assert compare(lambda y, a, b: -(((y - b + 1) * a / 9) ** 2), link=link) == 0


def another_for_stand_ins(y, a, b):
    return a * b + isinstance(y, np.ndarray)


@pytest.mark.parametrize(
    "function",
    [
        stats.norm.logpdf,
        lambda y, a, b: np.cos(a) + b,
        lambda y, a, b: a * b if np.all(y > 0) else a,
        lambda y, a, b: a * ((y > 0.2) + (y > 0.6)) + b,
        lambda y, a, b: np.log(np.asarray(a)) + b,
        another_for_stand_ins,
        lambda y, a, b: a * b + (b > 100 if isinstance(b, Sized) else 0),
        lambda y, a, b: a * b + (np.maximum(b - 1, 0) if type(y) is np.ndarray else 0),
    ],
)
def test_any_other_function_is_differenced(function):
    assert compare(function) > 0


def guarded(values):
    return np.where(np.isfinite(values), values, -1e10)


@pytest.mark.parametrize(
    "function",
    [
        lambda y, a, b: guarded(special.gammaln(b) * a),
        lambda y, a, b: guarded(a * b ** np.floor(4 * y)),
        lambda y, a, b: np.maximum(special.log_ndtr(80 * b * a), -1e10),
        lambda y, a, b: special.betaln(np.exp(-60 * b), a),
        lambda y, a, b: a * b * (np.where(b < 0, True, False) + np.where(b < -0.2, True, False)),
        lambda y, a, b: caught(a * b, lambda: b.min() < 0),
        lambda y, a, b: caught(a * b, lambda: b[0] < 0),
        lambda y, a, b: a * (abs(b) if isinstance(b, np.ndarray) else b),
        lambda y, a, b: caught(a * b, lambda: np.any(b < 0)),
    ],
)
def test_a_program_holds_at_parameters_that_it_was_not_checked_at(function):
    family = db.CustomFamily(function, {"a": "identity", "b": "identity"})
    likelihood, later = family._row_likelihood(BOUNDS), [[0.9, -0.6]] * 70
    for eta in ETA, np.array(later):
        found = likelihood.columns("density", Y, eta, False)[:, 0]
        assert_allclose(found, function(Y[:, 0], eta[:, 0].clip(0.2), eta[:, 1]), 1e-10, 1e-300)


def caught(values, is_doubled):
    try:
        return 2 * values if is_doubled() else values
    except Exception:
        return values


def test_a_rare_response_that_only_real_arrays_treat_apart_is_noticed():
    y, eta = np.tile(Y, (9, 1)), np.tile(ETA, (9, 1))
    y[1] = 0
    compare(lambda y, a, b: a * b + (y == 0 if type(y) is np.ndarray else 0), y=y, eta=eta)


@pytest.mark.parametrize("options", [{}, {"mstop": 300, "nu": 1}])
def test_a_fit_that_ends_where_the_recording_is_wrong_is_refused(options):
    def logpdf(y, mu):
        own = np.minimum(mu, 8) if type(y) is np.ndarray else mu
        return -((y - own) ** 2) / 2 - np.log(2 * np.pi) / 2

    x = np.arange(200) < 4
    data = pd.DataFrame({"x": x, "y": 20 * x + np.random.default_rng(1).normal(size=200)})
    family = db.CustomFamily(logpdf, {"mu": "identity"})
    with pytest.raises(ValueError, match="other values at the fitted parameters"):
        db.BoostedGAMLSS.from_formula("y ~ x", data, family).fit(**options)


def test_rounding_errors_of_a_formula_that_cancels_are_no_disagreement():
    def logpdf(y, size):
        return special.gammaln(y + size) - special.gammaln(size) - y * np.log(size)

    likelihood = db.CustomFamily(logpdf, {"size": "log"})._row_likelihood(BOUNDS[1:])
    eta = np.full((70, 1), 25.0)
    found = likelihood.columns("density", Y, eta, False)[:, 0]
    assert np.abs(found - logpdf(Y[:, 0], np.exp(25))).max() > 1e-6
    likelihood.check_fitted(Y, eta)


@pytest.mark.parametrize("is_zero", [lambda b: b == 0, lambda b: abs(b) < 1e-9])
def test_a_branch_for_one_value_of_a_parameter_keeps_its_slope(is_zero):
    def box_cox(y, a, b):
        return a * np.where(is_zero(b), np.log(y), np.expm1(b * np.log(y)) / b)

    assert compare(box_cox) == 0
    family, eta = db.CustomFamily(box_cox, {"a": "identity", "b": "identity"}), 0 * ETA + [1, 0]
    found = family._row_likelihood(BOUNDS).columns("density", Y, eta, True)
    assert_allclose(found[:, 2], np.log(Y[:, 0]) ** 2 / 2, 1e-6)


def test_rows_that_the_core_cannot_do_are_differenced():
    y = np.where(np.arange(70)[:, None] % 9 == 0, ETA[:, 1:], Y)
    # A kink, a log-gamma below zero, and rows that cannot happen.
    compare(lambda y, a, b: -abs(y - b) + special.gammaln(a - 0.3) + np.log(0.8 - y), y=y)


@pytest.mark.parametrize(
    "step", [[99, 3, 0, 0, 0], [-1, 3, 0, 0, 0], [0, 4, 0, 0, 0], [0, 3, 0, -1, 0]]
)
def test_the_core_refuses_a_program_that_is_not_valid(step):
    assert_array_equal(
        _core.run_program([[0], [3], [0], [1], [0]], [], [3], 4, Y, ETA)[0], Y + ETA[:, :1]
    )
    with pytest.raises(ValueError, match="not valid"):
        _core.run_program(np.transpose([step]), [], [3], 4, Y, ETA)
