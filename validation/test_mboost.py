"""Coefficient paths against live mboost, with the same formula on both sides.

With sigma held at 1 the Normal score is the residual, which is what mboost's Gaussian() boosts.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import distboost as db
from distboost.data.r_frames import to_r

ROWS, STEPS = 300, 150
WEIGHTS = {"equal": np.ones(ROWS), "counts": np.random.default_rng(2).integers(4, size=ROWS)}


def mboost(r, fitter, terms, data, weights):
    fit = r("""function(fitter, terms, data, weights, steps) {
        suppressMessages(suppressWarnings(get(fitter)(
            reformulate(terms, "y"), data = data, weights = weights, offset = 0,
            control = boost_control(mstop = steps, nu = 0.1))))
    }""")
    return fit(fitter, to_r(terms), to_r(data), to_r(weights), STEPS)


def boost(terms, data, weights):
    model = db.BoostedGAMLSS.from_formula({"mu": f"y ~ {' + '.join(terms)}"}, data, weights=weights)
    stops, start = {"mu": STEPS, "sigma": 0}, {"mu": 0.0, "sigma": 0.0}
    return model.fit(stops, step="fixed", method="cyclic", start=start)


def test_glmboost_coefficient_path(r):
    rng = np.random.default_rng(4)
    design = rng.normal(size=(ROWS, 12)) * rng.uniform(0.2, 5, 12) + rng.normal(size=12)
    names = [f"v{j}" for j in range(12)]
    data = pd.DataFrame(design, columns=names)
    data["y"] = 1 + design[:, :5] @ rng.normal(size=5) + rng.normal(size=ROWS)
    theirs = mboost(r, "glmboost", names, data, WEIGHTS["equal"])
    ours = boost(names, data, None)

    terms = np.array(["1", *names])
    assert_array_equal(ours.path.term, terms[np.array(r["selected"](theirs), dtype=int) - 1])
    assert ours.path.term.nunique() > 5
    coefficients = r('function(fit, m) coef(fit[m], which = "")')
    for stop in (1, 2, 10, 50, STEPS):
        params = ours.at({"mu": stop, "sigma": 0}).params
        expected = np.array(coefficients(theirs, stop))
        assert_allclose(params[[f"mu-{term}" for term in terms]], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
def test_gamboost_coefficient_path(r, weights):
    rng = np.random.default_rng(0)
    (x, z), g, region = rng.uniform(-2, 2, (2, ROWS)), *rng.integers([[6], [9]], size=(2, ROWS))
    data = pd.DataFrame({"x": x, "z": z, "g": pd.Categorical(g), "region": pd.Categorical(region)})
    data["y"] = np.sin(2 * x) + 0.4 * x * z + 0.3 * g + 0.2 * region + rng.normal(size=ROWS)
    terms = ["bbs(x)", "bbs(z, knots = 8)", "bbs(x, by = z)", "brandom(region)", "brandom(g)"]
    theirs = mboost(r, "gamboost", terms, data, weights)
    ours = boost(["0", *terms], data, weights)

    assert_array_equal(
        ours.path.term, np.array(terms)[np.array(r["selected"](theirs), dtype=int) - 1]
    )
    assert ours.path.term.nunique() >= 4
    squares = 2 * ours.risk - weights.sum() * np.log(2 * np.pi)
    assert_allclose(squares, np.array(r["risk"](theirs)), rtol=1e-8)
    coefficients = r("function(fit, m, j) as.vector(coef(fit[m], which = j)[[1]])")
    for stop in (1, 10, 50, STEPS):
        params = ours.at({"mu": stop, "sigma": 0}).params
        for j, term in enumerate(terms, start=1):
            own = params[params.index.str.startswith(f"mu-{term}[")]
            assert_allclose(own, np.array(coefficients(theirs, stop, j)), rtol=0, atol=1e-6)
