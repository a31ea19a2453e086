import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import distboost as db

STEPS = [{"step": "joint"}, {"mstop": 150}, {"mstop": 150, "step": "fixed"}]


@pytest.mark.parametrize("options", STEPS)
def test_effects_add_up_to_the_predictor(normal_data, options):
    data = normal_data.assign(flag=normal_data.x4 > 0, year=2000 + np.arange(400) % 3)
    terms = ["x1", "bbs(x2)", "g", "x1:x3", "C(year)", "I(flag * x3)", "bbs(x3, by=g)"]
    result = db.BoostedGAMLSS.from_formula("y ~ " + " + ".join(terms), data).fit(**options)
    for parameter in ["mu", "sigma"]:
        total = sum(result.effect(term, parameter, data).effect for term in terms)
        assert np.ptp(result.predict(which="linear")[parameter] - total) < 1e-12
    for term in terms:
        on_grid = result.effect(term, "mu", points=5)
        rows = on_grid.drop(columns=["parameter", "effect"])
        if "flag" in rows:
            rows["flag"] = rows.flag == "True"
        assert_allclose(result.effect(term, "mu", rows).effect, on_grid.effect)


@pytest.mark.parametrize("options", STEPS)
@pytest.mark.parametrize("term", ["g", "bols(g)", "bols(g, df=2)", "ordered(g)", "brandom(g)"])
def test_a_level_has_one_value_everywhere(normal_data, options, term):
    data = normal_data[(normal_data.g != "b") | (normal_data.index % 4 == 0)]
    result = db.BoostedGAMLSS.from_formula(
        {"mu": f"y ~ {term}"}, data.eval("y = y + 2 * (g == 'b')")
    )
    result = result.fit(**options)
    effect = result.effect(term).set_index("g").effect
    assert np.ptp(effect) > 0.5
    assert_allclose(
        effect, [result.params.get(f"mu-{term}[{level}]", 0) for level in "abc"], atol=1e-12
    )
    assert_allclose(effect + result.params["mu-1"], result.predict({"g": list("abc")}))
    assert_allclose(
        result.plot_effect(term, ax=Figure().subplots()).axes[0].lines[-1].get_ydata(), effect
    )
    for name, value, *_ in result.summary().tables[1].data:
        if "[" in name:
            assert float(value.replace("reference", "0")) == pytest.approx(
                effect[name[-2]], abs=1e-4
            )


@pytest.mark.parametrize("options", STEPS[:2])
def test_a_line_is_centred_wherever_its_zero_lies(normal_data, options):
    data = normal_data.assign(x1=normal_data.x1 + 2000)
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ x1"}, data).fit(**options)
    table = result.effect("x1", bootstrap=result.bootstrap(10))
    assert_allclose(table.effect, result.params["mu-x1"] * (table.x1 - data.x1.mean()), atol=1e-9)
    assert (table.upper - table.lower).max() < 0.6


def test_a_curve_by_a_factor_has_its_first_level_unless_the_main_curve_does(normal_data):
    def first_level(formula):
        result = db.BoostedGAMLSS.from_formula({"mu": formula}, data).fit()
        return result.effect("bbs(x2, by=g)").query("g == 'a'")

    data = normal_data.eval("y = y - 2 * x1 + 2 * x2 * (g == 'b')")
    own = first_level("y ~ g + bbs(x2, by=g)")
    assert (own.effect - np.sin(3 * own.x2)).std() < 0.25
    assert not first_level("y ~ g + bbs(x2) + bbs(x2, by=g)").effect.any()


@pytest.mark.filterwarnings("error")
def test_only_the_users_own_values_are_called_extrapolation(normal_data):
    data = normal_data.assign(a=normal_data.x1 + 2, b=normal_data.x1 + 2 + normal_data.x2 / 5)
    result = db.BoostedGAMLSS.from_formula("y ~ bbs(I(b / a)) + bbs(x1)", data).fit()
    assert "bbs(I(b / a))" in result.selected["mu"]
    for table in (result.marginal_effect("a", by="b"), result.map_table("a", "b", points=5)):
        assert np.isfinite(table.value).all()
    for method in (result.effect, result.marginal_effect, result.centiles):
        with pytest.warns(db.ExtrapolationWarning, match="'x1'"):
            method("x1", at={"x1": [0, 5]})


def test_effect_recovers_the_truth(additive_fit):
    curve = additive_fit.effect("x2", "mu")
    assert list(curve)[:3] == ["x2", "parameter", "effect"]
    assert (curve.effect - np.sin(3 * curve.x2)).std() < 0.2
    line = additive_fit.effect("x1", "mu", at={"x1": [0, 1]})
    assert np.diff(line.effect) == pytest.approx(additive_fit.params["mu-x1"])
    levels = additive_fit.effect("g")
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
        ({"term": "x1", "points": 10**9}, "points must be a whole number from 2 to 1,000,000"),
        ({"term": "x1", "alpha": 5}, "alpha"),
    ],
)
def test_bad_arguments_are_named(normal_fit, arguments, message):
    with pytest.raises(ValueError, match=message):
        normal_fit.effect(**arguments)
