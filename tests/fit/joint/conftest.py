import numpy as np
import pandas as pd
import pytest

import distboost as db

_MODEL_OPTIONS = ("weights", "groups", "context", "bd")


@pytest.fixture(scope="session")
def fit():
    """A joint fit on one thread. It takes the options of the model and of `fit` together."""

    def fit(formula, data, family="NO", **options):
        own = {name: options.pop(name) for name in _MODEL_OPTIONS if name in options}
        model = db.BoostedGAMLSS.from_formula(formula, data, family, **own)
        return model.fit(**{"threads": 1, "progress": False, **options})

    return fit


@pytest.fixture(scope="session")
def rmse():
    return lambda fitted, truth: float(np.sqrt(np.mean((np.asarray(fitted) - truth) ** 2)))


@pytest.fixture(scope="session")
def lattice():
    """The neighbours of a square map, whose regions are r0, r1 and so on, row by row."""

    def lattice(side):
        cells = np.arange(side * side).reshape(side, side)
        pairs = [*zip(cells[:, :-1].flat, cells[:, 1:].flat, strict=True)]
        pairs += zip(cells[:-1].flat, cells[1:].flat, strict=True)
        return [(f"r{a}", f"r{b}") for a, b in pairs]

    return lattice


@pytest.fixture(scope="session")
def mixed():
    """Columns of every type, and a response that depends on all of them and on interactions."""

    def draw(n=500, seed=0):
        rng = np.random.default_rng(seed)
        x, z, u = rng.uniform(-1, 1, (3, n))
        g, h, dose, clinic, region = (rng.integers(0, size, n) for size in (3, 2, 4, 25, 16))
        month = rng.integers(1, 13, n)
        mean = 2 + x + np.sin(3 * z) + x * z + x**2 + 0.7 * g * (1 + x) + h * (g - z) + 0.4 * dose
        mean += rng.normal(0, 0.7, 25)[clinic] + rng.normal(0, 0.7, 25)[clinic] * x
        mean += 0.4 * (region // 4) + np.cos(month * np.pi / 6)
        return pd.DataFrame({
            "x": x, "z": z, "u": u, "month": month.astype(float),
            "g": np.array(["a", "b", "c"])[g], "h": np.array(["no", "yes"])[h],
            "dose": pd.Categorical.from_codes(dose, ["none", "low", "mid", "high"], True),
            "clinic": [f"c{k}" for k in clinic], "region": [f"r{k}" for k in region],
            "y": rng.normal(mean, np.exp(-0.5 + 0.5 * u)),
        })  # fmt: skip

    return draw
