"""Runs one task for each resample, on whichever joblib backend is active."""

from __future__ import annotations

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar
from uuid import uuid4

from joblib import Parallel, delayed, parallel_config, wrap_non_picklable_objects
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend

from distboost._util.runtime import Job, Tick
from distboost._util.temporary import temporary_space

#: Gives the object in a worker.
Fetch = Callable[[], Any]

#: joblib runs tasks in the caller's process while the cluster is down to one thread.
_in_caller: dict[str, Any] = {}
Shared = TypeVar("Shared")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Task = Callable[[Shared, Item, int, Tick], Outcome]
#: joblib polls for results every 10 ms, so a shorter job is quicker on the calling thread.
_LEAST_PARALLEL_SECONDS = 0.05
_MOST_NAMED = 20


@contextmanager
def _share(value: Any, backend: Any) -> Iterator[Fetch]:
    """Gets a large object to each worker process once, however many tasks use it."""
    if type(backend).__name__ == "DaskDistributedBackend":
        with _share_on_cluster(value, backend.client) as fetch:
            yield fetch
    elif isinstance(backend, LokyBackend | MultiprocessingBackend):
        with temporary_space(), TemporaryDirectory(prefix="distboost-") as folder:
            path = Path(folder, "shared.pickle")
            # The wrapper lets a family that was defined in a notebook travel too.
            path.write_bytes(pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False)))
            yield partial(_read, path)
    else:
        # Workers of an unknown backend may not see this machine's files.
        yield lambda: value


@lru_cache(maxsize=1)
def _read(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


@contextmanager
def _share_on_cluster(value: Any, client: Any) -> Iterator[Fetch]:
    """The scheduler keeps a plugin, and gives it also to workers that join later.

    Scattered data would not do: Dask drops its copies between rounds, and cannot restore the last
    one if its worker is lost.
    """
    from distributed import WorkerPlugin

    name, holder = f"distboost-{uuid4().hex}", WorkerPlugin()
    vars(holder)["value"] = _in_caller[name] = value
    try:
        client.register_plugin(holder, name=name)
        yield partial(_fetch_on_cluster, name)
    finally:
        del _in_caller[name]
        # A worker that has just left or joined may lack it, which must not cost the job's results.
        with suppress(KeyError, OSError):
            client.unregister_worker_plugin(name)


def _fetch_on_cluster(name: str) -> Any:
    from distributed import get_worker

    if name in _in_caller:
        return _in_caller[name]
    holder = get_worker().plugins.get(name)
    if holder is None:
        raise CancelledError("The job that this task belongs to has ended.")
    return vars(holder)["value"]


class ResampleError(ValueError):
    """Some folds or resamples could not be fitted. The rest alone would give a biased answer."""


class Resampler(Generic[Shared]):
    """Calls ``task(shared, item, threads, tick)`` for each item, and keeps their order.

    Use it in a ``with`` block: worker processes get ``shared`` once, and keep it until the end.
    The bar counts items if their ``total`` is given, and otherwise the updates of their runs.
    """

    def __init__(
        self, shared: Shared, title: str, noun: str, job: Job, total: int | None = None
    ) -> None:
        self.shared = shared
        self._noun = noun
        self._threads = job.threads
        self._counts_items = total is not None
        self._resources = ExitStack()
        self._bar = self._resources.enter_context(
            job.bar(title, total, noun if self._counts_items else "update")
        )
        self._fetch: Fetch | None = None

    def __enter__(self) -> Resampler[Shared]:
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.close()

    def map(
        self,
        task: Task[Shared, Item, Outcome],
        items: Sequence[Item],
        seconds: float,
        turns: int = 0,
    ) -> list[Outcome]:
        """As `attempt`, but any failure raises an error that names it."""
        outcomes: list[Any] = self.attempt(task, items, seconds, turns)
        failed = [i for i, outcome in enumerate(outcomes, 1) if isinstance(outcome, Exception)]
        if failed:
            numbers = ", ".join(map(str, failed[:_MOST_NAMED]))
            numbers += " and more" * (len(failed) > _MOST_NAMED)
            error = outcomes[failed[0] - 1]
            raise ResampleError(
                f"{len(failed)} of {len(items)} {self._noun}s failed ({self._noun} {numbers}). "
                f"In {self._noun} {failed[0]}: {error}"
            ) from error
        return outcomes

    def attempt(
        self,
        task: Task[Shared, Item, Outcome],
        items: Sequence[Item],
        seconds: float,
        turns: int = 0,
    ) -> list[Outcome | Exception]:
        """Each item's outcome, or the error that its fit raised.

        An item takes about ``turns`` updates, and ``seconds`` that a thread could take over.
        """
        backend, jobs = get_active_backend(prefer="threads")
        if len(items) > 1 and not getattr(backend, "uses_threads", False):
            return self._in_processes(task, items, turns, backend, jobs or self._threads)
        jobs = min(self._threads, len(items))
        if jobs > 1 and seconds * len(items) >= _LEAST_PARALLEL_SECONDS:
            return self._in_threads(task, items, jobs)
        return [self._here(task, item, self._threads, self._tick) for item in items]

    def _tick(self, steps: int) -> None:
        self._bar.update(0 if self._counts_items else steps)

    def _here(self, task: Any, item: Any, threads: int, tick: Tick) -> Any:
        outcome = _attempt(task, self.shared, item, threads, tick)
        self._bar.update(int(self._counts_items))
        return outcome

    def _in_processes(
        self, task: Any, items: Sequence[Any], turns: int, backend: Any, jobs: int
    ) -> list[Any]:
        if self._fetch is None:
            self._fetch = self._resources.enter_context(_share(self.shared, backend))
        # Bound arguments travel with their task. joblib would scatter large loose ones to one
        # Dask worker, where they are lost with it.
        calls = (delayed(partial(_in_worker, task, self._fetch, item))() for item in items)
        return_as = "generator" if backend.supports_return_generator else "list"
        outcomes = []
        for outcome in Parallel(jobs, return_as=return_as)(calls):
            outcomes.append(outcome)
            self._bar.update(1 if self._counts_items else turns)
        return outcomes

    def _in_threads(self, task: Any, items: Sequence[Any], jobs: int) -> list[Any]:
        cancelled = threading.Event()
        idle = threading.Semaphore(jobs)

        def tick(steps: int) -> None:
            if cancelled.is_set():
                raise CancelledError
            self._tick(steps)

        def work(item: Any) -> Any:
            with idle:
                tick(0)
                return self._here(task, item, self._threads // jobs, tick)

        try:
            return Parallel(jobs, prefer="threads")(map(delayed(work), items))
        finally:
            # Ctrl-C reaches this thread alone, and joblib would leave the others running.
            cancelled.set()
            for _ in range(jobs):
                idle.acquire()
            idle.release(jobs)


def _in_worker(task: Any, fetch: Fetch, item: Any) -> Any:
    """One thread, and no workers of its own. Fetching fails once the caller has given up."""
    with parallel_config(backend="sequential"):
        return _attempt(task, fetch(), item, 1, lambda _: fetch())


def _attempt(task: Any, shared: Any, item: Any, threads: int, tick: Tick) -> Any:
    try:
        return task(shared, item, threads, tick)
    except (ValueError, ArithmeticError) as error:
        return error
