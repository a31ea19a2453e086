import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost.data import Rows, batches
from distboost.data.rows import feature_frame
from distboost.fit.stream import data as stream
from distboost.fit.trees.stream import Spill


@pytest.fixture
def small_memory(monkeypatch):
    """So that a few thousand rows are too many to hold."""
    monkeypatch.setattr(stream, "_MOST_PART_ROWS", 4000)
    monkeypatch.setattr(batches, "_MOST_BATCH_ROWS", 1500)


@pytest.fixture
def folder(simulate, tmp_path):
    for seed in range(3):
        simulate(2000, seed).to_parquet(tmp_path / f"part{seed}.parquet")
    return tmp_path


def boosted(data, formula="y ~ .", family="NO", **options):
    return db.BoostedSoftTrees.from_formula(formula, data, family, **options)


def test_a_small_file_gives_the_fit_of_its_frame(normal_data, tmp_path):
    data = normal_data.sort_values("x1").assign(note=[[1, 2]] * len(normal_data))
    data.to_parquet(path := tmp_path / "data.parquet")
    from_file, from_frame = (boosted(each, "y ~ . - note").fit(10) for each in (path, data))
    pd.testing.assert_series_equal(from_file.predict(), from_frame.predict())
    pd.testing.assert_series_equal(from_file.predict(str(path)), from_frame.predict())


def test_the_spill_keeps_each_row_once_and_mixes_them():
    numbers = np.arange(10_007.0)
    with tempfile.TemporaryFile() as file:
        spill = Spill(file, len(numbers), 2000, seed=0)
        for batch in np.split(numbers, [3, 4000, 4001, 9000]):
            features = feature_frame([batch, -batch], len(batch))
            spill.add(Rows(features, batch[:, None], batch + 1, np.c_[batch, 2 * batch]))
        parts = list(spill)
    np.testing.assert_array_equal(np.sort(np.concatenate([p.features[0] for p in parts])), numbers)
    for part in parts:
        own = part.features[0]
        assert len(part) <= 2000
        assert own.mean() == pytest.approx(5003, abs=150)
        others = np.c_[part.features[1], part.response, part.weights, part.offsets]
        np.testing.assert_array_equal(others, np.c_[-own, own, own + 1, own, 2 * own])


def test_a_sorted_file_is_fitted_better_than_a_part_of_it(small_memory, simulate, tmp_path):
    data, test = simulate(24_000), simulate(10_000, seed=1)
    data.sort_values("x1").to_parquet(path := tmp_path / "sorted.parquet")
    result = boosted(path).fit(threads=1)
    assert result.nobs == len(data)
    assert result.evaluate(test).nll < boosted(data[:4000]).fit(threads=1).evaluate(test).nll
    assert result.llf == pytest.approx(result.get_distribution(data).logpdf(data.y).sum())
    assert result.deselect().selected == {"mu": ["g", "x1", "x2"], "sigma": ["x3"]}


def test_streaming_learns_the_same_of_the_data_as_holding_them(small_memory, simulate, tmp_path):
    data = simulate(9000).assign(w=np.arange(9000) % 3, code=7, rare=0.0)
    data.loc[8999, ["g", "code", "rare"]] = "last", 9, 1.0
    data.loc[[5, 6000], "y"], data.loc[:2000, "x2"] = np.nan, np.nan
    data.to_parquet(path := tmp_path / "data.parquet")
    formula = "y ~ . - code + C(code) + offset(x4)"
    streamed, held = (boosted(each, formula, weights="w").fit(3) for each in (path, data))
    assert isinstance(streamed._data, stream.Stream)
    np.testing.assert_array_equal(streamed._record.ranges, held._record.ranges)
    ours, theirs = (vars(each._record.training) | {"notes": 0} for each in (streamed, held))
    assert ours.pop("events") == theirs.pop("events")
    assert ours == pytest.approx(theirs)
    assert streamed.predict().index.equals(held.predict().index)
    assert streamed.evaluate().nll == pytest.approx(-streamed.llf / ours["total_weight"])
    with pytest.raises(ValueError, match=r"data\.parquet: Values are missing in 'y'"):
        boosted(path, missing="raise")


def test_prediction_and_scores_stream(small_memory, folder):
    data, result = pd.read_parquet(folder), boosted(folder).fit(5, batch_size=1000)
    batches = list(result.predict_batches(folder, "params"))
    assert max(map(len, batches)) == 1500
    pd.testing.assert_frame_equal(pd.concat(batches), result.predict(data, "params"))
    pd.testing.assert_series_equal(result.evaluate(folder), result.evaluate(data))
    pd.testing.assert_series_equal(
        result.quantile_residuals(folder), result.quantile_residuals(data)
    )
    with pytest.raises(ValueError, match="Pass some rows"):
        result.get_distribution()


def test_a_streamed_fit_repeats_and_can_be_kept(small_memory, folder, tmp_path_factory):
    model = boosted(folder)
    result, data = model.fit(8, threads=1), pd.read_parquet(folder)
    assert model.fit(8, threads=2).llf == result.llf
    assert result.at(4).llf == pytest.approx(model.fit(4).llf)
    result.save(path := tmp_path_factory.mktemp("saved") / "model")
    for copy in (db.load(path), pickle.loads(pickle.dumps(result))):
        pd.testing.assert_series_equal(copy.predict(folder), result.predict(data))
    assert "validation rows" in model.fit(nu=1, validation=folder).summary().as_text()


def test_folders_named_by_a_value_give_a_column(small_memory, simulate, tmp_path):
    simulate(6000).to_parquet(tmp_path, partition_cols=["g"])
    result = boosted(tmp_path, "y ~ g").fit()
    a, b, c = result.predict({"g": ["a", "b", "c"]})
    assert b - (a + c) / 2 == pytest.approx(1, abs=0.2)
    assert len(result.predict(tmp_path)) == 6000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.drop(columns="x2"), "lacks 'x2'"),
        (lambda data: data.rename(columns={"x2": "X2"}), "lacks 'x2' and adds 'X2'"),
        (lambda data: data.astype({"x2": str}), "'x2' holds numbers in .* and text in"),
        (lambda data: data.assign(x2=np.inf), "'x2'.*infinite"),
    ],
)
def test_a_bad_part_is_named_with_the_cause(small_memory, folder, change, cause):
    path = folder / "part2.parquet"
    change(pd.read_parquet(path)).to_parquet(path)
    with pytest.raises(ValueError, match=cause) as error:
        boosted(folder)
    assert str(path) in str(error.value)


def test_parts_may_differ_in_the_order_and_width_of_columns(small_memory, folder):
    path = folder / "part1.parquet"
    data = pd.read_parquet(path).astype({"x1": "float32", "g": "category"})
    data.assign(x4=None).iloc[:, ::-1].to_parquet(path)
    assert boosted(folder).fit(20).evaluate().skill > 0.5


@pytest.mark.parametrize("name", ["part0.parquet", "part2.parquet"])
@pytest.mark.parametrize("damage", [lambda b: b[:-100], lambda b: b[:4] + bytes(500) + b[504:]])
def test_a_damaged_file_is_named(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(ValueError, match="cannot be read as Parquet") as error:
        boosted(folder)
    assert name in str(error.value)


def test_other_faults_are_refused_by_name(small_memory, folder):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        boosted(folder / "nowhere")
    (folder / "empty").mkdir()
    with pytest.raises(ValueError, match="empty: It holds no Parquet rows"):
        boosted(folder / "empty")
    with pytest.raises(ValueError, match="no column 'x9'"):
        boosted(folder, "y ~ x9")
    with pytest.raises(ValueError, match=f"{folder.name}.*'y'"):
        boosted(folder, family="GA")
    with pytest.raises(TypeError, match="weights must name a column"):
        boosted(folder, weights=np.ones(6000))
    with pytest.raises(ValueError, match="groups cannot be kept whole"):
        boosted(folder, groups="g")
    model = boosted(folder)
    pd.read_parquet(folder / "part1.parquet")[:10].to_parquet(folder / "part1.parquet")
    with pytest.raises(ValueError, match=r"part1\.parquet: It has changed"):
        model.fit()


@pytest.mark.parametrize("settings", [{}, {"step": "optimal", "mstop": 20}])
def test_an_additive_fit_in_memory_takes_validation_rows_from_a_file(tmp_path, settings):
    data, _ = db.datasets.make_friedman(400)
    data[300:].to_parquet(tmp_path / "held.parquet")
    model = db.BoostedGAMLSS.from_formula("y ~ .", data[:300])
    from_file = model.fit(validation=tmp_path / "held.parquet", **settings)
    from_frame = model.fit(validation=data[300:], **settings)
    np.testing.assert_array_equal(from_file.held_out_risk, from_frame.held_out_risk)
