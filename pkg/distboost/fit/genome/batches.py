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
    #: Whether the last fit was wrong only in its price.
    was_repriced: bool = False

    @classmethod
    def first(cls, spread: Spread, z: Statistics) -> Batch:
        is_loaded = strongest(z, _LEAST_ROOM)
        return cls(*spread, is_loaded, is_loaded.astype(np.uint8), np.full_like(z, np.nan))

    @property
    def spread(self) -> Spread:
        return Spread(self.means, self.variances)

    def after(self, z: Statistics, prices: Floats, is_used: Bools, weak: Bools) -> Batch | None:
        """The next batch; None if no variant outside this one pays the price of a parameter.

        The prices of the ``weak`` parameters depend on how many variants have weak evidence.
        """
        # A term without a price must still gain more than rounding does.
        merit = (evidence(z) / np.maximum(prices, 0.05)).max(axis=1)
        is_out, passes = ~self.is_loaded, self.n_passes + 1
        if not (merit[is_out] > 1).any():
            before, now = ((evidence(own[is_out]) > _WEAK).sum(axis=0) for own in (self.z, z))
            if self.was_repriced or not (weak & (abs(now - before) > np.sqrt(now + 1))).any():
                return None
            return replace(self, z=z, n_passes=passes, was_repriced=True)
        room = max(_LEAST_ROOM, _ROOM_PER_USED * int(is_used.sum()))
        joins = _best(merit, is_out & (merit > _NEAR), room)
        stays = is_used | (self.loads > 1) | _best(merit, self.is_loaded & ~is_used, room)
        return replace(
            self, is_loaded=joins | stays, loads=self.loads + joins, z=z, n_passes=passes
        )


def strongest(z: Statistics, count: int) -> Bools:
    """For any of the parameters. A variant without a statistic is never among them."""
    strength = np.fmax.reduce(np.abs(z), axis=1)
    return _best(strength, ~np.isnan(strength), count)


def _best(merit: np.ndarray, among: Bools, count: int) -> Bools:
    places, chosen = np.flatnonzero(among), np.zeros_like(among)
    chosen[places[np.argsort(-merit[places], kind="stable")[:count]]] = True
    return chosen
