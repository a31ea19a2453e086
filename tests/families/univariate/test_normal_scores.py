import numpy as np
from scipy import stats

from distboost.diagnostics.residuals import normal_scores, split_tails
from distboost.families.observed import Observed


def test_residuals_of_a_familys_own_draws_are_standard_normal(family, ordinary):
    distribution = ordinary(family, 1500)
    y = distribution.rvs(random_state=1)
    shares = np.random.default_rng(0).spawn(1)[0].random(len(y))
    residuals = normal_scores(*split_tails(distribution, Observed.of(y), shares))
    assert np.isfinite(residuals).all()
    assert stats.kstest(residuals, "norm").pvalue > 1e-3
