"""Thread counts and progress bars, as every long job sets them up."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, Literal

import threadpoolctl
from joblib import cpu_count
from joblib.parallel import SequentialBackend, get_active_backend
from tqdm.auto import tqdm

from distboost import _core
from distboost._util.arguments import whole_number

Progress = bool | Literal["auto"]
#: Is told how many steps were taken, and may raise an error to end the work.
Tick = Callable[[int], object] | None

#: With ``progress="auto"``, a job shows its bar once it has run this many seconds.
_QUIET_SECONDS = 2.0
#: OpenMP's limits, and the cores that Slurm, Grid Engine, Torque, PBS and LSF gave to the job.
LIMIT_VARIABLES = (
    "OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "SLURM_CPUS_PER_TASK", "NSLOTS", "PBS_NUM_PPN", "NCPUS",
    "LSB_DJOB_NUMPROC",
)  # fmt: skip
_SET_AT_IMPORT = set(LIMIT_VARIABLES) & set(os.environ)


class _CorePool(threadpoolctl.LibController):
    """Shows the core to threadpoolctl, so that ``threadpool_limits`` reaches it."""

    # Whoever limits OpenMP means the threads of compiled loops, which these are.
    user_api, internal_api = "openmp", "distboost"
    filename_prefixes = (f"_core_{_core.BUILD}",)
    check_symbols = tuple(f"PyInit_{prefix}" for prefix in filename_prefixes)
    limit = os.cpu_count() or 1

    def get_num_threads(self) -> int:
        return _CorePool.limit

    def set_num_threads(self, num_threads: int) -> None:
        _CorePool.limit = num_threads

    def get_version(self) -> None:
        return None


threadpoolctl.register(_CorePool)


def thread_count(threads: int | None) -> int:
    """The threads to use: as asked, up to the cores that this process may run on.

    None and -1 take as many as the user's other settings allow, -2 one fewer, and so on.
    """
    if threads is None:
        threads = -1
    if isinstance(threads, Real) and threads < 0 and threads % 1 == 0:
        return max(min(_limits()) + 1 + int(threads), 1)
    # Counting the cores reads several files.
    return (
        1 if (asked := whole_number("threads", threads, least=1)) == 1 else min(asked, cpu_count())
    )


def _limits() -> Iterator[int]:
    yield (cores := cpu_count())
    yield _CorePool.limit
    for name in set(LIMIT_VARIABLES) - _left_by_dask():
        # OpenMP takes a list, with a count for each level of nesting.
        count = os.environ.get(name, "").partition(",")[0].strip()
        if count.isdecimal() and int(count) > 0:
            yield int(count)
    backend, jobs = get_active_backend()
    # In a joblib worker, as in scikit-learn's n_jobs, the other workers have the other cores.
    if backend.nesting_level or isinstance(backend, SequentialBackend):
        yield 1
    if jobs:
        yield jobs if jobs > 0 else cores + 1 + jobs


def _left_by_dask() -> set[str]:
    """A local cluster sets variables for its workers, and leaves them in the caller's process."""
    if "distributed" not in sys.modules:
        return set()
    own = sys.modules["dask"].config.get("distributed.nanny.pre-spawn-environ", {})
    if not own.keys() <= os.environ.keys():
        return set()
    return {name for name, value in own.items() if os.environ[name] == str(value)} - _SET_AT_IMPORT


def _is_watched() -> bool:
    """Whether a bar would go to a terminal or a notebook, and not into a log."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return is_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


class Job:
    """The threads, the progress bars and the path of the checkpoint that a user asked for."""

    def __init__(self, threads: int | None, progress: Progress, checkpoint: Any = None) -> None:
        if progress not in (True, False, "auto"):
            raise ValueError(f'progress must be True, False or "auto", not {progress!r}')
        self.threads, self._progress = thread_count(threads), progress
        #: Within a fit that has opened it, its `Journal`.
        self.checkpoint = checkpoint

    def bar(self, title: str, total: int | None, unit: str) -> tqdm:
        """A bar to use as a context manager. Pass its ``update`` to the core."""
        delay, hidden = 0.0, not self._progress
        if self._progress == "auto":
            delay, hidden = _QUIET_SECONDS, not _is_watched()
        return tqdm(desc=title, total=total, unit=unit, delay=delay, disable=hidden, leave=False)
