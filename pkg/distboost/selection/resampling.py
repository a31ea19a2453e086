"""Runs one task for each resample, on whichever joblib backend is active."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from tqdm.auto import tqdm

from distboost.boosting.problem import Problem
from distboost.boosting.run import Tick

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: joblib polls for results every 10 ms, so a shorter job is quicker on the calling thread.
_LEAST_PARALLEL_SECONDS = 0.05


class ResampleError(ValueError):
    """Some folds or resamples could not be fitted. The rest alone would give a biased answer."""


class Resampler:
    """Calls ``task(problem, item, threads, tick)`` for each item, and keeps their order."""

    def __init__(self, problem: Problem, threads: int, bar: tqdm, noun: str = "fold") -> None:
        self.problem = problem
        self._threads = threads
        self._bar = bar
        self._noun = noun

    def map(
        self,
        task: Callable[[Problem, Item, int, Tick], Outcome],
        items: Sequence[Item],
        turns: int,
    ) -> list[Outcome]:
        """``turns`` is about how many an item takes."""
        backend, jobs = get_active_backend(prefer="threads")
        seconds = self.problem.seconds_per_turn() * turns * len(items)
        if not getattr(backend, "uses_threads", False) and len(items) > 1:
            outcomes = self._in_processes(task, items, turns, jobs)
        elif len(items) == 1 or seconds < _LEAST_PARALLEL_SECONDS or self.problem.family.foreign:
            outcomes = [
                _attempt(task, self.problem, item, self._threads, self._bar.update)
                for item in items
            ]
        else:
            outcomes = self._in_threads(task, items, min(self._threads, len(items)))
        failures = [
            (i, error) for i, error in enumerate(outcomes, 1) if isinstance(error, Exception)
        ]
        if failures:
            numbers = ", ".join(str(number) for number, _ in failures)
            first, error = failures[0]
            raise ResampleError(
                f"{len(failures)} of {len(items)} {self._noun}s failed ({self._noun} {numbers}). "
                f"In {self._noun} {first}: {error}"
            ) from error
        return outcomes

    def _in_processes(self, task: Any, items: Sequence[Any], turns: int, jobs: int | None) -> list:
        parallel = Parallel(jobs or self._threads, return_as="generator")
        outcomes = []
        for outcome in parallel(
            delayed(_attempt)(task, self.problem, item, 1, None) for item in items
        ):
            outcomes.append(outcome)
            self._bar.update(turns)
        return outcomes

    def _in_threads(self, task: Any, items: Sequence[Any], jobs: int) -> list:
        cancelled = threading.Event()
        idle = threading.Semaphore(jobs)

        def tick(steps: int) -> None:
            if cancelled.is_set():
                raise CancelledError
            self._bar.update(steps)

        def work(item: Any) -> Any:
            with idle:
                tick(0)
                return _attempt(task, self.problem, item, self._threads // jobs, tick)

        try:
            return Parallel(jobs, prefer="threads")(map(delayed(work), items))
        finally:
            # Ctrl-C reaches this thread alone, and joblib would leave the others running.
            cancelled.set()
            for _ in range(jobs):
                idle.acquire()
            idle.release(jobs)


def _attempt(task: Any, problem: Problem, item: Any, threads: int, tick: Tick) -> Any:
    try:
        return task(problem, item, threads, tick)
    except (ValueError, ArithmeticError) as error:
        return error
