"""What a fit decides as it goes: its batches, its trees, its split penalty and its stop.

Risks and gains here are for each unit of weight.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost.families.roles import LOCATION, SHAPE
from distboost.records.boosted_trees import Scheme

#: Batches start at this many rows or this share of them, whichever is more.
_FIRST_BATCH, _FIRST_SHARE = 10_000, 1 / 32
#: The share of its rows that a fold's member takes for a tree.
_MEMBER_SHARE = 0.85
_FIRST_SPLITS = {"folds": 6, "holdout": 12}


class SplitPenalty(NamedTuple):
    """How hard it is for a split to be made, as the core's ``TreeBooster.round`` takes it."""

    cost: float
    first_merit: float
    later_merit: float
    revisited: int


#: Early and late. Only clear splits are made at first, which keeps a simple fit smooth. Once
#: they are used up, fainter ones are tried for as long as held-out rows approve. The mean of
#: several folds' fits is stable, so it can be bolder than one fit.
_PENALTIES = {
    "folds": (SplitPenalty(0.5, 0.0, 1.5, 16), SplitPenalty(0.1, -math.inf, 0.0, 16)),
    "holdout": (SplitPenalty(1.0, 1.0, 3.0, 3), SplitPenalty(0.5, -math.inf, 0.0, 3)),
    "plain": (SplitPenalty(1.0, 1.0, 3.0, 3),),
}


class Schedule:
    """The settings of each next round."""

    def __init__(self, scheme: Scheme, roles: Ints, n_rows: int, first_risk: float) -> None:
        self.held_out = HeldOutRisk(first_risk, scheme.nu)
        self._scheme, self._penalties = scheme, list(_PENALTIES[scheme.kind])
        self._precedence = Precedence(roles, scheme.nu)
        splits = scheme.splits or _FIRST_SPLITS[scheme.kind]
        self._sizes = TreeSizes(len(roles), scheme.nu, splits, fixed=bool(scheme.splits))
        if scheme.batch_size is not None:
            first = largest = min(scheme.batch_size, n_rows)
        elif scheme.kind == "folds":
            first = largest = math.ceil(_MEMBER_SHARE * n_rows * (1 - 1 / scheme.members))
        else:
            first, largest = max(_FIRST_BATCH, int(_FIRST_SHARE * n_rows)), n_rows
        self._batches = Batches(first, largest)

    @property
    def batch_size(self) -> int:
        return self._batches.size

    @property
    def splits(self) -> list[int]:
        splits = self._sizes.splits
        return splits if self._scheme.kind == "plain" else self._precedence.limit(splits)

    @property
    def penalty(self) -> SplitPenalty:
        return self._penalties[0]

    @property
    def is_settled(self) -> bool:
        """Whether nothing is left to try if the held-out risk stalls."""
        return len(self._penalties) == 1

    def observe(self, held_out: Floats, training_gain: float, batch_gain: float) -> None:
        """Takes the held-out risk after each update of a round, and the round's gains."""
        if self._scheme.kind == "plain":
            return
        gains = -np.diff(held_out, prepend=self.held_out.values[-1])
        self._sizes.observe(gains, self._precedence.is_admitted & (not self._batches.can_grow))
        self._precedence.observe(gains)
        self.held_out.observe(held_out[-1], self.is_settled)
        self._batches.observe(training_gain, batch_gain)
        if self.is_settled or self._batches.can_grow or not self._precedence.is_admitted.all():
            return
        if self.held_out.has_slowed:
            self._penalties.pop(0)
            self._sizes.wake()


class Batches:
    """Doubles the batch while trees gain much less on fresh rows than on their own."""

    #: Rounds that are judged together.
    _ROUNDS = 2
    #: The share of their own gain that trees must keep on fresh rows.
    _TRUST = 0.6

    def __init__(self, first: int, largest: int) -> None:
        self.size = min(first, largest)
        self._largest = largest
        self._gains: list[tuple[float, float]] = []

    @property
    def can_grow(self) -> bool:
        return self.size < self._largest

    def observe(self, fresh_gain: float, batch_gain: float) -> None:
        self._gains.append((fresh_gain, batch_gain))
        fresh, own = map(sum, zip(*self._gains[-self._ROUNDS :], strict=True))
        if len(self._gains) >= self._ROUNDS and fresh <= self._TRUST * own:
            self.size = min(2 * self.size, self._largest)
            self._gains.clear()


def window(nu: float) -> int:
    """The rounds that add up to about one whole step, and so are judged together."""
    return min(math.ceil(1 / nu), 100)


class Precedence:
    """Locations split first, then scales, then shapes and dependence.

    While a location is far off, a scale or a shape would learn its errors, and keep them.
    """

    #: What a whole step of those admitted must gain for the next to go on waiting.
    _LEAD = 0.05

    def __init__(self, roles: Ints, nu: float) -> None:
        self._roles, self._nu, self._admitted = roles, nu, LOCATION

    def limit(self, splits: list[int]) -> list[int]:
        """While they wait, shapes are frozen and the others update only their constants."""
        waiting = np.where(self._roles == SHAPE, _core.FROZEN, 0)
        return np.where(self.is_admitted, splits, waiting).tolist()

    def observe(self, gains: Floats) -> None:
        self._admitted += int(gains[self.is_admitted].sum() < self._LEAD * self._nu)

    @property
    def is_admitted(self) -> Bools:
        return np.minimum(self._roles, SHAPE) <= self._admitted


class TreeSizes:
    """The most splits for each parameter, from what its trees have gained on held-out rows.

    Trees grow for as long as they keep paying, as that is the mark of a strong and intricate
    signal, and they are largest for the parameter that has gained most. Parameters overfit at
    different times: one that has stopped paying rests, with only its constant updated, and is
    tried again after ever longer pauses.
    """

    _SMALLEST, _LARGEST = 3, 32
    _LONGEST_PAUSE = 8

    def __init__(self, parameters: int, nu: float, first: int, fixed: bool) -> None:
        self.splits = [first] * parameters
        self._first, self._fixed = first, fixed
        self._window, self._rounds = window(nu), 0
        self._recent, self._total = np.zeros((2, parameters))
        self._paid, self._pause = np.zeros((2, parameters), dtype=int)
        self._next_pause = np.ones(parameters, dtype=int)

    def observe(self, gains: Floats, may_rest: Bools) -> None:
        """Takes a round's gains."""
        self._recent += gains
        self._rounds += 1
        if self._rounds % self._window:
            return
        for k, gain in enumerate(self._recent):
            if self._pause[k] > 0:
                self._pause[k] -= 1
            elif gain > 0:
                self._paid[k] += 1
                self._next_pause[k] = 1
            elif may_rest[k]:
                self._pause[k] = self._next_pause[k]
                self._next_pause[k] = min(2 * self._next_pause[k], self._LONGEST_PAUSE)
        self._total += self._recent.clip(min=0)
        self._recent[:] = 0
        largest = np.minimum(self._first + self._paid, self._LARGEST)
        strength = np.sqrt(self._total / (self._total.max() or 1))
        sizes = self._first if self._fixed else np.maximum(largest * strength, self._SMALLEST)
        self.splits = np.where(self._pause > 0, 0, sizes).astype(int).tolist()

    def wake(self) -> None:
        """Ends the rests at the next window."""
        self._pause = np.minimum(self._pause, 1)
        self._next_pause[:] = 1


class HeldOutRisk:
    """The held-out risk after each round, and whether it has stopped falling."""

    #: It has turned after so many windows in which it fell by less than the tolerance a round.
    _PATIENCE = 3
    _TOLERANCE = 2e-5
    #: It has slowed if it falls by less than this in half a window.
    _SLOW = 0.002

    def __init__(self, start: float, nu: float) -> None:
        self.values = [start]
        self._window = window(nu)
        self._record, self._record_round = start, 0

    @property
    def best_round(self) -> int:
        return int(np.argmin(self.values))

    @property
    def has_turned(self) -> bool:
        rounds = len(self.values) - 1
        return rounds - self._record_round >= max(self._PATIENCE * self._window, rounds // 10)

    @property
    def has_slowed(self) -> bool:
        rounds = math.ceil(self._window / 2)
        return len(self.values) > rounds and self.values[-1 - rounds] - self.values[-1] < self._SLOW

    def observe(self, risk: float, settled: bool) -> None:
        """Until the schedule has ``settled``, a stall is no reason to stop."""
        if not settled or risk < self._record - self._TOLERANCE * self._window:
            self._record, self._record_round = min(risk, self._record), len(self.values)
        self.values.append(risk)
