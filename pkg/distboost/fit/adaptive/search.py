"""Finds the next split of a tree, on the quadratic approximation of the likelihood."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats, Ints
from distboost.fit.adaptive.newton import Objective, PenalisedLoss, TreeFit
from distboost.records.soft_tree import Tree

#: The gates that searches start from: the quantile of the centre, and the steepness.
_STARTS = [(q, 2.0) for q in (0.2, 0.5, 0.8)] + [(q, 8.0) for q in np.linspace(0.05, 0.95, 10)]
_SEARCHES = 3
_STEPS = 12


@dataclass(frozen=True, eq=False)
class Search:
    """Scores and curvatures are weighted. ``charge`` is the price of each further weight."""

    inputs: Floats
    scores: Floats
    curvatures: Floats
    ridge: float
    charge: float

    def best_split(self, paths: Floats) -> tuple[int, Floats]:
        """A node and its gate's weights. ``paths`` has each row's probability of each node."""
        directions = self._directions()
        values = (directions @ self.inputs).astype(np.float32)
        centres = np.quantile(values[:, :2000], [q for q, _ in _STARTS], axis=1)
        gains = self._start_gains(values, centres, paths)
        best, found = gains.max(axis=0), []
        for place in np.argsort(-best, axis=None, kind="stable")[:_SEARCHES]:
            direction, node = np.unravel_index(place, best.shape)
            start = gains[:, direction, node].argmax()
            weights = _STARTS[start][1] * directions[direction]
            weights[0] = -_STARTS[start][1] * centres[start, direction]
            trial = self._widened(weights, paths[node])
            found.append((self._price(trial), int(node), trial.tree.weights[0]))
        return min(found, key=lambda each: each[0])[1:]

    def _directions(self) -> Floats:
        """Each input, and both diagonals of the pair whose product follows the scores most."""
        axes = np.eye(len(self.inputs))[1:]
        if len(axes) < 2:
            return axes
        centred = self.inputs[1:] - self.inputs[1:].mean(axis=1, keepdims=True)
        spreads = centred.std(axis=1) + 1e-9
        products = np.triu((centred * self.scores) @ centred.T / np.outer(spreads, spreads), 1)
        i, j = np.unravel_index(np.abs(products).argmax(), products.shape)
        return np.vstack([axes, 0.7 * (axes[i] + axes[j]), 0.7 * (axes[i] - axes[j])])

    def _start_gains(self, values: NDArray[np.float32], centres: Floats, paths: Floats) -> Floats:
        """By start, direction and node. Single precision is enough to rank them."""
        unit = np.sqrt(self.curvatures.mean())
        g = (paths * (self.scores / unit)).T.astype(np.float32)
        h = (np.maximum(paths, 1e-6) ** 2 * (self.curvatures / unit**2)).T.astype(np.float32)
        total, mass, gains = g.sum(axis=0), h.sum(axis=0), []
        for (_, steepness), centre in zip(_STARTS, centres.astype(np.float32), strict=True):
            gates = 1 / (1 + np.exp(np.clip(steepness * (centre[:, None] - values), -15, 15))) - 0.5
            mean = gates @ h / mass
            spread = np.maximum(gates**2 @ h - mean**2 * mass, 1e-4 * mass)
            gains.append((gates @ g - mean * total) ** 2 / (spread + self.ridge / unit**2))
        return np.array(gains)

    def _widened(self, weights: Floats, root: Floats) -> TreeFit:
        """The best gate from a start, taking in one input after another while each pays."""
        target = PenalisedLoss(self._objective(), self.inputs, self.ridge, root)
        best = TreeFit(Tree.constant(len(weights)).with_split(0, weights), target).refined(_STEPS)
        while (score_gains := best.score_gains()).max() > self.charge:
            free = best.free.copy()
            free[0, score_gains.argmax()] = True
            trial = TreeFit(best.tree, target, free).refined(_STEPS)
            if self._price(trial) >= self._price(best):
                break
            best = trial
        return best

    def _price(self, trial: TreeFit) -> float:
        return trial.cost + self.charge * int(trial.free.sum())

    def _objective(self) -> Objective:
        def quadratic(fitted: Floats) -> tuple[float, Floats, Floats]:
            left = self.scores - self.curvatures * fitted
            return -float((self.scores + left) @ fitted) / 2, left, self.curvatures

        return quadratic


def usable_inputs(inputs: Floats, allowed: Ints) -> Ints:
    """The row of ones, then those allowed that vary."""
    return np.append(0, allowed[np.ptp(inputs[allowed], axis=1) > 0])
