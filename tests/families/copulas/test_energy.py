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
