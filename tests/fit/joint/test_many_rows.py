"""The short cuts that a fit takes on very many rows must not show."""

import numpy as np
import pandas as pd
import pytest

import distboost as db


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 110_000
    data = pd.DataFrame(rng.uniform(size=(n, 2)), columns=["a", "b"])
    noise = np.exp(np.sin(4 * data.b) + data.a**2) * rng.normal(size=n)
    data["y"] = np.sin(5 * data.a) + data.b**2 + noise
    return data.assign(g=np.where(data.index == 0, "lone", "rest"))


def test_smooths_end_where_their_scores_vanish(rows):
    """A kept smooth's line has no penalty, and the leverages are too small to count."""
    formula = "y ~ keep(bbs(a, knots=22)) + keep(bbs(b, knots=22))"
    result = db.BoostedGAMLSS.from_formula(formula, rows).fit()
    mu, sigma = result.predict(which="params").to_numpy().T
    z, lines = (rows.y.to_numpy() - mu) / sigma, rows[["a", "b"]].to_numpy() - 0.5
    for scores in (z / sigma, z**2 - 1):
        assert (np.abs(scores @ lines) < 0.05 * np.sqrt(scores**2 @ lines**2)).all()


def test_a_level_of_one_row_does_not_lose_its_scale(rows):
    result = db.BoostedGAMLSS.from_formula("y ~ bbs(a) + bbs(b) + keep(g)", rows).fit()
    assert result.predict(rows[:1], "params").sigma.item() > 0.1
