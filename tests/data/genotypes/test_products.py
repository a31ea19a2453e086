import os

import numpy as np
import pytest

from distboost.data.genotypes.fileset import Fileset
from distboost.data.genotypes.products import Genotypes


def simulated(n, p, missing=0.05):
    rng = np.random.default_rng(n + p)
    calls = rng.binomial(2, rng.uniform(0, 1, p), (n, p)).astype(np.int8)
    calls[rng.uniform(size=(n, p)) < missing] = -127
    calls[:, 0], calls[:, -1] = 2, -127
    return rng, calls


def centred(calls, means):
    return np.where(calls < 0, 0.0, calls - means)


@pytest.mark.parametrize(("n", "p", "columns"), [(1, 2, 1), (131, 35, 7), (4503, 300, 3)])
@pytest.mark.parametrize("missing", [0.0, 0.005, 0.3])
def test_products_are_those_of_the_decoded_matrix(n, p, columns, missing):
    rng, calls = simulated(n, p, missing)
    genotypes, weights = Genotypes.of_columns(list(calls.T)), rng.uniform(0.1, 3, n)
    means = genotypes.means(weights)
    expected = np.ma.average(np.ma.masked_less(calls, 0), axis=0, weights=weights).filled(0)
    np.testing.assert_allclose(means, expected, atol=1e-10)
    x, values = centred(calls, means), rng.normal(size=(n, columns))
    slopes = rng.normal(size=(p, columns))
    np.testing.assert_allclose(genotypes.sums(values, means), x.T @ values, atol=1e-6)
    np.testing.assert_allclose(genotypes.squares(values, means), (x**2).T @ values, atol=1e-6)
    np.testing.assert_allclose(genotypes.times(slopes, means), x @ slopes, atol=1e-11)


@pytest.mark.parametrize("value", [1.0, -1.0, -32384 / 32512])
def test_the_largest_digits_do_not_overflow(value):
    genotypes, values = Genotypes.of_columns([np.full(9000, 2, np.int8)]), np.full((9000, 1), value)
    values[0] = 1.0
    assert genotypes.sums(values, np.zeros(1), bits=16) == pytest.approx(2 * values.sum())


def test_filesets_give_one_matrix_for_any_rows_variants_and_threads(write):
    rng, calls = simulated(4200, 400)
    lines = [f"1 rs{j} 0 {j + 1} A G" for j in range(400)]
    files = Fileset([write(calls.T[own], lines[own]) for own in (slice(150), slice(150, None))])
    rows, variants = rng.integers(4200, size=5000), rng.permutation(400)[:370]
    whole = files.genotypes(np.arange(4200), files.included)
    genotypes, own = whole.take(rows).select(variants), calls[rows][:, variants]
    genotypes.swapped[::3], own[:, ::3] = True, np.where(own < 0, own, 2 - own)[:, ::3]
    means, values = rng.uniform(0, 2, 370), rng.normal(size=(5000, 2))
    x = centred(own, means)
    for method, factor, expected in (
        (genotypes.sums, values, x.T @ values),
        (genotypes.squares, values, (x**2).T @ values),
        (genotypes.times, values[:370], x @ values[:370]),
    ):
        found = method(factor, means)
        np.testing.assert_allclose(found, expected, atol=1e-5)
        np.testing.assert_array_equal(method(factor, means, threads=3), found)


def test_a_file_that_is_cut_in_the_middle_of_a_pass_is_named(write, monkeypatch):
    _, calls = simulated(50, 20)
    bed = write(calls.T, [f"1 rs{j} 0 {j + 1} A G" for j in range(20)]).with_suffix(".bed")
    genotypes = Fileset(bed).genotypes(np.arange(50), np.arange(20))
    (store,) = genotypes.stores
    codes = store.codes
    monkeypatch.setattr(store, "codes", lambda lines: os.truncate(bed, 100) or codes(lines))
    with pytest.raises(OSError, match=rf"{bed.name} was truncated from 263 to 100 bytes"):
        genotypes.means(np.ones(50))
