"""The deselection rule of Strömer et al.: drop the terms that did little to lower the risk."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from distboost.boosting.problem import Candidates
from distboost.boosting.run import Run
from distboost.results.record import FitRecord, Reduction

Gains = Mapping[tuple[int, int], float]


@dataclass(frozen=True)
class Rule:
    """A (parameter, term) pair goes if its risk reduction is below ``tau`` times the total.

    If ``cumulative``, the smallest go for as long as their sum stays within that threshold.
    """

    tau: float
    cumulative: bool = False

    def __post_init__(self) -> None:
        tau = self.tau
        if isinstance(tau, bool) or not isinstance(tau, Real) or not 0 <= tau < 1:
            raise ValueError(f"tau must be a share of at least 0 and below 1, not {tau!r}")

    def keep(self, gains: Gains, total: float, offered: Candidates) -> Candidates:
        ranked = sorted((gain, pair) for pair, gain in gains.items() if pair[1] >= 0)
        sizes, threshold = np.array([gain for gain, _ in ranked]), self.tau * total
        stays = np.cumsum(sizes) > threshold if self.cumulative else sizes >= threshold
        kept = {pair for (_, pair), stay in zip(ranked, stays, strict=True) if stay}
        return tuple(tuple(j for j in own if (k, j) in kept) for k, own in enumerate(offered))

    def keep_after(self, run: Run, offered: Candidates) -> Candidates:
        """The same for a resample, which has a run but no record."""
        total = run.start.risk - run.path.risk[-1] if len(run.path) else 0.0
        return self.keep(gains_of(run), total, offered)


def gains_of(run: Run) -> Gains:
    gains: dict[tuple[int, int], float] = defaultdict(float)
    path = run.path
    pairs = zip(path.parameter.tolist(), path.term.tolist(), strict=True)
    for pair, credit in zip(pairs, path.credit.tolist(), strict=True):
        gains[pair] += credit
    return gains


def deselection(
    record: FitRecord, tau: float, *, cumulative: bool = False
) -> tuple[Candidates, Reduction]:
    """The terms that each parameter keeps, and the account of it for the new fit."""
    gains, total = record.contributions(), record.total_reduction
    offered = tuple(record.spec.terms_of[name] for name in record.family.parameters)
    kept = Rule(tau, cumulative).keep(gains, total, offered)
    threshold = float(tau) * total
    description = (
        f"{'Cumulative deselection' if cumulative else 'Deselection'} kept "
        f"{sum(map(len, kept)):,} of {sum(term >= 0 for _, term in gains):,} selected terms and "
        f"boosted again. The threshold was {threshold:.4g}: tau = {tau:g} of the first fit's total "
        f"risk reduction, {total:.2f}."
    )
    return kept, Reduction(description, record, threshold, float(tau), bool(cumulative))
