import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold
from statsmodels.tools.sm_exceptions import ConvergenceWarning

import distboost as db
from distboost.fit.steps import cross_validation

LINEAR = "y ~ x1 + x2 + x3 + x4 + g"


@pytest.mark.parametrize("step", ["optimal", "fixed"])
def test_a_fold_is_a_fit_that_never_saw_its_held_out_rows(normal_data, step):
    splitter = KFold(4, shuffle=True, random_state=0)
    result = db.BoostedGAMLSS.from_formula(LINEAR, normal_data).fit(step=step, cv=splitter)
    scores = []
    for train, test in splitter.split(normal_data):
        alone = db.BoostedGAMLSS.from_formula(LINEAR, normal_data.iloc[train]).fit(25, step=step)
        scores.append([alone.at(m).evaluate(normal_data.iloc[test]).nll for m in (0, 10, 25)])
    np.testing.assert_allclose(result.held_out_risk[[0, 10, 25]], np.mean(scores, axis=0))


def test_the_search_goes_past_the_turn(normal_model):
    result = normal_model.fit(step="fixed", nu=0.02, cv=3)
    curve = result.held_out_risk
    assert 500 < result.mstop < curve.argmin() < 0.8 * len(curve)
    behind = result.nobs * (curve - curve.min())
    assert behind[result.mstop] <= 1 < behind[: result.mstop].min()


def test_a_search_that_hits_its_limit_says_so(normal_model, monkeypatch):
    monkeypatch.setattr(cross_validation, "_FURTHEST", 3)
    monkeypatch.setattr(cross_validation, "_PATIENCE", 1)
    with pytest.warns(ConvergenceWarning, match="still falling.*stops at 10"):
        assert "still falling" in normal_model.fit(step="optimal").summary().as_text()


def test_pure_noise_can_stop_at_zero(simulate):
    def stop(seed):
        data = simulate(200, seed).assign(y=np.random.default_rng(99 + seed).normal(size=200))
        return db.BoostedGAMLSS.from_formula(LINEAR, data).fit(step="optimal").mstop

    assert np.median([stop(seed) for seed in range(7)]) == 0


def test_a_validation_frame_chooses_the_stop(normal_model, simulate):
    validation = simulate(300, seed=5)
    validation.loc[3, "x1"] = np.nan
    result = normal_model.fit(step="optimal", validation=validation)
    assert result.mstop == result.held_out_risk.argmin()
    assert result.held_out_risk.min() == pytest.approx(result.evaluate(validation).nll)
    assert "299 validation rows" in result.summary().as_text()
    traced = normal_model.fit(10, validation=validation)
    np.testing.assert_array_equal(traced.held_out_risk, result.held_out_risk[:11])


def test_a_cyclic_fit_gets_a_stop_for_each_parameter(simulate):
    data = simulate(500)
    data["y"] = 3 * np.sin(4 * data.x1) + np.random.default_rng(1).normal(size=500)
    model = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", data)
    stops = model.fit(method="cyclic", cv=5).mstop
    assert stops["sigma"] < stops["mu"] / 3


def test_the_seed_decides_the_folds_and_threads_do_not(simulate):
    model = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", simulate(3000))
    one, two = (model.fit(nu=0.3, threads=threads).held_out_risk for threads in (1, 2))
    np.testing.assert_array_equal(one, two)
    assert model.fit(nu=0.3, seed=1).held_out_risk[0] != one[0]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [([([0, 1, 2], [2])], "also trains"), ([([0, 1], [400])], "not rows"), ([], "no folds")],
)
def test_unsound_folds_are_refused(normal_model, pairs, message):
    with pytest.raises(ValueError, match=message):
        normal_model.fit(cv=pairs)


def test_held_out_rows_have_no_say_in_their_fold(booster, normal_data):
    # Each patient's visits agree, but tell nothing about any other patient.
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"patient": np.arange(400) // 10, "x": rng.normal(size=400)})
    visits["y"] = rng.normal(size=40)[visits.patient] + rng.normal(0, 0.1, 400)
    train, test = normal_data[:300], normal_data[300:].assign(y=lambda d: d.y + 5)
    model = booster.from_formula("y ~ .", train)
    assert_allclose(model.fit(5, validation=test).predict(test), model.fit(5).predict(test))
    if booster is db.BoostedGAMLSS:
        whole = booster.from_formula("y ~ .", pd.concat([train, test]))
        folded = whole.fit(5, cv=[(np.arange(300), np.arange(300, 400))])
        assert folded.held_out_risk[5] == pytest.approx(model.fit(5).evaluate(test).nll)
        grouped = booster.from_formula({"mu": "y ~ C(patient)"}, visits, groups="patient")
        assert grouped.fit(step="optimal").held_out_risk.min() > 1


def test_the_search_for_a_stop_goes_on_until_the_held_out_risk_turns(
    booster, normal_data, summary_of
):
    options = {"cv": 2, "step": "fixed"} if booster is db.BoostedGAMLSS else {}
    model = booster.from_formula("y ~ x1 + x3 + x4", normal_data.head(100))
    quick, slow = (model.fit(nu=nu, **options) for nu in (0.3, 0.02))
    assert slow.mstop > 5 * quick.mstop
    assert slow.held_out_risk[slow.mstop] < slow.held_out_risk[-1]
    assert f"Stop (mstop): {slow.mstop} (chosen by cross-validation" in summary_of(slow)


def test_a_failed_fold_is_named_and_not_averaged_away():
    data = pd.DataFrame({"x": np.arange(40.0)})
    data["y"] = np.r_[np.arange(20.0) % 7, np.arange(20) / 1e5]
    wide, narrow = np.arange(20), np.arange(20, 40)
    model = db.BoostedGAMLSS.from_formula("y ~ x", data)
    with pytest.raises(db.ResampleError, match=r"1 of 2 folds failed \(fold 2\).*diverged"):
        model.fit(step="fixed", method="cyclic", cv=[(wide, narrow), (narrow, wide)])
