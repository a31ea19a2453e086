"""Where selection and resampling depend on the step, and the same analysis with another."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from distboost._util.messages import warn
from distboost._util.runtime import Job
from distboost.data import Rows
from distboost.data.columns import Labels
from distboost.data.folds import Copies, Units
from distboost.fit.choice import choose_engine
from distboost.fit.holdout import Holdout
from distboost.fit.joint.problem import JointProblem
from distboost.fit.problem import Problem
from distboost.fit.registry import engine_of
from distboost.fit.training import TrainingData
from distboost.formula import ModelFrame
from distboost.records import FitRecord
from distboost.records.deselection import Rule
from distboost.records.joint import JointRecord
from distboost.records.trees import TreeRecord
from distboost.terms.base import GroupTerm

#: A random effect with fewer levels is resampled by rows.
_LEAST_GROUPS = 10


def has_converged(record: FitRecord) -> bool:
    """Only a joint fit runs to an optimum; all others end at their stop."""
    return not isinstance(record, JointRecord) or record.solution.converged


def counts_copies(problem: Problem) -> bool:
    """Whether this is a joint fit that takes each unit of weight for an independent row."""
    return isinstance(problem, JointProblem) and not (problem.groups or problem.unit_weight)


def drawn_units(problem: Problem, rows: Rows) -> Units | Copies:
    """What a resample draws: that which the fit takes to vary independently."""
    return Copies(rows.weights) if counts_copies(problem) and rows.weights.max() > 1 else rows.units


def independent_groups(rows: ModelFrame) -> Labels | None:
    """The model's groups, or else those of its coarsest random effect that can be split."""
    if rows.groups is not None:
        return rows.groups
    random = (t for t in rows.spec.terms if isinstance(t, GroupTerm) and t.kind == "random")
    usable = [term.groups for term in random if len(term.groups.levels) >= _LEAST_GROUPS]
    if not usable:
        return None
    groups = min(usable, key=lambda own: len(own.levels))
    return Labels(groups.codes(rows.frame).astype(np.int32), tuple(groups.levels), "category")


def deselected(data: TrainingData, record: FitRecord, rule: Rule, job: Job) -> Any:
    kept, reduction = rule.apply(record)
    return _uncalibrated(record, engine_of(record).refit(data, kept, job), reduction=reduction)


def stopped_at(data: TrainingData, record: FitRecord, mstop: Any, job: Job) -> Any:
    other = engine_of(record).at(data, record, mstop, job)
    return _uncalibrated(record, other, reduction=record.reduction)


def with_step(data: TrainingData, record: Any, step: Any, seed: Any, job: Job) -> Any:
    """The record itself if ``step`` is its own or "auto"; else the whole analysis anew."""
    is_joint = isinstance(record, JointRecord)
    if step != "auto" and isinstance(record, TreeRecord):
        raise ValueError("step is for BoostedGAMLSS, not for trees.")
    if step == "auto" or step == ("joint" if is_joint else record.settings.step):
        return record
    first, *later = record.lineage()[::-1]
    start, select = first.settings.start, not is_joint or first.settings.select
    engine = choose_engine(data.spec, step, None, None, None, None, start, select)
    engine = engine.for_given_terms() if first.reduction else engine
    fit = engine.fit(data, first.candidates, None, Holdout.checked(None, None, seed), job)
    fit = replace(fit, reduction=first.reduction)
    for each in later:
        fit = deselected(data, fit, Rule(each.reduction.tau, each.reduction.cumulative), job)
    return fit


def _uncalibrated(first: FitRecord, refit: Any, **changes: Any) -> Any:
    if first.calibration is not None:
        warn("The new fit is not calibrated; call calibrate on it.")
    return replace(refit, calibration=None, **changes)
