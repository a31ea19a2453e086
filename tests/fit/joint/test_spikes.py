"""A fit warns if it collapses onto tied responses, and not of ties as such."""

import warnings

import numpy as np
import pandas as pd
import pytest

import distboost as db


def _data(response, seed=0):
    rng = np.random.default_rng(seed)
    x, noise, other = rng.normal(size=(3, 1000))
    return pd.DataFrame({"x": x, "y": response(x, noise), "z": x + other})


def _capped(x, noise):
    return np.minimum(3 * x + noise, 2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("response", "message"),
    [
        (_capped, r"'y' is 2:.*censored\(y, right=2\)"),
        (lambda x, e: -_capped(x, e), r"'y' is -2:.*censored\(y, left=-2\)"),
        (lambda x, e: 2 - _capped(x, e), r"'y' is 0:.*ZAGA.*censored\(y, left=0\)"),
        # The commonest value is another.
        (lambda x, e: np.where((x < 0) & (e > -0.5), -1, _capped(x, e)), "'y' is 2:"),
    ],
)
def test_a_curve_that_collapses_at_some_of_the_ties_warns(fit, response, message, seed):
    with pytest.warns(db.DataWarning, match=message):
        result = fit("y ~ bbs(x)", _data(response, seed))
    assert result.predict(which="sigma").min() < 1e-6


def test_a_margin_of_a_copula_warns(fit):
    with pytest.warns(db.DataWarning, match="collapsed onto rows where 'y' is 2:"):
        fit("z + y ~ bbs(x)", _data(_capped), db.Copula("gaussian", ["NO", "NO"]))


@pytest.mark.parametrize(
    ("left", "response", "family"),
    [
        ("censored(y, right=2)", _capped, "NO"),
        ("y", lambda x, e: 2 - _capped(x, e), "ZAGA"),
        ("y", lambda x, e: (3 * x + e).round(), "NO"),
        ("y", lambda x, e: (x + np.exp(x) * e).round(2), "TF"),
        ("y", lambda x, e: np.ceil(np.exp(x + 2 * e) * 100) / 100, "GA"),
    ],
)
def test_the_remedies_and_rounding_give_no_warning(fit, summary_of, left, response, family):
    with warnings.catch_warnings():
        warnings.simplefilter("error", db.DataWarning)
        result = fit(f"{left} ~ bbs(x)", _data(response), family)
    assert "collapsed" not in summary_of(result)
