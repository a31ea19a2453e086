"""Without selection, the joint fit is that of R's lm, glm, mgcv, lme4 and gamlss."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 800
    x, z, u = rng.uniform(-1, 1, (3, n))
    g, h, site, child = (rng.integers(0, size, n) for size in (3, 2, 15, 150))
    curve = np.sin(3 * x) + z**2
    effects = rng.normal(size=(3, 150))
    return pd.DataFrame({
        "x": x, "z": z, "u": u, "year": np.round(2005 + 15 * x),
        "g": pd.Categorical.from_codes(g, list("abc")),
        "h": pd.Categorical.from_codes(h, list("ny")),
        "site": pd.Categorical([f"s{k:02}" for k in site]),
        "child": pd.Categorical([f"c{k:03}" for k in child]),
        "y": rng.normal(curve + 0.5 * g * (1 + z), np.exp(-0.7 + 0.5 * np.sin(3 * u))),
        "count": rng.poisson(np.exp(0.5 + curve)).astype(float),
        "event": rng.binomial(1, 1 / (1 + np.exp(-2 * curve))).astype(float),
        "cost": rng.gamma(4, np.exp(curve) / 4),
        "score": rng.normal(x + effects[0, site] + 0.7 * effects[1, child] + effects[2, site] * z),
    })  # fmt: skip


def fit(formula, data, family="NO", **options):
    return db.BoostedGAMLSS.from_formula(formula, data, family, **options).fit(select=False)


def predictor_errors(result, k=0):
    """The standard error of each training row's predictor, from the record's covariance."""
    record, frame = result._record, result._data.rows.frame
    columns = [np.full(len(frame), own == k, float) for own in range(len(record.start))]
    for pair in record.updates():
        term = record.term(*pair)
        learner = term.learner(frame)
        columns += [learner.predict(unit) * (pair[0] == k) for unit in np.eye(term.n_coefficients)]
    return np.linalg.norm(np.column_stack(columns) @ record.covariance.root, axis=1)


@pytest.mark.parametrize(
    "right", ["x + g", "g*h + z", "g*year", "year + I(year^2) + h", "0 + g + x", "x*z*h"]
)
def test_lm(in_r, data, right):
    code = f"m <- lm(y ~ {right}, d); list(coef(m), sigma(m), predict(m, se.fit = TRUE)$se.fit)"
    coefficients, sigma, errors = in_r(code, data)
    result = fit({"mu": f"y ~ {right}"}, data)
    own = result.params.filter(like="mu-")
    assert_allclose(np.sort(own[own != 0]), np.sort(coefficients), rtol=1e-6)
    assert_allclose(result.predict(data, "sigma"), sigma.item(), rtol=1e-5)
    assert_allclose(predictor_errors(result), errors, rtol=1e-4)


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [("count", "PO", "log"), ("event", "BI", "logit"), ("event", "BI", "probit"),
     ("event", "BI", "cloglog"), ("cost", "GA", "log")],
)  # fmt: skip
def test_glm(in_r, data, response, family, link):
    theirs = {"PO": "poisson", "BI": "binomial", "GA": "Gamma"}[family]
    formula = f"{response} ~ x + g + offset(u/4)"
    code = f"list(coef(glm({formula}, {theirs}('{link}'), d, control = list(epsilon = 1e-14))))"
    trials = {"bd": 1} if family == "BI" else {}
    result = fit({"mu": formula}, data, db.family(family, links={"mu": link}), **trials)
    assert_allclose(result.params.filter(like="mu-"), in_r(code, data)[0], atol=1e-6)


#: Our typed knots span the range exactly, and mgcv's do if it is given them.
P_SPLINES = """
library(mgcv)
grid <- function(v) min(v) - 1e-9 + (diff(range(v)) + 2e-9) * (-3:14) / 11
knots <- lapply(d[c("x", "z", "u")], grid)
"""
SMOOTHS = "s(x, bs = 'ps', k = 14) + s(z, bs = 'ps', k = 14)"


@pytest.mark.parametrize(
    ("response", "family", "theirs"),
    [("y", "NO", "gaussian"), ("count", "PO", "poisson"), ("event", "BI", "binomial"),
     ("cost", "GA", "Gamma('log')")],
)  # fmt: skip
def test_gam_with_the_same_knots(in_r, data, response, family, theirs):
    code = f"""{P_SPLINES}
        m <- gam({response} ~ g + {SMOOTHS}, {theirs}, d, knots = knots, method = "REML")
        c(predict(m, se.fit = TRUE), list(summary(m)$edf))"""
    eta, errors, edf = in_r(code, data)
    formula = {"mu": f"{response} ~ g + bbs(x, knots=10) + bbs(z, knots=10)"}
    result = fit(formula, data, family, **({"bd": 1} if family == "BI" else {}))
    assert np.abs((result.predict(data, "linear").mu - eta) / errors).max() < 0.15
    # Under a link that is not canonical, mgcv's expected information is not our observed one.
    assert_allclose(predictor_errors(result), errors, rtol=0.05 if family == "GA" else 0.03)
    assert_allclose(result.path.edf[1:], edf, atol=0.15)


def test_gaulss_with_the_same_knots(in_r, data):
    code = f"""{P_SPLINES}
        formula <- list(y ~ g + {SMOOTHS}, ~ s(u, bs = 'ps', k = 14))
        m <- gam(formula, gaulss(b = 0), d, knots = knots, method = "REML")
        c(predict(m, se.fit = TRUE), list(summary(m)$edf))"""
    eta, errors, edf = in_r(code, data)
    formula = {"mu": "y ~ g + bbs(x, knots=10) + bbs(z, knots=10)", "sigma": "~ bbs(u, knots=10)"}
    result = fit(formula, data)
    # mgcv's scale is that of maximum likelihood, and ours allows for the mean's edf, as REML does.
    allowance = -np.log1p(-(edf[:2].sum() + 3) / len(data)) / 2
    differences = result.predict(data, "linear").to_numpy() - eta - [0, allowance]
    assert np.abs(differences / errors).max() < 0.35
    assert_allclose(np.transpose([predictor_errors(result, k) for k in (0, 1)]), errors, rtol=0.06)
    assert_allclose(result.path.edf[1:], edf, atol=0.3)


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        ("bbs(x) + bbs(z)", "s(x, k = 20) + s(z, k = 20)"),
        ("bbs(x) + g + bbs(z, by=g)", "s(x, k = 20) + g + s(z, by = g, id = 1)"),
        ("bspatial(x, z)", "te(x, z, k = 8)"),
    ],
)
def test_default_smooths_are_close_to_mgcv_s(in_r, data, own, theirs):
    code = f"predict(mgcv::gam(y ~ {theirs}, data = d, method = 'REML'), se.fit = TRUE)"
    eta, errors = in_r(code, data)
    differences = fit({"mu": f"y ~ {own}"}, data).predict(data) - eta
    assert np.sqrt(np.mean((differences / errors) ** 2)) < 0.6


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        ("brandom(site)", "(1 | site)"),
        ("brandom(child)", "(1 | child)"),
        ("brandom(child) + brandom(site)", "(1 | child) + (1 | site)"),
        ("brandom(site:g) + brandom(site)", "(1 | site:g) + (1 | site)"),
        ("brandom(site, by=z)", "(0 + z | site)"),
    ],
)
def test_lmer(in_r, data, own, theirs):
    code = f"""m <- lme4::lmer(score ~ x + z + {theirs}, d)
        list(lme4::fixef(m), sqrt(diag(as.matrix(vcov(m)))), as.data.frame(lme4::VarCorr(m))$sdcor,
             fitted(m), tail(lme4::ranef(m), 1)[[1]][, 1])"""
    fixed, errors, deviations, fitted, last_effects = in_r(code, data)
    result = fit({"mu": f"score ~ x + z + {own}"}, data)
    assert_allclose(result.params[["mu-1", "mu-x", "mu-z"]], fixed, atol=2e-3)
    assert_allclose(result.variance_components().sd, deviations[:-1], rtol=0.01, atol=0.005)
    assert_allclose(result.predict(data, "sigma"), deviations[-1], rtol=2e-3)
    assert_allclose(result.predict(data), fitted, atol=0.01)
    assert_allclose(result.params.filter(like=own.split(" + ")[-1]), last_effects, atol=0.01)
    assert np.sqrt(result._record.covariance.variances[0]) == pytest.approx(errors[0], rel=0.01)


def test_glmer(in_r, data):
    data = data.assign(count=np.random.default_rng(1).poisson(np.exp(1 + 0.3 * data.score)) * 1.0)
    code = """m <- lme4::glmer(count ~ x + (1 | child) + (1 | site), d, poisson)
        # From each child's mode to its posterior mean, by the third derivative.
        events <- ave(fitted(m), d$child, FUN = sum)
        shift <- -events / (events + lme4::getME(m, "theta")[1]^-2)^2 / 2
        list(lme4::fixef(m), as.data.frame(lme4::VarCorr(m))$sdcor, predict(m) + shift)"""
    fixed, deviations, eta = in_r(code, data)
    result = fit("count ~ x + brandom(child) + brandom(site)", data, "PO")
    assert_allclose(result.params[["mu-1", "mu-x"]], fixed, atol=5e-3)
    # glmer maximises the likelihood, which leaves 15 sites' deviation about 1/30 below REML's.
    assert_allclose(result.variance_components().sd, deviations, rtol=0.05)
    assert_allclose(result.predict(data, "linear").mu, eta, atol=0.02)


@pytest.mark.parametrize(
    ("name", "centre"),
    [("NO", [1, 0]), ("GA", [1, -0.7]), ("NBI", [2, -0.7]), ("WEI3", [1, 0.7]), ("BE", [0, -0.5]),
     ("TF", [1, 0, 1.3]), ("BCCGo", [1, -2, 0.5]), ("ZAGA", [1, -0.5, -1]), ("ZIP", [1.5, -1]),
     ("JSU", [1, 0, 0.5, 0.3]), ("BCTo", [1, -2, 0.5, 1.3])],
)  # fmt: skip
def test_gamlss_and_its_vcov(in_r, name, centre):
    rng, family = np.random.default_rng(2), db.family(name)
    frame = pd.DataFrame({"x": rng.uniform(-1, 1, 3000)})
    eta = centre + 0.3 * frame.to_numpy()
    frame["y"] = family(**family.inverse_link(eta)).rvs(random_state=rng) * 1.0
    code = f"""library(gamlss)
        m <- gamlss(y ~ x, ~x, ~x, ~x, family = {name}, data = d,
                    control = gamlss.control(c.crit = 1e-7, n.cyc = 2000, trace = FALSE))
        list(unlist(coefAll(m)), vcov(m), logLik(m))"""
    coefficients, covariance, likelihood = in_r(code, frame)
    result, errors = fit("y ~ x", frame, family), np.sqrt(covariance.diagonal())
    # REML's correction moves the scale and shapes by a small part of a standard error.
    assert np.abs((result.params - coefficients) / errors).max() < 0.1
    assert result.llf == pytest.approx(likelihood.item(), abs=0.01)
    record, count = result._record, len(centre)
    slopes = {k: count + 2 * i + 1 for i, (k, _) in enumerate(record.updates())}
    root = record.covariance.root[np.ravel([(k, slopes[k]) for k in range(count)])]
    own, scale = root @ root.T, np.outer(errors, errors)
    assert_allclose(own / scale, covariance / scale, atol=0.02)
