"""How a design that was made on some rows is made on others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import GroupLearner, Learner, LinearLearner


@dataclass(frozen=True, eq=False)
class Recipe:
    learner_on: Callable[[Frame], Learner]
    #: The designs whose numbers are taken from its own, each times its slope. None is the constant.
    lower: tuple[int | None, ...] = ()
    slopes: Floats = field(default_factory=lambda: np.zeros(0))
    #: What is left counts as zero up to this size.
    rounding: float = 0.0

    def residual(self, learner: Learner, designs: Sequence[Learner]) -> Learner:
        if not self.lower:
            return learner
        left = numbers_of(learner)
        for design, slope in zip(self.lower, self.slopes, strict=True):
            left = left - slope * numbers_of(None if design is None else designs[design])
        if self.rounding:
            left[np.abs(left) <= self.rounding] = 0.0
        if isinstance(learner, GroupLearner):
            return replace(learner, values=left)
        return LinearLearner(left, "origin")


def follow(recipes: Sequence[Recipe], frame: Frame) -> list[Learner]:
    designs: list[Learner] = []
    for recipe in recipes:
        designs.append(recipe.residual(recipe.learner_on(frame), designs))
    return designs


def numbers_of(learner: Learner | None) -> Floats:
    """What multiplies a line's slope, or each group's coefficient."""
    if isinstance(learner, LinearLearner):
        return learner.predict(np.array([0.0, 1.0]))
    values = getattr(learner, "values", None)
    return np.ones(1) if values is None else values
