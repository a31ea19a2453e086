"""Trees on top of another fit, with what they predict for rows that they did not see."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distboost._arrays import Floats
from distboost._util.runtime import Tick
from distboost.data import Rows
from distboost.families import Family
from distboost.fit.trees.booster import Booster, Task, out_of_fold
from distboost.fit.trees.scheme import folded_scheme
from distboost.fit.trees.start import RobustStart
from distboost.formula import Candidates
from distboost.records.forest import Forest

_MOST_ROUNDS = 2000
#: In log-likelihood. Trees whose early rounds gain less out of fold have found nothing.
_LEAST_GAIN = 1.0


def cross_fit(
    family: Family,
    rows: Rows,
    ranges: Floats,
    candidates: Candidates,
    start: RobustStart,
    threads: int,
    tick: Tick,
) -> tuple[Forest, Floats]:
    """The mean of the folds' trees, and each row's predictors from the trees of its own fold."""
    scheme = replace(folded_scheme(len(rows), rows.units.count), oblique=False)
    task = Task(family, [rows], ranges, candidates, start, scheme, threads)
    booster = Booster(task)
    risk = booster.schedule.held_out
    while len(booster.rounds) < _MOST_ROUNDS and not risk.has_turned:
        booster.advance()
        if tick is not None:
            tick(0)
        gain = len(rows) * (risk.values[0] - min(risk.values))
        if booster.schedule.is_settled and gain < _LEAST_GAIN:
            break
    forest = booster.forest(risk.best_round)
    sums = np.zeros((len(rows), len(candidates)))
    parts = out_of_fold(forest, rows, booster.folds, ranges, len(candidates), threads)
    sums[np.concatenate(booster.folds)] = np.vstack(parts)
    return forest, sums
