"""One soft tree with oblique splits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost._util.saved import Int64s, Matrix, Vector, require, require_below

MOST_SPLITS = 50


@dataclass(frozen=True, eq=False)
class Tree:
    """Split j divides node ``parents[j]`` into nodes 2j + 1 and, behind its gate, 2j + 2.

    Node 0 is the root, and a node may be divided more than once. The prediction is the sum over
    the even nodes of ``values`` times the probability of reaching them. Inputs have a row for each
    column of ``weights``, the first being ones.
    """

    parents: Int64s
    weights: Matrix
    values: Vector

    @classmethod
    def constant(cls, n_inputs: int) -> Tree:
        return cls(np.zeros(0, np.int64), np.zeros((0, n_inputs)), np.zeros(1))

    def __len__(self) -> int:
        return len(self.parents)

    def with_split(self, node: int, weights: Floats) -> Tree:
        """The same predictions, as the new node's value is zero."""
        return Tree(
            np.append(self.parents, node),
            np.vstack([self.weights, weights]),
            np.append(self.values, 0.0),
        )

    def flow(self, inputs: Floats, root: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """Each row's share through each gate, and its probability of reaching each node."""
        gates = special.expit(self.weights @ inputs)
        paths = np.empty((2 * len(self) + 1, inputs.shape[1]))
        paths[0] = root
        for j, parent in enumerate(self.parents):
            np.multiply(paths[parent], gates[j], out=paths[2 * j + 2])
            np.subtract(paths[parent], paths[2 * j + 2], out=paths[2 * j + 1])
        return gates, paths

    def predict(self, inputs: Floats) -> Floats:
        return self.values @ self.flow(inputs)[1][::2]

    def slopes(self, gates: Floats, paths: Floats) -> Floats:
        """The derivative of each row's prediction in the argument of each gate."""
        slopes = np.empty_like(gates)
        below: list[Any] = [0.0] * len(paths)
        for j in reversed(range(len(self))):
            left = below[2 * j + 1]
            rise = below[2 * j + 2] + self.values[j + 1] - left
            slopes[j] = paths[2 * j + 1] * gates[j] * rise
            below[self.parents[j]] = below[self.parents[j]] + left + gates[j] * rise
        return slopes

    def validate(self) -> None:
        require(len(self.weights) == len(self.values) - 1 == len(self) <= MOST_SPLITS, "parents")
        require_below(self.parents, 2 * np.arange(len(self)) + 1, "parents")
