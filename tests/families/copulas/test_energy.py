"""The energy score, against sums over exact quantiles and probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import distboost as db
from distboost.families.strata import LEVELS, stratum_quantiles


def test_it_matches_many_exact_draws(case):
    frozen = case.frozen(("NO", "LOGNO"), (1.0, 2.0, 0.5, 0.5))
    y = np.array([[1.0, 1.5], [-3.0, 4.0], [6.0, 5.0]])
    logits = special.logit(stats.qmc.Sobol(4, seed=1).random(2**13).T)
    pairs = np.array([frozen.from_logits(*own) for own in np.split(logits, 2)])
    spread = np.linalg.norm(pairs[0] - pairs[1], axis=1).mean()
    expected = [np.linalg.norm(pairs - row, axis=-1).mean() - spread / 2 for row in y]
    assert_allclose(frozen.energy(y), expected, rtol=0.005)
    assert_allclose(frozen.energy(y, seed=7), expected, rtol=0.01)
    assert_allclose(frozen.energy(y[1]), frozen.energy(y)[1], rtol=1e-7)


@pytest.mark.parametrize("unit", [1e-60, 1.0, 1e60])
def test_beside_a_constant_it_is_the_crps(unit):
    mu = unit * np.linspace(1e6, 1e6 + 3, 300)
    frozen = db.Copula("gumbel", ("NO", "TF"))(0, 1e-9 * unit, mu, unit, 4, np.linspace(1, 5, 300))
    y = np.column_stack([0 * mu, mu + unit * np.linspace(-30, 30, 300)])
    assert_allclose(frozen.energy(y), frozen.margins[1].crps(y[:, 1]), rtol=0.002)


def test_counts_match_the_sum_over_their_table():
    frozen = db.Copula("clayton", ("PO", "BI"), 90)(2.0, 0.3, 1.5, bd2=4)
    cells = np.stack(np.meshgrid(np.arange(20.0), np.arange(5.0)), axis=-1).reshape(-1, 2)
    chances, distances = frozen.pmf(cells), np.linalg.norm(cells[:, None] - cells, axis=-1)
    expected = distances @ chances - chances @ distances @ chances / 2
    assert_allclose(frozen.energy(cells), expected, rtol=0.01)


def summed(cells, chances, y):
    """In the form without cancellation."""
    misses = np.linalg.norm(y[:, None] - cells, axis=-1)
    distances = np.linalg.norm(cells[:, None] - cells, axis=-1)
    return [chances @ (own[:, None] + own - distances) @ chances / 2 for own in misses]


def table(*sizes):
    return np.indices(sizes, float).reshape(len(sizes), -1).T


@pytest.mark.parametrize("rare", [1e-9, 0.002, 0.02, 0.3, 0.997])
def test_two_binary_responses_have_the_exact_sum(case, rare):
    frozen, cells = case.frozen(("BI", "BI"), (rare, min(rare, 0.2) / 3)), table(2, 2)
    assert_allclose(frozen.energy(cells), summed(cells, frozen.pmf(cells), cells), 1e-5)


@pytest.mark.parametrize("rare", [1e-6, 0.003, 0.05])
@pytest.mark.parametrize(("name", "rotation", "theta"), [("gaussian", 0, 0.8), ("joe", 90, 2)])
def test_long_rare_tails_match_the_sum_over_their_table(rare, name, rotation, theta):
    family = db.Copula(name, ("ZIP", "BI"), rotation)
    frozen, cells = family(12, 1 - rare, 1 - rare / 20, theta, bd2=10), table(40, 11)
    y = np.array([[0.0, 10], [0, 9], [7, 10]])
    errors = frozen.energy(y) / summed(cells, frozen.pmf(cells), y) - 1
    assert (np.abs(errors) < [0.005, 0.01, 0.01]).all()


@pytest.mark.parametrize("rare", [0.001, 0.05])
def test_a_constant_third_response_changes_nothing(rare):
    pair, cells = db.Copula("gaussian", ("BI", "PO"))(rare, 2 * rare, 0.6), table(2, 8)
    frozen = db.Copula("gaussian", ("NO", "BI", "PO"))(0, 1e-12, rare, 2 * rare, 0.6, 0.6, 0.375)
    found = frozen.energy(np.column_stack([np.zeros(len(cells)), cells]))
    assert_allclose(found, summed(cells, pair.pmf(cells), cells), 0.005)


@pytest.mark.parametrize("other", [("NO", 0, 1e-12), ("BI", 1e-30)])
def test_a_rare_claim_beside_a_constant_has_its_crps(other):
    zero = 1 - np.geomspace(1e-5, 0.4, 70)
    frozen = db.Copula("frank", ("ZAGA", other[0]))(500, 0.8, zero, *other[1:], 3)
    assert_allclose(frozen.energy([0, 0]), frozen.margins[0].crps(0), 0.005)


def test_each_row_has_its_own_dependence():
    theta, df = np.linspace(-0.99, 0.99, 200), np.geomspace(1, 1e9, 200)
    family = db.Copula("t", ("NO", "NO"))
    alone = [
        family(0, 1, 0, 1, *own).energy([1, 1]) for own in zip(theta[::20], df[::20], strict=True)
    ]
    assert_allclose(family(0, 1, 0, 1, theta, df).energy([1, 1])[::20], alone, rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("TF", (0, 1, [0.8, 3, 50, np.nan])),
        ("SEP3", (0, 1, [0.2, 1, 4, np.nan], 0.6)),
        ("GA", (1, [0.01, 1, 15, np.nan])),
        ("BE", (0.3, [0.05, 0.6, 0.98, np.nan])),
        ("GEV", (0, 1, [-0.9, 0, 0.8, np.nan])),
        ("ZAGA", (1, 0.7, [1e-9, 0.6, 1 - 1e-9, np.nan])),
        ("BEINF", (0.4, 0.3, [1e-3, 0.5, 30, np.nan], 0.4)),
        ("NBI", ([1e-4, 8, 1e7, np.nan], 2)),
        ("ZIP", ([0.5, 30, 1e4, np.nan], 0.3)),
        ("BB", (0.5, [0.01, 0.5, 20, np.nan], 300)),
    ],
)
def test_strata_have_the_margins_quantiles(name, parameters):
    frozen = db.family(name)(*parameters)
    exact, found = frozen.ppf(LEVELS[:, None]).T, stratum_quantiles(frozen)(slice(0, 4))
    assert_array_equal(np.isnan(found), np.isnan(exact))
    # Each misplaced quantile counts as it does in the CRPS.
    weights = LEVELS * (1 - LEVELS)
    spreads = np.abs(exact - np.median(exact, axis=1)[:, None]) @ weights
    assert ((np.abs(found - exact) @ weights)[:3] <= 0.005 * spreads[:3]).all()
