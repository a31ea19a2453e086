"""Thread counts and progress bars, as every long job sets them up."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal

from joblib import cpu_count
from joblib.parallel import get_active_backend
from tqdm.auto import tqdm

Progress = bool | Literal["auto"]

#: With ``progress="auto"``, a job shows its bar once it has run this many seconds.
_QUIET_SECONDS = 2.0


def thread_count(threads: int | None) -> int:
    """The threads to use: as asked, up to the cores that this process may run on."""
    if threads is None:
        # In a joblib worker, as in scikit-learn's n_jobs, the other workers have the other cores.
        return 1 if get_active_backend()[0].nesting_level else cpu_count()
    return min(whole_number("threads", threads, least=1), cpu_count())


def whole_number(name: str, value: Any, *, least: int, most: int | None = None) -> int:
    """``value`` as an int, or an error that names the argument. R passes 10 as 10.0."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def progress_bar(progress: Progress, description: str, total: int | None, unit: str) -> tqdm:
    """A bar to use as a context manager. Pass its ``update`` to the core."""
    if progress not in (True, False, "auto"):
        raise ValueError(f'progress must be True, False or "auto", not {progress!r}')
    delay = _QUIET_SECONDS if progress == "auto" else 0.0
    return tqdm(
        desc=description, total=total, unit=unit, delay=delay, disable=not progress, leave=False
    )
