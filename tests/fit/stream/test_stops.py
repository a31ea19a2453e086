"""Ctrl-C, checkpoints, and files or disks that fail."""

import errno
import os
import shutil
import signal
import tempfile
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost._util import checkpoint as checkpoints
from distboost.data.stores import HeldPiece
from distboost.fit.joint import trials
from distboost.fit.joint.passes import Setup

FORMULA = "y ~ x + bbs(u) + g"


def modelled(data, formula=FORMULA, **options):
    return db.BoostedGAMLSS.from_formula(formula, data, **options)


@pytest.fixture
def answers(monkeypatch):
    """Counts the parts' answers, and calls `actions[n]` before the n-th."""
    answer, actions, calls = Setup.answer, {}, []

    def counted(*arguments):
        calls.append(1)
        actions.pop(len(calls), lambda: None)()
        return answer(*arguments)

    monkeypatch.setattr(Setup, "answer", counted)
    return calls, actions


@pytest.mark.parametrize("is_file", [True, False], ids=["file", "memory"])
def test_a_fit_goes_on_after_ctrl_c(cohort, written, tmp_path, answers, interruptible, is_file):
    (calls, actions), path = answers, tmp_path / "fit.checkpoint"
    data = written(cohort) if is_file else cohort
    whole = modelled(data).fit(checkpoint=tmp_path / "whole")
    count = len(calls)
    actions[count + count * 2 // 3] = lambda: signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        modelled(data).fit(checkpoint=path)
    calls.clear()
    resumed = modelled(data).fit(checkpoint=path)
    assert 0 < len(calls) <= count // 3 + 4
    assert resumed.params.equals(whole.params)
    assert resumed.bse.equals(whole.bse)
    pd.testing.assert_series_equal(resumed.params, modelled(data).fit().params, atol=1e-8)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ x + g", "TF"),
        ("ill ~ x + brandom(site)", "BI"),
        ("y + y2 ~ x + z", db.Copula("gaussian", ["NO", "LOGNO"])),
    ],
    ids=["plain", "averaged", "copula"],
)
def test_a_part_that_is_lost_at_any_pass_gets_the_same_sums_and_scores(
    cohort, tmp_path, monkeypatch, formula, family
):
    answer, rows, kept, lost = Setup.answer, cohort[::4], [], []

    def twice(setup, messages, threads, piece):
        for own, found in ((HeldPiece(piece), lost), (piece, kept)):
            sums = answer(setup, messages, threads, own)
            found += [sums.packed(), setup.scores(messages, own, len(rows)).ravel()]
        return sums

    monkeypatch.setattr(Setup, "answer", twice)
    modelled(rows, formula, family=family).fit(checkpoint=tmp_path / "fit")
    np.testing.assert_array_equal(np.concatenate(lost), np.concatenate(kept))


def test_a_checkpoint_is_written_as_the_fit_goes(cohort, tmp_path, answers, monkeypatch):
    monkeypatch.setattr(checkpoints, "_LEAST_SECONDS", 0.0)
    monkeypatch.setattr(checkpoints, "_WORK_PER_SAVE", 0.0)
    (calls, actions), path = answers, tmp_path / "fit"
    # As a process that is killed would leave it.
    actions[10] = lambda: shutil.copy(path, tmp_path / "left")
    modelled(cohort, "y ~ x").fit(checkpoint=path)
    count = len(calls)
    modelled(cohort, "y ~ x").fit(checkpoint=tmp_path / "left")
    assert len(calls) == 2 * count - 9


@pytest.mark.parametrize(
    "formula",
    [{"mu": "y ~ keep(g) + keep(twin) + . + ridge(. - g - twin)", "sigma": "~ v1"}, "y ~ ."],
)
def test_a_wide_ridge_and_many_lines_go_on_from_their_last_step(formula, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.binomial(2, 0.3, (480, 300)).astype(np.int8)).add_prefix("v")
    mean = data @ rng.normal(0, 0.12, 300) + data.v7
    data = data.assign(
        y=rng.normal(mean, np.exp(0.4 * data.v1)), g=rng.choice(["a", "b", "c"], 480)
    )
    model, steps = modelled(data.assign(twin=(data.g == "a") * 1.0), formula), []
    overwriter = checkpoints.Journal.overwriter

    def stopping(journal, key):
        def save(state):
            overwriter(journal, key)(state)
            steps.append(1)
            if len(steps) == stop:
                raise KeyboardInterrupt

        return save

    monkeypatch.setattr(checkpoints, "_LEAST_SECONDS", 0.0)
    monkeypatch.setattr(checkpoints.Journal, "overwriter", stopping)
    stop = 0
    whole = model.fit(checkpoint=tmp_path / "whole")
    count = len(steps)
    for stop in (count // 2, count - 1):
        steps.clear()
        with pytest.raises(KeyboardInterrupt):
            model.fit(checkpoint=tmp_path / str(stop))
        resumed = model.fit(checkpoint=tmp_path / str(stop))
        assert len(steps) <= count + 5
        assert resumed.llf == pytest.approx(whole.llf, abs=0.2)
        assert np.abs(resumed.predict() - whole.predict()).max() < 0.02


def test_folds_are_not_fitted_again(cohort, tmp_path, monkeypatch):
    first = modelled(cohort, "y ~ x + z").fit(cv=2, checkpoint=tmp_path / "fit")
    monkeypatch.setattr(trials, "_in_fold", lambda *_: pytest.fail("a fold was fitted"))
    again = modelled(cohort, "y ~ x + z").fit(cv=2, checkpoint=tmp_path / "fit")
    np.testing.assert_array_equal(again.held_out_risk, first.held_out_risk)


def test_a_checkpoint_of_other_data_or_another_model_is_refused(cohort, written, tmp_path):
    other = cohort.copy()
    other.loc[1234, "y"] += 1e-9
    for name, make in (("held", lambda data: data), ("streamed", written)):
        path = tmp_path / name
        modelled(make(cohort), "y ~ x").fit(checkpoint=path)
        with pytest.raises(ValueError, match=f"{name} is the checkpoint of another model"):
            modelled(make(cohort), "y ~ x", family="TF").fit(checkpoint=path)
        with pytest.raises(ValueError, match=f"{name} is the checkpoint of a fit to other data"):
            modelled(make(other), "y ~ x").fit(checkpoint=path)
    with pytest.raises(ValueError, match="a fit to other data"):
        modelled(cohort, "y ~ x", weights=cohort.w.to_numpy()).fit(checkpoint=tmp_path / "held")
    with pytest.raises(ValueError, match="checkpoint is for the joint fit"):
        modelled(cohort).fit(10, checkpoint=path)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        modelled(cohort).fit(checkpoint=tmp_path / "nowhere" / "fit")


@pytest.mark.parametrize("is_file", [True, False], ids=["file", "memory"])
def test_a_checkpoint_takes_the_same_rows_in_another_order(
    cohort, written, tmp_path, histograms, answers, is_file
):
    def fit(data):
        formula = {"mu": "y ~ scale(x) + bbs(z) + I(u > mean(u))"}
        model = modelled(written(data) if is_file else data, formula, weights="survey")
        return model.fit(checkpoint=tmp_path / "fit")

    first, count = fit(cohort), len(answers[0])
    again = fit(cohort.sample(frac=1, random_state=0))
    pd.testing.assert_series_equal(again.params, first.params, atol=1e-8)
    assert not is_file or len(answers[0]) == count


def test_a_checkpoint_lends_no_sums_to_the_folds_of_another_partition(cohort, written, tmp_path):
    def risk(path, **settings):
        model = modelled(path, {"mu": "y ~ C(age)"})
        return model.fit(cv=2, select=False, **settings).held_out_risk[-1]

    risk(written(cohort), checkpoint=tmp_path / "fit")
    shuffled = written(cohort.sample(frac=1, random_state=0), "shuffled.parquet")
    assert risk(shuffled, checkpoint=tmp_path / "fit") == pytest.approx(risk(shuffled))


def test_a_checkpoint_of_another_build_is_refused(cohort, tmp_path, monkeypatch):
    modelled(cohort, "y ~ x").fit(checkpoint=tmp_path / "fit")
    monkeypatch.setattr(checkpoints, "VERSION", "0.0.1")
    monkeypatch.setattr(checkpoints, "_build", checkpoints._build.__wrapped__)
    with pytest.raises(ValueError, match="another version or build"):
        modelled(cohort, "y ~ x").fit(checkpoint=tmp_path / "fit")


def test_a_checkpoint_knows_the_context_and_a_python_familys_tails(cohort, written, tmp_path):
    def fit(name, formula="y ~ x", **options):
        modelled(path, formula, **options).fit(checkpoint=tmp_path / name)

    def huber(bend):
        def log_density(y, mu):
            size = np.abs(y - mu)
            return np.where(size < bend, -(size**2) / 2, bend**2 / 2 - bend * size)

        return db.CustomFamily(log_density, links={"mu": "identity"})

    path = written(cohort)
    fit("cut", "y ~ I(x > c)", context={"c": 0.5})
    with pytest.raises(ValueError, match="another model"):
        fit("cut", "y ~ I(x > c)", context={"c": 0.501})
    fit("tails", family=huber(4.5))
    fit("tails", family=huber(4.5))
    with pytest.raises(ValueError, match="another model"):
        fit("tails", family=huber(5.0))


def test_a_file_that_is_cut_during_the_fit_is_named_and_nothing_is_lost(
    cohort, written, tmp_path, answers
):
    (calls, actions), path = answers, written(cohort)
    actions[90] = lambda: os.truncate(path, 5000)
    with pytest.raises(ValueError, match=r"rows\.parquet: It has changed"):
        modelled(path).fit(checkpoint=tmp_path / "fit")
    with pytest.raises(ValueError, match=r"rows\.parquet: It cannot be read as Parquet"):
        modelled(path)
    resumed = modelled(written(cohort)).fit(checkpoint=tmp_path / "fit")
    count = len(calls)
    assert resumed.params.equals(modelled(path).fit().params)
    assert len(calls) == 2 * count


def test_a_part_with_other_columns_or_a_bad_value_is_named(cohort, written, tmp_path):
    written(cohort, "a.parquet"), written(cohort.drop(columns="u"), "b.parquet")
    with pytest.raises(ValueError, match=r"b\.parquet: Unlike .*a\.parquet, it lacks 'u'"):
        modelled(tmp_path)
    written(cohort.assign(visits=cohort.visits + 0.5 * (cohort.index == 7)), "b.parquet")
    with pytest.raises(ValueError, match=r"b\.parquet.*'visits'.* 1 of 1,100 values"):
        modelled(tmp_path, "visits ~ x", family="PO")


def test_a_full_disk_is_named_and_nothing_is_lost(cohort, written, tmp_path, answers, monkeypatch):
    (calls, actions), model = answers, modelled(written(cohort))
    with monkeypatch.context() as patch:
        full = namedtuple("Usage", "free")(0)
        actions[90] = lambda: patch.setattr(shutil, "disk_usage", lambda _: full)
        with pytest.raises(OSError, match=f"{tempfile.gettempdir()} has no room left") as caught:
            model.fit(checkpoint=tmp_path / "fit")
    assert caught.value.errno == errno.ENOSPC
    resumed, count = model.fit(checkpoint=tmp_path / "fit"), len(calls)
    assert resumed.params.equals(model.fit().params)
    assert len(calls) == 2 * count


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda path: modelled(path).fit(50), "A fit in small steps needs all"),
        (lambda path: modelled(path).fit(cv="time"), "Any cv but a number of folds needs all"),
        (lambda path: modelled(path).fit(screening=5), "needs all the training rows"),
        (lambda path: modelled(path).stability_selection(2, pfer=1), "needs all"),
        (lambda path: modelled(path).split_inference(), "needs all"),
        (lambda path: modelled(path, "y ~ x").fit().bootstrap(3), "needs all"),
        (lambda path: modelled(path, "y ~ x + btree(z, u)"), r"'btree\(z, u\)' needs all"),
        (lambda path: modelled(path, weights=np.ones(3000)), "weights must name a column"),
        (lambda path: modelled(path, subset=slice(5)), "subset needs a data frame"),
        (
            lambda path: modelled(path).fit(cov_type="cluster", cov_kwds={"groups": "g"}),
            "as groups=",
        ),
    ],
)
def test_what_needs_all_the_rows_is_refused(cohort, written, work, message):
    with pytest.raises((ValueError, TypeError), match=message):
        work(written(cohort))
