"""Repeats a fit on bootstrap samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._util.arguments import checked_seed, whole_number
from distboost._util.messages import warn
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Tick
from distboost.data.folds import Units
from distboost.fit.engine import AdditiveEngine
from distboost.fit.joint.engine import JointFit
from distboost.fit.joint.problem import JointProblem
from distboost.fit.problem import Problem
from distboost.fit.registry import engine_of
from distboost.fit.training import TrainingData
from distboost.records import AdditiveRecord
from distboost.records.deselection import Rule
from distboost.selection.refits import has_converged
from distboost.selection.units import counts_copies, drawn_units, independent_groups

_MOST_RESAMPLES = 100_000
#: With this, replicates have about the edf of their fit. At 2, weak effects would vanish.
_STRICTER = 1.5


def bootstrap(
    data: TrainingData, record: AdditiveRecord, n: Any, seed: Any, job: Job
) -> list[AdditiveRecord]:
    """Repeat the fit, and any deselection that led to it, on each sample."""
    n, seed = whole_number("n", n, least=2, most=_MOST_RESAMPLES), checked_seed(seed)
    fits: list[Any] = record.lineage()[::-1]
    problem = engine_of(fits[0]).problem(data, fits[0].candidates)
    is_mixed = isinstance(problem, JointProblem) and any(own.random for own in problem.priors)
    groups = independent_groups(data.rows) if is_mixed else None
    units = (
        drawn_units(problem, data.rows) if groups is None else Units.of(data.rows.weights, groups)
    )
    units.require(2, "the bootstrap")
    # A group drawn twice would still have one random effect, and count little more than once.
    # Estimates from halves vary as much as those from bootstrap samples should.
    draw = units.bootstrap if groups is None else units.half
    engines = (engine_of(fit) for fit in fits)
    engine, *later = (_for_samples(own, problem) if groups is None else own for own in engines)
    rules = (Rule(fit.reduction.tau, fit.reduction.cumulative) for fit in fits[1:])
    refits = list(zip(rules, later, strict=True))
    with Resampler((problem, draw), "Bootstrap", "sample", job, n) as resampler:
        task = partial(_replicate, engine, refits, seed)
        outcomes = resampler.map(task, range(n), engine.seconds(problem))
    replicates = [record.replicate(**own) for own in outcomes]
    if failed := sum(not has_converged(own) for own in replicates):
        warn(f"The fit did not converge in {failed:,} of {n:,} samples.", ConvergenceWarning)
    return replicates


def _for_samples(engine: AdditiveEngine[Any], problem: Problem) -> AdditiveEngine[Any]:
    """A sample has the data's noise and as much again of its own, so its evidence counts less.

    Else a joint fit takes repeated rows for a pattern, and spends twice the degrees of freedom.
    With groups or sampling weights it measures that extra spread itself.
    """
    if not (isinstance(engine, JointFit) and counts_copies(problem)):
        return engine
    return JointFit(replace(engine.settings, strictness=_STRICTER * engine.settings.strictness))


def _replicate(
    first: AdditiveEngine[Any],
    refits: Sequence[tuple[Rule, AdditiveEngine[Any]]],
    seed: int,
    shared: tuple[Problem, Any],
    number: int,
    threads: int,
    tick: Tick,
) -> dict[str, Any]:
    problem = shared[0].resampled(shared[1](seed, number))
    estimate = first.estimate(problem, threads, tick)
    for rule, engine in refits:
        problem = problem.restrict(rule.keep(estimate, problem.candidates))
        estimate = engine.estimate(problem, threads, tick, estimate)
    return estimate.replicate_fields()
