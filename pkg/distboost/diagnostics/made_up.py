"""The distribution of made-up rows, which need not state their trials."""

from __future__ import annotations

from typing import Any

from distboost._arrays import Floats
from distboost._util.messages import listing
from distboost.data import Frame
from distboost.diagnostics.grid import trial_columns
from distboost.records import FitRecord


def stated_trials(record: FitRecord, rows: Frame) -> Any:
    """Made-up rows that state no trials have one."""
    spec = record.spec
    names = trial_columns(spec)
    if not (absent := [name for name in names if name not in rows]):
        return spec.trials(rows)
    if any(name in rows and name not in spec.column_summaries for name in names):
        raise ValueError(f"The number of trials also needs {listing(absent)}.")
    return 1.0


def distribution_at(record: FitRecord, rows: Frame, eta: Floats, mixes: bool = False) -> Any:
    """As `FitRecord.distribution` for made-up rows. Unless it ``mixes``, new groups are typical."""
    trials = stated_trials(record, rows)
    fitted = record.mixed(rows, eta, trials) if mixes else record.frozen(eta, trials)
    return record.calibrated(fitted, rows, made_up=True)
