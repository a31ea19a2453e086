from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import distboost as db
from distboost.fit.trees.start import feature_rows
from distboost.records.codings import encode
from distboost.records.soft_tree import Tree


@pytest.fixture(scope="module")
def model(simulate):
    return db.SoftTree.from_formula("y ~ .", simulate())


@pytest.fixture(scope="module")
def result(model):
    return model.fit()


def by_definition(tree, inputs):
    paths = [1.0]
    for parent, share in zip(tree.parents, special.expit(tree.weights @ inputs), strict=True):
        paths += [paths[parent] * (1 - share), paths[parent] * share]
    return sum(value * path for value, path in zip(tree.values, paths[::2], strict=True))


@pytest.mark.parametrize("rows", [0, 1, 30, 515])
def test_a_tree_predicts_by_its_definition(rows):
    rng = np.random.default_rng(0)
    inputs = np.vstack([np.ones(rows), rng.normal(size=(3, rows))])
    weights = rng.normal(size=(6, 4)) * np.array([[1], [0], [1e4], [1], [3], [1]])
    tree = Tree(np.array([0, 2, 0, 1, 4, 2]), weights, rng.normal(size=7))
    np.testing.assert_allclose(tree.predict(inputs, 2), by_definition(tree, inputs), atol=1e-13)


@pytest.mark.parametrize("rows", [700, 50_000])
def test_another_optimiser_finds_no_better_coefficients(uniform, rows):
    """On many rows the curvature comes from a sample, which must not move the optimum."""
    rng, data = uniform(rows, 2)
    truth = special.expit(5 * data.x1) * (1 + 2 * special.expit(6 * data.x2))
    data["y"] = y = rng.poisson(np.exp(truth))
    model = db.SoftTree.from_formula("y ~ .", data, "PO")
    record = model.fit(2)._record
    features = feature_rows(model.spec, model._data.rows).features
    inputs, (tree,) = encode(record.codings, features, rows), record.trees
    free, ridge = tree.weights != 0, y.mean() + 0.5 / record.bounds[0, 4] ** 2

    def cost(coefficients):
        values, weights = coefficients[: len(tree) + 1], np.zeros_like(tree.weights)
        weights[free] = coefficients[len(values) :]
        eta = record.start[0] + by_definition(Tree(tree.parents, weights, values), inputs)
        penalty = ridge * np.sum(values[1:] ** 2) + 0.002 * np.sum(weights[:, 1:] ** 2)
        return np.sum(np.exp(eta) - y * eta) + penalty / 2

    ours = np.append(tree.values, tree.weights[free])
    assert cost(ours) - optimize.minimize(cost, ours, options={"maxiter": 25}).fun < 1
    assert cost(1.1 * ours) - cost(ours) > 5


def test_threads_change_no_bit_on_many_rows():
    model = db.SoftTree.from_formula("hgb ~ .", db.datasets.make_survey(50_001)[0])
    one, three = (model.fit(3, threads=threads) for threads in (1, 3))
    pd.testing.assert_frame_equal(one.gates(), three.gates(), check_exact=True)
    np.testing.assert_array_equal(one.risk, three.risk)


def test_a_family_in_python_gives_the_tree_of_its_native_twin(simulate):
    def log_density(y, mu, sigma):
        return -0.5 * ((y - mu) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi))

    custom = db.CustomFamily(log_density, {"mu": "identity", "sigma": "log"})
    ours, native = (
        db.SoftTree.from_formula("y ~ .", simulate(), family).fit(threads=2)
        for family in (custom, "NO")
    )
    assert ours.selected == native.selected
    assert ours.llf == pytest.approx(native.llf, abs=2)


def test_a_split_finds_where_dependence_changes(uniform):
    rng, data = uniform(1500, 3)
    rho, z = np.where(data.x2 > 0, 0.8, -0.3), rng.normal(size=(2, len(data)))
    data = data.assign(u=z[0], v=rho * z[0] + np.sqrt(1 - rho**2) * z[1])
    family = db.Copula("gaussian", margins=("NO", "NO"))
    result = db.SoftTree.from_formula("u + v ~ .", data, family).fit()
    assert list(result.selected.values())[-1] == ["x2"]
    assert np.abs(result.predict(which="params").iloc[:, -1] - rho).mean() < 0.05


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_beyond_single_precision_change_nothing(simulate, unit):
    data = simulate()
    plain, other = (
        db.SoftTree.from_formula("y ~ .", data.assign(y=data.y * u, x1=data.x1 / u)).fit(2)
        for u in (1, unit)
    )
    np.testing.assert_allclose(other.predict() / unit, plain.predict(), atol=1e-3)


def test_a_diagonal_boundary_takes_one_split(uniform):
    rng, data = uniform(2000, 5)
    data["x2"] = 50 + 100 * data.x2
    above = data.x1 + (data.x2 - 50) / 50 > 0.4
    result = db.SoftTree.from_formula("y ~ .", data.assign(y=rng.normal(3 * above, 0.5))).fit()
    assert result.mstop == 1
    assert result.selected == {"mu": ["x1", "x2"], "sigma": []}
    gate = result.gates().iloc[0]
    np.testing.assert_allclose(gate[["1", "x2"]] / gate.x1, [-1.4, 0.02], rtol=0.02)
    assert ((result.predict() > 1.5) == above).mean() > 0.995


def test_an_interaction_without_main_effects_is_found(uniform, rmse):
    rng, data = uniform(1000, 6)
    truth = 3 * data.x2 * data.x5
    result = db.SoftTree.from_formula("y ~ .", data.assign(y=rng.normal(truth, 0.5))).fit()
    assert result.selected["mu"] == ["x2", "x5"]
    assert rmse(result.predict(), truth) < 0.13


def test_the_gates_and_values_rebuild_the_predictions(result):
    data = result.model._data.rows.frame.to_pandas()
    inputs = pd.get_dummies(data, columns=["g"], prefix_sep="[").assign(**{"1": 1.0})
    inputs.columns = [name + "]" * ("[" in name) for name in inputs]
    gates, paths = result.gates().loc["mu"], [1.0]
    for (_, _, node), weights in gates.iterrows():
        share = special.expit(inputs[weights.index].astype(float) @ weights)
        paths += [paths[node] * (1 - share), paths[node] * share]
    values = result._record.trees[0].values
    mean = result.start["mu"] + sum(v * p for v, p in zip(values, paths[::2], strict=True))
    np.testing.assert_allclose(result.predict(), mean)


def test_bic_stops_it_and_an_earlier_stop_is_the_direct_fit(model, result):
    assert "chosen by BIC" in result.summary().as_text()
    assert model.fit(1000).llf == result.llf
    earlier = result.at(2)
    assert earlier.mstop == 2 < result.mstop
    assert earlier.llf == model.fit(2).llf < result.llf
    np.testing.assert_allclose(earlier.risk, result.risk[:3])


def test_several_trees_differ_and_are_averaged(model):
    several = model.fit(n_trees=3)
    record = several._record
    members = [replace(record, trees=record.trees[i : i + 2]) for i in (0, 2, 4)]
    features = feature_rows(model.spec, model._data.rows).features
    own = np.array([member._predict(features, several.nobs, 0.5, 1) for member in members])
    np.testing.assert_allclose(several.predict(which="linear"), own.mean(axis=0))
    assert own.std(axis=0).mean() > 0.02
    assert several.evaluate().skill > 0.5
    assert set(several.gates().index.get_level_values("tree")) == {0, 1, 2}
    assert len(several.path) == several.mstop == len(several.gates())


def test_the_seed_matters_and_the_thread_count_does_not(model):
    one, two = (model.fit(2, n_trees=2, threads=threads) for threads in (1, 2))
    pd.testing.assert_series_equal(one.predict(), two.predict(), check_exact=True)
    assert model.fit(2, n_trees=2, seed=1).llf != one.llf


@pytest.mark.parametrize("bad", [{"mstop": -1}, {"n_trees": 0}, {"n_trees": 2.5}, {"seed": "a"}])
def test_bad_settings_are_refused_by_name(model, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        model.fit(**bad)


def test_a_large_factor_is_saved_with_its_effects(uniform, tmp_path):
    rng, data = uniform(600, 1)
    codes = rng.integers(30, size=len(data))
    data = data.assign(place=[f"p{code}" for code in codes], y=rng.normal(codes % 4))
    result = db.SoftTree.from_formula("y ~ .", data).fit()
    assert list(result.gates()) == ["1", "place[effect on mu]"]
    result.save(tmp_path / "tree")
    pd.testing.assert_series_equal(db.load(tmp_path / "tree").predict(data), result.predict())
