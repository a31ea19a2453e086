"""A fit made again with fewer terms, another stop or another step."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from distboost._util.messages import warn
from distboost._util.runtime import Job
from distboost.fit.choice import choose_engine
from distboost.fit.holdout import Holdout
from distboost.fit.registry import engine_of
from distboost.fit.training import TrainingData
from distboost.records import FitRecord
from distboost.records.deselection import Rule
from distboost.records.joint import JointRecord
from distboost.records.trees import TreeRecord


def has_converged(record: FitRecord) -> bool:
    """Only a joint fit runs to an optimum; all others end at their stop."""
    return not isinstance(record, JointRecord) or record.solution.converged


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
