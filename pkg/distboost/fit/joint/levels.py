"""A factor's levels, or the two values of a line, as sets of rows in any part."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from distboost._arrays import Ints
from distboost.design import GroupLearner, LinearLearner
from distboost.fit.joint.parts import Part


@dataclass(frozen=True, eq=False)
class Coding:
    """A factor's coefficients count from one. A line's values are 0 and 1, and any other is 2."""

    design: int
    size: int
    values: tuple[float, ...] = ()

    def codes(self, part: Part) -> Ints:
        learner = part.learners[self.design]
        if isinstance(learner, GroupLearner):
            return learner.codes.astype(np.intp) + 1
        assert isinstance(learner, LinearLearner)
        return 2 - 2 * (learner.values == self.values[0]) - (learner.values == self.values[1])


#: Some of a coding's levels.
Levels = tuple[Coding, Ints]


def rows_in(levels: Iterable[Levels], part: Part) -> Ints:
    masks = [np.isin(coding.codes(part), own) for coding, own in levels]
    return np.flatnonzero(np.any(masks, axis=0))
