"""Repeats a fit on bootstrap samples."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._util.arguments import checked_seed, whole_number
from distboost._util.messages import warn
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Tick
from distboost.data.folds import Units
from distboost.fit.engine import AdditiveEngine
from distboost.fit.problem import Problem
from distboost.fit.registry import engine_of
from distboost.fit.training import TrainingData
from distboost.records import AdditiveRecord
from distboost.records.deselection import Rule
from distboost.selection.steps import has_converged

_MOST_RESAMPLES = 100_000


def bootstrap(
    data: TrainingData, record: AdditiveRecord, n: Any, seed: Any, job: Job
) -> list[AdditiveRecord]:
    """Repeat the fit, and any deselection that led to it, on each sample."""
    n, seed = whole_number("n", n, least=2, most=_MOST_RESAMPLES), checked_seed(seed)
    data.rows.units.require(2, "the bootstrap")
    fits: list[Any] = record.lineage()[::-1]
    engine = engine_of(fits[0])
    refits = [
        (Rule(fit.reduction.tau, fit.reduction.cumulative), engine_of(fit)) for fit in fits[1:]
    ]
    problem = engine.problem(data, fits[0].candidates)
    with Resampler((problem, data.rows.units), "Bootstrap", "sample", job, n) as resampler:
        task = partial(_replicate, engine, refits, seed)
        outcomes = resampler.map(task, range(n), engine.seconds(problem))
    replicates = [record.replicate(**own) for own in outcomes]
    if failed := sum(not has_converged(own) for own in replicates):
        warn(f"The fit did not converge in {failed:,} of {n:,} samples.", ConvergenceWarning)
    return replicates


def _replicate(
    first: AdditiveEngine[Any],
    refits: Sequence[tuple[Rule, AdditiveEngine[Any]]],
    seed: int,
    shared: tuple[Problem, Units],
    number: int,
    threads: int,
    tick: Tick,
) -> dict[str, Any]:
    problem = shared[0].resampled(shared[1].bootstrap(seed, number))
    estimate = first.estimate(problem, threads, tick)
    for rule, engine in refits:
        problem = problem.restrict(rule.keep(estimate, problem.candidates))
        estimate = engine.estimate(problem, threads, tick, estimate)
    return estimate.replicate_fields()
