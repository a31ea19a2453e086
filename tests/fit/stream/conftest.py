import numpy as np
import pandas as pd
import pytest

from distboost.data import batches, stores
from distboost.fit.stream import data as stream
from distboost.fit.stream import needs


@pytest.fixture(autouse=True)
def _small_memory(monkeypatch):
    """So that a few thousand rows are too many to hold, and make several parts."""
    monkeypatch.setattr(stream, "_MOST_PART_ROWS", 2000)
    monkeypatch.setattr(stores, "_MOST_HELD_BYTES", 0)
    monkeypatch.setattr(batches, "_MOST_BATCH_ROWS", 1100)


@pytest.fixture
def histograms(monkeypatch):
    """So that a continuous column has too many values to be tallied one by one."""
    monkeypatch.setattr(needs, "_MOST_BINS", 256)


@pytest.fixture(scope="session")
def cohort():
    """Sorted, so that no part is like another."""
    rng, n = np.random.default_rng(0), 3000
    data = pd.DataFrame({
        "x": np.sort(rng.normal(size=n)), "z": rng.uniform(1, 2, n),
        "age": rng.integers(20, 30, n), "u": rng.integers(0, 200, n) / 200,
        "g": rng.choice(["a", "b", "c"], n), "h": rng.choice(["no", "yes"], n),
        "site": np.sort(rng.integers(0, 100, n)), "w": rng.integers(0, 4, n),
        "survey": rng.uniform(10, 90, n),
    })  # fmt: skip
    mean = data.x + np.sin(5 * data.u) + 0.5 * (data.g == "b") + (data.age - 25) ** 2 / 20
    mean += rng.normal(0, 0.5, 100)[data.site]
    noise = rng.normal(size=n)
    time = np.exp(0.5 * data.x + 0.5 * noise)
    return data.assign(
        y=mean + np.exp(0.3 * data.z) * noise,
        y2=np.exp(0.2 * data.x + 0.3 * noise + 0.3 * rng.normal(size=n)),
        visits=rng.poisson(data.z * np.exp(0.3 * mean) * rng.gamma(3, 1 / 3, n)),
        ill=(mean + rng.logistic(size=n) > 1).astype(int),
        time=np.minimum(time, 2.0),
        died=(time < 2).astype(int),
        grade=pd.cut(mean + rng.logistic(size=n), [-99, -1, 0.5, 2, 99], labels=list("pqrs")),
    )


@pytest.fixture
def written(tmp_path):
    def write(data, name="rows.parquet"):
        data.to_parquet(tmp_path / name)
        return tmp_path / name

    return write
