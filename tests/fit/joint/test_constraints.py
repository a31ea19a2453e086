"""Links under which the likelihood can be greatest at the end of a parameter's range."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import distboost as db

INVERSES = {"log": np.exp, "identity": np.positive, "sqrt": np.square}
#: With the true coefficients, and the range of the predictor.
CASES = {
    "risk ratios": ("BI", "log", [-1.5, 1, 0.5], (-np.inf, 0)),
    "risk differences": ("BI", "identity", [0, 0.6, 0.4], (0, 1)),
    "rate differences": ("PO", "identity", [0, 3, 1], (0, np.inf)),
    "overdispersed": ("NBI", "identity", [0, 3, 1], (0, np.inf)),
    "roots": ("PO", "sqrt", [0, 2, 0.5], (0, np.inf)),
}


def simulate(case, seed, n=300):
    name, link, truth, _ = CASES[case]
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(n), rng.uniform(size=n), rng.integers(0, 2, n)]
    mean = INVERSES[link](X @ truth) * (rng.gamma(2, 0.5, n) if name == "NBI" else 1)
    y = rng.binomial(1, mean) if name == "BI" else rng.poisson(mean)
    return X, pd.DataFrame({"y": y, "x": X[:, 1], "a": X[:, 2]}), db.family(name, {"mu": link})


def maximum(case, X, y, offset=0.0):
    name, link, truth, (lower, upper) = CASES[case]

    def risk(b):
        mean = np.maximum(INVERSES[link](X @ b[:3] + offset), 1e-12)
        if name == "BI":
            return -stats.bernoulli.logpmf(y, np.minimum(mean, 1 - 1e-12)).sum()
        if name == "PO":
            return -stats.poisson.logpmf(y, mean).sum()
        return -stats.nbinom.logpmf(y, np.exp(-b[3]), 1 / (1 + np.exp(b[3]) * mean)).sum()

    within = optimize.LinearConstraint(np.c_[X, 0 * y], lower - offset, upper - offset)
    found = optimize.minimize(risk, [*truth, 0], constraints=within, method="SLSQP", tol=1e-11)
    return found.x[:3], -found.fun


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", CASES)
def test_the_fit_is_the_constrained_maximum(case, seed):
    X, data, family = simulate(case, seed)
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ x + a"}, data, family).fit(select=False)
    coefficients, llf = maximum(case, X, data.y.to_numpy())
    assert_allclose(result.params[:3], coefficients, atol=2e-3)
    assert result.llf == pytest.approx(llf, abs=2e-3)
    assert np.isfinite(result.bse).all()


def test_an_offset_may_start_rows_beyond_the_end():
    X, data, family = simulate("rate differences", 0)
    data["o"] = 20 * (data.x - 0.5)
    result = db.BoostedGAMLSS.from_formula("y ~ x + a + offset(o)", data, family).fit(select=False)
    coefficients, _ = maximum("rate differences", X, data.y.to_numpy())
    assert_allclose(result.params, coefficients + np.array([10, -20, 0]), atol=2e-3)


def test_intervals_hold_a_truth_on_the_boundary():
    covered = []
    for seed in range(100):
        _, data, family = simulate("risk ratios", seed)
        limits = db.BoostedGAMLSS.from_formula("y ~ x + a", data, family).fit(select=False)
        lower, upper = limits.conf_int().to_numpy().T
        covered.append((lower < CASES["risk ratios"][2]) & (upper > CASES["risk ratios"][2]))
    assert (np.mean(covered, axis=0) > 0.9).all()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("case", ["risk differences", "rate differences"])
def test_selection_keeps_clear_terms_beside_a_constraint(case, seed):
    _, data, family = simulate(case, seed, 400)
    noise = pd.DataFrame(np.random.default_rng(99).normal(size=(400, 10))).add_prefix("z")
    result = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", data.join(noise), family).fit()
    lines = db.BoostedGAMLSS.from_formula("y ~ x + a", data, family).fit(select=False)
    assert result.llf > lines.llf - 1


def test_a_margin_of_a_copula_is_constrained_too():
    X, data, family = simulate("risk ratios", 0)
    data["z"] = np.random.default_rng(1).normal(size=len(data))
    pair = db.Copula("independence", margins=(family, "NO"))
    result = db.BoostedGAMLSS.from_formula({"mu1": "y + z ~ x + a"}, data, pair).fit(select=False)
    assert_allclose(result.params[:3], maximum("risk ratios", X, data.y.to_numpy())[0], atol=2e-3)


def test_a_level_without_events_leaves_the_others_their_standard_errors():
    y = np.random.default_rng(0).poisson(np.repeat([1, 2, 0], 50))
    data = pd.DataFrame({"y": y, "g": np.repeat(list("abc"), 50)})
    family = db.family("PO", {"mu": "identity"})
    result = db.BoostedGAMLSS.from_formula("y ~ g", data, family).fit(select=False)
    a, b, _ = data.groupby("g").y.mean()
    assert_allclose(result.params, [a, b - a, -a], atol=1e-4)
    assert_allclose(result.bse[:2], np.sqrt([a / 50, (a + b) / 50]), rtol=1e-3)
    assert "as large as the identity link allows" in " ".join(str(result.summary()).split())


@pytest.mark.parametrize("seed", range(3))
def test_a_random_effect_of_risk_ratios_does_not_run_to_the_bound(seed):
    rng, g = np.random.default_rng(seed), np.arange(1500) // 3
    data = pd.DataFrame({"g": g, "a": rng.integers(0, 2, 1500)})
    data["y"] = rng.binomial(1, np.exp(-2.1 + 0.5 * data.a + rng.normal(0, 0.4, 500)[g]))
    family = db.family("BI", {"mu": "log"})
    result = db.BoostedGAMLSS.from_formula("y ~ a + brandom(g)", data, family).fit(select=False)
    risks = data.groupby("a").y.mean()
    assert result.params["mu-a"] == pytest.approx(np.log(risks[1] / risks[0]), abs=0.05)
    assert result.variance_components().sd[0] < 0.8
