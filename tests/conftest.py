import numpy as np
import pandas as pd
import pytest

import distboost as db


@pytest.fixture(scope="session")
def simulate():
    """Normal data: x1, x2 and g move the mean, x3 moves the scale, and x4 is noise."""

    def draw(n=400, seed=0):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.uniform(-1, 1, (n, 4)), columns=["x1", "x2", "x3", "x4"])
        data["g"] = rng.choice(["a", "b", "c"], n)
        mean = 3 + 2 * data.x1 + np.sin(3 * data.x2) + (data.g == "b")
        return data.assign(y=rng.normal(mean, np.exp(-0.5 + 0.7 * data.x3)))

    return draw


@pytest.fixture
def normal_data(simulate):
    return simulate()


@pytest.fixture(scope="session")
def normal_model(simulate):
    return db.BoostedGAMLSS.from_formula("y ~ x1 + bbs(x2) + x3 + x4 + g", simulate())


@pytest.fixture(scope="session")
def normal_fit(normal_model):
    return normal_model.fit(80)


@pytest.fixture(params=[db.BoostedGAMLSS, db.BoostedSoftTrees], ids=["additive", "trees"])
def booster(request):
    return request.param


@pytest.fixture(scope="session")
def summary_of():
    """A result's summary on one line."""
    return lambda result: " ".join(result.summary().as_text().split())
