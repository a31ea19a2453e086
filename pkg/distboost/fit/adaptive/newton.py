"""Penalised likelihood for all the values and weights of one tree, by Levenberg and Marquardt."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distboost._arrays import Bools, Floats
from distboost.records.soft_tree import Tree

#: The ridge on weights. It costs 10 units of log-likelihood to make a jump within 1% of a feature's
#: standard deviation.
WEIGHT_RIDGE = 0.002
#: Curvature is taken from this many rows, which are shuffled. That slows steps but does not bias.
SAMPLE_ROWS = 40_000
#: Steps end once they gain less than this, in all and for each row.
_NEGLIGIBLE_GAIN, _NEGLIGIBLE_ROW_GAIN = 0.05, 2e-6

#: From a tree's predictions to the loss, and each row's score and curvature.
Objective = Callable[[Floats], tuple[float, Floats, Floats]]


@dataclass(frozen=True, eq=False)
class PenalisedLoss:
    objective: Objective
    inputs: Floats
    #: On the values of all nodes but the root.
    ridge: float
    #: Each row's probability of reaching the root.
    root: Floats | float = 1.0


class TreeFit:
    """A tree and its cost under a loss. Weights that are zero stay so, unless they are ``free``."""

    def __init__(self, tree: Tree, target: PenalisedLoss, free: Bools | None = None) -> None:
        self.tree, self.target = tree, target
        self.free = tree.weights != 0 if free is None else free
        self.free[:, 0] = True
        self._gates, self._paths = tree.flow(target.inputs, target.root)
        self.fitted = tree.values @ self._paths[::2]
        loss, self._scores, self._curvatures = target.objective(self.fitted)
        self.cost = loss + penalty(tree, target.ridge)

    def refined(self, steps: int) -> TreeFit:
        best, damping = self, 1e-3
        for _ in range(steps):
            while not (trial := best._stepped(damping)).cost <= best.cost:
                damping *= 8
                if damping > 1e4:
                    return best
            gain, best, damping = best.cost - trial.cost, trial, max(damping / 6, 1e-9)
            if gain < _NEGLIGIBLE_GAIN + _NEGLIGIBLE_ROW_GAIN * len(self.fitted):
                break
        return best

    def score_gains(self) -> Floats:
        """For a tree of one split, what freeing each weight would gain, by the score test."""
        slopes, inputs = self._slopes[0], self.target.inputs
        gradient, hessian, scale = self._equations
        weighted = self._curvatures * slopes
        shared = (self._jacobian(len(slopes)) * weighted) @ inputs.T / scale[:, None]
        explained = np.linalg.solve(hessian + 1e-9 * np.eye(len(scale)), shared)
        scores = inputs @ (self._scores * slopes) - gradient @ explained
        own = np.einsum("ij,ij,j->i", inputs, inputs, weighted * slopes)
        variances = np.maximum(own - (shared * explained).sum(axis=0), 0) + WEIGHT_RIDGE
        return np.where(self.free[0], 0.0, scores**2 / variances / 2)

    @cached_property
    def _slopes(self) -> Floats:
        return self.tree.slopes(self._gates, self._paths)

    def _jacobian(self, rows: int) -> Floats:
        first = len(self.tree.values)
        jacobian = np.empty((first + self.free.sum(), rows))
        jacobian[:first] = self._paths[::2, :rows]
        for (j, column), out in zip(np.argwhere(self.free), jacobian[first:], strict=True):
            np.multiply(self._slopes[j, :rows], self.target.inputs[column, :rows], out=out)
        return jacobian

    @cached_property
    def _equations(self) -> tuple[Floats, Floats, Floats]:
        """The gradient and Gauss-Newton matrix, scaled to a unit diagonal, and that scale."""
        tree, target, n_rows = self.tree, self.target, len(self.fitted)
        rows = min(n_rows, SAMPLE_ROWS)
        ridges = np.concatenate([
            [0.0], np.full(len(tree), target.ridge), WEIGHT_RIDGE * (np.nonzero(self.free)[1] > 0)
        ])  # fmt: skip
        by_weight = [
            target.inputs[column] @ pull
            for free, pull in zip(self.free, self._slopes * self._scores, strict=True)
            for column in np.flatnonzero(free)
        ]
        gradient = np.append(self._paths[::2] @ self._scores, by_weight)
        gradient -= ridges * np.append(tree.values, tree.weights[self.free])
        rooted = self._jacobian(rows)
        rooted *= np.sqrt(self._curvatures[:rows] * (n_rows / rows))
        hessian = rooted @ rooted.T + np.diag(ridges)
        # The floor holds back a gate that no row feels, as one behind a value of zero.
        floor = np.append(np.full(len(tree) + 1, 1e-6 * target.ridge), np.ones(self.free.sum()))
        scale = np.sqrt(np.maximum(hessian.diagonal(), floor))
        return gradient / scale, hessian / np.outer(scale, scale), scale

    def _stepped(self, damping: float) -> TreeFit:
        tree, (gradient, hessian, scale) = self.tree, self._equations
        step = np.linalg.solve(hessian + damping * np.eye(len(scale)), gradient) / scale
        weights = tree.weights.copy()
        weights[self.free] += step[len(tree) + 1 :]
        moved = Tree(tree.parents, weights, tree.values + step[: len(tree) + 1])
        return TreeFit(moved, self.target, self.free)


def penalty(tree: Tree, ridge: float) -> float:
    values, weights = tree.values[1:], tree.weights[:, 1:]
    return float(ridge * np.sum(values**2) + WEIGHT_RIDGE * np.sum(weights**2)) / 2
