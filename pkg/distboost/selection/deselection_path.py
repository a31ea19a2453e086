"""The trade-off that tau sets, between few terms and low held-out risk."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Tick
from distboost.data.folds import Fold
from distboost.fit.engine import AdditiveEngine
from distboost.fit.holdout import Holdout
from distboost.fit.problem import Problem
from distboost.fit.registry import engine_of
from distboost.fit.training import TrainingData
from distboost.formula import Candidates
from distboost.records import FitRecord
from distboost.records.base import term_labels
from distboost.records.deselection import Rule

_DEFAULT_TAUS = (0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)


def checked_rules(taus: Any, cumulative: bool) -> list[Rule]:
    taus = _DEFAULT_TAUS if taus is None else taus if np.iterable(taus) else [taus]
    rules = sorted({Rule(tau, cumulative) for tau in taus}, key=lambda rule: rule.tau)
    if not rules:
        raise ValueError("taus is empty.")
    return rules


def deselection_path(
    data: TrainingData, record: FitRecord, rules: Sequence[Rule], holdout: Holdout, job: Job
) -> pd.DataFrame:
    """Each fold is fitted, deselected and fitted again on its training rows alone."""
    # Before any deselection, no held-out row has helped to choose the terms.
    record = record.lineage()[-1]
    if record.reduction and holdout.validation is None:
        raise ValueError(
            "This fit's terms were chosen on all rows, so cross-validation would flatter it. "
            "Pass a validation frame."
        )
    engine = engine_of(record)
    problem, folds, _ = engine.folds(data, engine.problem(data, record.candidates), holdout)
    with Resampler(problem, "Deselecting", "fold", job, len(folds)) as resampler:
        seconds = engine.seconds(problem) * len(rules)
        risks = resampler.map(partial(_fold_risks, engine, rules), folds, seconds)
    kept = [record.with_required(rule.keep(record, record.candidates)) for rule in rules]
    return pd.DataFrame({
        "tau": [float(rule.tau) for rule in rules],
        "terms": [sum(map(len, terms)) for terms in kept],
        "held_out_risk": np.sum(risks, axis=0) / sum(fold.held_out.sum() for fold in folds),
        "kept": [term_labels(record.spec, terms) for terms in kept],
    })  # fmt: skip


def _fold_risks(
    engine: AdditiveEngine[Any],
    rules: Sequence[Rule],
    shared: Problem,
    fold: Fold,
    threads: int,
    tick: Tick,
) -> list[float]:
    problem = shared.in_fold(fold)
    first = engine.estimate(problem, threads, tick)

    @cache
    def held_out_risk(candidates: Candidates) -> float:
        return engine.estimate(problem.restrict(candidates), threads, tick, first).held_out_risk[-1]

    return [held_out_risk(rule.keep(first, problem.candidates)) for rule in rules]
