"""Many weak lines get their posterior means, under a prior that is learnt from all of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import lasso_path

import distboost as db


def _simulated(n_effects, heritability, seed=0, n=1500, p=600):
    rng = np.random.default_rng(seed)
    x = rng.binomial(2, 0.3, (n, p)).astype(np.int8)
    slopes = np.zeros(p)
    slopes[:n_effects] = rng.laplace(size=n_effects)
    slopes *= np.sqrt(heritability) / (x @ slopes).std()
    y = x @ slopes + rng.normal(0, np.sqrt(1 - heritability), n)
    return pd.DataFrame(x).add_prefix("x").assign(y=y), slopes


def _fitted(data):
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ ."}, data).fit()
    return result.params[[f"mu-{name}" for name in data.columns[:-1]]].to_numpy()


@pytest.mark.parametrize(("n_effects", "heritability"), [(60, 0.3), (150, 0.5)])
def test_the_slopes_beat_those_of_the_lasso_at_its_best(n_effects, heritability):
    data, slopes = _simulated(n_effects, heritability)
    centred = (data - data.mean()).to_numpy()
    path = lasso_path(centred[:, :-1], centred[:, -1], alphas=np.geomspace(0.06, 0.006, 15))[1]
    least = np.square(path.T - slopes).sum(axis=1).min()
    assert np.square(_fitted(data) - slopes).sum() < least


def test_a_few_clear_effects_bring_in_no_weak_lines():
    data, _ = _simulated(3, 0.4)
    assert np.count_nonzero(_fitted(data)[3:]) <= 1


@pytest.mark.parametrize(("n_effects", "seed"), [(0, 1), (15, 0), (15, 3)])
def test_a_sparse_truth_among_more_columns_than_rows_stays_sparse(n_effects, seed):
    rng = np.random.default_rng(seed)
    x, slopes = rng.normal(size=(1400, 2000))[:400], np.zeros(2000)
    places = rng.choice(2000, n_effects, replace=False)
    slopes[places] = 0.33 * rng.choice([-1, 1], n_effects)
    fitted = _fitted(pd.DataFrame(x).add_prefix("x").assign(y=x @ slopes + rng.normal(size=400)))
    assert fitted[places].all()
    assert np.count_nonzero(fitted) <= n_effects + 2
