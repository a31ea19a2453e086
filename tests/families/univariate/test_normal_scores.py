import numpy as np
from scipy import stats

from distboost.diagnostics.calibration import normal_scores, randomised_tails


def test_residuals_of_a_familys_own_draws_are_standard_normal(family, ordinary):
    distribution = ordinary(family, 1500)
    y = distribution.rvs(random_state=1)
    residuals = normal_scores(*randomised_tails(distribution, y, seed=0))
    assert np.isfinite(residuals).all()
    assert stats.kstest(residuals, "norm").pvalue > 1e-3
