"""The deselection rule of Strömer et al.: drop the terms that did little to lower the risk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from distboost._util.arguments import is_number
from distboost.formula import Candidates
from distboost.records.base import FitRecord, Gains, Reduction, filtered


class HasGains(Protocol):
    """A record, or the fit to a resample."""

    @property
    def total_reduction(self) -> float: ...

    def contributions(self) -> Gains: ...


@dataclass(frozen=True)
class Rule:
    """A (parameter, term) pair goes if its risk reduction is below ``tau`` times the total.

    If ``cumulative``, the smallest go for as long as their sum stays within that threshold.
    """

    tau: float
    cumulative: bool = False

    def __post_init__(self) -> None:
        if not is_number(self.tau) or not 0 <= self.tau < 1:
            raise ValueError(f"tau must be a share of at least 0 and below 1, not {self.tau!r}")

    def keep(self, fit: HasGains, offered: Candidates) -> Candidates:
        ranked = sorted((gain, pair) for pair, gain in fit.contributions().items() if pair[1] >= 0)
        sizes, threshold = np.array([gain for gain, _ in ranked]), self.tau * fit.total_reduction
        stays = np.cumsum(sizes) > threshold if self.cumulative else sizes >= threshold
        return filtered(
            offered, {pair for (_, pair), stay in zip(ranked, stays, strict=True) if stay}
        )

    def apply(self, record: FitRecord) -> tuple[Candidates, Reduction]:
        """The terms that each parameter keeps, and the account of it for the new fit."""
        kept = record.with_required(self.keep(record, record.spec.candidates))
        total = record.total_reduction
        tau, chosen = float(self.tau), sum(term >= 0 for _, term in record.contributions())
        description = (
            f"{'Cumulative deselection' if self.cumulative else 'Deselection'} kept "
            f"{sum(map(len, kept)):,} of {chosen:,} selected terms and fitted again. The "
            f"threshold was {tau * total:.4g}: tau = {tau:g} of the first fit's total risk "
            f"reduction, {total:.2f}."
        )
        return kept, Reduction(description, record, tau * total, tau, bool(self.cumulative))
