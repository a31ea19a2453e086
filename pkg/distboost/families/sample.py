"""Weighted summaries of a response, from which starts and bounds are made."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from distboost._arrays import Bools, Floats


@dataclass(frozen=True)
class Sample:
    """Values with positive weights. In every summary a weight of 3 equals three copies."""

    y: Floats
    weights: Floats
    #: Empty unless the family has them.
    trials: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, response: Floats, weights: Floats) -> Sample:
        used = weights > 0
        y, *trials = (column[used] for column in response.reshape(len(weights), -1).T)
        return cls(y, weights[used], *trials)

    def average(self, values: Floats | Bools) -> float:
        return float((values * self.weights).sum() / self.weights.sum())

    def where(self, mask: Bools) -> Sample:
        return Sample(self.y[mask], self.weights[mask])

    @cached_property
    def log(self) -> Sample:
        return Sample(np.log(self.y), self.weights)

    @cached_property
    def mean(self) -> float:
        return self.average(self.y)

    @cached_property
    def sd(self) -> float:
        deviations = self.y - self.mean
        largest = float(np.abs(deviations).max())
        return largest * self.average((deviations / largest) ** 2) ** 0.5 if largest else 0.0

    @cached_property
    def _quartiles(self) -> Floats:
        order = np.argsort(self.y)
        running = np.cumsum(self.weights[order])
        # Slightly off the quarters, so that rounding in the weights cannot choose another row.
        shares = np.array([0.25, 0.5, 0.75]) - 1e-9
        return self.y[order[np.searchsorted(running, shares * running[-1])]]

    @property
    def median(self) -> float:
        return float(self._quartiles[1])

    @cached_property
    def spread(self) -> float:
        """The standard deviation of a normal sample, but little moved by outliers."""
        low, middle, high = self._quartiles
        return float(high - low) / 1.349 or 1.253 * self.average(np.abs(self.y - middle))

    def log_mean_exp(self, rate: float) -> float:
        """``log(mean(exp(rate * y))) / rate``, without overflow."""
        # SciPy's logsumexp takes as long to start as a small fit takes to find its constants.
        top = (scaled := rate * self.y).max()
        return float(top + np.log(self.average(np.exp(scaled - top)))) / rate
