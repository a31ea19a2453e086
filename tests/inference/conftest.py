import numpy as np
import pandas as pd
import pytest

import distboost as db


@pytest.fixture(scope="session")
def cohort():
    """Rows at 25 sites that differ. x moves the mean and the scale of y, and z bends its mean."""
    rng = np.random.default_rng(0)
    n = 300
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.uniform(-2, 2, n)})
    data["g"], data["site"] = rng.choice(list("abc"), n), rng.integers(25, size=n)
    eta = 0.4 * data.x + 0.3 * (data.g == "b") + rng.normal(0, 0.4, 25)[data.site]
    data["y"] = eta + np.sin(2 * data.z) + rng.normal(size=n) * np.exp(0.3 * data.x)
    return data.assign(event=1 * (rng.logistic(size=n) < eta), count=rng.poisson(np.exp(eta)))


@pytest.fixture(scope="session")
def unselected():
    """Fits a formula for the first parameter with select=False."""

    def fit(formula, data, family="NO", weights=None, groups=None, **options):
        formula = {"mu": formula} if isinstance(formula, str) else formula
        model = db.BoostedGAMLSS.from_formula(formula, data, family, weights, groups=groups)
        return model.fit(select=False, **options)

    return fit


@pytest.fixture(scope="session")
def in_our_names():
    def rename(values):
        names = values.index.str.replace("Intercept", "1").str.replace("[T.", "[", regex=False)
        return values.set_axis("mu-" + names)

    return rename
