import numpy as np
import pandas as pd
import pytest

import distboost as db


@pytest.fixture(params=[db.BoostedSoftTrees, db.SoftTree], ids=lambda model: model.__name__)
def fit(request):
    """Fits each kind of soft tree in turn."""

    def run(data, formula="y ~ .", family="NO", *, seed=0, threads=1, **options):
        model = request.param.from_formula(formula, data, family, **options)
        return model.fit(seed=seed, threads=threads)

    return run


@pytest.fixture(scope="session")
def rmse():
    return lambda estimate, truth: float(np.sqrt(np.mean((np.asarray(estimate) - truth) ** 2)))


@pytest.fixture(scope="session")
def uniform():
    """A generator, and a frame of features x1, x2, ... between -1 and 1."""

    def draw(n, p, seed=0):
        rng = np.random.default_rng(seed)
        return rng, pd.DataFrame({f"x{j + 1}": rng.uniform(-1, 1, n) for j in range(p)})

    return draw
