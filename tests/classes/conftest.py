"""Rows with an ordered and an unordered response, whose truth is known."""

import numpy as np
import pandas as pd
import pytest

GRADES = ["none", "mild", "moderate", "severe"]
MODES = ["bus", "car", "rail", "walk"]


def _rows(n, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "noise"])
    data["site"] = rng.choice(["a", "b", "c"], n)
    latent = 1.2 * data.x - 0.7 * (data.site == "b") + rng.logistic(size=n)
    data["score"] = np.digitize(latent, [-1.0, 0.3, 1.8]) + 1
    data["grade"] = pd.Categorical.from_codes(data.score - 1, GRADES, ordered=True)
    utilities = np.column_stack([data.x, 0 * data.x + 0.4, data.z, 0 * data.x])
    data["mode"] = np.array(MODES)[(utilities + rng.gumbel(size=(n, 4))).argmax(axis=1)]
    return data


@pytest.fixture(scope="session")
def make_rows():
    return _rows


@pytest.fixture(scope="session")
def rows():
    return _rows(600)
