"""GEV and GPD against evd, and TW and GEV against mgcv, live."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db

ROWS = 60


@pytest.mark.parametrize(
    ("name", "arguments"), [("GEV", "loc = mu, scale = sigma"), ("GPD", "scale = sigma")]
)
def test_densities_tails_and_quantiles_are_those_of_evd(in_r, name, arguments):
    rng, family = np.random.default_rng(0), db.family(name)
    frame = pd.DataFrame(rng.uniform(0.2, 0.98, (ROWS, 3)), columns=["mu", "sigma", "p"])
    frame["nu"] = np.append(rng.uniform(-0.9, 1.5, ROWS - 1), 0)
    dist = family(**frame[list(family.parameters)])
    frame["y"] = dist.rvs(random_state=rng) * np.resize([1, 3], ROWS)
    calls = ["d{}(y, log = TRUE", "p{}(y", "p{}(y, lower.tail = FALSE", "q{}(p"]
    calls = [f"evd::{call.format(name.lower())}, {arguments}, shape = nu)" for call in calls]
    rows = ", ".join(f"sapply(1:nrow(d), function(i) with(d[i, ], {call}))" for call in calls)
    ours = dist.logpdf(frame.y), dist.cdf(frame.y), dist.sf(frame.y), dist.ppf(frame.p)
    assert_allclose(ours, in_r(f"list({rows})", frame), rtol=1e-10, atol=1e-14)


def test_sea_levels_at_port_pirie(r, in_r):
    frame = pd.DataFrame({"y": np.array(r("as.numeric(evd::portpirie)"))})
    frame["trend"] = np.linspace(-1, 1, len(frame))
    code = """fit <- evd::fgev(d$y, nsloc = d["trend"], control = list(reltol = 1e-14))
              list(logLik(fit), fit$estimate, fit$std.err)"""
    llf, estimate, se = in_r(code, frame)
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ trend"}, frame, "GEV").fit(select=False)
    scale = np.exp(result.params["sigma-1"])
    assert result.llf == pytest.approx(llf[0], abs=1e-5)
    assert_allclose([*result.params[:2], scale, result.params["nu-1"]], estimate, atol=1e-4)
    assert_allclose(result.bse * [1, 1, scale, 1], se, rtol=0.01)

    level, se = in_r("fit <- evd::fgev(d$y, prob = 0.01); list(fit$estimate, fit$std.err)", frame)
    ours = db.BoostedGAMLSS(frame.y, family="GEV").fit(select=False).return_levels(100).iloc[0]
    assert ours["level"] == pytest.approx(level[0], abs=2e-3)
    assert ours["upper"] - ours["lower"] == pytest.approx(2 * 1.96 * se[0], rel=0.1)


@pytest.mark.parametrize("nu", [-0.35, 0, 0.6])
def test_peaks_over_a_threshold(in_r, nu):
    frame = pd.DataFrame({"y": db.family("GPD")(4, nu).rvs(3650, random_state=0)})
    code = """fit <- evd::fpot(d$y, 6, control = list(reltol = 1e-14))
              list(logLik(fit), fit$estimate)"""
    llf, (scale, shape) = in_r(code, frame)
    result = db.BoostedGAMLSS(frame.y[frame.y > 6] - 6, family="GPD").fit(select=False)
    assert llf[0] - 1e-6 < result.llf < llf[0] + 0.01
    assert result.params["nu-1"] == pytest.approx(shape, abs=5e-3)
    ours = result.return_levels(50, rate=result.nobs / 10, threshold=6)
    frame = pd.DataFrame({"p": [1 / (5 * result.nobs)], "scale": scale, "shape": shape})
    (level,) = in_r("with(d, list(evd::qgpd(1 - p, 6, scale, shape)))", frame)
    assert ours["level"][0] == pytest.approx(level[0], rel=2e-3)


def test_the_tweedie_density_is_that_of_mgcv(in_r):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.exp(rng.uniform(-3, 5, (300, 2))), columns=["mu", "sigma"])
    frame["nu"] = rng.uniform(1.02, 1.98, 300)
    dist = db.family("TW")(**frame)
    frame["y"] = dist.rvs(random_state=rng)
    code = "list(with(d, mapply(function(...) mgcv::ldTweedie(...)[1], y, mu, nu, sigma)))"
    assert_allclose(dist.logpdf(frame.y), in_r(code, frame)[0], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "formulas", "family", "truth"),
    [
        ("TW", "list(y ~ x + z, ~ z, ~ x)", "twlss", lambda x, z: (np.exp(x), 3, 1.4 + 0.1 * z)),
        ("GEV", "list(y ~ x + z, ~ x, ~ z)", "gevlss", lambda x, z: (9 + x, 2, 0.2 * z)),
    ],
)
def test_fits_with_terms_in_every_parameter_reach_mgcv(in_r, name, formulas, family, truth):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.uniform(-1, 1, (1500, 2)), columns=["x", "z"])
    # With two values of z, it does not matter that the links of nu differ.
    frame["z"] = np.sign(frame.z)
    frame["y"] = db.family(name)(*truth(frame.x, frame.z)).rvs(random_state=rng)
    code = f"library(mgcv); fit <- gam({formulas}, family = {family}, data = d); list(logLik(fit))"
    ours = {"mu": "y ~ x + z", "sigma": "~ x", "nu": "~ z"}
    result = db.BoostedGAMLSS.from_formula(ours, frame, name).fit(select=False)
    assert result.llf == pytest.approx(in_r(code, frame)[0][0], abs=1e-3)
