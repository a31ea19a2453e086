"""The copula likelihood, for every copula and rotation."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import distboost as db

# Margins whose coordinate is a normal score, a logit, or computed from their tails.
MARGINS = {
    ("NO", "LOGLOG"): (1.0, 2.0, 3.0, 4.0),
    ("GA", "LOGNO"): (2.0, 0.5, 0.3, 0.7),
    ("LOGLOG", "TF"): (3.0, 4.0, -1.0, 2.0, 5.0),
}
RANGES = json.loads((Path(__file__).parents[1] / "univariate/ordinary_ranges.json").read_text())


def sample(case, margins, rows=300, noise=0.3):
    """Draws, their likelihood, and predictors scattered around the truth."""
    frozen = case.frozen(margins, MARGINS[margins])
    family, y, weights = frozen.family, frozen.rvs(rows, random_state=3), np.ones(rows)
    scatter = noise * np.random.default_rng(4).normal(size=(rows, len(family.parameters)))
    return family, y, family.bounds(y, weights), family.initial(y, weights) + scatter


def check_scores(family, y, bounds, eta):
    likelihood = family.likelihood(bounds)
    value, score, _ = likelihood.evaluate(y, eta)
    assert_allclose(value, family(**family.inverse_link(eta)).logpdf(y), rtol=1e-10)
    assert_allclose(likelihood.log_likelihood(y, eta), value, rtol=1e-13)
    for k, step in enumerate(1e-4 * np.eye(eta.shape[1])):
        at = [likelihood.log_likelihood(y, eta + n * step) for n in (1, -1, 2, -2)]
        slope = (8 * (at[0] - at[1]) - (at[2] - at[3])) / 12e-4
        assert_allclose(score[:, k], slope, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("margins", MARGINS, ids="-".join)
def test_scores_match_finite_differences(case, margins):
    check_scores(*sample(case, margins))


@pytest.mark.parametrize("name", [name for name in RANGES if db.family(name).continuous])
def test_every_continuous_family_is_a_margin_on_either_side(name):
    own = np.mean([RANGES[name][parameter] for parameter in db.family(name).parameters], axis=1)
    for frozen in (
        db.Copula("gaussian", (name, "NO"))(*own, 0, 1, 0.5),
        db.Copula("joe", ("NO", name), 270)(0, 1, *own, 2),
    ):
        family, y, weights = frozen.family, frozen.rvs(30, random_state=3), np.ones(30)
        # The shift keeps mu off the sample's median, where some densities have a kink.
        eta = family.initial(y, weights) + np.full((30, 1), 0.013)
        check_scores(family, y, family.bounds(y, weights), eta)


def test_curvature_is_the_information(case):
    frozen = case.frozen(("NO", "LOGLOG"), (1.0, 1.0, 1.0, np.e))
    family, y = frozen.family, frozen.rvs(40_000, random_state=5)
    truth = [1.0, 0.0, 0.0, 1.0, *case.predictors]
    likelihood = family.likelihood(family.bounds(y, np.ones(len(y))))
    _, score, curvature = likelihood.evaluate(y, np.tile(truth, (len(y), 1)))
    assert curvature.min() >= 0
    assert_allclose(score.mean(axis=0) / score.std(axis=0), 0, atol=0.02)
    assert_allclose(curvature.mean(axis=0), score.var(axis=0), rtol=0.06)


def test_cached_updates_equal_uncached_ones(case):
    """The booster recomputes one margin at a time; here every trial starts from nothing."""
    family, y, bounds, _ = sample(case, ("NO", "LOGLOG"))
    start = family.initial(y, np.ones(len(y))) + 0.3
    x = np.random.default_rng(6).normal(size=len(y))
    data = pd.DataFrame({"a": y[:, 0], "b": y[:, 1], "x": x})
    model = db.BoostedGAMLSS.from_formula("a + b ~ 0 + bols(x)", data, family)
    result = model.fit(60, step="fixed", start=dict(zip(family.parameters, start, strict=True)))

    likelihood, eta = family.likelihood(bounds), np.tile(start, (len(y), 1))
    design, risks, winners = np.column_stack([np.ones(len(y)), x]), [], []
    for _ in range(60):
        steps = 0.1 * design @ np.linalg.lstsq(design, likelihood.evaluate(y, eta)[1], None)[0]
        trials = [eta + steps * unit for unit in np.eye(len(start))]
        trial_risks = [-likelihood.log_likelihood(y, trial).sum() for trial in trials]
        winners.append(np.argmin(trial_risks))
        eta = trials[winners[-1]]
        risks.append(trial_risks[winners[-1]])
    assert len(set(winners)) >= 3
    assert_array_equal(result.path.parameter, np.array(family.parameters)[winners])
    assert_allclose(result.risk[1:], risks, rtol=1e-11)


def test_gross_outliers_and_extreme_theta_stay_finite(case):
    family = case.family(("NO", "NO"))
    values = [-1e6, -40.0, 0.0, 40.0, 1e6]
    y = np.array(np.meshgrid(values, values)).reshape(2, -1).T
    bounds = family.bounds(y, np.ones(len(y)))
    for ends in product(*bounds[4:, :4]):
        eta = np.tile([0, 0, 0, 0, *ends], (len(y), 1))
        assert all(np.isfinite(part).all() for part in family.likelihood(bounds).evaluate(y, eta))


def test_theta_rests_beyond_its_hard_bounds():
    family, y = db.Copula("gumbel", ("NO", "NO")), np.array([[0.1, 0.2], [-1.0, 2.0]])
    bounds = family.bounds(y, np.ones(2))
    eta = np.zeros((2, 5))
    eta[:, 4] = bounds[4, :2]
    at_bound = family.likelihood(bounds).evaluate(y, eta)[0]
    eta[:, 4] = [-1e3, 1e3]
    value, score, _ = family.likelihood(bounds).evaluate(y, eta)
    assert_array_equal(value, at_bound)
    assert_array_equal(score[:, 4], 0)


def test_soft_bounds_are_where_theta_can_move(case):
    family = case.family()
    if case.theta is not None:
        base = family.copula.base
        theta = base.parameters[0].link.value(np.array(base.parameters[0].bounds[1:4]))
        most, *soft = np.abs(family.copula.kendall_tau(theta))
        assert_allclose(np.divide(soft, most), [0.005 if base.one_sided else 0.95, 0.95], rtol=0.06)
