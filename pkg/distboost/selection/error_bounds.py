"""Bounds on the expected number of false selections (PFER) of stability selection.

They are those of Meinshausen and Bühlmann (2010) and Shah and Samworth (2013).
"""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.optimize import brentq

from distboost._arrays import Floats
from distboost._util.arguments import is_number, whole_number

ASSUMPTIONS = ("none", "unimodal", "r-concave")
#: Settings such as 0.55 * 100 must not fall on the wrong side of a whole number.
_ROUNDING = 1e-9
#: Distributions tried between those that end at one count and at the next.
_DISTRIBUTIONS = 65


@dataclass(frozen=True)
class Control:
    """Terms per subsample, the least stable frequency, and the bound that these two give."""

    q: int
    cutoff: float
    pfer: float


@dataclass(frozen=True)
class ErrorBound:
    #: The candidates: pairs of a parameter and a term.
    p: int
    #: The complementary pairs of subsamples. The bound without assumption does not use it.
    pairs: int
    assumption: str

    def solve(self, q: Any, cutoff: Any, pfer: Any) -> Control:
        """Any two give the third."""
        if sum(value is not None for value in (q, cutoff, pfer)) != 2:
            raise ValueError(
                "Give exactly two of q, cutoff and pfer, such as cutoff=0.75, pfer=1; they fix "
                "the third."
            )
        if self.p < 2:
            raise ValueError(f"Stability selection needs at least 2 terms, not {self.p}.")
        if q is not None:
            q = whole_number("q", q, least=1)
        if cutoff is not None and not (is_number(cutoff) and 0 < cutoff <= 1):
            raise ValueError(f"cutoff must be a share above 0 and at most 1, not {cutoff!r}")
        if pfer is not None and not (is_number(pfer) and 0 < pfer < math.inf):
            raise ValueError(f"pfer must be a positive number of false selections, not {pfer!r}")
        if reason := self.objection(q or 1, cutoff or 1.0):
            raise ValueError(reason)
        q = q or self._most_terms(cutoff, pfer)
        cutoff = float(cutoff or self._least_cutoff(q, pfer))
        bound = self.pfer(q, cutoff)
        return Control(q, cutoff, float(min(bound, pfer or bound)))

    def objection(self, q: int, cutoff: float) -> str | None:
        """Why the bound does not hold for these settings, if it does not."""
        share, half_step = q / self.p, 1 / (2 * self.pairs)
        if q >= self.p:
            return (
                f"q must be below the number of (parameter, term) pairs, {self.p:,}; it is {q:,}."
            )
        least = share if self.assumption == "r-concave" else 0.5
        if self.assumption == "unimodal":
            if 3 * share**2 > 1:
                return (
                    f"The unimodal bound needs q of at most {int(self.p / math.sqrt(3)):,} with "
                    f'{self.p:,} (parameter, term) pairs. Lower q, or use assumption="none".'
                )
            least += min(share**2, half_step + 0.75 * share**2)
            least = max(min(least, 0.75), 0.5 + 2 * half_step - 2 * _ROUNDING)
        if cutoff <= least + _ROUNDING:
            return (
                f'With assumption="{self.assumption}" and q = {q:,} of {self.p:,} (parameter, '
                f"term) pairs, the bound needs a cutoff above {least:.4g}; it is {cutoff:g}."
            )
        return None

    def pfer(self, q: int, cutoff: float) -> float:
        p, pairs = self.p, self.pairs
        if self.assumption == "none":
            return q**2 / (p * (2 * cutoff - 1))
        if self.assumption == "unimodal":
            if cutoff <= 0.75:
                return q**2 / p / (2 * (2 * cutoff - 1 - 1 / (2 * pairs)))
            return q**2 / p * 4 * (1 - cutoff + 1 / (2 * pairs)) / (1 + 1 / pairs)
        count = math.ceil(2 * pairs * cutoff - _ROUNDING)
        in_both_halves = _greatest_tails((q / p) ** 2, pairs, -1 / 2)[max(count - pairs, 0)]
        return p * float(min(in_both_halves, _greatest_tails(q / p, 2 * pairs, -1 / 4)[count]))

    def _meets(self, q: int, cutoff: float, pfer: float) -> bool:
        return not self.objection(q, cutoff) and self.pfer(q, cutoff) <= pfer * (1 + _ROUNDING)

    def _most_terms(self, cutoff: float, pfer: float) -> int:
        q = bisect_left(range(1, self.p), True, key=lambda q: not self._meets(q, cutoff, pfer))
        if not q:
            raise ValueError(
                f"No q gives a pfer of {pfer:g} at a cutoff of {cutoff:g}: even q = 1 gives "
                f"{self.pfer(1, cutoff):.3g}. Raise pfer or the cutoff."
            )
        return q

    def _least_cutoff(self, q: int, pfer: float) -> float:
        if self.assumption == "none":
            cutoffs = [min((1 + q**2 / (self.p * pfer)) / 2, 1.0)]
        else:
            cutoffs = [count / (2 * self.pairs) for count in range(1, 2 * self.pairs + 1)]
        # As in R's stabs, the unimodal bound must be strictly below the target.
        target = pfer * (1 - 2 * _ROUNDING) if self.assumption == "unimodal" else pfer
        for cutoff in cutoffs:
            if self._meets(q, cutoff, target):
                return cutoff
        raise ValueError(
            f"No cutoff gives a pfer of {pfer:g} with q = {q:,} of {self.p:,} (parameter, term) "
            f"pairs: even a cutoff of 1 gives {self.pfer(q, 1.0):.3g}. Raise pfer or lower q."
        )


@lru_cache(maxsize=8)
def _greatest_tails(share: float, size: int, r: float) -> Floats:
    """For each t, the greatest P(Z >= t) of an r-concave Z on 0..size with mean share * size.

    Such a Z has masses in proportion to (a + i)^(1/r) up to some k, and the remainder at k + 1.
    """
    mean, counts = share * size, np.arange(size + 1.0)
    first = math.ceil(2 * mean - _ROUNDING) + 1

    def excess_mean(log_a: float, k: int) -> float:
        masses = (1 + counts[: k + 1] / math.exp(log_a)) ** (1 / r)
        return masses @ counts[: k + 1] / masses.sum() - mean

    # The a that leaves no remainder, for each last count.
    ends = {k: brentq(excess_mean, -40, 40, args=(k,)) for k in range(first, size + 1)}
    tails = np.where(counts < first, 1.0, 0.0)
    for k in range(first, size):
        a = np.exp(np.linspace(ends[k + 1], ends[k], _DISTRIBUTIONS))[:, None]
        masses = (1 + counts[: k + 1] / a) ** (1 / r)
        masses *= ((k + 1 - mean) / (masses @ (k + 1 - counts[: k + 1])))[:, None]
        reached = 1 - masses.cumsum(axis=1).min(axis=0)
        tails[1 : k + 2] = np.maximum(tails[1 : k + 2], reached)
    return tails if first < size else np.ones(size + 1)
