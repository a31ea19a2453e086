"""Widens a scale where the location is uncertain.

Variances here are on the location's link scale, on which one row's is the reciprocal of its
information. That is a power of the scale in the families that get a `Widening`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats
from distboost._util.saved import require


@dataclass(frozen=True)
class Widening:
    """For the ``location`` predictor and the scale that follows it."""

    location: int
    #: A row's standard deviation is ``sd`` where the scale's predictor is ``typical``, and
    #: proportional to the scale to this ``power``.
    sd: float
    typical: float
    power: float
    #: A row's variance is at least this share of the typical one.
    floor: float
    #: What the members' variance is multiplied by.
    jackknife: float
    #: The standard deviation of the location over the training rows.
    spread: float

    def change(self, scale: Floats, members: list[Floats], novelty: Floats) -> Floats:
        """What is added to the scale's predictor.

        ``members`` are the members' locations, and ``novelty`` is the variance of what
        the training rows could not show, in units of the location's own.
        """
        apart = (np.array(members) - sum(members) / len(members)) / self.sd
        added = novelty * (self.spread / self.sd) ** 2
        added += self.jackknife * sum(apart**2) / max(len(members) - 1, 1)
        own = 2 * self.power * (scale - self.typical)
        with np.errstate(divide="ignore"):
            total = np.logaddexp(np.maximum(own, np.log(self.floor)), np.log(added))
        return (total - own) / (2 * self.power)

    def validate(self) -> None:
        require(self.sd > 0 and self.spread >= 0 and 0.5 < abs(self.power) < 2, "sd")
        require(0 <= self.floor <= 1 and self.jackknife >= 0, "floor")


def novelty(features: list[Floats], ranges: Floats, shares: dict[int, float]) -> Floats:
    """For each row, the variance of the effects of unseen levels and of numbers out of range.

    ``shares`` are the features' parts of the location's variance. An effect is taken to go on as
    steeply as a line with that variance would, for at most the length of the range.
    """
    total = np.zeros(len(features[0]))
    for j, share in shares.items():
        x, (low, high, levels) = features[j], ranges[j]
        if levels:
            total += share * (x == -2)
        elif high > low:
            beyond = np.fmax(np.fmax(low / 2 - x / 2, x / 2 - high / 2), 0)
            reach = high / 2 - low / 2
            total += 12 * share * (np.minimum(beyond, reach) / reach) ** 2
    return total
