"""Fits of a support that moves with the parameters."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import distboost as db


def maxima(rows, nu, seed=0):
    rng = np.random.default_rng(seed)
    x, noise = rng.uniform(-1, 1, (2, rows))
    y = stats.genextreme.rvs(-nu, 50 + 8 * x, 5, random_state=rng)
    return pd.DataFrame({"x": x, "noise": noise, "y": y})


def excesses(rows, nu, seed=0):
    rng = np.random.default_rng(seed)
    x, noise = rng.uniform(-1, 1, (2, rows))
    y = stats.genpareto.rvs(nu, 0, 5 * np.exp(0.8 * x), random_state=rng)
    return pd.DataFrame({"x": x, "noise": noise, "y": y})


DRAWS = {"GEV": maxima, "GPD": excesses}


@pytest.mark.parametrize("nu", [-2, -0.6, -1e-5, 0, 3e-6, 0.3, 0.7, 1, 1.4])
def test_frozen_distributions_are_those_of_scipy(nu):
    y, levels = np.array([-9, 0.2, 1, 4, 30]), [0, 0.01, 0.6, 1]
    pairs = [
        (db.family("GEV")(1, 2, nu), stats.genextreme(-nu, 1, 2)),
        (db.family("GPD")(2.1, nu), stats.genpareto(nu, 0, 2.1)),
    ]
    for ours, theirs in pairs:
        assert_allclose(ours.logpdf(y), theirs.logpdf(y), rtol=1e-12)
        assert_allclose(ours.cdf(y), theirs.cdf(y), rtol=1e-12)
        assert_allclose(ours.ppf(levels), theirs.ppf(levels), rtol=1e-12)
        assert ours.mean() == pytest.approx(theirs.mean() if nu < 1 else np.inf, rel=1e-9)
        # The CRPS is twice the mean pinball loss over the levels.
        p = np.sin(np.linspace(0, np.pi / 2, 20001)[1:-1]) ** 2
        misses = y[:, None] - theirs.ppf(p)
        pinball = misses * (p - (misses < 0)) * np.sqrt(p * (1 - p))
        assert_allclose(ours.crps(y), 2 * np.pi * pinball.sum(axis=1) / 20000, rtol=3e-5)


@pytest.mark.parametrize("nu", [-0.6, -0.25, 0, 0.6])
@pytest.mark.parametrize("name", DRAWS)
def test_without_selection_the_fit_is_the_maximum_likelihood(name, nu):
    frame = DRAWS[name](200, nu)
    first = db.family(name).parameters[0]
    result = db.BoostedGAMLSS.from_formula({first: "y ~ x"}, frame, name).fit(select=False)

    def risk(b):
        line = b[0] + b[1] * frame.x.to_numpy()
        if name == "GEV":
            return -stats.genextreme.logpdf(frame.y, -b[3], line, np.exp(b[2])).sum()
        return -stats.genpareto.logpdf(frame.y, b[2], 0, np.exp(line)).sum()

    start = [50, 8, 1.6, nu] if name == "GEV" else [1.61, 0.8, nu]
    best = optimize.minimize(risk, start, method="Nelder-Mead", options={"xatol": 1e-5})
    assert result.llf == pytest.approx(-best.fun, abs=1e-3)


@pytest.mark.parametrize("nu", [-0.7, -0.3, 0.5])
@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize(
    "options", [{}, {"cv": 3}, {"step": "optimal", "cv": 3}, {"step": "fixed", "mstop": 150}]
)
def test_every_fit_finds_the_trend_and_keeps_its_rows_in_the_support(name, nu, options):
    frame = DRAWS[name](100, nu)
    first = db.family(name).parameters[0]
    model = db.BoostedGAMLSS.from_formula({first: "y ~ x + noise"}, frame, name)
    result = model.fit(**options)
    fitted = result.get_distribution(frame)
    assert fitted.logpdf(frame.y).sum() == pytest.approx(result.llf)
    assert np.corrcoef(fitted.median(), frame.x)[0, 1] > 0.85


@pytest.mark.parametrize("step", ["joint", "optimal"])
def test_a_held_out_row_beyond_the_end_point_does_not_decide_alone(step):
    frame, held_out = maxima(300, -0.4), maxima(300, -0.4, seed=1)
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x"}, frame, "GEV")
    clean = model.fit(step=step, validation=held_out)
    held_out.loc[held_out.x.idxmin(), "y"] = 58
    result = model.fit(step=step, validation=held_out)
    assert np.isneginf(result.get_distribution(held_out).logpdf(held_out.y)).any()
    assert result.params["mu-x"] == pytest.approx(clean.params["mu-x"], rel=0.15)


def test_a_start_outside_the_support_is_left():
    frame = maxima(200, 0.0).assign(shape=np.resize([-0.6, 0.6], 200))
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x", "nu": "~ offset(shape)"}, frame, "GEV")
    for result in (model.fit(select=False), model.fit(30)):
        assert result.get_distribution(frame).logpdf(frame.y).sum() == pytest.approx(result.llf)


def test_a_code_is_left_out_but_the_record_of_a_heavy_tail_is_not():
    frame = maxima(60, 0.0)
    frame.loc[7, "y"] = 9999
    with pytest.warns(db.DataWarning, match="gross"):
        result = db.BoostedGAMLSS.from_formula("y ~ x", frame, "GEV").fit()
    assert abs(result.get_distribution(frame).params["nu"][0]) < 0.25
    for seed in range(40):
        heavy = maxima(60, 0.8, seed)
        fitted = db.BoostedGAMLSS.from_formula({"mu": "y ~ x"}, heavy, "GEV").fit()
        assert fitted.get_distribution(heavy).logpdf(heavy.y).sum() == pytest.approx(fitted.llf)


def test_values_that_are_not_excesses_are_refused():
    y = excesses(150, 0.1).y.to_numpy()
    for wrong, message in [(y + 30, "begins at 30"), (y - 1, "an excess over a threshold")]:
        with pytest.raises(ValueError, match=f"{message}.*subtract it"):
            db.BoostedGAMLSS(wrong, family="GPD")
    rounded = np.ceil(excesses(5000, 0.1).y.to_numpy())
    assert np.isfinite(db.BoostedGAMLSS(rounded, family="GPD").fit().llf)


def test_ties_at_the_end_point_do_not_drive_the_scale_away():
    frame = maxima(60, -0.2)
    result = db.BoostedGAMLSS.from_formula(
        "y ~ x", frame.assign(y=frame.y.clip(None, 57)), "GEV"
    ).fit()
    assert result.get_distribution().params["sigma"].max() < 5 * frame.y.std()


def test_a_light_pareto_tail_is_not_pushed_along_its_ridge():
    frame = excesses(3000, 0.05)
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x"}, frame, "PARETO2")
    assert model.fit().llf > model.fit(select=False).llf - 2.5


def test_a_truncated_heavy_tail_keeps_its_location():
    frame = maxima(500, 0.4)
    seen = frame[frame.y > 45]
    result = db.BoostedGAMLSS.from_formula("truncated(y, left=45) ~ x", seen, "GEV").fit()
    assert_allclose(result.params[["mu-1", "mu-x"]], [50, 8], atol=1.5)
