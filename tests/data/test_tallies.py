"""A column's tally, against NumPy on all its values."""

import numpy as np
import pytest

from distboost.data import Numbers
from distboost.data.tallies import Tally

RNG = np.random.default_rng(0)
COLUMNS = {
    "normal": RNG.normal(size=20_000),
    "instants": 1.7e9 + RNG.uniform(0, 1000, 20_000),
    "counts": RNG.negative_binomial(1, 1e-4, 20_000),
    "zeros": RNG.lognormal(0, 3, 20_000) * (RNG.random(20_000) < 0.6),
}


def tally_of(parts, weights=None):
    first, *others = (
        Tally.of(Numbers(own), 512, weights and weights[i]) for i, own in enumerate(parts)
    )
    return sum(others, first)


@pytest.mark.parametrize("name", COLUMNS)
def test_it_has_the_columns_distribution_whatever_the_partition(name):
    values = np.sort(COLUMNS[name])
    spread = tally_of(np.split(COLUMNS[name], 4)).spread(1001, by_rows=True).values
    other = tally_of(np.split(values, [3, 100, 15_000])).spread(1001, by_rows=True).values
    np.testing.assert_array_equal(spread, other)
    assert spread.dtype == values.dtype
    np.testing.assert_array_equal(spread[np.r_[:6, -6:0]], values[np.r_[:6, -6:0]])
    ranks = np.linspace(0, len(values), 1001)[6:-6]
    assert (values.searchsorted(spread[6:-6]) <= ranks + 40).all()
    assert (values.searchsorted(spread[6:-6], side="right") >= ranks - 40).all()


def test_few_values_are_all_kept_however_rare():
    values = np.append(np.random.default_rng(1).integers(0, 300, 20_000), [150.5, *[999.0] * 7])
    spread = tally_of(np.split(values, 4)).spread(700, by_rows=True).values
    np.testing.assert_array_equal(np.unique(spread), np.unique(values))
    assert (len(spread), np.count_nonzero(spread == 999)) == (700, 6)


def test_weights_do_not_name_their_rows_but_the_mean_is_exact():
    values, weights = COLUMNS["normal"][:400], np.random.default_rng(1).uniform(10, 90, 400)
    tally = tally_of(np.split(values, 2), np.split(weights, 2))
    assert len(np.unique(tally.weights)) < 30
    assert tally.mean == pytest.approx(np.average(values, weights=weights), rel=1e-12)
