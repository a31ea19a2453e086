"""What a model refuses, and what it leaves untouched."""

import signal
import subprocess
import sys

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


def test_an_unknown_option_is_refused(normal_model):
    with pytest.raises(TypeError, match="m_stop"):
        normal_model.fit(m_stop=10)


@pytest.mark.parametrize(("family", "value"), [("GA", 0.0), ("LOGNO", -1.0), ("NBI", 2.5)])
def test_a_response_outside_the_support_names_the_family(normal_data, family, value):
    data = normal_data.assign(cost=np.arange(1.0, 401))
    model = db.BoostedGAMLSS.from_formula("cost ~ x1", data, family)
    data.loc[7, "cost"] = value
    for call in (
        lambda: db.BoostedGAMLSS.from_formula("cost ~ x1", data, family),
        lambda: model.fit(validation=data),
        lambda: model.fit(5).evaluate(data),
    ):
        with pytest.raises(ValueError, match=family) as refusal:
            call()
        assert "cost" in str(refusal.value)


def test_too_few_rows(normal_data):
    with pytest.raises(ValueError, match="Too few rows"):
        db.BoostedGAMLSS.from_formula("y ~ x1", normal_data.head(2))


def test_one_mask_drops_rows_for_all_formulas(normal_data):
    formulas = {"mu": "y ~ x1 + offset(x4)", "sigma": "~ x3"}
    data = normal_data.assign(w=np.linspace(1, 2, 400))
    clean = db.BoostedGAMLSS.from_formula(formulas, data.drop([7, 8, 9]), weights="w").fit()
    data.loc[7, "x3"] = data.loc[8, "y"] = data.loc[9, "x4"] = np.nan
    result = db.BoostedGAMLSS.from_formula(formulas, data, weights="w").fit()
    np.testing.assert_array_equal(result.risk, clean.risk)
    assert result.nobs == 397
    assert "3 dropped" in result.summary().as_text()


def test_fits_share_no_state_with_each_other_or_the_data(normal_data):
    before = normal_data.copy()
    model = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", normal_data)
    first = model.fit(30)
    risk, predictions = first.risk.copy(), first.predict()
    model.fit(50, step="fixed").deselect(0.2)
    pd.testing.assert_frame_equal(normal_data, before)
    normal_data.loc[:, ["x1", "y"]] = 0.0
    first.risk[:] = 0
    np.testing.assert_array_equal(first.risk, risk)
    np.testing.assert_array_equal(model.fit(30).risk, risk)
    pd.testing.assert_series_equal(first.predict(), predictions)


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


ENDLESS_FIT = """
import signal, threading
import distboost as db
signal.signal(signal.SIGINT, signal.default_int_handler)
data, _ = db.datasets.make_friedman(50_000)
model = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", data)
for mstop in (10_000_000, None):
    threading.Timer(0.5, print, ["running"], {"flush": True}).start()
    try:
        model.fit(mstop, step="fixed", nu=1e-5, progress=False)
    except KeyboardInterrupt:
        print("interrupted", flush=True)
"""


def test_ctrl_c_ends_a_fit_and_its_cross_validation():
    # The timer's thread can only print if the fit has released the GIL.
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FIT], stdout=subprocess.PIPE) as child:
        try:
            for _ in range(2):
                assert child.stdout.readline() == b"running\n"
                child.send_signal(signal.SIGINT)
                assert child.stdout.readline() == b"interrupted\n"
            assert child.wait() == 0
        finally:
            child.kill()
