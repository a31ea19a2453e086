"""On a real cluster of two worker processes."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost.data import dask_frames
from distboost.fit.joint.passes import Exchange

FORMULA = {"mu": "y ~ x * h + bbs(u, by=g) + g"}


@pytest.fixture(scope="module")
def held(cohort):
    return db.BoostedGAMLSS.from_formula(FORMULA, cohort).fit()


def assert_same(result, held):
    assert result.selected == held.selected
    pd.testing.assert_series_equal(result.params, held.params, atol=1e-6)
    pd.testing.assert_series_equal(result.bse, held.bse, atol=1e-6)


def test_predictions_are_lazy(client, cohort, held):
    frame = dd.from_pandas(cohort.drop(columns="y"), npartitions=3)
    means, params = held.predict(frame), held.predict(frame, "params")
    assert isinstance(means, dd.Series)
    assert isinstance(params, dd.DataFrame)
    pd.testing.assert_series_equal(means.compute(), held.predict(cohort))
    pd.testing.assert_frame_equal(params.compute(), held.predict(cohort, "params"))
    scores = held.evaluate(dd.from_pandas(cohort, npartitions=3))
    pd.testing.assert_series_equal(scores, held.evaluate())
    with pytest.raises(ValueError, match="no column 'x'"):
        held.predict(frame.drop(columns="x"))


def test_no_row_comes_back_from_the_workers(client, cohort, histograms, monkeypatch):
    """All that a client fetches passes its ``_gather``. Not even a small frame is collected."""
    gather, fetched = type(client)._gather, []

    async def watched(*arguments, **options):
        fetched.append(pickle.dumps(answer := await gather(*arguments, **options)))
        return answer

    monkeypatch.setattr(type(client), "_gather", watched)
    frame, options = dd.from_pandas(cohort, npartitions=2), {"weights": "survey"}
    formula = {"mu": "Surv(time, died) ~ keep(z) + scale(x) * y"}
    result = db.BoostedGAMLSS.from_formula(formula, frame, "LOGNO", **options).fit()
    content = b"".join(fetched)
    numbers = np.concatenate(
        [np.frombuffer(content[i:][: len(content) - 8 & -8]) for i in range(8)]
    )
    for name in ("time", "z", "x", "y", "survey"):
        values = np.unique(cohort[name])
        # The ends of a range show that the watch works.
        assert np.isin(values[[0, -1]], numbers).all()
        assert not np.isin(values[6:-6], numbers).any()
    assert max(map(len, fetched)) < 8 * len(cohort) * 5
    held = db.BoostedGAMLSS.from_formula(formula, cohort, "LOGNO", **options).fit()
    pd.testing.assert_series_equal(result.params, held.params, atol=1e-4)


def test_a_partition_that_changed_or_lacks_a_column_is_named(client, cohort, tmp_path):
    paths = [tmp_path / f"part{i}.parquet" for i in range(2)]
    for path, part in zip(paths, (cohort[:1500], cohort[1500:]), strict=True):
        part.to_parquet(path)
    model = db.BoostedGAMLSS.from_formula(FORMULA, dd.from_map(pd.read_parquet, paths))
    cohort[1500:].assign(y=cohort.y + 1).to_parquet(paths[1])
    with pytest.raises(ValueError, match=r"partition 1 .*from .*part1\.parquet\): It has changed"):
        model.fit()
    cohort[1500:].drop(columns="u").to_parquet(paths[1])
    with pytest.raises(ValueError, match=r"(?s)from .*part1\.parquet\): .*\bu\b"):
        db.BoostedGAMLSS.from_formula(FORMULA, dd.from_map(pd.read_parquet, paths))


@pytest.mark.parametrize("harm", ["cut", "lacks", "text"])
def test_a_bad_file_is_named_among_those_of_its_partition(
    cohort, written, tmp_path, harm, monkeypatch
):
    monkeypatch.setattr(dask_frames, "_client", lambda: None)
    paths = [written(cohort[i::6], f"part{i}.parquet") for i in range(6)]
    frame = dd.read_parquet(tmp_path)
    if harm == "cut":
        paths[3].write_bytes(paths[3].read_bytes()[:5000])
    else:
        written(
            cohort.drop(columns="x") if harm == "lacks" else cohort.assign(x="a"), paths[3].name
        )
    with pytest.raises(ValueError, match=r"part3\.parquet") as caught:
        db.BoostedGAMLSS.from_formula("y ~ x", frame)
    assert harm == "text" or str(caught.value).count(".parquet") == 1


def test_without_a_client_the_partitions_are_fitted_here(cohort, held, monkeypatch):
    monkeypatch.setattr(dask_frames, "_client", lambda: None)
    frame = dd.from_pandas(cohort, npartitions=3)
    assert_same(db.BoostedGAMLSS.from_formula(FORMULA, frame).fit(), held)
    few = db.BoostedGAMLSS.from_formula(FORMULA, dd.from_pandas(cohort[::10], npartitions=3))
    np.testing.assert_array_equal(few.endog, cohort.y[::10])


def test_a_lost_worker_changes_nothing(client, cohort, held, monkeypatch):
    """It comes last, as the worker stays lost."""
    monkeypatch.setattr(dask_frames, "_FAN_IN", 3)
    # One partition is empty.
    frame = dd.from_pandas(cohort, npartitions=3).query("index < 1000 or index >= 2000")
    frame = dd.concat([frame, dd.from_pandas(cohort[1000:2000], npartitions=1)])
    exchange, passes, scheduler = Exchange.exchange, [], client.cluster.scheduler

    def losing(self, messages):
        passes.append(1)
        if len(passes) == 20:
            holder = max(scheduler.workers.values(), key=lambda own: own.nbytes).address
            client.sync(scheduler.remove_worker, holder, stimulus_id="lost")
        return exchange(self, messages)

    monkeypatch.setattr(Exchange, "exchange", losing)
    result = db.BoostedGAMLSS.from_formula(FORMULA, frame).fit()
    assert len(passes) > 20
    assert len(scheduler.workers) == 1
    assert_same(result, held)
    pd.testing.assert_series_equal(result.resid.sort_index(), held.resid, atol=1e-6)


def test_classes_are_selected_as_in_memory(client, cohort):
    """Workers must get the family with the predictor that selection adds for the first class."""
    data = cohort.assign(grade=pd.qcut(cohort.y, 3, labels=list("abc")).astype(str))
    result, held = (
        db.BoostedGAMLSS.from_formula("grade ~ x + z", own, "MN").fit()
        for own in (dd.from_pandas(data, npartitions=2), data)
    )
    assert_same(result, held)
