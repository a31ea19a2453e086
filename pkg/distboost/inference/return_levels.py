"""The levels that some rows exceed once in each of some periods, with their limits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distboost._arrays import Floats, Ints
from distboost._util.arguments import MAX_POINTS
from distboost.data import Frame, Numbers
from distboost.diagnostics.bands import Bands, percentiles
from distboost.diagnostics.grid import predictors_on_grid
from distboost.diagnostics.made_up import distribution_at
from distboost.diagnostics.quantities import Quantity
from distboost.diagnostics.residuals import margin_of, quantile_residuals
from distboost.families.recurrence import exceedance_chance
from distboost.records import FitRecord

#: A column that is added to the rows.
_CHANCE = "(chance)"
#: Of more observations, only the highest and a thinned sample of the rest are shown.
_MOST_OBSERVED = 500


@dataclass(frozen=True, eq=False)
class ReturnLevels:
    """Of the response ``side``. There is a rate and a threshold for each of the ``rows``."""

    rows: Frame
    side: int
    rate: Floats
    threshold: Floats

    def columns(self, record: FitRecord, periods: Floats, bands: Bands) -> dict[str, Floats]:
        """``period``, ``level`` and any limits: all periods for the first row, and so on."""
        if len(self.rows) * len(periods) > MAX_POINTS:
            raise ValueError(
                f"{len(self.rows):,} rows with {len(periods):,} periods pass the limit of "
                f"{MAX_POINTS:,}. For many rows use get_distribution(data).return_level(period)."
            )
        chances = exceedance_chance(periods, self.rate[:, None])
        levels = np.array([self._levels(own, chances) for own in (record, *bands.replicates)])
        columns = {"level": levels[0], **percentiles(levels[1:], bands.alpha)}
        if bands.limits is not None:

            def rows_of(points: Ints) -> Frame:
                added = {_CHANCE: Numbers(chances.ravel()[points])}
                return self.rows.take(points // len(periods)).assign(added)

            side = self.side if record.family.n_responses > 1 else None
            quantity = Quantity("return level", _level, margin=side, is_quantile=True)
            found = bands.limits.of_means(rows_of, chances.size, np.ones(1), [quantity])
            columns |= {"lower": found[0, 1], "upper": found[0, 2]}
        shift = self.threshold.repeat(len(periods))
        columns = {name: values + shift for name, values in columns.items()}
        return {"period": np.tile(periods, len(self.rows)), **columns}

    def observed(self, record: FitRecord, frame: Frame) -> pd.DataFrame:
        """The responses of ``frame`` at Weibull's plotting positions, for a single row.

        Each is moved to the same quantile of that row's distribution, so a stationary model
        leaves it as it is.
        """
        scores = quantile_residuals(record, frame).to_numpy()[:, self.side]
        weights = record.spec.weights(frame)
        used = np.flatnonzero(~np.isnan(scores) & (weights > 0))
        used = used[np.argsort(-scores[used])]
        shares = weights[used] / weights[used].mean()
        chances = (shares.cumsum() - shares / 2 + 0.5) / (len(used) + 1)
        shown = np.arange(len(used))
        if len(used) > _MOST_OBSERVED:
            shown = np.unique(np.geomspace(1, len(used), _MOST_OBSERVED).round().astype(int)) - 1
        levels = self._levels(record, special.ndtr(-scores[used[shown]])[None])
        return pd.DataFrame(
            {"period": 1 / (self.rate * chances[shown]), "level": levels + self.threshold}
        )

    def _levels(self, record: FitRecord, chances: Floats) -> Floats:
        fitted = distribution_at(record, self.rows, predictors_on_grid(record, self.rows), True)
        return margin_of(fitted, self.side).isf(chances.T).T.ravel()


def _level(margin: Any, rows: Any) -> Floats:
    return margin.isf(rows[_CHANCE].floats())
