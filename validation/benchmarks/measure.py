"""Clocks, peak memory and the lines that benchmarks print."""

from __future__ import annotations

import argparse
import ctypes
import os
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

# Otherwise it is imported at its first use, within a job's time and memory.
import distboost.models  # noqa: F401

Outcome = TypeVar("Outcome")
#: For the environment of a peer's process.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """The least wall time of some runs, as other load only ever adds to it."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def in_turn(first: Callable[[], float], second: Callable[[], float], repeats: int) -> list[float]:
    """The least of each of two timings, taken alternately so that both meet the same drift."""
    times = [(first(), second()) for _ in range(repeats)]
    return [min(own) for own in zip(*times, strict=True)]


def cpu_seconds(job: Callable[[], Outcome], repeats: int = 1) -> tuple[float, Outcome]:
    """The least CPU time of some runs, and what the job gave."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        outcome = job()
        times.append(time.process_time() - started)
    return min(times), outcome


def peak_megabytes() -> float:
    """The most resident memory that this process has had, on Linux."""
    return _status_megabytes("VmHWM")


def added_megabytes(job: Callable[[], object]) -> float:
    """How far a job lifts the process's resident memory, on Linux."""
    # The job would otherwise reuse, unseen, what making its data freed.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_megabytes("VmRSS")
    job()
    return peak_megabytes() - before


def in_new_process(job: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """So that memory which earlier work freed cannot hide what this job needs."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def run_r(script: str, *arguments: str | Path | pd.DataFrame, limit: int = 3600) -> list[float]:
    """The numbers that an R script of this folder prints last, on one thread.

    A frame arrives as the path of a CSV file. Linux ends the script after ``limit`` CPU seconds;
    R's own limit cannot interrupt compiled code.
    """
    command = [Path(os.environ["R_HOME"], "bin", "Rscript"), Path(__file__).with_name(script)]
    with tempfile.TemporaryDirectory() as folder:
        for place, argument in enumerate(arguments):
            is_frame = isinstance(argument, pd.DataFrame)
            command.append(Path(folder, f"{place}.csv") if is_frame else argument)
            if is_frame:
                argument.to_csv(command[-1], index=False)
        process = subprocess.run(
            command,
            env=os.environ | ONE_THREAD,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
            capture_output=True,
            text=True,
            check=True,
        )
    return [float(word) for word in process.stdout.splitlines()[-1].split()]


def parser_of(description: str | None, names: Collection[str]) -> argparse.ArgumentParser:
    """With ``names``, to choose some of these. It is empty if the command line chooses none."""

    def known(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"there is no {name}")
        return name

    parser = argparse.ArgumentParser(description=description)
    # Before Python 3.12, `choices` refuses an empty list.
    parser.add_argument("names", nargs="*", type=known, help=f"any of {', '.join(names)}")
    return parser


def run_parts(description: str | None, *parts: Callable[[], None]) -> None:
    """Those that the command line names, or else all."""
    named = {part.__name__: part for part in parts}
    for name in parser_of(description, named).parse_args().names or named:
        named[name]()


def show_row(*cells: str) -> None:
    """Of a Markdown table."""
    print(f"| {' | '.join(cells)} |", flush=True)


def show(
    name: str,
    value: float,
    unit: str = "",
    *,
    most: float | None = None,
    least: float | None = None,
) -> None:
    verdict = ""
    if most is not None:
        verdict = f"at most {most:g}: {'met' if value <= most else 'MISSED'}"
    if least is not None:
        verdict = f"at least {least:g}: {'met' if value >= least else 'MISSED'}"
    print(f"  {name:<62}{value:>10.4g} {unit:<4}{verdict}", flush=True)


def _status_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
