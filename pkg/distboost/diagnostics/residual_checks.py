"""Five ways to compare quantile residuals with the standard Normal distribution.

Rows count by their weights. Limits take the residuals as independent, and Kish's effective
number of rows as their count.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from distboost._arrays import Floats
from distboost._util.arguments import checked_count, checked_names, checked_share
from distboost.data import Frame
from distboost.diagnostics.grid import labelled
from distboost.diagnostics.groups import split_rows
from distboost.diagnostics.residuals import quantile_residuals
from distboost.records import FitRecord

#: The probabilities of the central intervals whose coverage is counted.
NOMINAL = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
#: A QQ or worm table has at most this many rows a sample. The tails are never thinned.
_MOST_POINTS = 2000
#: A histogram counts residuals beyond this in its outer bins.
_WIDEST = 8.0


@dataclass(frozen=True)
class Residuals:
    """Sorted residuals, with weights that sum to one."""

    residuals: Floats
    shares: Floats

    @classmethod
    def of(cls, residuals: Floats, weights: Floats) -> Residuals:
        order = np.argsort(residuals)
        return cls(residuals[order], weights[order] / weights.sum())

    @property
    def size(self) -> int:
        return round(1 / float(self.shares @ self.shares))

    def share_limits(self, probability: Floats, alpha: float) -> tuple[Floats, Floats]:
        """Between which the share of rows in an event of this probability should lie."""
        lower, upper = stats.binom.interval(1 - alpha, self.size, probability)
        return lower / self.size, upper / self.size


def residual_table(
    record: FitRecord,
    frame: Frame,
    kind: str,
    *,
    by: str | None,
    bins: int | None,
    alpha: float,
    seed: Any,
    rosenblatt: bool,
) -> pd.DataFrame:
    """One kind of table for each response and group, stacked."""
    (kind,) = checked_names([kind], list(KINDS), "kind")
    alpha = checked_share("alpha", alpha)
    bins = None if bins is None else checked_count("bins", bins)
    residuals = quantile_residuals(record, frame, seed, rosenblatt)
    weights = record.spec.weights(frame)
    groups = {"": np.arange(len(frame))} if by is None else split_rows(frame, by)
    tables = []
    for response in residuals:
        values = residuals[response].to_numpy()
        for group, rows in groups.items():
            rows = rows[~np.isnan(values[rows]) & (weights[rows] > 0)]
            if len(rows):
                columns = KINDS[kind](Residuals.of(values[rows], weights[rows]), bins, alpha)
                keys = pd.DataFrame({} if by is None else {by: group}, pd.DataFrame(columns).index)
                tables.append(labelled(keys, {"response": response, **columns}))
    if not tables:
        raise ValueError("No row has a residual: each has a missing value or a weight of zero.")
    return pd.concat(tables, ignore_index=True)


def _histogram(sample: Residuals, bins: int | None, alpha: float) -> dict[str, Floats]:
    limit = np.clip(np.abs(sample.residuals).max(), 3, _WIDEST)
    # Scott's rule for a standard deviation of one.
    bins = bins or int(np.clip(2 * limit * sample.size ** (1 / 3) / 3.5, 8, 80))
    values = np.clip(sample.residuals, -limit, limit)
    density, edges = np.histogram(values, bins, (-limit, limit), True, sample.shares)
    expected = np.diff(special.ndtr(edges)) / np.diff(edges)
    return {"left": edges[:-1], "right": edges[1:], "density": density, "expected": expected}


def _qq(sample: Residuals, bins: int | None, alpha: float) -> dict[str, Floats]:
    positions = np.clip(sample.shares.cumsum() - sample.shares / 2, 1e-16, 1 - 1e-16)
    theoretical = special.ndtri(positions)
    shown = np.arange(len(positions))
    if len(shown) > _MOST_POINTS:
        evenly = np.linspace(theoretical[0], theoretical[-1], _MOST_POINTS)
        shown = np.unique(theoretical.searchsorted(evenly))
    # The r-th of n ordered uniform values is Beta(r, n + 1 - r).
    rank = positions[shown] * sample.size + 0.5
    lower = special.ndtri(special.betaincinv(rank, sample.size + 1 - rank, alpha / 2))
    upper = -special.ndtri(special.betaincinv(sample.size + 1 - rank, rank, alpha / 2))
    points = {"theoretical": theoretical[shown], "residual": sample.residuals[shown]}
    return points | {"lower": lower, "upper": upper}


def _worm(sample: Residuals, bins: int | None, alpha: float) -> dict[str, Floats]:
    qq = _qq(sample, bins, alpha)
    line = qq.pop("theoretical")
    deviation = qq.pop("residual") - line
    return {"theoretical": line, "deviation": deviation} | {k: v - line for k, v in qq.items()}


def _pit(sample: Residuals, bins: int | None, alpha: float) -> dict[str, Floats]:
    bins = bins or (10 if sample.size < 1000 else 20)
    density, edges = np.histogram(special.ndtr(sample.residuals), bins, (0, 1), True, sample.shares)
    lower, upper = sample.share_limits(np.diff(edges), alpha)
    bars = {"left": edges[:-1], "right": edges[1:], "density": density}
    return bars | {"lower": lower * bins, "upper": upper * bins}


def _coverage(sample: Residuals, bins: int | None, alpha: float) -> dict[str, Floats]:
    nominal, distance = np.array(NOMINAL), np.abs(sample.residuals)
    coverage = np.array([sample.shares @ (distance <= z) for z in special.ndtri(0.5 + nominal / 2)])
    lower, upper = sample.share_limits(nominal, alpha)
    return {"nominal": nominal, "coverage": coverage, "lower": lower, "upper": upper}


KINDS: dict[str, Callable[[Residuals, int | None, float], dict[str, Floats]]] = {
    "histogram": _histogram,
    "qq": _qq,
    "worm": _worm,
    "pit": _pit,
    "coverage": _coverage,
}
