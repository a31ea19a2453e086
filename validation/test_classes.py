"""OL against MASS::polr and mgcv's ocat, and MN against nnet::multinom, live."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db

TIGHT = "control = list(reltol = 1e-15, maxit = 5000)"


@pytest.fixture(scope="module")
def housing(r):
    columns = ["Sat", "Infl", "Type", "Cont"]
    frame = {name: list(r(f"as.character(MASS::housing${name})")) for name in columns}
    frame = pd.DataFrame(frame).assign(Freq=np.array(r("as.numeric(MASS::housing$Freq)")))
    for name in columns:
        levels = list(r(f"levels(MASS::housing${name})"))
        frame[name] = pd.Categorical(frame[name], levels, ordered=name == "Sat")
    return frame


@pytest.mark.parametrize(("link", "method"), [("logit", "logistic"), ("probit", "probit")])
def test_housing_is_as_polr_has_it(in_r, housing, link, method):
    code = f"""fit <- MASS::polr(Sat ~ Infl + Type + Cont, MASS::housing, Freq, Hess = TRUE,
                                 method = "{method}", {TIGHT})
               list(logLik(fit), coef(summary(fit))[, 1:2], fitted(fit))"""
    llf, table, shares = in_r(code, housing)
    family = db.family("OL", {"mu": link})
    model = db.BoostedGAMLSS.from_formula("Sat ~ Infl + Type + Cont", housing, family, "Freq")
    result = model.fit(select=False)
    cutpoints, slopes = result.cutpoints(), result.params.index[1:7]
    assert result.llf == pytest.approx(llf[0], abs=1e-7)
    assert_allclose([*result.params[slopes], *cutpoints.estimate], table[:, 0], atol=1e-5)
    assert_allclose([*result.bse[slopes], *cutpoints.se], table[:, 1], rtol=1e-4)
    assert_allclose(result.predict(), shares, atol=1e-6)


def test_housing_is_as_multinom_has_it(in_r, housing):
    code = """fit <- nnet::multinom(Sat ~ Infl + Type + Cont, MASS::housing, Freq, trace = FALSE,
                                    reltol = 1e-15, maxit = 5000, Hess = TRUE)
              list(logLik(fit), coef(fit), summary(fit)$standard.errors, fitted(fit))"""
    llf, estimates, errors, shares = in_r(code, housing)
    model = db.BoostedGAMLSS.from_formula("Sat ~ Infl + Type + Cont", housing, "MN", "Freq")
    result = model.fit(select=False)
    assert result.llf == pytest.approx(llf[0], abs=1e-7)
    assert_allclose(result.params, estimates.ravel(), atol=1e-5)
    assert_allclose(result.bse, errors.ravel(), rtol=1e-4)
    assert_allclose(result.predict(), shares, atol=1e-6)


def test_a_score_of_thirty_levels_with_an_offset_is_as_polr_has_it(in_r):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 2)), columns=["x", "z"])
    frame["y"] = pd.qcut(frame.x + frame.z + rng.logistic(size=900), 30, labels=False) * 1.0
    code = f"""fit <- MASS::polr(factor(y) ~ x + offset(z), d, Hess = TRUE, {TIGHT})
               list(logLik(fit), fit$zeta, sqrt(diag(vcov(fit)))[-1])"""
    llf, cutpoints, errors = in_r(code, frame)
    result = db.BoostedGAMLSS.from_formula("y ~ x + offset(z)", frame, "OL").fit(select=False)
    assert result.llf == pytest.approx(llf[0], abs=1e-6)
    assert_allclose(result.cutpoints().estimate, cutpoints, atol=1e-4)
    assert_allclose(result.cutpoints().se, errors, rtol=1e-3)


@pytest.mark.parametrize("family", ["OL", "MN"])
def test_smooths_are_close_to_those_of_mgcv(in_r, family):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.uniform(-2, 2, 2000)})
    frame["y"] = np.digitize(1.5 * np.sin(2 * frame.x) + rng.logistic(size=2000), [-1, 0.7]) * 1.0
    model = (
        "I(y + 1) ~ s(x), ocat(R = 3)" if family == "OL" else "list(y ~ s(x), ~ s(x)), multinom(2)"
    )
    code = f'library(mgcv); list(predict(gam({model}, d, method = "REML"), type = "response"))'
    result = db.BoostedGAMLSS.from_formula("y ~ bbs(x)", frame, family).fit(select=False)
    assert np.abs(result.predict() - in_r(code, frame)[0]).to_numpy().mean() < 0.005
