"""Under a power link, a step past zero does not hold the joint fit there."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db


@pytest.fixture(scope="module")
def data():
    """The effects multiply, so a line through the median or its inverse comes near zero."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
    return data.assign(y=np.exp(data @ [0.4, 0.3, 0.2] + 0.35 * rng.standard_t(12, len(data))))


@pytest.mark.parametrize(
    ("name", "link", "log_density"),
    [
        ("EXP", "inverse", lambda y, eta: stats.expon.logpdf(y, scale=1 / eta)),
        ("LOGLOG", "identity", lambda y, eta, sigma: stats.fisk.logpdf(y, sigma, scale=eta)),
    ],
)
def test_the_fit_is_the_maximum_of_the_likelihood(data, name, link, log_density):
    model = db.BoostedGAMLSS.from_formula(
        {"mu": "y ~ a + b + c"}, data, db.family(name, {"mu": link})
    )
    result = model.fit(select=False)
    design, shapes = np.c_[np.ones(len(data)), data[list("abc")]], np.exp(result.params.iloc[4:])
    eta, errors = design @ result.params.iloc[:4], result.bse.iloc[:4].to_numpy()
    assert eta.min() > 0
    moves = 1e-4 * errors[:, None] * design.T
    up, down = (log_density(data.y.to_numpy(), eta + own, *shapes) for own in (moves, -moves))
    assert_allclose((up - down).sum(axis=1) / 2e-4, 0, atol=0.02)


def test_rows_without_weight_may_lie_beyond_zero(data):
    data = data.assign(w=1.0 * (data.a > -2))
    weighted, subset = (
        db.BoostedGAMLSS.from_formula("y ~ a + b + c", rows, "BCT", weights="w").fit()
        for rows in (data, data[data.w > 0])
    )
    assert weighted.predict(data, "mu").min() < 1e-9 < 1e-4 < subset.predict(None, "mu").min()
    assert_allclose(weighted.params, subset.params, rtol=1e-5)
