import io
from dataclasses import replace
from itertools import combinations
from math import factorial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import comb

import distboost as db
from distboost.diagnostics import shapley

NAMES = ["g", "u", "x", "z"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(-1.5, 1.5, (400, 3)), columns=NAMES[1:])
    rows["g"] = rng.choice(list("abc"), 400)
    mean = rows.x * rows.z * (1 + (rows.g == "a")) + rows.u + rows.x
    return rows.assign(y=rng.normal(mean, np.exp(0.3 * rows.u) / 3), w=rng.integers(1, 4, 400))


def additive(formula):
    return lambda data: db.BoostedGAMLSS.from_formula(formula, data, weights="w").fit()


def boosted(formula, family="NO"):
    def fit(data):
        """Without the widening of the scale, which is no column's share."""
        result = db.BoostedSoftTrees.from_formula(formula, data, family, "w").fit(6)
        return type(result)(result.model, replace(result._record, widenings=()), result._data)

    return fit


FITS = {
    "additive": additive("y ~ bspatial(x, z) + g:x:z + bbs(u) + offset(x * u)"),
    "btree": additive({"mu": "y ~ bbs(.) + btree(.)"}),
    "small steps": lambda d: db.BoostedGAMLSS.from_formula("y ~ x*z + g", d, weights="w").fit(30),
    "boosted": boosted("y ~ . + exp(x)"),
    "a feature of two columns": boosted("y ~ . + I(x * z)"),
    "oblique": lambda data: db.BoostedSoftTrees.from_formula("y ~ .", data, weights="w").fit(
        3, scheme="batchwise", oblique=True
    ),
    "classes": boosted("factor(round(y / 4)) ~ .", "MN"),
    "adaptive": lambda data: db.SoftTree.from_formula("y ~ .", data, weights="w").fit(4),
    "adaptive classes": lambda data: db.SoftTree.from_formula(
        "factor(round(y / 4)) ~ . + exp(x)", data, "MN", "w"
    ).fit(6, n_trees=2),
}


@pytest.fixture(scope="module", params=FITS)
def result(request, data):
    return FITS[request.param](data)


def worths(result, rows, background):
    """By the definition, from made-up rows: for each set, by row and parameter."""
    sets = [own for size in range(5) for own in combinations(NAMES, size)]
    own, others = rows.loc[rows.index.repeat(len(background))], pd.concat([background] * len(rows))
    made_up = [others.assign(**{name: own[name].to_numpy() for name in s}) for s in sets]
    eta = result.predict(pd.concat(made_up), "linear").to_numpy()
    eta = eta.reshape(len(sets), len(rows), len(background), -1)
    return dict(zip(map(frozenset, sets), np.average(eta, 2, background.w), strict=True))


def index_of(worth, players):
    total, m = 0.0, len(NAMES) - len(players)
    for own, value in worth.items():
        size = len(own - players)
        weight = factorial(size) * factorial(m - size) / factorial(m + 1)
        total = total + (-1) ** len(players - own) * weight * value
    return total


def test_shares_are_the_shapley_values_and_add_up(result, data):
    rows, background = data[:35], data[40:80]
    table, worth = result.explain(rows, background=background), worths(result, rows, background)
    assert table.attrs["exact"]
    for k, (name, eta) in enumerate(result.predict(rows, "linear").items()):
        assert_allclose(table[name].sum(axis=1), eta, atol=1e-12)
        assert_allclose(table[name, "(base)"], worth[frozenset()][:, k], atol=1e-12)
        for column, values in table[name].reindex(columns=NAMES, fill_value=0.0).items():
            assert_allclose(values, index_of(worth, {column})[:, k], atol=1e-11)


def test_interactions_are_the_spread_of_the_shapley_interaction_index(result, data):
    rows = data[:25]
    worth, table = worths(result, rows, rows), result.interactions(rows)
    table = table.set_index(["parameter", "first", "second"])
    assert len(table)
    for k, name in enumerate(result.family.parameters):
        for pair in combinations(NAMES, 2):
            variance = np.cov(index_of(worth, set(pair))[:, k], aweights=rows.w, bias=True)
            assert table.sd.get((name, *pair), 0.0) == pytest.approx(variance**0.5, abs=1e-9)


def test_oblique_gates_on_one_path_are_exact_with_missing_values_and_shared_columns(data):
    data = data.assign(x=data.x.mask(data.index % 11 == 0), u=data.u.mask(data.index % 7 == 0))
    result, rng = boosted("y ~ . + exp(z)")(data), np.random.default_rng(0)
    forest, is_number = result._record.forest, result._record.ranges[:, 2] == 0
    tilts = (rng.integers(0, 4, len(forest.leaf)) * is_number[forest.feature]).astype(np.int32)
    count = tilts.sum()
    forest = replace(
        forest,
        tilts=tilts,
        tilt_feature=rng.choice(np.flatnonzero(is_number), count).astype(np.int32),
        tilt_centre=rng.normal(size=count),
        tilt_width=rng.normal(size=count),
        tilt_gain_share=np.zeros(count),
    )
    assert np.bincount(forest.tree_of_split, tilts > 0).max() > 2
    result = replace(result, _record=replace(result._record, forest=forest))
    rows, background = data[:35], data[40:80]
    table, worth = (
        result.explain(rows, "mu", background=background),
        worths(result, rows, background),
    )
    assert table.attrs["exact"]
    assert_allclose(table["(base)"], worth[frozenset()][:, 0], atol=1e-12)
    for column in NAMES:
        assert_allclose(table.get(column, 0.0), index_of(worth, {column})[:, 0], atol=1e-11)


@pytest.fixture(scope="module")
def wide():
    """Trees whose gates read all of 12 columns, and by brute force the worth of each set."""
    rng, count = np.random.default_rng(0), 12
    data = pd.DataFrame(rng.normal(size=(200, count))).add_prefix("x")
    data = data.assign(y=rng.normal(data.sum(axis=1) + data.x0 * data.x1), w=rng.uniform(0, 2, 200))
    result = boosted("y ~ .")(data)
    forest = result._record.forest
    tilts = rng.choice(np.int32([0, 2, count - 1]), len(forest.leaf))
    others = [(j + 1 + np.arange(n)) % count for j, n in zip(forest.feature, tilts, strict=True)]
    centre, slope = rng.normal(0, 0.4, (2, tilts.sum()))
    forest = replace(
        forest, tilts=tilts, tilt_feature=np.concatenate(others).astype(np.int32),
        tilt_centre=centre, tilt_width=1 / slope, tilt_gain_share=0 * centre,
    )  # fmt: skip
    result = replace(result, _record=replace(result._record, forest=forest))
    rows = data[:4].assign(x2=[np.nan, 0, 1, -1])
    sets = np.arange(2**count)[:, None] >> np.arange(count) & 1
    values = rows.iloc[:, :count].to_numpy()
    made_up = np.where(sets[:, None, None], values[:, None], values).reshape(-1, count)
    means = result.predict(pd.DataFrame(made_up).add_prefix("x")).to_numpy()
    worth = np.average(means.reshape(len(sets), 4, 4), 2, rows.w)

    def index(*players):
        inside, m = sets[:, players].sum(axis=1), count - len(players)
        weights = (-1) ** (len(players) - inside) / (m + 1) / comb(m, sets.sum(axis=1) - inside)
        return weights @ worth

    return result, rows, index


def test_gates_of_many_columns_add_up_exactly_and_are_unbiased(wide):
    result, rows, index = wide
    tables = [result.explain(rows, "mu", background=rows, seed=seed) for seed in range(25)]
    assert not tables[0].attrs["exact"]
    assert_allclose(tables[0].sum(axis=1), result.predict(rows), atol=1e-12)
    assert tables[0][1:2].equals(result.explain(rows[1:2], "mu", background=rows))
    errors = np.array([own.iloc[:, 1:] for own in tables]) - np.transpose([*map(index, range(12))])
    assert np.abs(errors).max() < 0.02 * tables[0].iloc[:, 1:].abs().max(axis=None)
    assert np.abs(errors.mean(axis=0) / errors.std(axis=0) * 5).max() < 4.5


def test_pairs_below_gates_of_many_columns_come_close(wide):
    result, rows, index = wide
    table = result.interactions(rows, "mu")
    assert not table.attrs["exact"]
    assert len(table) == 66
    pairs = zip(table["first"].str[1:].map(int), table["second"].str[1:].map(int), strict=True)
    exact = [np.cov(index(*pair), aweights=rows.w, bias=True) ** 0.5 for pair in pairs]
    assert_allclose(table.sd, exact, atol=0.03 * max(exact))


def test_paths_that_would_take_too_long_are_drawn_and_still_add_up(wide):
    result, rows, _ = wide
    forest = result._record.forest
    # With 11 columns, each path is narrow enough to be exact.
    features = np.minimum(forest.tilt_feature, 10), np.minimum(forest.feature, 10)
    forest = replace(forest, tilt_feature=features[0], feature=features[1])
    kept = np.concatenate([np.arange(n) < 10 for n in forest.tilts])
    fields = {name: own[kept] for name, own in vars(forest).items() if name.startswith("tilt_")}
    forest = replace(forest, tilts=np.minimum(forest.tilts, 10), **fields)
    result = replace(result, _record=replace(result._record, forest=forest))
    rows = rows.assign(w=1)
    exact = result.explain(rows, "mu", background=rows)
    drawn = result.explain(rows, "mu", background=rows.iloc[np.arange(1600) % 4], max_rows=None)
    assert (exact.attrs["exact"], drawn.attrs["exact"]) == (True, False)
    assert_allclose(drawn.sum(axis=1), exact.sum(axis=1), atol=1e-11)
    assert_allclose(drawn, exact, atol=0.003 * exact.iloc[:, 1:].abs().max(axis=None))


def test_too_many_rows_below_oblique_gates_are_refused(wide):
    result, rows, _ = wide
    many = rows.sample(50_000, replace=True, random_state=0)
    with pytest.raises(ValueError, match="the limit is 100,000,000,000"):
        result.explain(many, background=many, max_rows=None)


def test_drawn_orders_add_up_exactly_and_come_close(data, monkeypatch):
    result, rows = FITS["adaptive"](data), data[:20]
    exact, pairs = result.explain(rows, "mu", background=rows), result.interactions(rows, "mu")
    monkeypatch.setattr(shapley, "_MOST_EXACT", 1)
    drawn = result.explain(rows, "mu", background=rows)
    assert not drawn.attrs["exact"]
    assert_allclose(drawn.sum(axis=1), exact.sum(axis=1), atol=1e-12)
    assert_allclose(drawn, exact, atol=0.05)
    both = pairs.merge(result.interactions(rows, "mu"), on=["first", "second"])
    assert_allclose(both.sd_x, both.sd_y, atol=0.03)


def test_pairs_from_a_part_of_the_background_come_close(data, monkeypatch):
    result = FITS["adaptive"](data)
    exact = result.interactions(data[:100], "mu")
    monkeypatch.setattr(shapley, "_MOST_FOR_PAIRS", 0)
    drawn = result.interactions(data[:100], "mu")
    assert exact.attrs["exact"]
    assert not drawn.attrs["exact"]
    both = exact.merge(drawn, on=["first", "second"])
    assert_allclose(both.sd_y, both.sd_x, atol=0.1 * exact.sd.max())


def test_a_line_gets_its_slope_times_the_distance_from_the_mean(data):
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ x + u"}, data).fit(select=False)
    table = result.explain(data.assign(u=data.u.where(data.index > 0)), "mu", max_rows=None)
    assert table.iloc[0].isna().all()
    assert_allclose(table.x[1:], result.params["mu-x"] * (data.x - data.x.mean())[1:])
    assert result.interactions().empty


def test_a_predictor_at_its_limit_still_adds_up(data):
    result = db.BoostedGAMLSS.from_formula("y ~ u", data).fit(select=False)
    far = pd.DataFrame({"u": [0.0, 1e6]})
    table = result.explain(far, "sigma")
    assert_allclose(table.sum(axis=1), result.predict(far, "linear").sigma)
    assert table["(other)"][1] == pytest.approx(-table.u[1], rel=0.01)


def test_a_loaded_model_needs_only_a_background(data):
    result, file = FITS["boosted"](data), io.BytesIO()
    result.save(file)
    loaded = db.load(io.BytesIO(file.getvalue()))
    rows = data[:3].assign(x=[np.nan, 0, 1], g=["a", "new", None])
    with pytest.raises(ValueError, match="Pass some as background"):
        loaded.explain(rows)
    table = loaded.explain(rows, background=data)
    assert table.equals(result.explain(rows))
    assert_allclose(table["mu"].sum(axis=1), result.predict(rows))


def test_the_waterfall_leads_from_the_base_to_the_prediction(data):
    result = FITS["boosted"](data)
    (ax,) = result.plot_explanation(data.iloc[5], "mu", top=1, labels={"u": "$u_"}).axes
    starts, steps = np.transpose([(bar.get_x(), bar.get_width()) for bar in ax.patches])
    assert starts[0] == pytest.approx(result.explain(data[5:6], "mu")["(base)"].item())
    assert_allclose(starts + steps, [*starts[1:], result.predict()[5]])
    assert ax.get_yticklabels()[-1].get_text().endswith(" other columns")
    (ax,) = result.plot_interactions(parameter="mu", top=2).axes
    assert_allclose([bar.get_width() for bar in ax.patches], result.interactions().sd[:2])
    plt.close("all")
    with pytest.raises(ValueError, match="one row, not 2"):
        result.plot_explanation(data[:2])
