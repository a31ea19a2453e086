"""What must change no prediction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import distboost as db

TERMS = [
    "x + z + g", "x*z", "x*z*u", "g*x", "g*h*x", "g/x", "x + I(x^2) + I(x^3)",
    "g*(x + I(x^2))", "dose*x", "keep(x) + g*x", "bols(x) + bols(z)", "bols(x, z)",
    "bols(x, g)", "g + bols(x) + bols(x, by=g)", "bbs(x) + bbs(z)", "g + bbs(x, by=g)",
    "g + bbs(x) + bbs(x, by=g)", "x + bbs(z) + bbs(z, by=x)", "x + bbs(x, center=TRUE)",
    "bbs(x, df=5)", "bbs(x, knots=6, degree=2)", "bbs(month, cyclic=TRUE)", "bspatial(x, z)",
    "bmono(x) + bmono(dose)", 'bmono(x, constraint="convex")',
    "x + brandom(clinic) + brandom(clinic, by=x)", "x + bmrf(region, bnd=map)",
]  # fmt: skip
NUMBERS = ["x", "z", "u", "month"]


@pytest.fixture(scope="module")
def data(mixed):
    return mixed(300)


@pytest.fixture(scope="module", params=[True, False], ids=["selected", "all"])
def predicted(request, fit, lattice):
    def predicted(right, data, at=None, **options):
        formula = {"mu": f"y ~ {right}", "sigma": "~ u"}
        result = fit(formula, data, select=request.param, context={"map": lattice(4)}, **options)
        return result.predict(data if at is None else at, "params").to_numpy()

    return predicted


@pytest.mark.parametrize("right", TERMS)
def test_zeros_and_units_of_covariates(predicted, data, right):
    expected = predicted(right, data)
    for zero, unit in [(2000, 10), (0, 1e-7), (1.7e9, 1e7)]:
        moved = data.assign(**{name: zero + unit * data[name] for name in NUMBERS})
        assert_allclose(predicted(right, moved), expected, atol=2e-3, err_msg=f"{zero}, {unit}")


@pytest.mark.parametrize("right", TERMS)
def test_the_zero_and_unit_of_the_response_and_the_order_of_rows(predicted, data, right):
    expected = predicted(right, data)
    for zero, unit in [(1e9, 1e6), (0, 1e-8)]:
        came = predicted(right, data.assign(y=zero + unit * data.y))
        assert_allclose((came - [zero, 0]) / unit, expected, atol=2e-3, err_msg=f"{zero}, {unit}")
    assert_allclose(
        predicted(right, data.sample(frac=1, random_state=0), data), expected, atol=2e-3
    )


@pytest.mark.parametrize("right", TERMS)
def test_whole_weights_are_copies(predicted, data, right):
    weights = np.random.default_rng(0).integers(1, 4, len(data))
    copies = data.loc[data.index.repeat(weights)]
    assert_allclose(
        predicted(right, data, weights=weights), predicted(right, copies, data), atol=2e-3
    )


@pytest.mark.parametrize("right", ["g*x", "bbs(x) + bbs(z)", "x + brandom(clinic)"])
def test_the_unit_of_sampling_weights(predicted, data, right):
    weights = np.random.default_rng(0).lognormal(0, 0.5, len(data))
    expected = predicted(right, data, weights=weights)
    for unit in (1e-6, 1e6):
        assert_allclose(predicted(right, data, weights=unit * weights), expected, atol=1e-5)


@pytest.mark.parametrize("right", ["g*x", "bbs(x) + bbs(z)", "x + brandom(clinic)"])
def test_the_responses_of_rows_without_weight(predicted, data, right):
    weights = (np.arange(len(data)) % 5 > 0).astype(float)
    spoilt = data.assign(y=data.y.where(weights > 0, 1e9))
    expected = predicted(right, data, weights=weights)
    assert_allclose(predicted(right, spoilt, weights=weights), expected, atol=1e-8)


@pytest.mark.parametrize("right", ["g*x", "g*h", "g + bbs(x, by=g)", "g + brandom(clinic)"])
def test_the_names_of_levels(predicted, data, right):
    renamed = data.assign(g=data.g.replace("a", "z"), h=data.h.replace("no", "zero"))
    assert_allclose(predicted(right, renamed), predicted(right, data), atol=2e-3)


@pytest.mark.parametrize("name", ["GA", "WEI", "BCTo", "IG", "LOGNO"])
def test_the_unit_of_a_positive_response(fit, data, name):
    def median(unit):
        scaled = data.assign(y=unit * np.exp(0.2 * data.y))
        return fit("y ~ bbs(z) + g + x", scaled, name).predict(data, "median") / unit

    assert_allclose(median(1e7), median(1), rtol=2e-3)


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("y ~ bbs(x) + bbs(z) + g*u + bmono(month)", "TF", {}),
        ("y ~ x + bspatial(x, z) + brandom(family)", "NO", {"groups": "family"}),
        ("y + other ~ bbs(x) + z + g", db.Copula("gaussian", ("NO", "NO")), {"select": False}),
        ("y ~ x + bbs(z) + u", "NO", {"cv": 3}),
    ],
)
def test_the_thread_count_changes_no_bit(fit, mixed, formula, family, options):
    data, rng = mixed(9000), np.random.default_rng(1)
    data["family"] = rng.integers(0, 300, len(data))
    data["y"] += rng.normal(size=300)[data.family]
    data["other"] = data.y + rng.normal(0, 2, len(data))
    one, three = (fit(formula, data, family, threads=count, **options) for count in (1, 3))
    pd.testing.assert_series_equal(one.params, three.params, check_exact=True)
    assert_array_equal(one.risk, three.risk)
    assert_array_equal(one.held_out_risk, three.held_out_risk)
    assert_array_equal(one._record.covariance.root, three._record.covariance.root)
