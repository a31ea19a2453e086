"""Calibrated margins, joined by the copula of the fit."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distboost._arrays import Floats, Ints
from distboost.families.calibrated import FURTHEST, CalibratedDistribution, at_scores
from distboost.families.conditional import MixtureConditional
from distboost.families.copulas.gaussian import normal_score
from distboost.families.joint import JointDistribution
from distboost.families.logits import log_between, logits_of_ends


class CalibratedJoint(JointDistribution):
    """In a new group the fit's copula is a mixture, which is known only through its responses.

    It is then read at those that have the same ranks, and is even within each point mass.
    The energy score takes the copula of a typical group.
    """

    def __init__(self, fitted: Any, margins: Sequence[CalibratedDistribution]) -> None:
        is_unknown = np.isnan(sum(margins[0].params.values()))
        known = {name: np.where(is_unknown, np.nan, own) for name, own in fitted.params.items()}
        super().__init__(fitted.family, known)
        self._fitted, self.margins = fitted, tuple(margins)
        self._is_mixed = type(fitted) is not JointDistribution
        if self._is_mixed:
            self._conditional = MixtureConditional

    @np.errstate(all="ignore")
    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        if not self._is_mixed:
            return super().log_probability(lower, upper)
        sides = list(zip(self.margins, self._split(lower), self._split(upper), strict=True))
        own = sum(margin.log_probability(*ends) for margin, *ends in sides)
        pairs = zip(self._fitted.margins, sides, strict=True)
        terms = []
        for parts in product(*(_parts(fitted, *logits_of_ends(*side)) for fitted, side in pairs)):
            *ends, logs = (np.stack(np.broadcast_arrays(*x), -1) for x in zip(*parts, strict=True))
            terms.append(self._fitted.log_probability(*ends) + logs.sum(axis=-1))
        factor = special.logsumexp(np.where(np.isnan(terms), -np.inf, terms), axis=0)
        return self._finish(np.where(np.isfinite(own), own + factor, own))

    @np.errstate(all="ignore")
    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Floats:
        if not self._is_mixed:
            return super().rvs(size, random_state)
        shape, generator = self._drawing(size, random_state)
        draws, columns = self._split(self._fitted.rvs(shape, generator)), []
        for own, fitted, y in zip(self.margins, self._fitted.margins, draws, strict=True):
            ends = np.array(np.broadcast_arrays(*logits_of_ends(fitted, y, y)))
            shares = np.log([share := generator.random(shape), 1 - share])
            below, above = (np.logaddexp(*(special.log_expit(s * ends) + shares)) for s in (1, -1))
            columns.append(own.at_score(normal_score(below - above), FURTHEST))
        return np.stack(columns, axis=-1)

    def _take(self, rows: Ints) -> CalibratedJoint:
        """Only a mixture is asked for this."""
        return CalibratedJoint(self._fitted._take(rows), [own._take(rows) for own in self.margins])


def _parts(margin: Any, lower: Floats, upper: Floats) -> list[tuple[Floats, Floats, Floats]]:
    """The values of a margin between two logits, which may cut through a mass at either end.

    Each part has its ends, and the log of its share in the whole over its own probability. A part
    that a row lacks is NaN.
    """
    low, high = (
        np.where(np.isinf(x), x, at_scores(margin, np.clip(normal_score(x), -FURTHEST, FURTHEST)))
        for x in (lower, upper)
    )
    if margin.family.continuous:
        return [(low, high, -margin.log_probability(low, high))]
    first, last = (logits_of_ends(margin, y, y) for y in (low, high))
    start = np.where(first[0] < first[1], first[1], lower)
    end = np.where(last[0] < last[1], last[0], upper)
    before = np.where(last[0] < last[1], np.nextafter(high, -np.inf), high)
    shares = [log_between(*own) for own in ((lower, start), (start, end), (end, upper))]
    parts = []
    for k, ends in enumerate(((low, low), (low, before), (high, high))):
        share = np.where(low == high, -np.inf if k else 0.0, shares[k] - log_between(lower, upper))
        left, right = (np.where(share > -np.inf, y, np.nan) for y in ends)
        parts.append((left, right, share - margin.log_probability(left, right)))
    return parts
