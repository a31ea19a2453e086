"""Which variants of a file the next joint fit is offered."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distboost._arrays import Bools, Floats
from distboost.fit.genome.passes import Spread, Statistics, evidence

#: So many variants may join a batch at once: more if the rows are few, or the model is large.
_LEAST_ROOM, _ROOM_CALLS, _ROOM_PER_USED = 1000, 2**24, 2
#: Variants are loaded from this share of the price on, as the next fit changes their scores.
_NEAR = 0.4
#: As in the core.
_ENTRY_MARGIN = 0.05
#: Where nearly every variant has some effect, all would be worth loading. Once the model has so
#: many, a further one must pay the price of a model that has only a few.
_MOST_USED, _CLEAR_COUNT = 5000, 10
#: Beyond so many, variants that the fit did not use make room for others.
_MOST_LOADED = 15_000


@dataclass(frozen=True, eq=False)
class Batch:
    """All that a search needs to go on, with an entry for each variant."""

    means: Floats
    variances: Statistics
    is_loaded: Bools
    #: How often it was loaded. After the second time it stays, so the search must end.
    loads: np.ndarray
    room: int
    n_fits: int = 1

    @classmethod
    def first(cls, spread: Spread, z: Statistics, n_rows: int) -> Batch:
        room = max(_LEAST_ROOM, min(_ROOM_CALLS // n_rows, _MOST_USED))
        is_loaded = strongest(z, room)
        return cls(*spread, is_loaded, is_loaded.astype(np.uint8), room)

    @property
    def spread(self) -> Spread:
        return Spread(self.means, self.variances)

    def after(self, z: Statistics, prices: Floats, is_used: Bools) -> Batch | None:
        """The next batch; None if no variant is `due`."""
        merit, is_due, count = _merit(z, prices), self.due(z, prices), int(is_used.sum())
        among = ~self.is_loaded & (merit > _NEAR)
        if count >= _MOST_USED:
            among = is_due = is_due & (evidence(z) > np.log(len(z) / _CLEAR_COUNT)).any(axis=1)
        if not is_due.any():
            return None
        joins = _best(merit, among, max(self.room, min(_ROOM_PER_USED * count, _MOST_USED)))
        stays = is_used | (self.loads > 1)
        spare = max(_MOST_LOADED - int((joins | stays).sum()), self.room)
        is_loaded = joins | stays | _best(merit, self.is_loaded & ~stays, spare)
        return replace(self, is_loaded=is_loaded, loads=self.loads + joins, n_fits=self.n_fits + 1)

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
