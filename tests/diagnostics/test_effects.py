import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db


@pytest.mark.parametrize("step", ["optimal", "fixed"])
def test_effects_add_up_to_the_predictor(normal_data, step):
    data = normal_data.assign(flag=normal_data.x4 > 0, year=2000 + np.arange(400) % 3)
    terms = ["x1", "bbs(x2)", "g", "x1:x3", "C(year)", "I(flag * x3)", "bbs(x3, by=g)"]
    result = db.BoostedGAMLSS.from_formula("y ~ " + " + ".join(terms), data).fit(150, step=step)
    for k, parameter in enumerate(["mu", "sigma"]):
        total = sum(result.effect(term, parameter, data).effect for term in terms)
        expected = result.predict(which="linear")[parameter] - result._record.constants[k]
        assert_allclose(total, expected, atol=1e-12)
    for term in terms:
        on_grid = result.effect(term, "mu", points=5)
        rows = on_grid.drop(columns=["parameter", "effect"])
        if "flag" in rows:
            rows["flag"] = rows.flag == "True"
        assert_allclose(result.effect(term, "mu", rows).effect, on_grid.effect)


def test_effect_recovers_the_truth(normal_fit):
    curve = normal_fit.effect("x2", "mu")
    assert list(curve) == ["x2", "parameter", "effect"]
    assert (curve.effect - np.sin(3 * curve.x2)).std() < 0.2
    line = normal_fit.effect("x1", "mu", at={"x1": [0, 1]})
    assert np.diff(line.effect) == pytest.approx(normal_fit.params["mu-x1"])
    levels = normal_fit.effect("g")
    assert levels.g.tolist() == ["a", "b", "c"] * 2
    assert levels.parameter.tolist() == ["mu"] * 3 + ["sigma"] * 3


def test_an_unselected_term_has_no_effect(normal_fit):
    assert not normal_fit.at(0).effect("bbs(x2)").effect.any()


def test_a_missing_value_gives_nan_in_its_row(normal_fit):
    rows = pd.DataFrame({"x2": [0.1, np.nan]}, index=["p", "q"])
    table = normal_fit.effect("bbs( x2 )", "mu", rows)
    assert table.effect.isna().to_dict() == {"p": False, "q": True}


def test_bands_are_percentiles_of_the_replicates(normal_fit):
    fits = [normal_fit.at(stop) for stop in range(10, 80, 10)]
    bootstrap = db.Bootstrap(fits[0]._record, [fit._record for fit in fits])
    table = normal_fit.effect("x2", "mu", bootstrap=bootstrap, alpha=0.5)
    curves = [fit.effect("x2", "mu").effect for fit in fits]
    assert_allclose(table[["lower", "upper"]].T, np.percentile(curves, [25, 75], axis=0))


def test_a_covariate_named_like_a_result_column_keeps_its_values(normal_data):
    data = normal_data.rename(columns={"x1": "effect"})
    table = db.BoostedGAMLSS.from_formula("y ~ effect", data).fit(20).effect("effect", "mu")
    assert list(table) == ["effect_", "parameter", "effect"]
    assert table.effect_.iloc[0] == data.effect.min()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"term": "bbs(x9)"}, "Did you mean 'bbs"),
        ({"term": "x1", "parameter": "nu"}, "no parameter 'nu'"),
        ({"term": "g", "at": {"g": "z"}}, "no level 'z'"),
        ({"term": "x1", "at": {"x1": "high"}}, "finite numbers"),
        ({"term": "x1", "at": {"x2": 0}}, "does not read 'x2'"),
        ({"term": "x1", "points": 10**9}, "limit"),
        ({"term": "x1", "alpha": 5}, "alpha"),
    ],
)
def test_bad_arguments_are_named(normal_fit, arguments, message):
    with pytest.raises(ValueError, match=message):
        normal_fit.effect(**arguments)
