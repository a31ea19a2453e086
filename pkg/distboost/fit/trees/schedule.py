"""What a fit decides as it goes: its batches, its trees, its split penalty and its stop.

Risks and gains here are for each unit of weight.
"""

from __future__ import annotations

import math

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats, Ints
from distboost.families.roles import DEPENDENCE, LOCATION, SHAPE
from distboost.fit.trees.rules import PAPER_PENALTY, RULES, SplitPenalty, between
from distboost.records.boosted_trees import Scheme


class Schedule:
    """The settings of each next round."""

    def __init__(self, scheme: Scheme, roles: Ints, n_rows: int, first_risk: float) -> None:
        self.held_out = HeldOutRisk(first_risk, scheme.nu)
        self._early_risk = first_risk
        #: Whether the late rounds have begun, so that nothing is left to try if the risk stalls.
        self.is_settled = scheme.kind == "plain"
        self._scheme, self._roles, self._precedence = scheme, roles, Precedence(roles, scheme.nu)
        splits = scheme.splits or round(between(RULES.first_splits, scheme.members))
        most = None if scheme.splits else RULES.most_splits[scheme.members == 1]
        self._sizes = TreeSizes(len(roles), scheme.nu, splits, most)
        if scheme.batch_size is not None:
            first = largest = min(scheme.batch_size, n_rows)
        else:
            rows = n_rows * (1 - 1 / scheme.members or 1)
            first = max(RULES.first_batch, int(RULES.first_share * n_rows))
            largest = math.ceil(RULES.last_share * rows)
        self._batches = Batches(first, largest)

    @property
    def nu(self) -> float:
        """Long steps do no harm while effects are strong, and save most where a fit ends early."""
        fading = math.exp(-self.held_out.rounds / RULES.fade)
        return self._scheme.nu + fading * self._scheme.head_start

    @property
    def batch_size(self) -> int:
        return self._batches.size

    @property
    def splits(self) -> list[int]:
        splits = self._sizes.splits
        return splits if self._scheme.kind == "plain" else self._precedence.limit(splits)

    @property
    def penalty(self) -> SplitPenalty:
        scheme, is_oblique = self._scheme, self._scheme.oblique
        penalty = PAPER_PENALTY
        if scheme.kind != "plain":
            late_gain = self._early_risk - min(self.held_out.values)
            penalty = RULES.penalty(scheme.members, late_gain if self.is_settled else None)
            is_oblique &= self.held_out.rounds >= RULES.first_rounds
        return penalty if is_oblique else penalty._replace(tilt_cost=math.inf)

    def observe(
        self, held_out: Floats, training_gain: float, batch_gain: float, splits: float
    ) -> None:
        """Takes the held-out risk after each update of a round, and its gains and splits."""
        if self._scheme.kind == "plain":
            self.held_out.observe(held_out[-1], splits, settled=True)
            return
        gains = -np.diff(held_out, prepend=self.held_out.values[-1])
        if DEPENDENCE in self._roles and not self.is_settled:
            # Of margins that are fitted apart, the first to move loses what the last then gains.
            gains = np.array([gains[self._roles == role].mean() for role in self._roles])
        self._sizes.observe(gains, self._precedence.is_admitted & (not self._batches.can_grow))
        self._precedence.observe(gains)
        self.held_out.observe(held_out[-1], splits, self.is_settled)
        self._batches.observe(training_gain, batch_gain)
        if self.is_settled or self._batches.can_grow or not self._precedence.is_admitted.all():
            return
        least = RULES.apart_rounds if DEPENDENCE in self._roles else 0
        if self.held_out.has_slowed and self.held_out.rounds >= least:
            self.is_settled, self._early_risk = True, min(self.held_out.values)
            self._sizes.wake()


class Batches:
    """Doubles the batch while trees gain much less on fresh rows than on their own."""

    #: Rounds that are judged together.
    _ROUNDS = 2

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
        if len(self._gains) >= self._ROUNDS and fresh <= RULES.trust * own:
            self.size = min(2 * self.size, self._largest)
            self._gains.clear()


def window(nu: float) -> int:
    """The rounds that add up to about one whole step, and so are judged together."""
    return min(math.ceil(1 / nu), 100)


class Precedence:
    """Locations split first, then scales, then shapes and dependence.

    While a location is far off, a scale or a shape would learn its errors, and keep them.
    """

    def __init__(self, roles: Ints, nu: float) -> None:
        self._roles, self._nu, self._admitted = roles, nu, LOCATION

    def limit(self, splits: list[int]) -> list[int]:
        """While they wait, shapes are frozen and the others update only their constants."""
        waiting = np.where(self._roles == SHAPE, _core.FROZEN, 0)
        return np.where(self.is_admitted, splits, waiting).tolist()

    def observe(self, gains: Floats) -> None:
        self._admitted += int(gains[self.is_admitted].sum() < RULES.lead * self._nu)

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

    def __init__(self, parameters: int, nu: float, first: int, most: int | None) -> None:
        """Without a ``most``, trees keep their first size."""
        self.splits = [first] * parameters
        self._first, self._most = first, most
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
                self._pause[k] = min(self._next_pause[k], RULES.longest_rest)
                self._next_pause[k] = min(2 * self._next_pause[k], RULES.longest_rest)
        self._total += self._recent.clip(min=0)
        self._recent[:] = 0
        sizes = np.full(len(gains), float(self._first))
        if self._most is not None:
            largest = np.minimum(sizes * RULES.growth ** self._paid.clip(max=100), self._most)
            strength = (self._total / (self._total.max() or 1)) ** RULES.strength
            sizes = np.maximum(largest * strength, RULES.least_splits)
        self.splits = np.where(self._pause > 0, 0, sizes).astype(int).tolist()

    def wake(self) -> None:
        """Ends the rests at the next window."""
        self._pause = np.minimum(self._pause, 1)
        self._next_pause[:] = 1


class HeldOutRisk:
    """The held-out risk after each round, and whether it has stopped falling."""

    def __init__(self, start: float, nu: float) -> None:
        self.values = [start]
        self._window = window(nu)
        self._record, self._record_round = start, 0

    @property
    def rounds(self) -> int:
        return len(self.values) - 1

    @property
    def best_round(self) -> int:
        return int(np.argmin(self.values))

    @property
    def has_turned(self) -> bool:
        windows, least, share = RULES.patience
        patience = max(windows * self._window, least, share * self.rounds)
        return self.rounds - self._record_round >= patience

    @property
    def has_slowed(self) -> bool:
        rounds = math.ceil(self._window / 2)
        return len(self.values) > rounds and self.values[-1 - rounds] - self.values[-1] < RULES.slow

    def observe(self, risk: float, splits: float, settled: bool) -> None:
        """A round must pay for its ``splits``, but only once the schedule has ``settled``."""
        self._record -= RULES.tolerance * (splits + 1)
        if not settled or risk < self._record:
            self._record, self._record_round = risk, len(self.values)
        self.values.append(risk)
