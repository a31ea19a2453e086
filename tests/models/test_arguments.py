"""What a model refuses, and what it leaves untouched."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.base.model import Model, Results

import distboost as db


def test_the_classes_are_statsmodels(normal_fit):
    assert isinstance(normal_fit, Results)
    assert isinstance(normal_fit.model, Model)
    assert normal_fit.model.endog_names == "y"
    assert normal_fit.model.endog.shape == (normal_fit.nobs,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mstop": -1}, "mstop"),
        ({"mstop": 2.5}, "mstop"),
        ({"mstop": 10**12}, "mstop"),
        ({"mstop": {"mu": 5, "sigma": 5}}, "cyclic"),
        ({"mstop": {"mu": 5}, "method": "cyclic"}, "no entry for the parameter 'sigma'"),
        ({"mstop": {"mu": 5, "tau": 1}, "method": "cyclic"}, "unknown parameter 'tau'"),
        ({"nu": 0}, "nu"),
        ({"nu": float("nan")}, "nu"),
        ({"method": "inner"}, "method"),
        ({"step": "newton"}, "step"),
        ({"start": {"nu": 1}}, "unknown parameter 'nu'"),
        ({"start": {"mu": np.inf}}, r"start\['mu'\]"),
        ({"cv": 1}, "cv"),
        ({"cv": 1000}, "Too few rows"),
        ({"cv": 5, "validation": {}}, "not both"),
        ({"threads": 0}, "threads"),
        ({"progress": "yes"}, "progress"),
    ],
)
def test_a_bad_argument_is_named(normal_model, arguments, message):
    with pytest.raises(ValueError, match=message):
        normal_model.fit(**arguments)


def test_too_few_rows(normal_data):
    with pytest.raises(ValueError, match="Too few rows"):
        db.BoostedGAMLSS.from_formula("y ~ x1", normal_data.head(2))


def test_arrays_fit_as_a_formula_does(normal_data):
    x, y = normal_data[["x1", "x2", "x3"]].to_numpy(), normal_data.y.to_numpy()
    from_arrays = db.BoostedGAMLSS(y, x).fit(40)
    from_formula = db.BoostedGAMLSS.from_formula("y ~ x1 + x2 + x3", normal_data).fit(40)
    pd.testing.assert_series_equal(from_arrays.params, from_formula.params)
    np.testing.assert_allclose(from_arrays.predict(x[:5]), from_formula.predict()[:5])


def test_a_bar_shows_when_asked(normal_model, capsys):
    normal_model.fit(5)
    assert not capsys.readouterr().err
    normal_model.fit(5, progress=True)
    assert "Boosting" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("family", "sound", "value", "instead"),
    [("BE", 0.001, 1, "BEINF"), ("GA", 0.5, 0, "ZAGA"), ("NBI", 1, 2.5, "GA")],
)
def test_a_response_outside_the_support_is_counted_and_refused(
    booster, normal_data, family, sound, value, instead
):
    data = normal_data.assign(cost=sound * np.arange(1.0, 401))
    model = booster.from_formula("cost ~ x1", data, family)
    data.loc[[7, 9], "cost"] = value
    for call in (
        lambda: booster.from_formula("cost ~ x1", data, family),
        lambda: model.fit(validation=data),
        lambda: model.fit(2).evaluate(data),
    ):
        with pytest.raises(ValueError, match=f"'cost'.*{family}.* 2 of 400.*such as {instead}"):
            call()


def test_an_option_is_used_or_refused(booster, normal_data, simulate):
    with pytest.raises(ValueError, match="only options are levels"):
        booster.from_formula("y ~ C(g, levles=c('c', 'b', 'a'))", normal_data)
    with pytest.raises(ValueError, match="no option 'knot'"):
        db.BoostedGAMLSS.from_formula("y ~ bbs(x1, knot=5)", normal_data)
    model, validation = booster.from_formula("y ~ x1 + x3", normal_data), simulate(100, seed=1)
    with pytest.raises(TypeError, match="m_stop"):
        model.fit(m_stop=10)
    result = model.fit(5, validation=validation)
    if booster is db.BoostedSoftTrees:  # Their risk is that before the scales are widened.
        result = type(result)(model, replace(result._record, widenings=()), result._data)
    assert result.held_out_risk[5] == pytest.approx(result.evaluate(validation).nll, rel=1e-5)
