"""A continuous family on a response with many ties."""

import warnings

import numpy as np
import pandas as pd
import pytest

import distboost as db


def _rounded(size):
    rng = np.random.default_rng(1)
    x, z = rng.uniform(-1, 1, (2, 400))
    return pd.DataFrame({"x": x, "z": z, "y": np.round(size * rng.normal(np.sin(3 * x) + z, 0.8))})


@pytest.mark.parametrize("family", ["TF", "ST3", "SHASHo"])
def test_a_fit_that_collapses_onto_tied_values_says_so(fit, family):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = fit("y ~ bbs(.)", _rounded(0.25), family)
    messages = [str(own.message) for own in caught if own.category is db.DataWarning]
    assert any("collapsed onto the rows where 'y' is 0" in message for message in messages)
    assert "collapsed" in str(result.summary())


@pytest.mark.parametrize("family", ["NO", "TF", "PE", "SEP3"])
def test_rounding_alone_is_no_collapse(fit, rmse, family):
    data = _rounded(1)
    result = fit("y ~ bbs(.)", data, family)
    assert rmse(result.predict(), np.sin(3 * data.x) + data.z) < 0.2
    assert "collapsed" not in str(result.summary())


@pytest.mark.filterwarnings("ignore")
def test_the_search_ends_where_no_step_can_be_taken(fit, monkeypatch):
    steps = []
    core = db._core.fit_jointly

    def counted(*arguments):
        out = core(*arguments)
        steps.append(out["steps"])
        return out

    monkeypatch.setattr(db._core, "fit_jointly", counted)
    fit("y ~ bbs(.)", _rounded(0.25), "SEP3")
    assert 0 < max(steps) < 2000
