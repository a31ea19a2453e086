"""A term is not chosen for its flexibility alone."""

import numpy as np
import pandas as pd

import distboost as db


def test_a_noise_factor_of_many_levels_does_not_beat_a_weak_line(booster):
    # Trees pay for the shape of a gate too, so they need more evidence of a line.
    slope, mstop = (0.17, 1) if booster is db.BoostedGAMLSS else (0.3, None)
    wins = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"x": rng.normal(size=600), "g": rng.integers(0, 30, 600)})
        data["y"] = slope * data.x + rng.normal(size=600)
        result = booster.from_formula({"mu": "y ~ x + C(g)"}, data).fit(mstop)
        wins += result.importance().term.tolist()[:1] == ["x"]
    assert wins >= 9
