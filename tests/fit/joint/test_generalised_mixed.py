"""Mixed models that are not Normal, against their likelihood by quadrature or against the truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from statsmodels.tools.numdiff import approx_fprime, approx_hess3

import distboost as db

GROUPS = 300


@pytest.mark.parametrize(
    ("family", "visits", "start", "sd"),
    [("BI", 5, 0, 1.5), ("BI", 2, 0, 1.2), ("BI", 5, -2, 1.3), ("PO", 3, -1.5, 1)],
)
def test_few_events_in_each_group_do_not_shrink_the_estimates(family, visits, start, sd):
    rng, group = np.random.default_rng(0), np.arange(GROUPS).repeat(visits)
    x = np.c_[np.ones(len(group)), group % 2, rng.normal(size=len(group))]
    eta = x @ [start, 1, 0.5] + rng.normal(0, sd, GROUPS)[group]
    y = rng.binomial(1, special.expit(eta)) if family == "BI" else rng.poisson(np.exp(eta))
    nodes, weights = special.roots_hermitenorm(80)

    def log_likelihoods(theta):
        eta = (x @ theta[:3])[:, None] + np.exp(theta[3]) * nodes
        rows = y[:, None] * eta - (np.logaddexp(0, eta) if family == "BI" else np.exp(eta))
        return special.logsumexp(rows.reshape(GROUPS, visits, -1).sum(axis=1), axis=1, b=weights)

    def risk(theta):
        return -log_likelihoods(theta).sum()

    best = optimize.minimize(risk, [start, 1, 0.5, np.log(sd)]).x
    covariance = np.linalg.inv(approx_hess3(best, risk))
    errors = np.sqrt(covariance.diagonal())
    robust = np.linalg.norm(approx_fprime(best, log_likelihoods) @ covariance, axis=0)

    data = pd.DataFrame({"y": y, "arm": x[:, 1], "x": x[:, 2], "id": group})
    model = db.BoostedGAMLSS.from_formula("y ~ arm + x + brandom(id)", data, family)
    result, names = model.fit(select=False), ["mu-1", "mu-arm", "mu-x"]
    spread = result.variance_components().iloc[0]
    assert_allclose((np.r_[result.params[names], np.log(spread.sd)] - best) / errors, 0, atol=0.35)
    assert_allclose(result.bse[names[1:]], errors[1:3], rtol=0.1)
    assert np.log(spread.upper / spread.sd) / 1.96 == pytest.approx(errors[3], rel=0.2)
    clustered = result.get_robustcov_results("cluster", groups="id")
    assert_allclose(clustered.bse[names[1:]], robust[1:3], rtol=0.12)


def visits_of(family, eta, people, sd, seed):
    """Three of each person, with a random intercept in the location."""
    rng, person, family = (
        np.random.default_rng(seed),
        np.arange(people).repeat(3),
        db.family(family),
    )
    eta = np.tile(np.array(eta, float), (len(person), 1))
    eta[:, 0] += rng.normal(0, sd, people)[person]
    data = pd.DataFrame(
        {"id": person, "y": family(**family.inverse_link(eta)).rvs(random_state=rng)}
    )
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ brandom(id)"}, data, family)
    return model.fit(select=False), eta[:, 0].mean()


@pytest.mark.parametrize(("family", "eta"), [("GA", [0, 0]), ("WEI", [0, 0]), ("IG", [0, -0.7])])
def test_skewed_responses_do_not_lower_the_constant(family, eta):
    result, truth = visits_of(family, eta, 3000, 0.7, 0)
    assert result.params["mu-1"] == pytest.approx(truth, abs=0.03)
    assert result.variance_components().sd[0] == pytest.approx(0.7, abs=0.04)


@pytest.mark.parametrize("seed", range(6))
def test_a_growth_reference_with_three_visits_converges(seed):
    result, _ = visits_of("BCCGo", [0, -3, 0.3], 150, 0.11, seed)
    assert result.converged
    assert np.isfinite(result.bse["mu-1"])
    assert result.params["sigma-1"] == pytest.approx(-3, abs=0.15)


@pytest.mark.parametrize("family", ["PO", "NBI", "GA"])
def test_a_strong_random_effect_keeps_its_size_beside_heavy_noise(family):
    sds = []
    for seed in range(20, 40):
        rng, person = np.random.default_rng(seed), np.arange(800) // 4
        mean = np.exp(1 + rng.normal(0, 1.5, 200)[person] + rng.normal(0, 1.2, 800))
        data = pd.DataFrame({"id": person, "y": mean if family == "GA" else rng.poisson(mean)})
        result = db.BoostedGAMLSS.from_formula({"mu": "y ~ brandom(id)"}, data, family).fit()
        sds.append(result.variance_components()["sd"].sum())
    # The logarithm of a person's mean also holds a share of the noise.
    assert 1.2 < min(sds) <= max(sds) < 2


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("GU", {"sigma": 0.6}),
        ("JSU", {"sigma": 0.7, "nu": 1, "tau": 2}),
        ("SHASHo", {"sigma": 0.7, "nu": 0.4, "tau": 1}),
    ],
)
def test_a_skewed_family_in_pairs_keeps_its_location_and_sd(name, others):
    rng, g = np.random.default_rng(0), np.arange(4000) // 2
    effects = rng.normal(0, 0.6, 2000)
    y = db.family(name)(mu=effects[g] - effects.mean(), **others).ppf(rng.uniform(size=4000))
    model = db.BoostedGAMLSS.from_formula(
        {"mu": "y ~ brandom(g)"}, pd.DataFrame({"y": y, "g": g}), name
    )
    result = model.fit(select=False)
    assert result.params["mu-1"] == pytest.approx(0, abs=0.08)
    assert result.variance_components().sd[0] == pytest.approx(0.6, abs=0.05)
