"""The staged start: shapes and dependence must not take over what a location should explain."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import distboost as db
from distboost.fit.problem import Problem
from distboost.fit.steps import engine
from distboost.fit.steps.run import advance, begin
from distboost.records import Settings, Stop

GAUSSIAN = db.Copula("gaussian", ("NO", "NO"))


@pytest.fixture(scope="module")
def pairs():
    """Both means follow x, and the residuals' Kendall's tau is 0.26."""
    rng = np.random.default_rng(3)
    x, z, first, second = rng.normal(size=(4, 600))
    a, b = 12 * np.tanh(x) + first, 9 * np.tanh(x) + 0.4 * first + np.sqrt(0.84) * second
    return pd.DataFrame({"x": x, "z": z, "a": a, "b": b})


@pytest.fixture(scope="module")
def model(pairs):
    return db.BoostedGAMLSS.from_formula("a + b ~ bbs(x) + z", pairs, GAUSSIAN)


@pytest.mark.parametrize("step", ["optimal", "joint"])
@pytest.mark.parametrize("family", ["BCCG", "BCPEo", "BCTo", "GG"])
def test_growth_centiles_are_recovered(family, step):
    rng = np.random.default_rng(1)
    months = rng.uniform(0, 60, 1200)
    truth = db.family("BCCG")(mu=88 - 55 * np.exp(-months / 14) + months / 3, sigma=0.04, nu=1)
    data = {"months": months, "y": truth.rvs(random_state=rng)}
    model = db.BoostedGAMLSS.from_formula("y ~ bbs(months)", data, family)
    fitted = model.fit(step=step, cv=3 if step == "optimal" else None).get_distribution()
    for level in (0.03, 0.5, 0.97):
        assert np.abs(fitted.ppf(level) / truth.ppf(level) - 1).mean() < 0.01
    assert np.median(fitted.params["sigma"]) == pytest.approx(0.04, rel=0.1)


@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
@pytest.mark.parametrize("copula", ["gaussian", "frank", "gumbel"])
def test_dependence_does_not_absorb_a_shared_effect(pairs, copula, method):
    family = db.Copula(copula, ("NO", "NO"))
    model = db.BoostedGAMLSS.from_formula("a + b ~ bbs(x) + z", pairs, family)
    fitted = model.fit(method=method, cv=3).get_distribution()
    assert fitted.kendall_tau().mean() == pytest.approx(0.26, abs=0.06)
    assert_allclose(fitted.std().mean(axis=0), 1, rtol=0.1)


@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_a_run_can_pause_at_any_turn_of_either_stage(model, method):
    problem = Problem.build(model._data, model._data.rows, model.spec.terms)
    settings = Settings(0.3, method)
    turns = settings.turns(120, GAUSSIAN.parameters)[:120]
    run = start = begin(problem, settings)
    for count in range(1, len(turns) + 1):
        run = advance(problem, settings, run, turns[:count])
    whole = advance(problem, settings, start, turns)
    assert start.stage.held == (4,)
    assert not whole.stage.held
    for name, array in vars(whole.path).items():
        assert_array_equal(vars(run.path)[name], array, err_msg=name)


def test_every_stop_is_a_fit_and_an_early_one_says_so(model, summary_of, tmp_path):
    result = model.fit(70)
    assert (np.diff(result.risk) <= 0).all()
    result.save(tmp_path / "fit.distboost")
    loaded, rows = db.load(tmp_path / "fit.distboost"), {"x": [0.3], "z": [1.0]}
    for stop in (0, 5, 60):
        alone = model.fit(stop)
        assert_array_equal(loaded.at(stop).predict(rows, "params"), alone.predict(rows, "params"))
        assert -alone.evaluate().nll * alone.nobs == pytest.approx(result.at(stop).llf)
        assert ("theta had not yet moved" in summary_of(result.at(stop))) == (stop < 60)


@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_a_chosen_stop_is_never_within_the_first_stage(model, method, monkeypatch):
    monkeypatch.setattr(engine, "tune", lambda *_: (2, Stop()))
    result = model.fit(method=method)
    assert result.get_distribution().kendall_tau().mean() > 0.2
    assert result.at(result.mstop - 1).predict(which="theta").abs().max() < 1e-12


def test_without_a_strong_term_the_start_is_the_constant_fit(pairs):
    result = db.BoostedGAMLSS.from_formula("a + b ~ z", pairs, GAUSSIAN).fit(0)
    assert_allclose(result.predict(which="theta"), pairs.a.corr(pairs.b))


def test_weights_are_copies_and_have_no_unit(pairs):
    counts = 1 + np.arange(len(pairs)) % 3

    def fit(data, weights):
        return db.BoostedGAMLSS.from_formula("a + b ~ x + z", data, GAUSSIAN, weights).fit(45)

    copies = fit(pairs.iloc[np.arange(len(pairs)).repeat(counts)], None)
    for factor in (1, 0.0037):
        assert_allclose(fit(pairs, factor * counts).params, copies.params, atol=1e-6)
