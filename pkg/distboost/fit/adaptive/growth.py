"""Grows a tree for each parameter, a split at a time, for as long as BIC falls."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost.data import Rows
from distboost.families import Family
from distboost.families.roles import SHAPE, constant_gaps, groups, roles
from distboost.fit.adaptive.newton import SAMPLE_ROWS, PenalisedLoss, TreeFit, penalty
from distboost.fit.adaptive.search import Search, usable_inputs
from distboost.fit.trees.start import RobustStart, relative_weights
from distboost.records.soft_tree import MOST_SPLITS, Tree

#: So many splits that do not pay are tried, as an interaction may need several.
_PATIENCE = 2
_LEAST_ROWS_PER_COEFFICIENT = 3
_STEPS_AFTER_SPLIT, _SETTLING_STEPS, _SETTLING_SWEEPS = 10, 4, 8
#: In log-likelihood a row.
_LINKED_PRECISION = 1e-6


@dataclass(frozen=True, eq=False)
class Stage:
    """All the trees after some split, which was made for ``parameter``."""

    trees: tuple[Tree, ...]
    parameter: int
    #: The robust risk for each unit of weight.
    risk: float


class Growth:
    """``rows`` are shuffled, and ``allowed`` has the inputs of each parameter."""

    def __init__(
        self,
        family: Family,
        start: RobustStart,
        rows: Rows,
        inputs: Floats,
        allowed: Sequence[Ints],
    ) -> None:
        self._start, self._response, self._inputs = start, rows.response, inputs
        self._likelihood, self._roles = family.likelihood(start.bounds), roles(family)
        self._base = np.asfortranarray(start.predictors(rows))
        self._usable = [usable_inputs(inputs[:, :SAMPLE_ROWS], own) for own in allowed]
        # Weights count for their effective number of rows, whatever their scale.
        weights = relative_weights(rows)
        self._weights = weights * (weights.sum() / np.sum(weights**2))
        self._n_rows = float(self._weights.sum())
        self._charge = np.log(self._n_rows) / 2
        # The extended BIC also charges for the choice among the inputs.
        self._weight_charges = [self._charge + np.log(len(own)) / 2 for own in self._usable]
        # A ridge of about one row's information, and more for a shape that has next to none.
        information = self._derivatives(self._base)[2].sum(axis=0) / self._n_rows
        steps = start.bounds[:, 4]
        self._ridges = np.where(np.isinf(steps), 0.1 * information, information + 0.5 / steps**2)
        self._dispersions = np.ones(len(steps))
        self._is_linked = constant_gaps(family, [len(own) > 1 for own in self._usable])
        like = list(map(groups(family).get, family.parameters))
        self._follows_its_like = [own is not None and own in like[:k] for k, own in enumerate(like)]
        self._is_moving = self._roles != SHAPE

    def stages(self, most: int, progress: Callable[[int], object]) -> list[Stage]:
        """The start, then a stage for each of at most ``most`` splits."""
        trees = (Tree.constant(len(self._inputs)),) * len(self._roles)
        stages, idle = [self._stage(trees, -1)], 0
        turns = [k for k in np.argsort(self._roles, kind="stable") if not self._is_linked[k]]
        for k in itertools.cycle(map(int, turns)):
            # Shapes stay neutral until the locations and scales have had a turn.
            self._is_moving |= self._roles[k] >= SHAPE
            # Between like parameters that do not split, there is nothing new to settle.
            if not (idle and self._follows_its_like[k]):
                stages[-1] = self._settled(stages[-1])
            if idle == len(turns) or len(stages) > most + 1:
                break
            before = len(stages)
            self._grow(stages, k, most, progress)
            idle = idle + 1 if len(stages) == before else 0
        return stages[: most + 1]

    def _grow(
        self, stages: list[Stage], k: int, most: int, progress: Callable[[int], object]
    ) -> None:
        # Where the family is wrong, scores vary more than it says, and noise gains that much more.
        _, scores, curvatures = self._derivatives(self._predictors(stages[-1].trees))
        information = curvatures[:, k].sum() + self._ridges[k]
        self._dispersions[k] = max(np.sum(scores[:, k] ** 2) / information, 1.0)
        pending: list[Stage] = []
        while len(pending) <= _PATIENCE and len(stages) <= most + 1:
            stage = (pending or stages)[-1]
            if len(self._usable[k]) == 1 or len(stage.trees[k]) == MOST_SPLITS:
                return
            pending.append(self._split(stage, k))
            size = sum(np.count_nonzero(t.weights) + len(t.values) for t in pending[-1].trees)
            if _LEAST_ROWS_PER_COEFFICIENT * size > self._n_rows:
                return
            if self._criterion(pending[-1]) < self._criterion(stages[-1]):
                progress(len(pending))
                stages += pending
                pending = []

    def _split(self, stage: Stage, k: int) -> Stage:
        eta, sample, usable = self._predictors(stage.trees), slice(SAMPLE_ROWS), self._usable[k]
        _, scores, curvatures = self._derivatives(eta)
        # A floor, since a curvature near zero would promise an endless gain.
        curvature = np.maximum(curvatures[sample, k], 1e-3 * self._ridges[k])
        search = Search(
            self._inputs[usable, sample], scores[sample, k], curvature,
            self._ridges[k], self._dispersions[k] * self._weight_charges[k],
        )  # fmt: skip
        weights, tree = np.zeros(len(self._inputs)), stage.trees[k]
        node, weights[usable] = search.best_split(tree.flow(self._inputs[:, sample])[1])
        best = self._settled(self._with_tree(stage, k, tree.with_split(node, weights)))
        # The search only approximates the likelihood, so its weakest weights are put to the test.
        while len(used := 1 + np.flatnonzero(best.trees[k].weights[-1, 1:])) > 1:
            thinner = best.trees[k].weights.copy()
            sizes = np.abs(thinner[-1, used]) * self._inputs[used, sample].std(axis=1)
            thinner[-1, used[sizes.argmin()]] = 0
            trial = self._with_tree(best, k, replace(best.trees[k], weights=thinner))
            if self._criterion(trial) >= self._criterion(best):
                break
            best = trial
        return best

    def _with_tree(self, stage: Stage, k: int, tree: Tree) -> Stage:
        trees = list(stage.trees)
        trees[k] = self._refined(tree, k, self._predictors(trees), _STEPS_AFTER_SPLIT)
        return self._stage(tuple(trees), k)

    def _settled(self, stage: Stage) -> Stage:
        """So that the next split is not given what more steps would have gained anyway."""
        for _ in range(_SETTLING_SWEEPS):
            eta, trees = self._predictors(stage.trees), list(stage.trees)
            if self._is_linked.any():
                self._refit_linked(trees, eta)
            for k in np.flatnonzero(self._is_moving & ~self._is_linked)[::-1].tolist():
                trees[k] = self._refined(trees[k], k, eta, _SETTLING_STEPS)
            before, stage = stage, self._stage(tuple(trees), stage.parameter)
            if self._criterion(before) - self._criterion(stage) < 0.2 * self._charge:
                break
        return stage

    def _refit_linked(self, trees: list[Tree], eta: Floats) -> None:
        """Moves the constants of the gaps, and of the location before them, in place."""
        fixed = ~(self._is_linked | np.roll(self._is_linked, -1))
        shifts = _core.fit_constants(
            self._likelihood, self._response, self._weights, eta, fixed, _LINKED_PRECISION, 1, None
        )[0]
        eta += shifts
        for k in np.flatnonzero(~fixed):
            values = trees[k].values
            trees[k] = replace(trees[k], values=np.append(values[0] + shifts[k], values[1:]))

    def _refined(self, tree: Tree, k: int, eta: Floats, steps: int) -> Tree:
        """A better tree for one parameter, with ``eta`` brought up to date."""

        def objective(fitted: Floats) -> tuple[float, Floats, Floats]:
            eta[:, k] = self._base[:, k] + fitted
            loss, scores, curvatures = self._derivatives(eta, k)
            return loss, scores[:, 0], curvatures[:, 0]

        # Only the inputs in use are carried through the steps.
        used = np.append(0, 1 + np.flatnonzero(tree.weights[:, 1:].any(axis=0)))
        target = PenalisedLoss(objective, self._inputs[used], self._ridges[k])
        trial = TreeFit(replace(tree, weights=tree.weights[:, used]), target).refined(steps)
        eta[:, k] = self._base[:, k] + trial.fitted
        weights = np.zeros_like(tree.weights)
        weights[:, used] = trial.tree.weights
        return replace(trial.tree, weights=weights)

    def _predictors(self, trees: Sequence[Tree]) -> Floats:
        return self._base + np.array([tree.predict(self._inputs) for tree in trees]).T

    def _derivatives(self, eta: Floats, k: int | None = None) -> tuple[float, Floats, Floats]:
        return self._start.derivatives(self._likelihood, self._response, eta, self._weights, k)

    def _stage(self, trees: tuple[Tree, ...], parameter: int) -> Stage:
        return Stage(
            trees, parameter, self._derivatives(self._predictors(trees), 0)[0] / self._n_rows
        )

    def _criterion(self, stage: Stage) -> float:
        """Half the BIC of the penalised likelihood."""
        total = stage.risk * self._n_rows
        for k, tree in enumerate(stage.trees):
            weights = np.count_nonzero(tree.weights[:, 1:])
            charges = 2 * len(tree) * self._charge + weights * self._weight_charges[k]
            total += penalty(tree, self._ridges[k]) + self._dispersions[k] * charges
        return float(total)
