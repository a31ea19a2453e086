"""Both step rules against arithmetic done by hand, and the optimum that they must reach."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, stats

import distboost as db


def fit(formula, data, family="NO", weights=None, **settings):
    return db.BoostedGAMLSS.from_formula(formula, data, family, weights).fit(**settings)


def choices(result):
    return result.path[["parameter", "term"]].to_numpy().tolist()


def best_line(columns, score):
    fits = [x * (x @ score) / (x @ x) for x in (columns - columns.mean()).to_numpy().T]
    return max(fits, key=lambda line: line @ line)


def test_cyclic_fixed_steps_use_the_newest_predictors(normal_data):
    y, columns = normal_data.y.to_numpy(), normal_data[["x1", "x3"]]
    mu, log_sigma = np.full(len(y), y.mean()), np.full(len(y), np.log(y.std()))
    for _ in range(4):
        mu += 0.1 * best_line(columns, (y - mu) * np.exp(-2 * log_sigma))
        log_sigma += 0.1 * best_line(columns, ((y - mu) * np.exp(-log_sigma)) ** 2 - 1)
    result = fit("y ~ 0 + x1 + x3", normal_data, mstop=4, step="fixed", method="cyclic")
    np.testing.assert_allclose(result.predict(which="linear"), np.c_[mu, log_sigma], atol=1e-9)


@pytest.mark.parametrize("rows", [399, 400])
@pytest.mark.parametrize(
    ("stabilization", "spread"),
    [("MAD", stats.median_abs_deviation), ("L2", lambda score: np.sqrt(np.mean(score**2)))],
)
def test_stabilization_divides_the_scores(normal_data, rows, stabilization, spread):
    data = normal_data.head(rows)
    y, columns = data.y.to_numpy(), data[["x1", "x3"]]
    mu, log_sigma = np.full(rows, y.mean()), np.full(rows, np.log(y.std()))
    for _ in range(4):
        score = (y - mu) * np.exp(-2 * log_sigma)
        mu += 0.1 * best_line(columns, score / spread(score))
        score = ((y - mu) * np.exp(-log_sigma)) ** 2 - 1
        log_sigma += 0.1 * best_line(columns, score / spread(score))
    settings = {"step": "fixed", "method": "cyclic", "stabilization": stabilization}
    result = fit("y ~ 0 + x1 + x3", data, mstop=4, **settings)
    np.testing.assert_allclose(result.predict(which="linear"), np.c_[mu, log_sigma], atol=1e-9)


def test_the_first_optimal_step_is_newtons_and_the_constants_follow(normal_data):
    y = normal_data.y.to_numpy()
    mu = y.mean() + 0.3 * best_line(normal_data[["x1", "x3"]], y - y.mean())
    result = fit("y ~ x1 + x3", normal_data, mstop=1)
    np.testing.assert_allclose(result.predict(which="mu"), mu, atol=1e-8)
    np.testing.assert_allclose(result.predict(which="sigma"), (y - mu).std(), rtol=1e-3)
    term_alone = result.risk[0] + stats.norm.logpdf(y, mu, y.std()).sum()
    assert result.importance().risk_reduction.tolist() == pytest.approx([term_alone])
    assert result.risk[0] - result.risk[1] > term_alone


@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_a_long_fit_converges_to_the_maximum_likelihood(normal_data, method):
    design = np.c_[
        np.ones(400), normal_data[["x1", "x3"]], normal_data.g == "b", normal_data.g == "c"
    ]

    def risk(beta):
        return -stats.norm.logpdf(normal_data.y, design @ beta[:5], np.exp(design @ beta[5:])).sum()

    result = fit("y ~ x1 + x3 + g", normal_data, mstop=5000, method=method)
    assert result.llf == pytest.approx(-optimize.minimize(risk, np.zeros(10)).fun, abs=1e-5)
    assert len(result.path) < 5000
    assert (np.diff(result.risk) <= 0).all()


@pytest.mark.parametrize("family", ["NO", "GA", "TF", "LOGNO", "LOGLOG"])
@pytest.mark.parametrize("column", ["y", "x1", "x2"])
def test_units_change_no_selection(normal_data, family, column):
    data = normal_data.assign(y=np.exp(normal_data.y / 3))
    formula = "y ~ x1 + bbs(x2) + x3 + x4 + g"
    plain = fit(formula, data, family, cv=3)
    scaled = fit(formula, data.assign(**{column: 1000 * data[column]}), family, cv=3)
    assert choices(scaled) == choices(plain)
    factor = 1000 if column == "y" else 1
    expected = factor * plain.predict(which="median")
    np.testing.assert_allclose(scaled.predict(which="median"), expected, rtol=1e-6)


def test_a_parameter_without_a_finite_optimum_is_reported(normal_data):
    data = normal_data.assign(y=normal_data.x1 + normal_data.x4)
    result = fit({"mu": "y ~ x1"}, data, "TF", mstop=500)
    assert "nu ended at its bound" in result.summary().as_text()
    assert result.llf == pytest.approx(fit({"mu": "y ~ x1"}, data, mstop=500).llf, abs=0.01)


@pytest.mark.parametrize(
    "settings", [{}, *({"step": "fixed", "stabilization": kind} for kind in ("none", "MAD", "L2"))]
)
def test_weights_are_copies(normal_data, settings):
    counts = np.random.default_rng(3).integers(0, 4, 400)
    # The knots span all rows, so the extremes must stay.
    counts[[normal_data.x2.argmin(), normal_data.x2.argmax()]] = 1
    formula = "y ~ x1 + bbs(x2) + x3 + g"
    weighted = fit(formula, normal_data, weights=counts, mstop=60, **settings)
    copied = fit(formula, normal_data.loc[normal_data.index.repeat(counts)], mstop=60, **settings)
    assert choices(weighted) == choices(copied)
    np.testing.assert_allclose(weighted.risk, copied.risk, rtol=1e-9)
    np.testing.assert_allclose(weighted.params, copied.params, atol=1e-7)


def test_the_scale_of_the_weights_changes_nothing(normal_data):
    weights = np.random.default_rng(3).uniform(0.2, 2, 400)
    small, large = (fit("y ~ bbs(.)", normal_data, weights=weights * s, cv=3) for s in (1e-3, 1e4))
    assert choices(small) == choices(large)
    np.testing.assert_allclose(large.risk, 1e7 * small.risk, rtol=1e-8)


def test_an_offset_acts_in_the_fit_the_folds_and_new_rows():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=1500), "t": rng.uniform(1, 50, 1500)})
    data["y"] = rng.poisson(data.t * np.exp(-1 + 0.5 * data.x) * rng.gamma(4, 0.25, 1500))
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x + offset(log(t))"}, data, "NBI")
    peer = sm.NegativeBinomial(data.y, sm.add_constant(data.x), exposure=data.t).fit(disp=0)
    assert model.fit(500).llf == pytest.approx(peer.llf, abs=1e-4)
    result = model.fit(cv=3)
    assert result.held_out_risk.min() == pytest.approx(-peer.llf / 1500, abs=0.01)
    np.testing.assert_allclose(result.predict(data.assign(t=2 * data.t)), 2 * result.predict())
    with pytest.raises(ValueError, match="'t'"):
        result.predict(data[["x"]])


def test_a_partial_start_leaves_the_rest_at_their_maximum_likelihood(normal_data):
    result = fit("y ~ x1", normal_data, mstop=0, start={"mu": 0.0})
    assert result.start == pytest.approx({"mu": 0, "sigma": np.log((normal_data.y**2).mean()) / 2})


def test_long_stretched_steps_do_not_amplify_rounding():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=800)
    data = pd.DataFrame({"x": x, "y": rng.normal(3 * np.exp(-30 * x) + np.sin(9 * x), 0.3 + x / 2)})
    first, second = (
        db.BoostedGAMLSS.from_formula("y ~ bbs(x)", rows).fit(400)
        for rows in (data, data.assign(y=1000 * data.y)[::-1])
    )
    assert first.path.parameter.equals(second.path.parameter)
    np.testing.assert_allclose(np.diff(first.risk), np.diff(second.risk), atol=1e-6)


def test_a_shape_with_tiny_gradients_gets_its_updates(booster):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(-1, 1, 3000), "z": rng.uniform(-1, 1, 3000)})
    data["y"] = 5 * data.z + rng.standard_t(np.exp(1.7 + data.x))
    result = booster.from_formula({"mu": "y ~ z", "nu": "~ x + z"}, data, "TF").fit(50)
    slope = np.polyfit(data.x, result.predict(which="linear")["nu"], 1)[0]
    assert slope == pytest.approx(1, abs=0.35)
    if booster is db.BoostedGAMLSS:
        updates = (result.path.parameter == "nu").sum()
        assert f"{updates} updates" in result.summary().tables[3].title


def test_a_diverging_fit_is_an_error_or_takes_shorter_steps(booster, normal_data):
    model = booster.from_formula("y ~ x1 + x3", normal_data.assign(y=normal_data.y / 1000))
    result = model.fit(30, nu=1)
    assert np.isfinite(result.predict(which="linear")).all(axis=None)
    assert result.llf > -result.risk[0]
    if booster is db.BoostedGAMLSS:
        with pytest.raises(db.DivergenceError, match=r"step 1\b.*updating mu by x1"):
            model.fit(50, step="fixed", method="cyclic")


@pytest.mark.parametrize("link", ["log", "identity"])
def test_steps_follow_the_current_gradient_through_the_link(normal_data, link):
    y, x = normal_data.y.to_numpy(), (normal_data.x1 - normal_data.x1.mean()).to_numpy()
    inverse = np.exp if link == "log" else np.positive
    eta = np.array([np.full(400, 3.0), np.full(400, 1.2)])
    for k in (0, 1) * 3:
        nudge = 1e-6 * np.eye(2)[k, :, None]
        up, down = (stats.norm.logpdf(y, mu, inverse(s)) for mu, s in (eta + nudge, eta - nudge))
        eta[k] += 0.1 * x * (x @ (up - down) / 2e-6) / (x @ x)
    family = db.family("NO", links={"sigma": link})
    result = db.BoostedGAMLSS.from_formula("y ~ 0 + x1", normal_data, family).fit(
        3, step="fixed", method="cyclic", start={"mu": 3.0, "sigma": 1.2}
    )
    assert_allclose(result.predict(which="linear"), eta.T, atol=1e-8)
