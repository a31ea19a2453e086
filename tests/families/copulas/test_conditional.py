"""One response given the other, and the figures of pairs with point masses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import distboost as db
from distboost.families.calibrated import CalibratedDistribution, ScoreMap
from distboost.families.calibrated_joint import CalibratedJoint
from distboost.families.effects import Effects
from distboost.families.energy import even_logits
from distboost.families.mixed_joint import MixedJoint


def test_a_normal_pair_has_the_normal_conditionals():
    rho = np.array([-0.99, 0.0, 0.6])
    given = db.Copula("gaussian", ("NO", "NO"))(1, 2, -1, 3, rho).given(0, 9.0)
    truth, q = stats.norm(-1 + 12 * rho, 3 * np.sqrt(1 - rho**2)), np.c_[[1e-12, 0.3, 0.99]]
    y = truth.ppf(q)
    for method in ("logpdf", "logcdf", "logsf"):
        assert_allclose(getattr(given, method)(y), getattr(truth, method)(y), rtol=1e-9)
    assert_allclose(given.ppf(q), y, rtol=1e-8)
    assert_allclose(given.isf(q), truth.isf(q), rtol=1e-8)
    assert_allclose([given.mean(), given.std()], [truth.mean(), truth.std()], rtol=1e-6)
    assert_allclose(given.crps(y), db.family("NO")(*truth.args).crps(y), rtol=1e-5)


def test_a_diagnosis_and_a_biomarker_follow_the_probit_model():
    p, rho, cut = 0.2, 0.7, -special.ndtri(0.2)
    joint = db.Copula("gaussian", ("BI", "NO"))(p, 5, 2, rho)
    z = np.array([-6.0, 0.0, 1.5])
    risk = special.ndtr((rho * z - cut) / np.sqrt(1 - rho**2))
    assert_allclose(joint.given(1, 5 + 2 * z).pmf(1), risk, rtol=1e-10)
    assert_allclose(joint.given(1, 5 + 2 * z).mean(), risk, atol=1e-11)
    shifts = 2 * rho * stats.norm.pdf(cut) * np.array([-1 / (1 - p), 1 / p])
    assert_allclose(joint.given(0, [0, 1]).mean(), 5 + shifts, rtol=1e-7)
    both = stats.multivariate_normal([0, 0], [[1, rho], [rho, 1]]).cdf([-cut, -1])
    assert_allclose(joint.sf([0, 7]), both, rtol=1e-6)
    assert_allclose(joint.given(1, above=7).pmf(1), both / special.ndtr(-1), rtol=1e-6)
    assert_allclose(joint.given(0, 1).sf(7), both / p, rtol=1e-6)


def test_survival_after_the_other_fails_is_that_of_a_gamma_frailty():
    theta, t = 2.0, np.array([0.1, 1.0, 30.0])
    joint = db.Copula("clayton", ("EXP", "EXP"), 180)(1, 1, theta)
    level = np.exp(theta * 0.5) + np.expm1(theta * t)
    failed, alive = joint.given(0, 0.5), joint.given(0, above=0.5)
    assert_allclose(failed.sf(t), (level / np.exp(theta * 0.5)) ** (-1 - 1 / theta), rtol=1e-10)
    assert_allclose(failed.hazard(t) / alive.hazard(t), 1 + theta, rtol=1e-9)


@pytest.mark.parametrize(
    ("margin", "parameters"),
    [
        ("NBI", (4, 0.5)),
        ("ZAGA", (2, 0.5, 0.3)),
        ("BEINF", (0.4, 0.3, 0.2, 0.3)),
        ("LOGLOG", (1, 6)),
    ],
)
def test_conditionals_describe_the_draws_that_meet_the_condition(margin, parameters):
    joint = db.Copula("gumbel", ("PO", margin), 90)(2, *parameters, 1.6)
    count, y = joint.from_logits(*even_logits(0, 2, 2**14)).T
    given, y = joint.given(0, above=1, at_most=3), y[(count > 1) & (count <= 3)]
    q = np.array([0.05, 0.45, 0.9])
    assert_allclose([given.mean(), given.std()], [y.mean(), y.std()], rtol=0.02)
    assert_allclose(given.ppf(q), np.quantile(y, q, method="inverted_cdf"), rtol=0.03)
    assert_allclose(given.mass(0), np.mean(y == 0), atol=0.01)


def test_conditions_that_are_missing_impossible_or_malformed():
    joint = db.Copula("frank", ("BI", "GA"))(0.3, 1, 0.5, 2)
    given = joint.given(0, [1, np.nan, 2, 0.5])
    for values in (given.cdf(1), given.median(), given.mean(), given.rvs(random_state=0)):
        assert_array_equal(np.isnan(values), [False, True, True, True])
    assert_array_equal(joint.given(0, 1).ppf([0, 1, 2]), [0, np.inf, np.nan])
    with pytest.raises(ValueError, match="0 or 1"):
        joint.given(2, 1)
    with pytest.raises(TypeError, match="either a value"):
        joint.given(0, 1, above=0)
    with pytest.raises(ValueError, match="above must be less than at_most"):
        joint.given(1, above=2, at_most=1)


def test_a_new_group_of_a_mixed_pair_is_the_mean_over_its_effects():
    family = db.Copula("gumbel", ("PO", "WEI"), 180)
    eta, sd = np.array([[0.8, 0.2, 0.5, -0.4]]), np.array([[0.7, 0.5, 0, 0]])
    bounds = np.tile([-30, 30, -1, 1, 1.0], (4, 1))
    mixed = MixedJoint(Effects.of(family, eta, sd, bounds))
    scores, weights = special.roots_hermitenorm(60)
    grid = np.tile(eta, (60, 60, 1))
    grid[..., 0] += 0.7 * scores[:, None]
    grid[..., 1] += 0.5 * scores
    given = family(**family.inverse_link(grid.reshape(-1, 4)))
    lower = np.array([[[0, 1.0]], [[3, 0.5]], [[2, 2.0]], [[1, 0.2]], [[4, -np.inf]]])
    upper = np.array([[[0, 1.0]], [[3, 0.5]], [[2, np.inf]], [[6, 3.0]], [[4, np.inf]]])
    truth = given.probability(lower, upper) @ np.outer(weights, weights).ravel() / (2 * np.pi)
    assert_allclose(mixed.probability(lower, upper)[:, 0], truth, rtol=2e-3)


def test_a_calibrated_new_group_with_ties_keeps_the_dependence_of_its_mixture():
    eta, sd = np.array([[0.2, 0.1, -0.5, -1.0, 1.5]]), np.array([[1.0, 0.6, 0, 0, 0]])
    bounds = np.tile([-30, 30, -1, 1, 1.0], (5, 1))
    mixed = MixedJoint(Effects.of(db.Copula("clayton", ("PO", "ZAGA")), eta, sd, bounds))

    def calibrated(shift, stretch):
        levels = np.array([0.01, 0.3, 0.7, 0.99])
        maps = [ScoreMap(500, levels, shift + stretch * special.ndtri(levels))]
        margins = [CalibratedDistribution(own, maps, np.zeros(1, int)) for own in mixed.margins]
        return CalibratedJoint(mixed, margins)

    y = np.array([[[0, 0.0]], [[2, 0.0]], [[1, 0.8]]])
    assert_allclose(calibrated(0, 1).pdf(y), mixed.pdf(y), rtol=1e-6)
    joint = calibrated(0.3, 1.2)
    draws = joint.rvs((600, 1), random_state=0)
    assert_allclose(joint.cdf(y)[:, 0], (draws[:, 0] <= y).all(axis=-1).mean(axis=1), atol=0.05)
    # A copula joins the same ranks, whatever the margins.
    ranks = [own.cdf(value) for own, value in zip(joint.margins, (1, 0.8), strict=True)]
    level = mixed.margins[1].ppf(ranks[1])[0]
    steps = np.c_[np.arange(6.0), np.full(6, level)][:, None]
    expected = np.interp(
        ranks[0], mixed.margins[0].cdf(steps[..., 0])[:, 0], mixed.cdf(steps)[:, 0]
    )
    assert_allclose(joint.cdf([1, 0.8]), expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("margins", "parameters"),
    [
        (("BI", "LOGNO"), (0.3, 0, 0.4)),
        (("NBI", "PO"), (4, 0.3, 3)),
        (("NBI", "NBI"), (200, 0.2, 300, 0.1)),
        (("ZAGA", "ZAGA"), (1, 0.4, 0.3, 2, 0.4, 0.2)),
        (("PO", "ZAGA"), (4, 1, 0.4, 0.3)),
    ],
)
def test_the_regions_of_a_pair_with_masses_hold_their_probability(margins, parameters):
    family = db.Copula("frank", margins)
    data = pd.DataFrame(family(*parameters, 3).rvs(300, random_state=0), columns=["a", "b"])
    result = db.BoostedGAMLSS.from_formula("a + b ~ 1", data, family).fit()
    table = result.density_table().set_index(["a", "b"])["probability"].unstack()
    draws = result.get_distribution(data[:1]).rvs((4000, 1), random_state=1)[:, 0]
    rows, columns = (
        axis.get_indexer(y, "nearest") for axis, y in zip(table.axes, draws.T, strict=True)
    )
    for level in (0.5, 0.9):
        # A region of whole cells overshoots by at most one of them.
        assert -0.03 < np.mean(table.to_numpy()[rows, columns] < level) - level < 0.06
    (ax,) = result.plot_density(over=data[:20]).axes
    assert ax.has_data()
    assert ax.get_xlabel() == ("b" if margins[0] == "BI" else "a")


@pytest.mark.parametrize("limits", [{"value": 0.7}, {"above": 0.7}, {"above": -3, "at_most": -1}])
def test_either_response_may_be_the_known_one(case, limits):
    joint = case.frozen(("GA", "NO"), (2, 0.5, 0, 1))
    given, q = joint.given(1, **limits), np.array([1e-5, 0.3, 0.99])
    low = limits.get("value", limits.get("above"))
    high = limits.get("value", limits.get("at_most", np.inf))
    corners = np.column_stack([given.ppf(q), np.full(3, high)])
    assert_allclose(
        joint.probability([0, low], corners),
        q * joint.probability([0, low], [np.inf, high]),
        rtol=1e-7,
    )


def test_a_conditional_keeps_a_heavy_tail_and_a_small_point_mass():
    for name, parameters in [
        ("TF", (1, 2, 2.5)),
        ("BEINF", (0.4, 0.8, 1e-6, 0.2)),
        ("NBI", (3, 4)),
    ]:
        given = db.Copula("frank", ("NO", name))(0, 1, *parameters, 0).given(0, above=1)
        margin = db.family(name)(*parameters)
        assert_allclose([given.mean(), given.var()], [margin.mean(), margin.var()], rtol=1e-4)


@pytest.mark.parametrize(
    ("copula", "dependence", "margin", "parameters"),
    [
        ("gumbel", ([1.3, 6.0],), "GA", (2, 0.5)),
        ("t", ([-0.8, 0.3], 3), "LOGNO", (0, 0.5)),
        ("clayton", ([0.5, 8.0],), "SN2", (5, 1, 2)),
    ],
)
def test_conditional_moments_are_those_of_the_density(copula, dependence, margin, parameters):
    joint = db.Copula(copula, ("NO", margin))(0, 1, *parameters, *dependence)
    z = np.linspace(-8, 8, 4001)[:, None]
    y = np.where(
        z < 0, joint.margins[1].ppf(special.ndtr(z)), joint.margins[1].isf(special.ndtr(-z))
    )
    for given in (joint.given(0, 1.5), joint.given(0, above=-2, at_most=0.5)):
        weights = given.pdf(y) / joint.margins[1].pdf(y) * stats.norm.pdf(z)
        mean = np.average(y, 0, weights)
        assert_allclose(given.mean(), mean, rtol=1e-6)
        assert_allclose(given.var(), np.average((y - mean) ** 2, 0, weights), rtol=2e-5)


def test_rows_of_every_kind_in_new_groups_are_as_each_alone():
    family, inf = db.Copula("gumbel", ("GA", "NO")), np.inf
    eta = np.random.default_rng(0).normal(0, 0.3, (6, 5))
    effects = Effects(family, eta, np.full((6, 5), 0.2), np.tile([-9, 9, -9, 9, 2.0], (5, 1)))
    lower = np.array([[1, 0], [-inf, 0], [-1, 0], [1, -inf], [2, 1], [0.5, -1]])
    upper = np.array([[1, 0], [inf, 0], [-1, 0], [inf, 1], [3, 1], [0.5, 2]])
    together = MixedJoint(effects).log_probability(lower, upper)
    alone = [MixedJoint(effects.take([i])).log_probability(lower[i], upper[i]) for i in range(6)]
    assert_allclose(together, np.ravel(alone), rtol=1e-12)
    assert together[2] == -inf
    assert together[1] == pytest.approx(MixedJoint(effects).margins[1].logpdf(0)[1], abs=1e-3)
