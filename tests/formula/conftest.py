import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost.formula import read_model


@pytest.fixture(scope="session")
def table():
    """Shared by all tests, which must not change it."""
    rng = np.random.default_rng(0)
    n = 120
    return pd.DataFrame({
        "y": rng.normal(size=n), "x": rng.uniform(1, 3, n), "z": rng.normal(size=n),
        "k": rng.integers(1, 4, n), "g": rng.choice(["b", "a", "c"], n),
        "h": rng.choice(["no", "yes"], n),
        "dose": pd.Categorical(rng.choice(["low", "mid", "high"], n), ["low", "mid", "high"], True),
    })  # fmt: skip


@pytest.fixture(scope="session")
def read(table):
    def read(formula, data=table, family="NO", **options):
        family = db.family(family) if isinstance(family, str) else family
        return read_model(formula, data, family, **options)

    return read


@pytest.fixture(scope="session")
def only_term(read):
    """The term of a right side, and its learner."""

    def only_term(right, *data, **options):
        rows = read(f"y ~ {right}", *data, **options)
        (term,) = rows.spec.terms
        return term, term.learner(rows.frame)

    return only_term
