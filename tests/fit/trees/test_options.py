"""Oblique gates, monotone features, the user's folds, and scales that own up to uncertainty."""

import numpy as np
import pandas as pd
import pytest

import distboost as db


def fitted(data, formula="y ~ .", family="NO", groups=None, **settings):
    model = db.BoostedSoftTrees.from_formula(formula, data, family, groups=groups)
    return model.fit(threads=1, **settings)


def coverage(result, data):
    return data.y.between(*result.get_distribution(data).interval(0.9)).mean()


@pytest.fixture(scope="module")
def ridge(uniform):
    rng, data = uniform(2000, 4)
    truth = np.sin(2 * (data.x1 + data.x2 - data.x3))
    data = data.assign(y=rng.normal(truth, 0.2), x2=data.x2.mask(data.index % 200 == 0))
    return data, truth, fitted(data[:600])


def test_oblique_gates_follow_a_diagonal_wave(ridge, rmse):
    data, truth, result = ridge
    upright = fitted(data[:600], oblique=False)
    assert not upright._record.forest.tilts.any()
    errors = [rmse(each.predict(data[600:]), truth[600:]) for each in (result, upright)]
    assert errors[0] < 0.9 * errors[1]
    shares = result.importance().query("parameter == 'mu'").set_index("term").share
    assert shares[["x1", "x2", "x3"]].min() > 5 * shares.get("x4", 0)


def test_oblique_gates_and_widening_are_saved_and_explained(ridge, tmp_path):
    data, _, result = ridge
    result.save(tmp_path / "model")
    new = data[600:610].assign(x1=np.linspace(0, 2, 10))
    expected = result.predict(new, "params")
    pd.testing.assert_frame_equal(db.load(tmp_path / "model").predict(new, "params"), expected)
    shares = result.explain(new[:2], "mu", max_rows=10)
    np.testing.assert_allclose(shares.sum(axis=1), expected.mu[:2])
    assert "(other)" not in shares


@pytest.mark.parametrize("family", ["NO", "GA", "WEI"])
def test_rows_unlike_the_training_rows_get_wider_distributions(uniform, family):
    rng, data = uniform(600, 1)
    data["g"] = rng.choice(["a", "b"], len(data))
    data["y"] = (4 + data.x1 + (data.g == "b")) * rng.gamma(200, 1 / 200, len(data))
    result, edge = fitted(data, family=family), data.x1.max()
    new = pd.DataFrame({"x1": [edge, edge + 0.5, edge + 1, 1e300, 0, 0], "g": [*"aaaab?"]})
    spread = np.asarray(result.get_distribution(new).std())
    assert (np.diff(spread[:4]) > 0).all()
    assert np.isfinite(spread).all()
    assert spread[5] > 1.2 * spread[4]


def test_a_scale_that_the_formula_holds_constant_stays_so(simulate):
    result = fitted(simulate(), {"mu": "y ~ x1 + x2", "sigma": "~ 1"})
    assert result.predict(simulate(50, seed=1).eval("x1 = 3 * x1"), "sigma").nunique() == 1


def test_a_scale_that_truly_varies_is_not_levelled(uniform, rmse):
    rng, data = uniform(800, 2)
    result = fitted(data.assign(y=rng.normal(data.x2, np.exp(1.5 * data.x1))))
    assert rmse(np.log(result.predict(which="sigma")), 1.5 * data.x1) < 0.2


@pytest.mark.parametrize("settings", [{}, {"mstop": 40, "scheme": "batchwise", "oblique": True}])
def test_monotone_features_are_so_everywhere(uniform, settings):
    rng, data = uniform(800, 4)
    data["g"] = rng.choice(["a", "b"], len(data))
    mean = data.x1 + np.sin(6 * data.x1) * data.x3 - np.tanh(4 * (data.x2 + data.x4))
    data["y"] = rng.normal(mean, np.exp(0.5 * np.sin(3 * data.x3) - 1.2))
    data["x1"] = data.x1.mask(data.index % 20 == 0)
    wishes = {"x1": 1, "x2": "decreasing", "sigma": {"x3": 1}}
    result = fitted(data, monotone=wishes, **settings)
    new = data.sample(40, random_state=0).apply(lambda x: rng.permutation(x.to_numpy()))
    grid = np.linspace(-1.5, 1.5, 100)
    for each in (result, result.deselect(0.001)):
        for parameter, name, sign in [("mu", "x1", 1), ("mu", "x2", -1), ("sigma", "x3", 1)]:
            rows = new.loc[new.index.repeat(100)].assign(**{name: np.tile(grid, 40)})
            curves = sign * each.predict(rows, parameter).to_numpy().reshape(40, 100)
            assert np.diff(curves).min() > -1e-12
            assert (curves[:, -1] - curves[:, 0]).mean() > 0.05


def test_a_monotone_fit_keeps_interactions_and_other_curves(uniform, rmse):
    rng, data = uniform(600, 3)
    truth = np.tanh(3 * data.x1) * (1.5 + data.x2) + np.sin(3 * data.x3)
    data["y"] = rng.normal(truth, 0.5)
    # The best additive function misses by 0.47.
    assert rmse(fitted(data, monotone={"x1": 1}).predict(), truth) < 0.2


def test_monotone_refuses_a_column_that_another_feature_reads(simulate):
    with pytest.raises(ValueError, match="reads the same column"):
        fitted(simulate(), "y ~ x1 + I(x1**2)", monotone={"x1": 1})


def test_time_folds_give_forecasts_honest_intervals():
    """A level that wanders can be interpolated but not foreseen."""
    covered = []
    for seed in range(3):
        rng, week = np.random.default_rng(seed), np.arange(360)
        level = rng.normal(0, 0.3, 360).cumsum() + 3 * np.sin(2 * np.pi * week / 52)
        data = pd.DataFrame({"t": week, "season": week % 52, "y": rng.normal(level, 0.3)})
        result = fitted(data[:310], cv="time")
        covered.append(coverage(result, data[310:]))
    assert np.mean(covered) > 0.8
    assert "5 time-ordered folds" in result.summary().as_text()
    assert result.mstop == result.held_out_risk.argmin()


def test_a_fold_scores_as_a_fit_to_its_own_rows(simulate, tmp_path):
    data = simulate(300)
    result = fitted(data, mstop=15, cv=[(np.arange(200), np.arange(200, 300))])
    own = fitted(data[:200], mstop=15, validation=data[200:])
    np.testing.assert_allclose(result._record.stop.fold_curves[0], own.held_out_risk, atol=0.02)
    result.save(tmp_path / "model")
    expected = result.predict(data, "sigma")
    pd.testing.assert_series_equal(db.load(tmp_path / "model").predict(data, "sigma"), expected)


def test_folds_keep_groups_whole(uniform):
    rng, patients = uniform(60, 2)
    data = patients.assign(level=rng.normal(size=60), id=range(60)).loc[np.arange(60).repeat(8)]
    result = fitted(data.assign(y=rng.normal(data.level, 0.3)), "y ~ x1 + x2", groups="id", cv=3)
    assert result.held_out_risk.min() > 0.9


@pytest.mark.parametrize("rho", [0.5, 0.99])
def test_an_effect_that_correlated_responses_share_is_found(rho):
    x, z, e, f = np.random.default_rng(0).normal(size=(4, 1000))
    data = pd.DataFrame({"x": x, "z": z, "a": x + e, "b": x + rho * e + np.sqrt(1 - rho**2) * f})
    result = fitted(data, "a + b ~ x + z", db.Copula("gaussian", margins=("NO", "NO")))
    assert np.polyfit(x, result.predict(data, "mu1"), 1)[0] == pytest.approx(
        np.polyfit(x, data.a, 1)[0], abs=0.15
    )


def test_very_many_rows_get_one_fit_whose_intervals_cover(uniform):
    rng, data = uniform(190_000, 2)
    truth = np.sin(3 * data.x1)
    data = data.assign(y=rng.normal(truth, np.exp(0.5 * data.x2)))
    result, test = fitted(data[:170_000]), data[170_000:]
    assert result.held_out_risk.argmin() == result.mstop
    assert "on held-out rows" in str(result.summary())
    best = db.family("NO")(truth[170_000:], np.exp(0.5 * test.x2)).logpdf(test.y).mean()
    assert result.evaluate(test).nll == pytest.approx(-best, abs=0.002)
    assert coverage(result, test) == pytest.approx(0.9, abs=0.007)
