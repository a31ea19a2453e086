"""The deselection rule of Strömer et al.: drop the terms that did little to lower the risk."""

from __future__ import annotations

from numbers import Real

import numpy as np

from distboost.boosting.problem import Candidates
from distboost.results.record import FitRecord, Reduction


def deselection(
    record: FitRecord, tau: float, *, cumulative: bool = False
) -> tuple[Candidates, Reduction]:
    """The terms that each parameter keeps, and the account of it for the new fit.

    A (parameter, term) pair goes if its risk reduction is below ``tau`` times the total. If
    ``cumulative``, the smallest go for as long as their sum stays within that threshold.
    """
    if isinstance(tau, bool) or not isinstance(tau, Real) or not 0 <= tau < 1:
        raise ValueError(f"tau must be a share of at least 0 and below 1, not {tau!r}")
    ranked = sorted((gain, pair) for pair, gain in record.contributions().items() if pair[1] >= 0)
    gains = np.array([gain for gain, _ in ranked])
    threshold = float(tau) * record.total_reduction
    stays = np.cumsum(gains) > threshold if cumulative else gains >= threshold
    kept = {pair for (_, pair), stay in zip(ranked, stays, strict=True) if stay}
    candidates = tuple(
        tuple(term for term in record.spec.terms_of[name] if (k, term) in kept)
        for k, name in enumerate(record.family.parameters)
    )
    description = (
        f"{'Cumulative deselection' if cumulative else 'Deselection'} kept {len(kept):,} of "
        f"{len(ranked):,} selected terms and boosted again. The threshold was {threshold:.4g}: "
        f"tau = {tau:g} of the first fit's total risk reduction, {record.total_reduction:.2f}."
    )
    return candidates, Reduction(description, record, threshold)
