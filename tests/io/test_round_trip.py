import copy
import dataclasses
import io
import os
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import distboost as db
from distboost.io import archive


def assert_same(first, second):
    """Field by field, so that a field which is added to a record but not saved fails."""
    if dataclasses.is_dataclass(first):
        assert type(first) is type(second)
        for field in dataclasses.fields(first):
            # test_disclosure.py has what becomes of these two.
            if field.name not in ("spec", "adaptations"):
                assert_same(getattr(first, field.name), getattr(second, field.name))
    elif isinstance(first, tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif isinstance(first, np.ndarray):
        np.testing.assert_array_equal(first, second)
    else:
        assert first == second


def by_file(result, folder):
    result.save(folder / "model")
    return db.load(str(folder / "model"))


def by_pickle(result, folder):
    return pickle.loads(pickle.dumps(result))


def by_joblib_without_rows(result, folder):
    result = copy.copy(result)
    result.remove_data()
    joblib.dump(result, folder / "model")
    return joblib.load(folder / "model")


@pytest.mark.parametrize("carry", [by_file, by_pickle, by_joblib_without_rows])
def test_a_result_comes_back_whole(result, carry, new_rows, tmp_path):
    back = carry(result, tmp_path)
    assert type(back) is type(result)
    assert type(back.model) is type(result.model)
    assert_same(back._record, result._record)
    assert str(back.summary()) == str(result.summary())
    assert_series_equal(back.params, result.params, check_exact=True)
    linear = back.predict(new_rows, "linear")
    assert_frame_equal(linear, result.predict(new_rows, "linear"), check_exact=True)
    assert linear.notna().all(axis=None)


def test_saving_again_gives_the_same_bytes(result, saved):
    assert saved(type(result).load(io.BytesIO(saved(result)))) == saved(result)


NEW_PROCESS = """
import pathlib, pickle, sys
import distboost as db
folder = pathlib.Path(sys.argv[1])
rows = pickle.loads((folder / "rows").read_bytes())
results = {path.stem: db.load(path) for path in folder.glob("*.model")}
found = {k: (r.predict(rows, "params"), str(r.summary())) for k, r in results.items()}
(folder / "found").write_bytes(pickle.dumps(found))
"""


def test_a_new_process_on_the_baseline_build_agrees(fits, kinds, new_rows, tmp_path):
    new_rows.to_pickle(tmp_path / "rows")
    for kind in kinds:
        fits(kind).save(tmp_path / f"{kind}.model")
    baseline = os.environ | {"DISTBOOST_BUILD": "baseline"}
    subprocess.run([sys.executable, "-c", NEW_PROCESS, tmp_path], env=baseline, check=True)
    found = pd.read_pickle(tmp_path / "found")
    for kind in kinds:
        parameters, summary = found[kind]
        assert summary == str(fits(kind).summary())
        expected = fits(kind).predict(new_rows, "params")
        np.testing.assert_array_equal(parameters, expected)


@pytest.mark.parametrize(
    "kind", ["univariate", "deselected", "constant", "joint_kept", "joint_deselected"]
)
def test_a_bootstrap_comes_back_whole(kind, fits, saved):
    bootstrap = fits(kind).bootstrap(3)
    back = db.load(io.BytesIO(saved(bootstrap)))
    assert_frame_equal(back.params, bootstrap.params, check_exact=True)
    for first, second in zip(back._replicates, bootstrap._replicates, strict=True):
        assert_same(first, second)
    if kind != "constant":
        result = db.load(io.BytesIO(saved(fits(kind))))
        expected = fits(kind).effect("x", bootstrap=bootstrap)
        assert_frame_equal(result.effect("x", bootstrap=back), expected)
        assert_frame_equal(result.effect("x", bootstrap=bootstrap), expected)


def test_a_model_from_arrays_still_checks_their_width(saved):
    rng = np.random.default_rng(0)
    exog = rng.normal(size=(60, 3))
    result = db.BoostedGAMLSS(exog[:, 0] + rng.normal(size=60), exog).fit(10)
    back = db.load(io.BytesIO(saved(result)))
    assert_series_equal(back.predict(exog), result.predict(exog))
    with pytest.raises(ValueError, match="2 columns"):
        back.predict(exog[:, :2])


@pytest.mark.parametrize("name", ["$array", "shape", "a `b` \U0001f4c8", "__class__"])
def test_odd_names_survive(name, saved):
    x = np.linspace(0, 1, 30)
    data = pd.DataFrame({name: x, "y": x + np.cos(40 * x) / 9})
    result = db.BoostedGAMLSS.from_formula("y ~ .", data).fit(5)
    assert_series_equal(db.load(io.BytesIO(saved(result))).predict(data), result.predict(data))


@pytest.mark.parametrize("kind", ["deselected", "deselected_trees"])
def test_what_needs_no_rows_works_after_loading(kind, fits, saved, new_rows):
    result = fits(kind)
    back = db.load(io.BytesIO(saved(result)))
    assert_series_equal(back.evaluate(new_rows), result.evaluate(new_rows))
    assert_series_equal(back.at(2).predict(new_rows), result.at(2).predict(new_rows))
    for table in (
        lambda r: r.effect("x"),
        lambda r: r.effect("noise"),
        lambda r: r.marginal_effect("x"),
        lambda r: r.contributions(),
        lambda r: r.path,
    ):
        assert_frame_equal(table(back), table(result))


@pytest.mark.parametrize("kind", ["deselected", "deselected_trees", "joint_deselected"])
@pytest.mark.parametrize("carry", [by_file, by_joblib_without_rows])
def test_what_needs_rows_says_so(kind, carry, fits, tmp_path):
    back = carry(fits(kind), tmp_path)
    for call in (
        back.predict, back.evaluate, back.deselect, back.get_distribution, back.get_prediction,
        back.quantile_residuals, back.model.fit, lambda: back.fittedvalues,
        lambda: back.at(0 if kind == "joint_deselected" else 100),
    ):  # fmt: skip
        with pytest.raises(ValueError, match="needs the training rows"):
            call()


@pytest.mark.parametrize("kind", ["joint", "joint_unselected", "joint_kept", "joint_deselected"])
def test_a_joint_fit_has_the_same_tables_after_loading(kind, fits, saved, new_rows):
    result = fits(kind)
    back = db.load(io.BytesIO(saved(result)))
    assert len(back._record.covariance.root) > 2
    assert_series_equal(back.evaluate(new_rows), result.evaluate(new_rows))
    for term in result.model.spec.terms:
        effects = (each.effect(term.label, points=5) for each in (back, result))
        assert_frame_equal(*effects, check_exact=True)
    for table in (
        lambda r: r.marginal_effect("x"),
        lambda r: r.variance_components(),
        lambda r: r.coefficient_paths(),
        lambda r: r.importance(),
        lambda r: r.path,
    ):
        assert_frame_equal(table(back), table(result), check_exact=True)


def test_a_loaded_joint_fit_draws_the_same_curves(fits, saved):
    result = fits("joint_deselected")
    back = db.load(io.BytesIO(saved(result)))
    for plot in ("plot_effect", "plot_paths"):
        # Only the result with rows can draw a rug.
        ours, original = (
            [line.get_xydata().tolist() for ax in getattr(each, plot)().axes for line in ax.lines]
            for each in (back, result)
        )
        assert ours
        assert all(line in original for line in ours)


def test_thousands_of_random_effects_come_back_with_their_variances(saved):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"patient": np.arange(9000) % 3000, "x": rng.normal(size=9000)})
    data["y"] = data.x + rng.normal(size=3000)[data.patient] + rng.normal(size=9000)
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ x + brandom(patient)"}, data).fit()
    content = saved(result)
    back = db.load(io.BytesIO(content))
    assert len(content) < 120 * 3000
    assert_same(back._record, result._record)
    assert np.count_nonzero(back._record.covariance.variances) > 3000
    assert_frame_equal(back.variance_components(), result.variance_components())
    new = data.assign(patient=data.patient + 2000)
    frames = (each.get_prediction(new[990:1010]).summary_frame() for each in (back, result))
    assert_frame_equal(*frames, check_exact=True)


def test_a_large_covariance_counts_against_the_file_and_not_its_description(saved, monkeypatch):
    rng = np.random.default_rng(0)
    exog = rng.normal(size=(900, 200))
    model = db.BoostedGAMLSS.from_formula(
        {"mu": "y ~ ."}, pd.DataFrame(exog).add_prefix("x").assign(y=rng.normal(size=900))
    )
    result = model.fit(select=False)
    size = result._record.covariance.root.nbytes
    assert size > 8 * 200**2
    monkeypatch.setattr(archive, "MAX_JSON_BYTES", size // 4)
    assert_same(db.load(io.BytesIO(saved(result)))._record, result._record)
    monkeypatch.setattr(archive, "MAX_FILE_BYTES", size)
    with pytest.raises(ValueError, match="the limit is"):
        saved(result)
