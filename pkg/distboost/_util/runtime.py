"""Thread counts and progress bars, as every long job sets them up."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from joblib import cpu_count
from joblib.parallel import get_active_backend
from tqdm.auto import tqdm

from distboost._util.arguments import whole_number

Progress = bool | Literal["auto"]
#: Is told how many steps were taken, and may raise an error to end the work.
Tick = Callable[[int], object] | None

#: With ``progress="auto"``, a job shows its bar once it has run this many seconds.
_QUIET_SECONDS = 2.0


def thread_count(threads: int | None) -> int:
    """The threads to use: as asked, up to the cores that this process may run on."""
    if threads is None:
        # In a joblib worker, as in scikit-learn's n_jobs, the other workers have the other cores.
        return 1 if get_active_backend()[0].nesting_level else cpu_count()
    return min(whole_number("threads", threads, least=1), cpu_count())


class Job:
    """The threads and the progress bars that a user asked for."""

    def __init__(self, threads: int | None, progress: Progress) -> None:
        if progress not in (True, False, "auto"):
            raise ValueError(f'progress must be True, False or "auto", not {progress!r}')
        self.threads, self._progress = thread_count(threads), progress

    def bar(self, title: str, total: int | None, unit: str) -> tqdm:
        """A bar to use as a context manager. Pass its ``update`` to the core."""
        delay, hidden = _QUIET_SECONDS if self._progress == "auto" else 0.0, not self._progress
        return tqdm(desc=title, total=total, unit=unit, delay=delay, disable=hidden, leave=False)
