"""One distribution's CRPS at many responses is that of each on its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import distboost as db
from distboost.families.shared_crps import shared_crps


@pytest.mark.parametrize(
    ("name", "parameters", "far"),
    [
        ("TF", (1e6, 2, 0.8), [-1e15, -1e14, 1e12]),
        ("GA", (1e-9, 4), [0, 1]),
        ("ZAGA", (2, 0.5, 0.4), [1e9]),
        ("BEINF", (0.6, 0.8, 0.01, 0.01), [1 - 1e-16]),
        ("GPD", (1, -0.7), [2, 3]),
        ("NBI", (5, 0.5), [900]),
    ],
)
def test_steps_between_the_responses_lose_nothing(name, parameters, far):
    distribution = db.family(name)(*parameters)
    y = np.append(distribution.rvs(3000, 0), far)
    assert_allclose(shared_crps(distribution, y), distribution.crps(y), rtol=1e-7)
