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
    prior_cost: float
    first_merit: float
    later_merit: float
    revisited: int
    tilt_cost: float
    pair_cost: float


@dataclass(frozen=True)
class Rules:
    """A pair is for the mean of five members, and for one fit, which is less stable."""

    #: The least and the most. Between them, a whole step passes over so many rows in all.
    nu: tuple[float, float] = (0.1, 0.25)
    work: tuple[int, int] = (400_000, 1_000_000)
    #: The first step is longer by the rows' multiple of these, up to ``first_nu``. The excess
    #: falls by a factor of e in so many rounds.
    head_start_rows: int = 2500
    first_nu: float = 0.4
    fade: float = 10
    #: Of more units, one fit on nearly all is better than the mean of two on halves.
    most_folded: int = 125_000

    #: Only clear splits are made at first, which keeps a simple fit smooth. Once they are used up,
    #: fainter ones are tried for as long as held-out rows approve.
    early_cost: tuple[float, float] = (0.5, 1.5)
    first_merit: tuple[float, float] = (0.0, 1.2)
    later_merit: tuple[float, float] = (1.5, 3.5)
    tilt_cost: tuple[float, float] = (1.5, 3.0)
    #: A feature with few clear splits pays this multiple of the cost, and waits for its turn
    #: unless it is one of so many.
    prior: float = 2
    revisited: int = 3
    #: What a first split pays to be judged by the interaction below it.
    pair_cost: float = 1
    #: The late cost falls from the first to the second as fine structure pays. It is halfway once
    #: the late rounds have gained the third.
    late_cost: tuple[float, float, float] = (0.2, 0.05, 0.01)
    #: The late rounds begin when half a window gains less than this.
    slow: float = 0.002
    #: Main effects take so many rounds. Until then no gate is oblique.
    first_rounds: int = 15
    #: A copula's margins are fitted as if independent for at least so many.
    apart_rounds: int = 30

    #: What a whole step of the parameters that split must gain for the next ones to go on waiting.
    lead: float = 0.05
    #: A tree's splits at first, at least and at most, and their factor for a window that pays.
    first_splits: tuple[int, int] = (5, 12)
    least_splits: int = 3
    most_splits: tuple[int, int] = (64, 32)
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

    #: The fit ends once the risk has not fallen by ``tolerance`` for each split since its record,
    #: for so many windows, so many rounds, and this share of all rounds.
    patience: tuple[float, int, float] = (1.5, 10, 0.15)
    tolerance: float = 5e-7

    #: A Normal's variance is at least this share of its mean's, over the number of rows.
    surprise: float = 1 / 3
    #: The share of the jackknife's variance of the location that is added to a row's own.
    jackknife: float = 0.6

    def penalty(self, members: int, late_gain: float | None) -> SplitPenalty:
        """``late_gain`` is None in the early rounds."""
        ends = self.early_cost, self.first_merit, self.later_merit, self.tilt_cost
        cost, first, later, tilt_cost = (between(each, members) for each in ends)
        if late_gain is not None:
            most, least, halfway = self.late_cost
            cost, first, later = least + (most - least) / (1 + late_gain / halfway), -math.inf, 0.0
        return SplitPenalty(
            cost, self.prior * cost, first, later, self.revisited, tilt_cost, self.pair_cost
        )


def between(ends: tuple[float, float], members: int) -> float:
    return ends[1] + (ends[0] - ends[1]) * (members - 1) / 4


RULES = Rules()
PAPER_PENALTY = SplitPenalty(1.0, 2.0, 1.0, 3.0, 3, 3.0, math.inf)
