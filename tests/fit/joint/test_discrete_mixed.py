"""Binary and count mixed models against their likelihood, integrated by quadrature."""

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
