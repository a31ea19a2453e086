from fractions import Fraction

import numpy as np

from distboost._util.sums import exact_squares, exact_sum


def test_exact_sums_are_those_of_fractions():
    rng = np.random.default_rng(0)
    values = rng.normal(size=500) * 10.0 ** rng.choice([-100, -3, 0, 9, 100], 500)
    assert exact_squares(values) == sum(Fraction(value) ** 2 for value in values)
    values = np.append(values, [5e-324, 0.0, -1e280])
    assert exact_sum(values) == sum(map(Fraction, values))
    assert exact_sum(values[:0]) == 0
    assert exact_sum(np.append(values, np.inf)) == np.inf
