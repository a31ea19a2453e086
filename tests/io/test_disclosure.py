import io
import pickle
import struct

import numpy as np
import pandas as pd
import pytest

import distboost as db

MODELS = [db.BoostedGAMLSS, db.BoostedSoftTrees]


def patients(n):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(1, 2, (n, 4)), columns=["x", "unused", "w", "exposure"])
    data["y"] = rng.normal(9 * data.x, 0.3)
    data["clinic"] = [f"Secret clinic {i % 25}" for i in range(n)]
    data["name"] = [f"Secret name {i}" for i in range(n)]
    return data.set_axis([f"Secret row {i}" for i in range(n)])


def fit(model, data):
    formula = "y ~ x + unused + clinic + offset(exposure)"
    options = {"batch_size": 150, "splits": 1} if model is db.BoostedSoftTrees else {}
    result = (
        model.from_formula(formula, data, weights="w", groups="name")
        .fit(2, **options)
        .deselect(0.1)
    )
    assert result._record.reduction.parent.selected() in (
        {"mu": ["x"], "sigma": []},
        {"mu": ["x"], "sigma": ["x"]},
    )
    return result


def values_in(content, column):
    """Those that occur as text, as in an array, or as pickle writes a float."""

    def spellings(value):
        return repr(value).encode(), struct.pack("<d", value), struct.pack(">d", value)

    return [value for value in sorted(column) if any(s in content for s in spellings(value))]


def stripped_pickle(result):
    result.remove_data()
    return pickle.dumps(result)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("way", ["file", "pickle"])
def test_no_rows_leave_with_a_model(model, way, saved):
    export = saved if way == "file" else stripped_pickle
    data = patients(200)
    result = fit(model, data)
    result.predict(), result.summary(), result.evaluate()  # Fills every cache.
    assert len(values_in(pickle.dumps(result), data.y)) == 200
    mean = result.model.spec.column_summaries["unused"].mean
    content = export(result)
    assert b"Secret" not in content
    assert not values_in(content, [*data.y, *data.w, mean])
    for name in ("unused", "exposure"):
        low, median, high = values_in(content, data[name])
        assert (low, high) == (data[name].min(), data[name].max())
        assert median == pytest.approx(data[name].median(), abs=0.05)
    assert len(export(fit(model, patients(4000)))) < 1.1 * len(content) < 20_000


def test_numbered_levels_change_no_prediction(saved):
    data = patients(200)
    result = fit(db.BoostedGAMLSS, data)
    back = db.load(io.BytesIO(saved(result)))
    pd.testing.assert_series_equal(back.predict(data), result.predict(data))
    np.testing.assert_array_equal(back.params, result.params)
    assert back.params["mu-clinic[level 25]"] == 0
    assert not back.effect("clinic").effect.any()


@pytest.mark.parametrize("model", MODELS)
def test_removing_data_leaves_other_results_usable(model, tmp_path):
    result = fit(model, patients(200))
    sibling, fitted_model, expected = result.at(1), result.model, result.at(1).predict()
    result.save(tmp_path / "model", remove_data=True)
    assert result._data.held is None
    assert result.model.endog is None
    pd.testing.assert_series_equal(sibling.predict(), expected)
    assert fitted_model.fit(1).nobs == result.nobs == 200


@pytest.mark.parametrize("way", ["file", "pickle"])
def test_no_rows_leave_with_a_soft_tree(way, saved):
    data = patients(200)
    result = db.SoftTree.from_formula("y ~ x + unused", data, weights="w").fit(1, n_trees=1)
    content = saved(result) if way == "file" else stripped_pickle(result)
    assert b"Secret" not in content
    assert not values_in(content, [*data.y, *data.w])
    assert len(values_in(content, data.x)) == 3


@pytest.mark.parametrize("way", ["file", "pickle", "bootstrap"])
def test_a_joint_fit_keeps_no_knots_of_a_column_that_it_does_not_use(way, saved):
    data = patients(200)
    data["unused"] = np.exp(5 * data.unused)
    formula = {"mu": "y ~ bbs(x) + bbs(unused) + bbs(x, by=unused) + clinic"}
    result = db.BoostedGAMLSS.from_formula(formula, data).fit()
    assert result.selected["mu"] == ["bbs(x)"]
    used, unused, by = result._record.adaptations[:3]
    # So that no bootstrap sample keeps a term by chance.
    result = result.deselect(0.1)
    (axis,) = unused.axes
    secrets = [*axis.knots, axis.reach, *axis.fences[1:], by.centre]
    assert len(values_in(pickle.dumps(result), secrets)) == len(secrets) > 20
    params = result.params.to_numpy()
    if way == "pickle":
        content = stripped_pickle(result)
        back = pickle.loads(content)
    else:
        content = saved(result if way == "file" else result.bootstrap(2))
        back = db.load(io.BytesIO(content))
    assert b"Secret" not in content
    assert not values_in(content, secrets)
    assert back._record.adaptations[0] == used
    np.testing.assert_array_equal(back._record.params(), params)
