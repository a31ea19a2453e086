import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import distboost as db
from distboost.fit.trees.booster import Booster
from distboost.fit.trees.schedule import Schedule
from distboost.fit.trees.scheme import folded_scheme

PAPER = {"mstop": 20, "batch_size": 10_000, "splits": 4, "nu": 0.1}


def boosted(data, formula="y ~ .", family="NO", **options):
    return db.BoostedSoftTrees.from_formula(formula, data, family, **options)


@pytest.fixture(scope="module")
def model(simulate):
    return boosted(simulate())


@pytest.fixture(scope="module")
def result(model):
    return model.fit(threads=1)


@pytest.fixture(scope="module")
def survey():
    return db.datasets.make_survey(75_000)


@pytest.mark.parametrize("oblique", [False, True])
def test_predictions_follow_the_definition_of_a_soft_tree(simulate, oblique):
    data = simulate().drop(columns="g").eval("y = y + 3 * sin(x1 + x2)")
    result = boosted(data).fit(5, batch_size=300, splits=3, oblique=oblique)
    forest, eta = result._record.forest, np.tile(result._record.start, (len(data), 1))
    splits = zip(
        forest.leaf, forest.feature, forest.centre, forest.width, forest.tilts, strict=True
    )
    tilts = zip(forest.tilt_feature, forest.tilt_centre, forest.tilt_width, strict=True)
    values = iter(forest.value)
    for parameter, size in zip(forest.parameter, forest.size, strict=True):
        paths = [np.ones(len(data))]
        for leaf, *own, count in (next(splits) for _ in range(size)):
            terms = [own, *(next(tilts) for _ in range(count))]
            gate = special.expit(sum((data[f"x{j + 1}"].to_numpy() - c) / w for j, c, w in terms))
            paths.append(paths[leaf] * gate)
            paths[leaf] = paths[leaf] * (1 - gate)
        eta[:, parameter] += sum(path * next(values) for path in paths)
    assert forest.size.max() == 3
    assert forest.tilts.any() == oblique
    np.testing.assert_allclose(result.predict(which="linear"), eta, atol=1e-12)


def test_friedman_is_fitted_closely_and_deselection_keeps_no_noise():
    data, _ = db.datasets.make_friedman(10_000)
    result = boosted(data[:5000]).fit(threads=1)
    assert result.evaluate(data[5000:]).crps <= 0.5
    kept = result.deselect(threads=1).selected
    assert kept["mu"] == ["x1", "x2", "x3", "x4", "x5"]
    assert set(kept["sigma"]) <= {"x1", "x4", "x6"}


def test_a_curve_is_smooth_where_the_truth_is_and_jumps_where_it_does(uniform, rmse):
    def curve(x):
        return np.sin(3 * x) + 2 * (x > 0.3)

    rng, data = uniform(2000, 1)
    result = boosted(data.assign(y=rng.normal(curve(data.x1), 0.3))).fit(threads=1)
    x = np.linspace(-1, 0.25, 500)
    mean = result.predict({"x1": x})
    assert rmse(mean, curve(x)) < 0.04
    assert np.abs(np.diff(mean)).max() < 0.03
    below, above = result.predict({"x1": [0.28, 0.32]})
    assert above - below > 1.8


@pytest.mark.parametrize("n", [2000, 60_000])
def test_an_interaction_without_main_effects_is_found(uniform, rmse, n):
    rng, data = uniform(n, 8)
    truth = 3 * data.x3 * data.x7
    result = boosted(data.assign(y=rng.normal(truth, 1))).fit(threads=1)
    assert rmse(result.predict(), truth) < (0.3 if n == 2000 else 0.1)


def test_many_rows_grow_the_batch_and_credit_no_noise(survey):
    data, truth = survey
    result = boosted(data[:60_000], "hgb ~ .").fit(threads=1)
    sizes = result.path.batch_size
    assert sizes.is_monotonic_increasing
    assert sizes.iloc[0] == 10_000 < sizes.iloc[-1]
    best = db.family("SEP3")(**truth[60_000:]).crps(data.hgb[60_000:]).mean()
    assert result.evaluate(data[60_000:]).crps < 1.012 * best
    importance = result.importance()
    assert importance[importance.term.str.startswith("z")].share.sum() < 0.02


@pytest.mark.parametrize(("rows", "settings"), [(3000, {}), (60_000, {}), (30_000, PAPER)])
def test_the_seed_matters_and_the_thread_count_does_not(survey, rows, settings):
    model, settings = boosted(survey[0][:rows], "hgb ~ ."), settings or {"mstop": 12}
    one, two = (model.fit(threads=threads, **settings) for threads in (1, 2))
    np.testing.assert_array_equal(one._record.forest.value, two._record.forest.value)
    np.testing.assert_array_equal(one.risk, two.risk)
    assert model.fit(seed=1, threads=1, **settings).llf != one.llf


def test_the_papers_scheme_holds_nothing_out(survey):
    result = boosted(survey[0][:30_000], "hgb ~ .", "SEP3").fit(**PAPER)
    path = result.path
    assert result.held_out_risk is None
    assert list(path.parameter) == 20 * ["mu", "sigma", "nu", "tau"]
    assert set(path.batch_size) == {10_000}
    assert path.splits.max() == 4
    assert path.batch_loglik.iloc[-1] > path.batch_loglik.iloc[0] + 0.05


def test_the_papers_scheme_has_a_name(model, simulate):
    named, implied = model.fit(10, scheme="batchwise"), model.fit(10, batch_size=10_000)
    pd.testing.assert_series_equal(named.predict(), implied.predict())
    assert model.fit(10, batch_size=100, scheme="folds").held_out_risk is not None
    stopped = model.fit(scheme="batchwise", validation=simulate(seed=1))
    assert 0 < stopped.mstop == stopped.held_out_risk.argmin()


def test_a_batch_larger_than_the_data_takes_them_all(model):
    large, exact = (model.fit(30, batch_size=size) for size in (10**12, 400))
    pd.testing.assert_series_equal(large.predict(), exact.predict())
    assert model.fit(batch_size=10**12).evaluate().skill > 0.5


def test_the_stop_is_where_the_held_out_risk_is_least(result):
    assert result.mstop == result.held_out_risk.argmin() < len(result.held_out_risk) - 10
    assert "cross-validation on 5 folds" in result.summary().as_text()


def test_validation_rows_choose_the_stop(model, simulate):
    validation = simulate(seed=1)
    result = model.fit(validation=validation)
    assert result.mstop == result.held_out_risk.argmin()
    trees = type(result)(model, replace(result._record, widenings=()), result._data)
    assert result.held_out_risk[result.mstop] == pytest.approx(trees.evaluate(validation).nll)


@pytest.mark.parametrize("change", [-10, 10])
def test_another_stop_equals_the_direct_fit(model, result, change):
    moved, direct = result.at(result.mstop + change), model.fit(result.mstop + change)
    pd.testing.assert_series_equal(moved.predict(), direct.predict())
    np.testing.assert_allclose(moved.risk, direct.risk, rtol=1e-6)
    assert moved.llf == pytest.approx(direct.llf)


def test_deselection_boosts_again_with_the_features_that_reach_the_threshold(result):
    sparse, importance = result.deselect(0.03), result.importance()
    kept = importance[importance.share >= 0.03]
    assert len(kept) < len(importance)
    assert sparse.selected == {k: sorted(kept.term[kept.parameter == k]) for k in ("mu", "sigma")}
    assert sparse.mstop == result.mstop
    pd.testing.assert_frame_equal(result.importance(), importance)
    with pytest.raises(ValueError, match="step is for BoostedGAMLSS"):
        result.deselect(step="joint")


@pytest.mark.parametrize("visits", [10, 600])
def test_groups_are_held_out_whole(uniform, visits):
    """A feature that only tells patients apart must not pass for signal."""
    rng, patients = uniform(100, 2)
    data = patients.assign(level=rng.normal(size=100), id=range(100)).loc[
        np.arange(100).repeat(visits)
    ]
    data["y"] = rng.normal(data.level, 0.3)
    result = boosted(data, "y ~ x1 + x2", groups="id").fit(threads=1)
    # Rows held out singly would score 0.22, the risk of the noise within a patient.
    assert result.held_out_risk.min() > 0.9


@pytest.mark.parametrize(
    "bad",
    [{"mstop": -1}, {"nu": 0}, {"nu": 1.5}, {"splits": 0}, {"splits": 256}, {"batch_size": 1.5},
     {"seed": -1}, {"threads": 0}, {"scheme": "paper"}, {"scheme": "batchwise"}, {"oblique": "no"},
     {"cv": 1}, {"monotone": {"x1": 2}}, {"monotone": {"x9": 1}}, {"monotone": {"g": 1}},
     {"monotone": {"tau": {"x1": 1}}}],
)  # fmt: skip
def test_bad_settings_are_refused_by_name(model, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        model.fit(**bad)


@pytest.mark.parametrize("rows", [20_000, 60_000])
def test_an_interrupt_ends_a_round_midway(survey, monkeypatch, interruptible, rows):
    advance, unfinished = Booster.advance, []

    def interrupted(booster):
        unfinished.append(booster)
        # After so much CPU time, as a timer's thread could be late on a busy machine.
        signal.setitimer(signal.ITIMER_PROF, 0.01)
        return advance(booster)

    monkeypatch.setattr(Booster, "advance", interrupted)
    monkeypatch.setattr(Schedule, "penalty", (0, 0, -1e9, -1e9, 99, np.inf, np.inf))
    monkeypatch.setattr(Schedule, "splits", [255] * 4)
    with pytest.raises(KeyboardInterrupt):
        boosted(survey[0][:rows], "hgb ~ .", "SEP3").fit(batch_size=rows, threads=2)
    # Trees are handed over parameter by parameter, so a whole round would have left some of tau's.
    assert 3 not in unfinished[0]._core.take_trees()["parameter"]


def test_a_weak_surface_without_main_effects_is_found_among_other_effects(uniform, rmse):
    rng, data = uniform(4000, 10)
    surface = 0.5 * np.sin(np.pi * data.x1) * np.sin(np.pi * data.x2)
    truth = surface + 0.5 * data[["x1", "x2", "x3", "x4", "x5"]].sum(axis=1)
    result = boosted(data.assign(y=rng.normal(truth, 1))).fit(threads=1)
    # A fit that misses the surface is off by at least 0.25.
    assert rmse(result.predict(), truth) < 0.2


def test_the_work_of_a_whole_step_never_falls_much_with_more_rows():
    rows = np.geomspace(100, 1e6, 300).astype(int)
    schemes = [folded_scheme(n, n) for n in rows.tolist()]
    work = rows * np.array([(each.members - 1) / each.nu for each in schemes])
    assert (work > 0.9 * np.maximum.accumulate(work)).all()


def test_a_given_step_length_holds_from_the_first_round(survey):
    model = boosted(survey[0][:8000], "hgb ~ .")
    chosen, given = model.fit(1), model.fit(1, nu=0.1)
    assert "nu = 0.1 (at first 0.32)" in chosen.summary().as_text()
    assert chosen.predict().std() == pytest.approx(3.2 * given.predict().std(), rel=1e-4)
