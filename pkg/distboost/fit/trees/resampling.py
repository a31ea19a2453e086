"""The stop and the scales that the user's folds choose. Each fold makes the whole default fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distboost._arrays import Floats
from distboost.data import Rows
from distboost.data.folds import Fold
from distboost.families.roles import SCALE, roles
from distboost.fit.trees.booster import Booster, Task, Validation
from distboost.fit.trees.schedule import HeldOutRisk


def weighed(rows: Rows, weights: Floats) -> Rows:
    return replace(rows, weights=weights).take(np.flatnonzero(weights)).without_lone_group()


class FoldFits:
    """Boosts all folds in step. Their pooled risk has its scales' constants refitted.

    Later times are often harder to predict than any rows that one fit can leave out. Without that
    refit the stop would come early, only to keep the scales wide.
    """

    def __init__(self, task: Task, folds: Sequence[Fold]) -> None:
        rows, self._task = task.parts[0], task
        self._fits = []
        for number, fold in enumerate(folds, 1):
            own = weighed(rows, fold.weights)
            own.units.require(2, f"trees in fold {number} of cv")
            scheme = replace(task.scheme, members=min(task.scheme.members, own.units.count))
            part = replace(task, parts=[own], scheme=scheme)
            self._fits.append((Booster(part), Validation(part, weighed(rows, fold.held_out))))
        self._response = np.vstack([judge.rows.response for _, judge in self._fits])
        self._weights = np.concatenate([judge.rows.weights for _, judge in self._fits])
        self._weights /= self._weights.sum()
        self._likelihood = task.family.likelihood(task.start.bounds)
        self._scales = [
            own.start + 1
            for margin, own in task.family.margin_slices()
            if not margin.has_classes and SCALE in roles(task.family)[own]
        ]
        #: For each stop, what is added to each predictor.
        self.shifts = [np.zeros(len(task.candidates))]
        self.risk = HeldOutRisk(self._pooled_risk(), task.scheme.nu)

    @property
    def fold_curves(self) -> Floats:
        return np.array([judge.risk.values for _, judge in self._fits])

    def advance(self) -> None:
        settled = all(booster.schedule.is_settled for booster, _ in self._fits)
        for booster, judge in self._fits:
            judge.observe(booster.advance(), settled)
        self.shifts.append(self.shifts[-1].copy())
        splits = np.mean([booster.rounds[-1].splits for booster, _ in self._fits])
        self.risk.observe(self._pooled_risk(), float(splits), settled)

    def _pooled_risk(self) -> float:
        """The shifts follow the rounds by one Newton step each."""
        eta, shifts = np.vstack([judge.eta for _, judge in self._fits]), self.shifts[-1]
        start, likelihood = self._task.start, self._likelihood
        for k in self._scales if len(self.shifts) > 1 else ():
            _, scores, curvatures = start.derivatives(
                likelihood, self._response, eta + shifts, self._weights, k
            )
            if curvatures.sum() > 0:
                shifts[k] += np.clip(scores.sum() / curvatures.sum(), -0.25, 0.25)
        values = likelihood.log_likelihood(self._response, eta + shifts)
        return start.held_out_risk(values, self._weights)
