"""Copula models on rows that are extreme, or that the copula does not suit."""

import numpy as np
import pandas as pd
import pytest

import distboost as db


@pytest.mark.parametrize("copula", ["gaussian", "clayton", "gumbel"])
@pytest.mark.parametrize("noise", [0.01, 1000], ids=["tight", "independent"])
def test_a_copula_survives_extreme_rows_and_dependence(booster, copula, noise):
    rng = np.random.default_rng(0)
    x, shared, own = rng.normal(size=(3, 500))
    data = pd.DataFrame({"x": x, "a": np.exp(shared)})
    data["b"] = np.exp((shared + noise * own) / np.hypot(1, noise))
    # So far out that both margins' probabilities round to 1.
    data.loc[0, ["a", "b"]] = 1e12
    result = booster.from_formula("a + b ~ x", data, db.Copula(copula, ("LOGNO", "LOGNO"))).fit(10)
    assert np.isfinite(result.risk).all()
    assert np.isfinite(result.get_distribution().logpdf(data[["a", "b"]].to_numpy())).all()
    assert (np.median(result.get_distribution().kendall_tau()) > 0.9) == (noise < 1)


def test_a_copula_of_the_wrong_sign_says_so_and_names_its_rotation(booster, summary_of):
    y = db.Copula("gaussian", ("NO", "NO"))(0, 1, 0, 1, -0.7).rvs(300, random_state=0)
    data = {"a": y[:, 0], "b": y[:, 1], "x": np.linspace(0, 1, 300)}
    with pytest.warns(UserWarning, match="rotation=90"):
        plain, rotated = (
            booster.from_formula("a + b ~ x", data, db.Copula("clayton", ("NO", "NO"), turn)).fit(5)
            for turn in (0, 90)
        )
    assert "rotation=90" in summary_of(plain)
    assert rotated.get_distribution().kendall_tau().max() < -0.3
