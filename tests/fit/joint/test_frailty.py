"""Random effects and ridges among censored and truncated times."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import distboost as db

SHAPE = 9
#: Of the standardised log time.
ERRORS = {"WEI": stats.gumbel_l, "LOGLOG": stats.logistic}


def followed(family, rng, effects):
    """People who enter between 65 and 85, for 15 years. The exposure's effect is -0.06."""
    x, entry = rng.binomial(1, 0.5, len(effects)), rng.uniform(65, 85, len(effects))
    log_times = ERRORS[family](np.log(85) - 0.06 * x + effects, 1 / SHAPE)
    time = np.exp(log_times.isf(log_times.sf(np.log(entry)) * rng.uniform(size=len(x))))
    died = time < entry + 15
    return pd.DataFrame({"x": x, "entry": entry, "exit": np.fmin(time, entry + 15), "died": died})


def by_quadrature(family, data):
    """The constant, the effect, the log shape and the sd that maximise the likelihood of pairs."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    x, entry, exit_, died = data[["x", "entry", "exit", "died"]].to_numpy(float).T[:, :, None]

    def risk(p):
        own, y = ERRORS[family](p[0] + p[1] * x + p[3] * nodes, np.exp(-p[2])), np.log(exit_)
        logs = np.where(died, own.logpdf(y), own.logsf(y)) - own.logsf(np.log(entry))
        return -special.logsumexp(logs[::2] + logs[1::2], b=weights, axis=1).mean()

    start, limits = [4.44, -0.06, 2.2, 0.1], [(4, 5), (-1, 1), (1, 3), (0, 0.2)]
    return optimize.minimize(risk, start, method="SLSQP", bounds=limits, tol=1e-8).x


def twins(family, seed, sd):
    rng, pair = np.random.default_rng(seed), np.arange(3000) // 2
    data = followed(family, rng, rng.normal(0, sd, 1500)[pair]).assign(pair=pair)
    formula = {"mu": "Surv(entry, exit, died) ~ x + brandom(pair)"}
    return data, db.BoostedGAMLSS.from_formula(formula, data, family).fit(select=False)


@pytest.mark.parametrize("family", ERRORS)
def test_pairs_with_delayed_entry_come_near_maximum_likelihood(family):
    data, result = twins(family, 0, 0.1)
    ours = [*result.params[["mu-1", "mu-x", "sigma-1"]], result.variance_components().sd[0]]
    assert (abs(ours - by_quadrature(family, data)) < [0.01, 0.005, 0.08, 0.025]).all()
    assert "among those who entered" in " ".join(str(result.summary()).split())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sd", [0, 0.1])
def test_the_shape_does_not_collapse(seed, sd):
    result = twins("WEI", seed, sd)[1]
    assert result.converged
    assert np.exp(result.params["sigma-1"]) == pytest.approx(SHAPE, rel=0.15)


@pytest.mark.parametrize("width", [150, 600])
def test_a_ridge_leaves_a_kept_effect_unbiased(width):
    estimates = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        columns = pd.DataFrame(rng.normal(size=(1500, width))).add_prefix("s")
        effects = columns.to_numpy() @ rng.normal(0, 0.08 / np.sqrt(width), width)
        data = followed("WEI", rng, effects).join(columns)
        formula = {"mu": "Surv(entry, exit, died) ~ keep(x) + ridge(.)"}
        estimates.append(db.BoostedGAMLSS.from_formula(formula, data, "WEI").fit().params["mu-x"])
    # Two standard errors of the mean.
    assert_allclose(np.mean(estimates), -0.06, atol=0.008)


def test_a_generalised_gamma_finds_a_gamma_under_delayed_entry():
    rng, g = np.random.default_rng(0), np.arange(3000) // 5
    data = pd.DataFrame({"g": g, "x": rng.normal(size=3000), "entry": rng.uniform(size=3000)})
    times = stats.gamma(4, scale=np.exp(1 + 0.5 * data.x + rng.normal(0, 0.6, 600)[g]) / 4)
    data = data.assign(exit=times.isf(rng.uniform(size=3000) * times.sf(data.entry)), died=1)
    formula = {"mu": "Surv(entry, exit, died) ~ x + brandom(g)"}
    result = db.BoostedGAMLSS.from_formula(formula, data, "GG").fit(select=False)
    errors = result.params[["mu-1", "mu-x", "nu-1"]] - [1, 0.5, 1]
    assert (errors.abs() < [0.08, 0.03, 0.5]).all()
