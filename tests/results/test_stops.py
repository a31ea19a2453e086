"""A result at any stop, from no step onwards."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db


def test_cutting_a_fit_and_extending_it_give_the_direct_fits(booster, normal_data):
    model = booster.from_formula("y ~ .", normal_data)
    long, short = model.fit(25), model.fit(5)
    for made, direct in ((long.at(5), short), (long.at(5).at(25), long)):
        assert made.selected == direct.selected
        assert_allclose(made.risk, direct.risk)
        assert_allclose(made.predict(which="linear"), direct.predict(which="linear"))


def test_a_fit_of_no_steps_predicts_its_constants_for_each_row(booster, normal_data):
    result = booster.from_formula("y ~ .", normal_data).fit(0)
    parameters = result.predict(normal_data.head(4), which="params")
    assert_allclose(parameters, [[normal_data.y.mean(), normal_data.y.std(ddof=0)]] * 4)
    assert result.selected == {"mu": [], "sigma": []}
    assert result.importance().empty
    assert result.deselect().mstop == 0
    assert "constant" in result.summary().as_text()


@pytest.mark.parametrize("step", ["optimal", "fixed"])
def test_coefficients_rebuild_the_predictors_at_every_stop(normal_data, step):
    data = normal_data.assign(x1=normal_data.x1 + 50)
    long = db.BoostedGAMLSS.from_formula("y ~ x1 + bols(x3) + g + x1:x4", data).fit(60, step=step)
    columns = {"1": 1.0, "x1": data.x1, "bols(x3)": data.x3, "x1:x4": data.x1 * data.x4}
    columns |= {f"g[{level}]": data.g == level for level in "abc"}
    for result in map(long.at, (0, 1, 7, 60)):
        rebuilt = pd.DataFrame(0.0, data.index, ["mu", "sigma"])
        for name, value in result.params.items():
            parameter, term = name.split("-")
            rebuilt[parameter] += value * columns[term]
        pd.testing.assert_frame_equal(result.predict(which="linear"), rebuilt, atol=1e-10)
        llf = stats.norm.logpdf(data.y, rebuilt.mu, np.exp(rebuilt.sigma)).sum()
        assert result.llf == pytest.approx(llf, abs=1e-8)
