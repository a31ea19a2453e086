"""What a fit decides as it goes: the size of batches and trees, and when to stop.

Risks and gains here are for each unit of weight.
"""

from __future__ import annotations

import math

import numpy as np

from distboost._arrays import Floats

T = dict(
    window=1.0, patience=3, tol=2e-5, trust=0.6, s0=6, inc=1, cap=32, sub=0.85, hold=0.08, big=12
)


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
        if len(self._gains) >= self._ROUNDS and fresh <= T["trust"] * own:
            self.size = min(2 * self.size, self._largest)
            self._gains.clear()


def window(nu: float) -> int:
    """The rounds that add up to about one whole step, and so are judged together."""
    return min(math.ceil(T["window"] / nu), 100)


class TreeSizes:
    """The most splits for each parameter, from what its trees have gained on held-out rows.

    Trees grow for as long as they keep paying, as that is the mark of a strong and intricate
    signal, and they are largest for the parameter that has gained most. Parameters overfit at
    different times: one that has stopped paying rests, with only its constant updated, and is
    tried again after ever longer pauses.
    """

    _SMALLEST = 3
    _LONGEST_PAUSE = 8

    def __init__(self, parameters: int, nu: float, first: int, fixed: bool) -> None:
        self.splits = [first] * parameters
        self._first, self._fixed = first, fixed
        self._window, self._rounds = window(nu), 0
        self._recent, self._total = np.zeros((2, parameters))
        self._paid, self._pause = np.zeros((2, parameters), dtype=int)
        self._next_pause = np.ones(parameters, dtype=int)

    def observe(self, gains: Floats, settled: bool) -> None:
        """Takes a round's gains. Until the batch size has ``settled``, no parameter rests."""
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
            elif settled:
                self._pause[k] = self._next_pause[k]
                self._next_pause[k] = min(2 * self._next_pause[k], self._LONGEST_PAUSE)
        self._total += self._recent.clip(min=0)
        self._recent[:] = 0
        largest = np.minimum(self._first + T["inc"] * self._paid, T["cap"])
        strength = np.sqrt(self._total / (self._total.max() or 1))
        sizes = self._first if self._fixed else np.maximum(largest * strength, self._SMALLEST)
        self.splits = np.where(self._pause > 0, 0, sizes).astype(int).tolist()


class HeldOutRisk:
    """The held-out risk after each round, and whether it has stopped falling."""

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
        return rounds - self._record_round >= max(T["patience"] * self._window, rounds // 10)

    def observe(self, risk: float, settled: bool) -> None:
        """Until the batch size has ``settled``, a stall is no reason to stop."""
        if not settled or risk < self._record - T["tol"] * self._window:
            self._record, self._record_round = min(risk, self._record), len(self.values)
        self.values.append(risk)
