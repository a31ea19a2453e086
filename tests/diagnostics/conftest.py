import numpy as np
import pandas as pd
import pytest

import distboost as db


@pytest.fixture(scope="package")
def pairs():
    """Normal responses whose correlation grows with x."""
    rng = np.random.default_rng(1)
    x, g = rng.uniform(-1, 1, 1500), rng.choice(["p", "q"], 1500)
    rho, (u, v) = np.tanh(0.6 + 0.5 * x), rng.standard_normal((2, 1500))
    second = 2 * (rho * u + np.sqrt(1 - rho**2) * v)
    return pd.DataFrame({"a": x + u, "b": (g == "q") + second, "x": x, "g": g})


@pytest.fixture(scope="package")
def pair_fit(pairs):
    family = db.Copula("gaussian", margins=("NO", "NO"))
    return db.BoostedGAMLSS.from_formula("a + b ~ x + g", pairs, family=family).fit(80)
