"""The default number of threads, progress bars, and the temporary folder."""

import errno
import io
import sys
import tempfile

import pytest
from joblib import parallel_config
from threadpoolctl import threadpool_limits

import distboost as db
from distboost._util import runtime
from distboost._util.runtime import Job, thread_count
from distboost.fit.stream import data as stream


@pytest.fixture
def _sixteen_cores(monkeypatch):
    monkeypatch.setattr(runtime, "cpu_count", lambda: 16)
    monkeypatch.setattr(runtime._CorePool, "limit", 16)
    for name in (*runtime.LIMIT_VARIABLES, "MALLOC_TRIM_THRESHOLD_"):
        monkeypatch.delenv(name, raising=False)


pytestmark = pytest.mark.usefixtures("_sixteen_cores")


@pytest.mark.parametrize(
    ("variables", "right"),
    [
        ({}, 16),
        ({"OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"SLURM_CPUS_PER_TASK": "6"}, 6),
        ({"SLURM_CPUS_PER_TASK": "6", "OMP_NUM_THREADS": "8"}, 6),
        ({"NSLOTS": "2"}, 2),
        ({"OMP_NUM_THREADS": "64"}, 16),
        *(({"OMP_NUM_THREADS": text}, 16) for text in ("", "0", "-1", "many")),
    ],
)
def test_the_default_obeys_the_environment(monkeypatch, variables, right):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert thread_count(None) == thread_count(-1) == right
    assert thread_count(-2) == right - 1
    assert thread_count(8) == 8


@pytest.mark.parametrize(
    ("setting", "right"),
    [
        (lambda: threadpool_limits(3), 3),
        (lambda: threadpool_limits(3, "openmp"), 3),
        (lambda: threadpool_limits(1, "blas"), 16),
        (lambda: parallel_config(n_jobs=5), 5),
        (lambda: parallel_config("threading", n_jobs=-3), 14),
        (lambda: parallel_config("sequential"), 1),
    ],
)
def test_the_default_obeys_the_libraries(setting, right):
    with setting():
        assert Job(None, False).threads == right
    assert Job(None, False).threads == 16


def test_minus_one_fits_as_the_default_does(normal_model, normal_fit):
    assert normal_model.fit(80, threads=-1).params.equals(normal_fit.params)
    with pytest.raises(ValueError, match="threads must be"):
        normal_model.fit(80, threads=0)


@pytest.mark.parametrize(
    ("progress", "is_terminal", "is_shown"),
    [("auto", False, False), ("auto", True, True), (True, False, True), (False, True, False)],
)
def test_a_bar_stays_out_of_a_log(normal_model, monkeypatch, progress, is_terminal, is_shown):
    output = io.StringIO()
    output.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", output)
    monkeypatch.setattr(runtime, "_QUIET_SECONDS", 0.0)
    normal_model.fit(5, progress=progress)
    assert bool(output.getvalue()) == is_shown


def test_a_full_temporary_folder_is_named(normal_data, tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    normal_data.to_parquet(tmp_path / "file")
    monkeypatch.setattr(stream, "_MOST_PART_ROWS", 200)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(OSError, match="TMPDIR") as caught:
        db.BoostedSoftTrees.from_formula("y ~ .", tmp_path / "file").fit(1)
    assert caught.value.errno == errno.ENOSPC
    assert str(tmp_path) in str(caught.value)
