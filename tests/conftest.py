import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import distboost as db
from distboost.formula import read_model
from distboost.terms.registry import BASE_LEARNERS, FEATURES

plt.switch_backend("agg")
# The same examples in every run, however busy the machine is.
settings.register_profile(
    "same",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("same")


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """Its idle threads spin, and would take the cores from the other test processes."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def client():
    """Of a real cluster: two worker processes on loopback."""
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    # Even with no dashboard the scheduler serves HTTP, by default on a fixed port.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, dashboard_address=None) as cluster, Client(cluster) as client:
        yield client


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


@pytest.fixture(scope="session")
def joint_fit(normal_model):
    return normal_model.fit()


@pytest.fixture(params=["joint_fit", "normal_fit"], ids=["joint", "small steps"])
def additive_fit(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=[db.BoostedGAMLSS, db.BoostedSoftTrees], ids=["additive", "trees"])
def booster(request):
    return request.param


@pytest.fixture(scope="session")
def summary_of():
    """A result's summary on one line."""
    return lambda result: " ".join(result.summary().as_text().split())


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
    def read(formula, data=table, family="NO", trees=False, **options):
        family = db.family(family) if isinstance(family, str) else family
        return read_model(formula, data, family, FEATURES if trees else BASE_LEARNERS, **options)

    return read


@pytest.fixture(scope="session")
def only_term(read):
    """The term of a right side, and its learner."""

    def only_term(right, *data, **options):
        rows = read(f"y ~ {right}", *data, **options)
        (term,) = rows.spec.terms
        return term, term.learner(rows.frame)

    return only_term
