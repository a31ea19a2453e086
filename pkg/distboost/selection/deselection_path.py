"""The trade-off that tau sets, between few terms and low held-out risk."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Ints
from distboost._runtime import Progress
from distboost.boosting.problem import Candidates, Problem
from distboost.boosting.run import Run, Tick, advance, begin, check_progress
from distboost.boosting.settings import Settings
from distboost.results.additive import AdditiveRecord
from distboost.selection.deselection import Rule
from distboost.selection.folds import Fold
from distboost.selection.resampling import Resampler, seconds_in_threads

_DEFAULT_TAUS = (0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)


def checked_rules(taus: Any, cumulative: bool) -> list[Rule]:
    taus = _DEFAULT_TAUS if taus is None else taus if np.iterable(taus) else [taus]
    rules = sorted({Rule(tau, cumulative) for tau in taus}, key=lambda rule: rule.tau)
    if not rules:
        raise ValueError("taus is empty.")
    return rules


def first_fit(record: Any, validated: bool) -> AdditiveRecord:
    """The fit before any deselection, whose terms no held-out row has helped to choose."""
    while record.reduction and record.reduction.parent:
        record = record.reduction.parent
    if record.reduction and not validated:
        raise ValueError(
            "This fit's terms were chosen on all rows, so cross-validation would flatter it. "
            "Pass a validation frame."
        )
    return record


def deselection_path(
    record: AdditiveRecord,
    rules: Sequence[Rule],
    problem: Problem,
    folds: Sequence[Fold],
    threads: int | None,
    progress: Progress,
) -> pd.DataFrame:
    """Each fold is boosted, deselected and boosted again on its training rows alone."""
    parameters = record.family.parameters
    turns = record.settings.turns(record.planned, parameters)
    task = partial(_fold_risks, record.settings, turns, rules)
    with Resampler(problem, "Deselecting", "fold", threads, progress, len(folds)) as resampler:
        risks = resampler.map(task, folds, seconds_in_threads(problem, len(turns) * len(rules)))
    gains = record.contributions()
    kept = [rule.keep(gains, record.total_reduction, record.candidates) for rule in rules]
    return pd.DataFrame({
        "tau": [float(rule.tau) for rule in rules],
        "terms": [sum(map(len, terms)) for terms in kept],
        "held_out_risk": np.sum(risks, axis=0) / sum(fold.held_out.sum() for fold in folds),
        "kept": [
            {name: list(map(record.label, terms[k])) for k, name in enumerate(parameters)}
            for terms in kept
        ],
    })  # fmt: skip


def _fold_risks(
    settings: Settings,
    turns: Ints,
    rules: Sequence[Rule],
    problem: Problem,
    fold: Fold,
    threads: int,
    tick: Tick,
) -> list[float]:
    problem = fold.training(problem)
    start = begin(problem, settings, threads, tick)

    def boost(candidates: Candidates) -> Run:
        own = problem.restrict(candidates)
        run = advance(own, settings, start, turns, threads, tick, held_out=fold.held_out)
        check_progress(own, settings, run)
        return run

    @cache
    def held_out_risk(candidates: Candidates) -> float:
        return float(boost(candidates).held_out_risk[-1])

    first = boost(problem.candidates)
    return [held_out_risk(rule.keep_after(first, problem.candidates)) for rule in rules]
