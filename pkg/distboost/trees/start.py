"""The constants that a fit starts from, and how it guards against gross outliers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats
from distboost.boosting.start import find_start
from distboost.families.base import Family
from distboost.trees.rows import Rows

#: A row is a gross outlier if its log-likelihood is this far below the median, plus so many
#: times the range between the deciles. For a Normal that is about nine standard deviations.
_OUTLIER_MARGIN = 25.0
_OUTLIER_SPREADS = 10.0
_MOST_REFITS = 5
#: The constants are fitted to at most this many rows. Every round corrects them.
_SAMPLE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class GuardedStart:
    """Constants on the link scale, and the log-likelihood below which a row's pull fades."""

    constants: Floats
    bounds: Floats
    floor: float
    softness: float

    def pull(self, log_likelihood: Floats) -> Floats:
        """What each row's weight is multiplied by."""
        return 1 / (1 + self._shortfall(log_likelihood))

    def loss(self, log_likelihood: Floats) -> Floats:
        """Each row's negative log-likelihood, which below the floor grows only as its log."""
        tail = self.softness * np.log1p(self._shortfall(log_likelihood))
        return tail - np.fmax(log_likelihood, self.floor)

    def _shortfall(self, log_likelihood: Floats) -> Floats:
        return np.maximum(np.fmin(self.floor - log_likelihood, 1e300), 0) / self.softness


def guarded_start(family: Family, rows: Rows, threads: int) -> GuardedStart:
    """Maximum-likelihood constants, fitted again without the gross outliers that they reveal."""
    kept = np.arange(len(rows))
    if len(rows) > _SAMPLE_ROWS:
        sample = np.random.default_rng(0).choice(kept, _SAMPLE_ROWS, replace=False, shuffle=False)
        kept = sample if _varies(family, rows.response[sample]) else kept
    for _ in range(_MOST_REFITS):
        response, offsets = rows.response[kept], rows.offsets[kept]
        start = find_start(family, response, rows.weights[kept], offsets, threads=threads)
        values = family.likelihood(start.bounds).evaluate(response, offsets + start.constants)[0]
        low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
        softness = float(_OUTLIER_MARGIN + _OUTLIER_SPREADS * (high - low))
        ordinary = values > median - softness
        if ordinary.all() or not _varies(family, response[ordinary]):
            break
        kept = kept[ordinary]
    return GuardedStart(start.constants, start.bounds, float(median - softness), softness)


def _varies(family: Family, response: Floats) -> bool:
    return bool(np.ptp(response[:, : family.n_responses], axis=0).all())
