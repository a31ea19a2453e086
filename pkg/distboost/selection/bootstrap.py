"""Bootstrap bands: how much a shrunken estimate varies from sample to sample."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._runtime import Progress, whole_number
from distboost.boosting.path import CONSTANT, Path
from distboost.boosting.problem import Problem
from distboost.boosting.run import Run, Tick, advance, begin, check_progress
from distboost.boosting.settings import Mstop, Settings
from distboost.boosting.start import Start
from distboost.diagnostics.effects import bands
from distboost.io.files import File
from distboost.io.records import save_record
from distboost.results.additive import AdditiveRecord
from distboost.selection.deselection import Rule, gains_of
from distboost.selection.resampling import Resampler, seconds_in_threads
from distboost.selection.units import Units, resample

#: A fit's stop, and the deselection that follows it, if any.
Stage = tuple[Mstop, Rule | None]

_MOST_RESAMPLES = 100_000


class Bootstrap:
    """A fit, repeated on bootstrap samples.

    Its bands are those of a shrunken estimate. Boosting pulls effects towards zero, so the bands
    are not confidence intervals for the true effects. Nor are they prediction intervals. Pass
    it as ``bootstrap=`` to the result's ``effect`` and its plots for bands of effects.

    Attributes
    ----------
    records : tuple
        The fit on each sample, with the updates of each term summed into one.
    """

    def __init__(self, record: AdditiveRecord, records: Sequence[AdditiveRecord]) -> None:
        self._record = record
        self.records = tuple(records)

    def __repr__(self) -> str:
        return f"<Bootstrap: {len(self.records):,} samples, for bands of a shrunken estimate>"

    @property
    def params(self) -> pd.DataFrame:
        """The coefficients, with a row for each sample."""
        return self._params.copy()

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """``lower`` and ``upper`` limits that hold 1 - alpha of each coefficient's estimates."""
        limits = pd.DataFrame(bands(self._params.to_numpy(), alpha), self._params.columns)
        return limits.rename_axis(columns=f"{100 * (1 - alpha):g}% band of the shrunken estimate")

    def save(self, path: File) -> None:
        """Write the replicates to a file for `distboost.load`, as a result's ``save`` does."""
        save_record(self._record, path, self.records)

    @cached_property
    def _params(self) -> pd.DataFrame:
        names = self._record.params().index
        return pd.DataFrame(np.array([own.params() for own in self.records]), columns=names)


def bootstrap(
    record: AdditiveRecord,
    problem: Problem,
    units: Units,
    n: Any,
    seed: Any,
    threads: int | None,
    progress: Progress,
) -> Bootstrap:
    """Repeat the fit with its own stop, and any deselection that led to it, on each sample."""
    n = whole_number("n", n, least=2, most=_MOST_RESAMPLES)
    seed = whole_number("seed", seed, least=0)
    units.require(2, "the bootstrap")
    first: Any = record
    stages: list[Stage] = [(record.planned, None)]
    while (reduction := first.reduction) and reduction.parent:
        first = reduction.parent
        stages.insert(0, (first.planned, Rule(reduction.tau, reduction.cumulative)))
    problem = problem.restrict(first.candidates)
    task = partial(_replicate, record.settings, stages, seed)
    seconds = seconds_in_threads(problem, len(first.path))
    with Resampler((problem, units), "Bootstrap", "sample", threads, progress, n) as resampler:
        fits = resampler.map(task, range(n), seconds)
    records = [
        record.replicate(start.constants, start.bounds, np.append(start.risk, path.risk), path)
        for start, path in fits
    ]
    return Bootstrap(record, records)


def _replicate(
    settings: Settings,
    stages: Sequence[Stage],
    seed: int,
    shared: tuple[Problem, Units],
    number: int,
    threads: int,
    tick: Tick,
) -> tuple[Start, Path]:
    problem = resample(shared[0], shared[1].bootstrap(seed, number))
    start = begin(problem, settings, threads, tick)
    for mstop, rule in stages:
        turns = settings.turns(mstop, problem.family.parameters)
        run = advance(problem, settings, start, turns, threads, tick)
        check_progress(problem, settings, run)
        if rule:
            problem = problem.restrict(rule.keep_after(run, problem.candidates))
    return run.start, _summed(run)


def _summed(run: Run) -> Path:
    """A path to the same fit with one update per term, and a last one for the constants."""
    path, gains = run.path, gains_of(run)
    if not len(path):
        return path
    steps = path.coefficients()
    parameter, term = np.array([*steps, (0, CONSTANT)]).T
    credit = np.array([*(gains[pair] for pair in steps), 0.0])
    shifts = np.zeros((len(term), path.shifts.shape[1]))
    shifts[-1] = path.shifts.sum(axis=0)
    return Path(
        turn=np.arange(len(term)),
        parameter=parameter,
        term=term,
        credit=credit,
        risk=np.append(run.start.risk - credit[:-1].cumsum(), path.risk[-1]),
        shifts=shifts,
        steps=np.concatenate([*steps.values(), []]),
        sizes=np.array([*map(len, steps.values()), 0]),
    )
