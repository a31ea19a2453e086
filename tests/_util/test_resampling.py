import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from distributed import WorkerPlugin
from joblib import Parallel, delayed, parallel_config

import distboost as db
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, thread_count


@pytest.fixture(params=["loky", "dask"])
def workers(request):
    if request.param == "dask":
        request.getfixturevalue("client")
    return partial(parallel_config, request.param, n_jobs=2)


def analyse(data, **options):
    """Every kind of resampling."""
    model = db.BoostedGAMLSS.from_formula("y ~ x1 + bbs(x2) + x3 + x4 + g", data)
    result = model.fit(cv=4, seed=1, **options)
    return [
        result.held_out_risk,
        result.params,
        model.stability_selection(q=5, cutoff=0.9, n=12, **options).frequencies,
        result.bootstrap(8, **options).params,
        result.deselection_path(cv=3, **options).held_out_risk,
        db.compare("y ~ .", data, ["NO", "LO"], cv=2, **options),
    ]


@pytest.fixture(scope="module")
def in_one_thread(simulate):
    return analyse(simulate(), threads=1)


def assert_same(outcomes, expected):
    for outcome, own in zip(outcomes, expected, strict=True):
        np.testing.assert_array_equal(outcome, own)


def test_threads_give_the_same_answers(normal_data, in_one_thread, monkeypatch):
    monkeypatch.setattr("distboost._util.resampling._LEAST_PARALLEL_SECONDS", 0)
    assert_same(analyse(normal_data, threads=2), in_one_thread)


def test_worker_processes_give_the_same_answers(normal_data, in_one_thread, workers):
    with workers():
        assert_same(analyse(normal_data), in_one_thread)


def test_a_family_made_of_a_lambda_reaches_the_workers(normal_data, workers):
    family = db.CustomFamily(lambda y, mu: -0.5 * (y - mu) ** 2, {"mu": "identity"})
    model = db.BoostedGAMLSS.from_formula("y ~ x1 + x2", normal_data, family)
    expected = model.fit(5, cv=2).held_out_risk
    with workers():
        np.testing.assert_array_equal(model.fit(5, cv=2).held_out_risk, expected)


def test_a_worker_gets_the_design_once_and_uses_one_thread(workers, tmp_path):
    log = str(tmp_path / "arrivals")

    def arrive():
        with open(log, "a") as file:
            print(os.getpid(), file=file)

    class Design:
        def __reduce__(self):
            return arrive, ()

    def task(shared, item, threads, tick):
        return os.getpid(), threads

    with workers(), Resampler(Design(), "", "fold", Job(2, False)) as resampler:
        outcomes = [own for _ in range(3) for own in resampler.map(task, range(10), 1.0)]
    arrivals = list(map(int, Path(log).read_text().split()))
    for worker, threads in outcomes:
        assert worker != os.getpid()
        assert (arrivals.count(worker), threads) == (1, 1)


def test_a_failure_in_a_worker_is_named(workers):
    def task(shared, item, threads, tick):
        return 1 / item

    with (
        workers(),
        Resampler(None, "", "fold", Job(2, False)) as resampler,
        pytest.raises(db.ResampleError, match=r"1 of 3 folds failed \(fold 2\)"),
    ):
        resampler.map(task, [1, 0, 2], 1.0)


@pytest.mark.parametrize("count", [2, 3, 9])
def test_threads_are_shared_out_among_resamples(count):
    with Resampler(None, "", "fold", Job(2, False)) as resampler:
        assert (
            resampler.map(lambda _, item, threads, tick: threads, range(count), 1.0) == [1] * count
        )


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_fit_inside_the_users_own_workers_takes_one_thread(backend):
    outside = thread_count(None)
    with parallel_config(backend, n_jobs=2):
        assert thread_count(None) == min(outside, 2)
        assert Parallel()(delayed(thread_count)(None) for _ in range(2)) == [1, 1]


@pytest.mark.parametrize("error", [KeyError, OSError])
def test_a_worker_that_comes_or_goes_as_the_job_ends_costs_nothing(client, monkeypatch, error):
    unregister = client.unregister_worker_plugin

    def failing(name):
        unregister(name)
        raise error(name)

    monkeypatch.setattr(client, "unregister_worker_plugin", failing)
    with parallel_config("dask"), Resampler(5, "", "fold", Job(2, False)) as resampler:
        assert resampler.map(lambda shared, item, *_: shared + item, [1, 2], 1.0) == [6, 7]


def test_the_loss_of_a_worker_changes_nothing(normal_data, in_one_thread, client, tmp_path):
    mark = str(tmp_path / "lost")

    class Crash(WorkerPlugin):
        """The first worker to start a third task ends its own process, with the task unfinished."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 3 and not os.path.exists(mark):
                os.mkdir(mark)
                os._exit(1)

    before = set(client.run(os.getpid).values())
    client.register_plugin(Crash(), name="crash")
    with parallel_config("dask"):
        assert_same(analyse(normal_data), in_one_thread)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    held = client.run(lambda dask_worker: [n for n in dask_worker.plugins if "distboost" in n])
    assert list(held.values()) == [[], []]
