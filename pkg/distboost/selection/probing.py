"""Probing (Thomas et al. 2017): stop just before a shuffled copy of a term would be chosen."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._arrays import Ints
from distboost._util.arguments import checked_seed
from distboost._util.messages import warn
from distboost._util.runtime import Job
from distboost.data.folds import Units, stream
from distboost.design import GroupLearner, Learner
from distboost.fit.problem import Problem
from distboost.fit.steps.cross_validation import furthest_stop
from distboost.fit.steps.run import Run, advance, begin
from distboost.records import Mstop, Settings


def with_shadows(problem: Problem, seed: int, units: Units | None = None) -> Problem:
    """After the terms comes a copy of each, with its rows shuffled. All parameters share them.

    Groups exchange their rows whole, so a copy varies between groups as much as its term does.
    """
    count, used = len(problem.learners), np.flatnonzero(problem.weights > 0)
    groups = units if units is not None and 1 < units.count < len(used) else None
    shadows = []
    rows: Ints
    for j, learner in enumerate(problem.learners):
        if groups is None or _tells_apart(learner, groups):
            rows = np.arange(problem.n_rows)
            rows[used] = stream(seed, j).permutation(used)
        else:
            rows = groups.exchange(stream(seed, j))
        shadows.append(learner.take(rows))
    return replace(
        problem,
        learners=(*problem.learners, *shadows),
        labels=(*problem.labels, *(f"the shadow of {label}" for label in problem.labels)),
        candidates=tuple((*own, *(count + j for j in own)) for own in problem.candidates),
    )


def _tells_apart(learner: Learner, groups: Units) -> bool:
    """Whether each level lies within one group, so that an exchange would only rename them."""
    if not isinstance(learner, GroupLearner):
        return False
    used = groups.codes >= 0
    levels = learner.codes[used].astype(np.int64)
    return len(np.unique(levels * groups.count + groups.codes[used])) == len(np.unique(levels))


def probed_stop(
    problem: Problem, units: Units, settings: Settings, seed: int, job: Job
) -> tuple[Mstop, str]:
    """The stop, and how it was chosen. In a cyclic fit each parameter stops at its own shadow."""
    parameters, threads = problem.family.parameters, job.threads
    if not any(problem.candidates):
        raise ValueError("Probing needs a term to make a shadow of; this model has none.")
    shadowed = with_shadows(problem, checked_seed(seed), units)
    furthest = furthest_stop(settings)
    with job.bar("Probing", None, "update") as bar:
        start = begin(problem, settings, threads, bar.update)

        def until_shadow(mstop: Mstop) -> tuple[Run, int]:
            """The run, and the turns that its last parameter (or any) had before the end."""
            turns, first = settings.turns(mstop, parameters), len(problem.learners)
            run = start
            # A shadow that came while shapes and dependence wait would leave them unfitted.
            if run.stage.held:
                run = advance(problem, settings, run, turns, threads, first_stage_only=True)
            run = advance(shadowed, settings, run, turns, threads, bar.update, first_shadow=first)
            if not len(run.path):
                return run, 0
            last = run.path.turn[-1]
            return run, int(np.sum(turns[:last] == turns[last])) + (run.ending != "shadow")

        run, stop = until_shadow(furthest)
        stops: dict[str, int] = {}
        while settings.cyclic and run.ending == "shadow":
            stops[parameters[run.path.parameter[-1]]] = stop
            if len(stops) == sum(map(bool, problem.candidates)):
                break
            run, stop = until_shadow({name: stops.get(name, furthest) for name in parameters})
    mstop = {name: stops.get(name, stop) for name in parameters} if settings.cyclic else stop
    if run.ending == "shadow":
        return mstop, "chosen by probing, just before the first shadow"
    if stop >= furthest:
        message = f"No shadow was chosen in {furthest:,} steps; the fit stops there."
        warn(message, ConvergenceWarning)
    return mstop, "chosen by probing; no shadow was ever chosen"
