"""The staged start: shapes and dependence wait while locations and scales have much to gain.

Fitted to the constant model, they would explain the spread of the locations, and under such a
shape the locations can hardly move.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats
from distboost.families.roles import LOCATION, SHAPE, roles
from distboost.fit.problem import Problem
from distboost.records import Settings

#: A term that would gain less than this a row leaves too little for a shape to take over.
_LEAST_GAIN = 0.005
#: The best of m useless terms gains about log m. This much more is seldom chance.
_BEYOND_CHANCE = 3.0


@dataclass(frozen=True)
class FirstStage:
    """As ``FirstStage`` in cpp/fit/step_rule.hpp. It is over once nothing is held."""

    held: tuple[int, ...] = ()
    least_gain: float = 0.0
    idle_turns: int = 0

    @classmethod
    def of(cls, problem: Problem, settings: Settings) -> FirstStage:
        role = roles(problem.family)
        counts = np.array([len(own) for own in problem.candidates])
        if settings.step == "fixed" or role.max() < SHAPE or not counts[role == LOCATION].any():
            return cls()
        chance = math.log(counts[role < SHAPE].sum()) + _BEYOND_CHANCE
        weights = problem.weights[problem.weights > 0]
        least_gain = max(_LEAST_GAIN * weights.sum(), chance * _weight_of_one_row(weights))
        return cls(tuple(np.flatnonzero(role >= SHAPE).tolist()), float(least_gain))


def _weight_of_one_row(weights: Floats) -> float:
    """Neither a factor common to all weights nor writing them out as copies changes the fit."""
    copies = weights / weights.min()
    if copies.max() < 100 and np.allclose(copies, copies.round(), rtol=1e-9):
        return float(weights.min())
    return float(np.average(weights / weights.max(), weights=weights) * weights.max())
