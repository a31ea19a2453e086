"""Folds and resamples of a model with a random effect."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import distboost as db

FORMULA = {"mu": "y ~ keep(arm) + x + brandom(id)"}


@pytest.fixture(scope="module")
def trial():
    rng, patient = np.random.default_rng(3), np.arange(400) // 4
    data = pd.DataFrame({"id": patient, "arm": patient % 2, "x": rng.normal(size=400)})
    return data.assign(y=rng.normal(0, 3, 100)[patient] + data.x + rng.normal(size=400))


def test_held_out_groups_are_scored_as_new(trial):
    truth = -stats.norm.logpdf(trial.y, trial.x, np.sqrt(10)).mean()
    result = db.BoostedGAMLSS.from_formula(FORMULA, trial, groups="id").fit(cv=4)
    assert set(result.selected["mu"]) == {"arm", "x", "brandom(id)"}
    assert result.held_out_risk[-1] == pytest.approx(truth, abs=0.05)
    table = db.compare(FORMULA, trial, ["NO"], groups="id", cv=4)
    assert table.nll["NO"] == pytest.approx(result.held_out_risk[-1], abs=0.005)


@pytest.mark.parametrize("family", ["NO", "BI"])
def test_validation_rows_score_as_they_evaluate(trial, family):
    data = trial if family == "NO" else trial.assign(y=(trial.y > 0) * 1)
    train, test = data[:302], data[302:]
    result = db.BoostedGAMLSS.from_formula(FORMULA, train, family).fit(validation=test)
    assert "brandom(id)" in result.selected["mu"]
    assert result.held_out_risk[-1] == pytest.approx(result.evaluate(test)["nll"], rel=1e-3)


@pytest.mark.parametrize("groups", [None, "id"])
def test_the_bootstrap_varies_the_patients(trial, groups):
    result = db.BoostedGAMLSS.from_formula(FORMULA, trial, groups=groups).fit()
    means = (trial.y - trial.x).groupby(trial.id).mean()
    spread = result.bootstrap(150).params["mu-arm"].std()
    assert spread == pytest.approx(2 * stats.sem(means), rel=0.15)


def test_curves_and_maps_are_the_populations(trial):
    result = db.BoostedGAMLSS.from_formula(FORMULA, trial).fit()
    curve = result.marginal_effect("arm", at={"arm": [0, 1], "x": 0})
    means = (trial.y - trial.x).groupby(trial.arm).mean()
    np.testing.assert_allclose(curve.value, means, atol=0.02)
    surface = result.map_table("arm", "x", at={"arm": [0, 1], "x": [0]})
    np.testing.assert_allclose(surface.value, curve.value)
    own = result.marginal_effect("arm", at={"arm": [0], "x": 0, "id": 0})
    assert own.value[0] == pytest.approx(result.predict(trial[:1].assign(x=0)).iloc[0])
