from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import distboost as db
from distboost.fit.trees.start import feature_rows
from distboost.records.soft_tree import Tree


@pytest.fixture(scope="module")
def model(simulate):
    return db.SoftTree.from_formula("y ~ .", simulate())


@pytest.fixture(scope="module")
def result(model):
    return model.fit()


def test_slopes_match_finite_differences():
    rng = np.random.default_rng(0)
    inputs = np.vstack([np.ones(30), rng.normal(size=(3, 30))])
    tree = Tree(np.array([0, 2, 0, 1, 4, 2]), rng.normal(size=(6, 4)), rng.normal(size=7))
    for j, slopes in enumerate(tree.slopes(*tree.flow(inputs))):
        nudge = np.zeros((6, 4))
        nudge[j, 0] = 1e-5
        up, down = (Tree(tree.parents, tree.weights + n, tree.values) for n in (nudge, -nudge))
        np.testing.assert_allclose(
            slopes, (up.predict(inputs) - down.predict(inputs)) / 2e-5, atol=1e-8
        )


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
    own = np.array([member._predict(features, several.nobs, 0.5) for member in members])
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
