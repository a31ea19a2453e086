"""What a model refuses, and what it leaves untouched."""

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
