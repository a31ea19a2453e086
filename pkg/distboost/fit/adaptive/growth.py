"""Sets the core to grow a tree for each parameter, for as long as BIC falls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost.data import Rows
from distboost.data.rows import feature_frame
from distboost.families import Family
from distboost.families.roles import SHAPE, constant_gaps, groups, roles
from distboost.fit.trees.start import RobustStart, relative_weights
from distboost.records.soft_tree import MOST_SPLITS, Tree

#: A split is sought on so many rows.
_SAMPLE_ROWS = 40_000


@dataclass(frozen=True, eq=False)
class Stage:
    """All the trees after some split, which was made for ``parameter``."""

    trees: tuple[Tree, ...]
    parameter: int
    #: The robust risk for each unit of weight.
    risk: float


@dataclass(frozen=True, eq=False)
class _Plan:
    """As in cpp/fit/adaptive/growth.hpp."""

    usable: Ints
    ridge: float
    is_shape: bool
    is_linked: bool
    follows_its_like: bool


@dataclass(frozen=True, eq=False)
class Growth:
    """``inputs`` has a row for each input, and ``allowed`` has those of each parameter."""

    family: Family
    start: RobustStart
    rows: Rows
    inputs: Floats
    allowed: Sequence[Ints]

    def stages(
        self, drawn: Ints, most: int, threads: int, progress: Callable[[int], object]
    ) -> list[Stage]:
        """On some shuffled rows: the start, then a stage for each of at most ``most`` splits."""
        # The features are in the inputs already.
        rows = replace(self.rows, frame=feature_frame([], len(self.rows))).take(drawn)
        likelihood, eta = self.family.likelihood(self.start.bounds), self.start.predictors(rows)
        # Weights count for their effective number of rows, whatever their scale.
        weights = relative_weights(rows)
        weights *= weights.sum() / np.sum(weights**2)
        total = float(weights.sum())
        curvatures = self.start.derivatives(likelihood, rows.response, eta, weights)[2]
        plans = self._plans(drawn[:_SAMPLE_ROWS], curvatures.sum(axis=0) / total)
        turns = [k for k in np.argsort(roles(self.family), kind="stable") if not plans[k].is_linked]
        stages = _core.grow_adaptive_trees(
            likelihood, rows.response, weights, eta, self.start.floor, self.inputs.T, drawn,
            plans, turns, (_SAMPLE_ROWS, MOST_SPLITS, min(most, MOST_SPLITS * len(plans))),
            threads, progress,
        )  # fmt: skip
        return [
            Stage(tuple(Tree(*fields) for fields in trees), parameter, risk / total)
            for parameter, risk, trees in stages
        ]

    def _plans(self, sample: Ints, information: Floats) -> list[_Plan]:
        sample = np.sort(sample)
        varies = np.array([np.ptp(values[sample]) > 0 for values in self.inputs])
        usable = [own[varies[own]] for own in self.allowed]
        # A ridge of about one row's information, and more for a shape that has next to none.
        steps = self.start.bounds[:, 4]
        ridges = np.where(np.isinf(steps), 0.1 * information, information + 0.5 / steps**2)
        ridges = np.where(ridges > 0, ridges, 1.0)
        is_shape = roles(self.family) == SHAPE
        is_linked = constant_gaps(self.family, [len(own) for own in usable])
        like = list(map(groups(self.family).get, self.family.parameters))
        return [
            _Plan(usable[k], ridges[k], is_shape[k], is_linked[k], bool(own) and own in like[:k])
            for k, own in enumerate(like)
        ]
