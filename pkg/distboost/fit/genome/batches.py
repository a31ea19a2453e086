"""Which variants of a file the next joint fit is offered."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distboost._arrays import Bools, Floats
from distboost.fit.genome.passes import Spread, Statistics, evidence

#: At most so many variants join a batch at once, or so many for each that is in the model.
_LEAST_ROOM, _ROOM_PER_USED = 1000, 2
#: Variants are loaded from this share of the price on, as the next fit changes their scores.
_NEAR = 0.4
#: A useless variant has more than this evidence once in 60 times; see `count_undetected`.
_WEAK = 1.5
#: As in the core.
_ENTRY_MARGIN = 0.05
#: Where nearly every variant has some effect, all would be worth loading. Once the model has so
#: many, a further one must pay the price of a model that has only a few.
MOST_USED, _CLEAR_COUNT = 5000, 10


@dataclass(frozen=True, eq=False)
class Batch:
    """All that a search needs to go on, with an entry for each variant."""

    means: Floats
    variances: Statistics
    is_loaded: Bools
    #: How often it was loaded. After the second time it stays, so the search must end.
    loads: np.ndarray
    #: At the last fit, or NaN before the first.
    z: Statistics
    n_passes: int = 1
    #: Whether the search has come to the fits with the ridge over all variants, which are slow.
    has_ridge: bool = False
    #: Whether a fit has been repeated only for its prices, which is done once.
    was_repriced: bool = False

    @classmethod
    def first(cls, spread: Spread, z: Statistics) -> Batch:
        is_loaded = strongest(z, _LEAST_ROOM)
        return cls(*spread, is_loaded, is_loaded.astype(np.uint8), np.full_like(z, np.nan))

    @property
    def spread(self) -> Spread:
        return Spread(self.means, self.variances)

    def after(self, z: Statistics, prices: Floats, is_used: Bools) -> Batch | None:
        """The next batch; None if no variant is `due` and the prices rested on these scores."""
        merit, is_out, count = _merit(z, prices), ~self.is_loaded, int(is_used.sum())
        is_due = self.due(z, prices)
        if count >= MOST_USED:
            # Only those that stand out among all variants still join.
            is_due &= (evidence(z) > np.log(len(z) / _CLEAR_COUNT)).any(axis=1)
        if not is_due.any():
            before, now = ((evidence(own[is_out]) > _WEAK).sum(axis=0) for own in (self.z, z))
            if self.was_repriced or (abs(now - before) <= np.sqrt(now + 1)).all():
                return None
        room = max(_LEAST_ROOM, min(_ROOM_PER_USED * count, MOST_USED - count))
        joins = _best(merit, is_due if count >= MOST_USED else is_out & (merit > _NEAR), room)
        stays = is_used | (self.loads > 1) | _best(merit, self.is_loaded & ~is_used, room)
        return replace(
            self, is_loaded=joins | stays, loads=self.loads + joins, z=z,
            n_passes=self.n_passes + 1, was_repriced=self.was_repriced or not is_due.any(),
        )  # fmt: skip

    def due(self, z: Statistics, prices: Floats) -> Bools:
        """The variants outside whose evidence pays the price of a parameter."""
        return ~self.is_loaded & (_merit(z, prices) > 1)


def _merit(z: Statistics, prices: Floats) -> Floats:
    """Even without a price, a term must gain a little to enter."""
    return (evidence(z) / (prices + _ENTRY_MARGIN)).max(axis=1)


def strongest(z: Statistics, count: int) -> Bools:
    """For any of the parameters. A variant without a statistic is never among them."""
    strength = np.fmax.reduce(np.abs(z), axis=1)
    return _best(strength, ~np.isnan(strength), count)


def _best(merit: np.ndarray, among: Bools, count: int) -> Bools:
    places, chosen = np.flatnonzero(among), np.zeros_like(among)
    chosen[places[np.argsort(-merit[places], kind="stable")[:count]]] = True
    return chosen
