"""A level that training lacked costs its own rows, and no others."""

import numpy as np
import pytest
from pandas.testing import assert_series_equal

import distboost as db

COUNTED = "7 of 400 rows cannot be predicted or scored.*'z"


@pytest.fixture(scope="module")
def data(simulate):
    data = simulate()
    return data.assign(y=data.y + (data.g == "c") * (3 + 2 * data.x1))


@pytest.fixture(scope="module")
def new(data):
    return data.assign(g=data.g.mask(data.index < 7, "z"))


@pytest.mark.parametrize(
    "term",
    [
        "g", "bols(g)", 'C(g, levels=c("c", "a", "b"))', 'ordered(g, levels=c("a", "b", "c"))',
        "x1:g", "bbs(x1, by=g)", "interaction(g, x2 > 0)",
    ],
)  # fmt: skip
@pytest.mark.parametrize("mstop", [None, 30])
def test_the_other_rows_are_scored_and_the_result_counts(data, new, term, mstop):
    result = db.BoostedGAMLSS.from_formula({"mu": f"y ~ {term}"}, data).fit(mstop)
    with pytest.warns(db.DataWarning, match=COUNTED):
        scores, predicted = result.evaluate(new), result.predict(new)
    assert scores.attrs == {"nobs": 393, "n_unseen": 7}
    assert_series_equal(scores, result.evaluate(data.iloc[7:]))
    assert_series_equal(predicted, result.predict(data).mask(data.index < 7))


def test_validation_rows_and_residuals_leave_them_out(data, new):
    model = db.BoostedGAMLSS.from_formula("y ~ x1 + g", data)
    with pytest.warns(db.DataWarning, match=COUNTED):
        result = model.fit(validation=new)
    assert_series_equal(result.params, model.fit(validation=data.iloc[7:]).params)
    with pytest.warns(db.DataWarning, match=COUNTED):
        assert np.flatnonzero(result.quantile_residuals(new).isna()).tolist() == [*range(7)]


@pytest.mark.parametrize("term", ["g", "brandom(g)"])
def test_another_spelling_is_no_new_group(data, term):
    result = db.BoostedGAMLSS.from_formula({"mu": f"y ~ {term}"}, data).fit()
    with pytest.warns(db.DataWarning, match="1 of 2 rows.*Did you mean 'b' for 'B'"):
        assert result.predict({"g": ["B", " b"]}).isna().tolist() == [True, False]


def test_training_refuses_a_level_that_is_not_listed(read, data):
    with pytest.raises(ValueError, match="does not list the level 'b'"):
        read('y ~ bols(x1, by=C(g, levels=c("c", "a")))', data)
