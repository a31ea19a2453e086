import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db


def typical(data, **columns):
    numbers = data.select_dtypes("number").quantile(0.5, interpolation="lower")
    return pd.DataFrame({**numbers, "g": data.g.mode()[0], **columns})


@pytest.mark.parametrize(
    ("quantity", "label", "expected"),
    [
        ("mean", "Mean of y", lambda d: d.mean()),
        ("sigma", "sigma", lambda d: d.std()),
        (("quantile", 0.9), "90% quantile of y", lambda d: d.ppf(0.9)),
        (("below", 3), "Pr(y < 3)", lambda d: d.cdf(3)),
        (("above", 3), "Pr(y > 3)", lambda d: d.sf(3)),
        (lambda d: d.pdf(2), "value", lambda d: d.pdf(2)),
    ],
)
def test_quantities_match_scipy_at_typical_values(
    normal_fit, normal_data, quantity, label, expected
):
    table = normal_fit.marginal_effect("x3", quantity, at={"x1": 0.5})
    params = normal_fit.predict(typical(normal_data, x3=table.x3, x1=0.5), "params")
    assert_allclose(table.value, expected(stats.norm(params.mu, params.sigma)))
    assert set(table.quantity) == {label}
    assert (table.x3.min(), table.x3.max()) == (normal_data.x3.min(), normal_data.x3.max())


def test_groups_at_typical_values(normal_fit, normal_data):
    for by, count in (("g", 3), ("x1", 3)):
        table = normal_fit.marginal_effect("x2", by=by, points=4)
        assert len(table) == 4 * count
        rows = typical(normal_data, **table[["x2", by]])
        assert_allclose(table.value, normal_fit.predict(rows))


def test_each_group_averages_its_own_complete_rows_by_weight(normal_data):
    data = normal_data.assign(w=np.arange(400) % 3, land=np.where(normal_data.x1 > 0, "E", "W"))
    result = db.BoostedGAMLSS.from_formula("y ~ x1 + x2 + x3", data, weights="w").fit(40)
    data.loc[:9, "x1"] = np.nan
    table = result.marginal_effect("x2", ("below", 3), by="land", over=data, points=3)
    assert len(table) == 6
    for row in table.itertuples():
        own = data[data.land == row.land].dropna().assign(x2=row.x2)
        risks = result.get_distribution(own).cdf(3)
        assert row.value == pytest.approx(np.average(risks, weights=own.w))


def test_many_rows_are_sampled_by_the_seed_or_all_used(normal_fit, simulate):
    data = simulate(900)
    exact = normal_fit.marginal_effect("x2", over=data, max_rows=None)
    assert exact.value.iloc[-1] == pytest.approx(
        normal_fit.predict(data.assign(x2=exact.x2.iloc[-1])).mean()
    )
    sampled = normal_fit.marginal_effect("x2", over=data)
    assert sampled.equals(normal_fit.marginal_effect("x2", over=data))
    assert 0 < (sampled.value - exact.value).abs().max() < 0.15


def test_below_is_strict_and_offsets_and_trials_are_honoured():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(size=200), "t": rng.integers(5, 9, 200)})
    data["y"] = rng.binomial(data.t, data.x)
    counts = db.BoostedGAMLSS.from_formula("y ~ x + offset(log(t))", data, family="PO").fit(20)
    table = counts.marginal_effect("x", ("below", 2), at={"t": 10})
    rate = np.exp(counts.params["mu-1"] + counts.params["mu-x"] * table.x)
    assert_allclose(table.value, stats.poisson.cdf(1, 10 * rate))
    shares = db.BoostedGAMLSS.from_formula("y ~ x", data, family="BI", bd="t").fit(20)
    mu = shares.marginal_effect("x", "mu").value
    assert_allclose(shares.marginal_effect("x").value, mu)
    assert_allclose(shares.marginal_effect("x", at={"t": 7}).value, 7 * mu)


def test_quantities_of_two_responses(pair_fit):
    table = pair_fit.marginal_effect(
        "x", ["kendall_tau", "mean", ("below", (0, 1))], at={"g": "q"}, points=3
    )
    values = table.pivot(index="x", columns="quantity", values="value")
    p = pair_fit.predict({"x": values.index, "g": ["q"] * 3}, "params")
    assert_allclose(values["Kendall's tau"], 2 / np.pi * np.arcsin(p.theta))
    assert_allclose(values[["Mean of a", "Mean of b"]], p[["mu1", "mu2"]])
    assert_allclose(values["Pr(a < 0, b < 1)"].iloc[0], binormal(p.iloc[0]).cdf([0, 1]), atol=1e-4)
    assert set(pair_fit.marginal_effect("x", "std", response="b").quantity) == {
        "Standard deviation of b"
    }


def binormal(p):
    covariance = p.theta * p.sigma1 * p.sigma2
    matrix = [[p.sigma1**2, covariance], [covariance, p.sigma2**2]]
    return stats.multivariate_normal([p.mu1, p.mu2], matrix)


def test_joint_density_and_the_probability_inside_its_contours(pair_fit):
    table = pair_fit.density_table(at={"x": 0.5, "g": "p"})
    normal = binormal(pair_fit.predict({"x": [0.5], "g": ["p"]}, "params").iloc[0])
    assert_allclose(table.density, normal.pdf(table[["a", "b"]]), rtol=1e-8)
    assert_allclose(table.probability, 1 - table.density / normal.pdf(normal.mean), atol=0.01)


def test_joint_density_over_rows_is_their_mixture(pair_fit, pairs):
    rows = pairs.head(6)
    table = pair_fit.density_table(over=rows, by="g", points=20)
    for group, own in table.groupby("g"):
        params = pair_fit.predict(rows[rows.g == group], "params")
        densities = [binormal(p).pdf(own[["a", "b"]]) for _, p in params.iterrows()]
        assert_allclose(own.density, np.mean(densities, axis=0), rtol=1e-8)


def test_maps_on_a_grid_and_at_locations(normal_fit, normal_data):
    grid = normal_fit.map_table(points=5)
    assert list(grid) == ["x1", "x2", "quantity", "value"]
    assert_allclose(grid.value, normal_fit.predict(typical(normal_data, x1=grid.x1, x2=grid.x2)))
    places = normal_fit.map_table(
        "x1", "x2", locations=normal_data.drop(columns="g"), at={"g": "b"}
    )
    assert_allclose(places.value, normal_fit.predict(normal_data.assign(g="b")))


def test_centiles_match_scipy(normal_fit, normal_data):
    table = normal_fit.centiles("x3", [2.5, "mean", 90], by="g", points=5)
    assert list(table) == ["x3", "g", "response", "2.5%", "mean", "90%"]
    p = normal_fit.predict(typical(normal_data, x3=table.x3, g=table.g), "params")
    expected = stats.norm.ppf([[0.025], [0.5], [0.9]], p.mu, p.sigma)
    assert_allclose(table.iloc[:, 3:].T, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "x9"}, "no covariate 'x9'"),
        ({"quantity": "kendall_tau"}, "quantity must be one of"),
        ({"quantity": ("quantile", 90)}, "between 0 and 1"),
        ({"quantity": ("below", "3")}, "must be a number"),
        ({"quantity": ("below", (1, 2))}, "two responses"),
        ({"quantity": lambda d: 1.0}, "one number for each"),
        ({"by": "country"}, "pass rows that have it as over"),
        ({"by": "x1"}, "cannot also be by"),
        ({"at": {"x2": [0, 1]}}, "takes one"),
        ({"at": {"X2": 0}}, "Did you mean 'x2'"),
        ({"over": {"x2": [np.nan], "x3": [0], "x4": [0], "g": ["a"]}}, "No row of over"),
    ],
)
def test_bad_arguments_are_named(normal_fit, arguments, message):
    with pytest.raises(ValueError, match=message):
        normal_fit.marginal_effect(**{"x": "x1", **arguments})


@pytest.mark.parametrize("model", [db.BoostedGAMLSS, db.BoostedSoftTrees])
def test_risks_and_residuals_recover_the_truth(simulate, model):
    formula = "y ~ x1 + bbs(x2) + x3 + g" if model is db.BoostedGAMLSS else "y ~ x1 + x2 + x3 + g"
    result = model.from_formula(formula, simulate(3000)).fit(validation=simulate(1000, seed=1))
    at = {"x1": 0, "x2": np.linspace(-0.9, 0.9, 10), "x3": 0.5}
    table = result.marginal_effect("x2", ("below", 3), by="g", at=at)
    truth = stats.norm.cdf(3, 3 + np.sin(3 * table.x2) + (table.g == "b"), np.exp(-0.15))
    assert np.abs(table.value - truth).mean() < 0.03 < 0.2 < truth.std()
    effect = result.effect("x3", "sigma")
    assert np.polyfit(effect.x3, effect.effect, 1)[0] == pytest.approx(0.7, abs=0.1)
    residuals = result.quantile_residuals(simulate(1000, seed=2))
    assert stats.kstest(residuals, "norm").pvalue > 0.01


def test_kendalls_tau_recovers_the_truth(pair_fit):
    table = pair_fit.marginal_effect("x", "kendall_tau")
    assert_allclose(table.value, 2 / np.pi * np.arcsin(np.tanh(0.6 + 0.5 * table.x)), atol=0.05)
