"""Every number that steers the default fit of boosted soft trees from round to round.

Gains are in log-likelihood: a row's on held-out rows, and the batch's for a split.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple


class SplitPenalty(NamedTuple):
    """How hard it is for a split to be made, as the core's ``TreeBooster.round`` takes it."""

    cost: float
    first_merit: float
    later_merit: float
    revisited: int
    tilt_cost: float


@dataclass(frozen=True)
class Rules:
    """A pair is for the mean of five members, and for one fit, which is less stable."""

    #: Only clear splits are made at first, which keeps a simple fit smooth. Once they are used up,
    #: fainter ones are tried for as long as held-out rows approve.
    early_cost: tuple[float, float] = (0.5, 1.5)
    first_merit: tuple[float, float] = (0.0, 1.2)
    later_merit: tuple[float, float] = (1.5, 3.5)
    revisited: tuple[int, int] = (16, 3)
    tilt_cost: tuple[float, float] = (1.5, 3.0)
    #: For rows in memory, and for a stream, whose trees see one part at a time.
    late_cost: tuple[float, float] = (0.1, 0.5)
    #: The late rounds begin when half a window gains less than this.
    slow: float = 0.002
    #: Main effects take so many rounds. Until then no gate is oblique, and margins stay apart.
    first_rounds: int = 30

    #: What a whole step of the parameters that split must gain for the next ones to go on waiting.
    lead: float = 0.05
    #: A tree's splits at first, at least and at most, and their factor for a window that pays.
    first_splits: tuple[int, int] = (5, 12)
    least_splits: int = 3
    most_splits: int = 32
    growth: float = 1.2
    #: Those of a parameter are multiplied by this power of its gain over the best parameter's.
    strength: float = 0.5
    #: In windows.
    longest_rest: int = 8

    #: Batches start at this many rows or this share of a member's, and double up to the last share
    #: while trees keep at most ``trust`` of their gain on fresh rows.
    first_batch: int = 10_000
    first_share: float = 1 / 32
    last_share: float = 0.85
    trust: float = 0.6

    #: The fit ends after so many windows in which the risk fell by less than ``tolerance`` a round.
    patience: int = 3
    tolerance: float = 2e-5

    #: A Normal's variance is at least this share of its mean's, over the number of rows.
    surprise: float = 1 / 3
    #: The share of the jackknife's variance of the location that is added to a row's own.
    jackknife: float = 0.6

    def penalty(self, members: int, is_late: bool, is_streamed: bool) -> SplitPenalty:
        revisited, tilt_cost = (between(ends, members) for ends in (self.revisited, self.tilt_cost))
        cost, first, later = (
            between(ends, members) for ends in (self.early_cost, self.first_merit, self.later_merit)
        )
        if is_late:
            cost, first, later = self.late_cost[is_streamed], -math.inf, 0.0
        return SplitPenalty(cost, first, later, round(revisited), tilt_cost)


def between(ends: tuple[float, float], members: int) -> float:
    return ends[1] + (ends[0] - ends[1]) * (members - 1) / 4


RULES = Rules()
PAPER_PENALTY = SplitPenalty(1.0, 1.0, 3.0, 3, 3.0)
