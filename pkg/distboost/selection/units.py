"""What a resample draws: rows, the people that a weight counts, or groups."""

from __future__ import annotations

import numpy as np

from distboost.data import Rows
from distboost.data.columns import Labels
from distboost.data.folds import Copies, Units
from distboost.fit.joint.problem import JointProblem
from distboost.fit.problem import Problem
from distboost.formula import ModelFrame
from distboost.terms.base import GroupTerm

#: A random effect with fewer levels is resampled by rows.
_LEAST_GROUPS = 10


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
