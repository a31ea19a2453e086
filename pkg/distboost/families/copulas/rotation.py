"""Rotations, as in vinecopulib: each mirrors one margin or both."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost.families.copulas import COPULAS
from distboost.families.copulas.base import CopulaFamily
from distboost.families.logits import Ends

#: For each rotation, -1 for a margin that the copula sees as 1 - u. That negates its logit.
SIGNS = {0: (1, 1), 90: (-1, 1), 180: (-1, -1), 270: (1, -1)}


@dataclass(frozen=True)
class RotatedCopula:
    """A copula as a model uses it. Probabilities are given as logits, which keep both tails.

    Arguments broadcast, and ``params`` has the copula's parameters among others.
    """

    name: str
    rotation: int

    @property
    def base(self) -> CopulaFamily:
        return COPULAS[self.name]

    @property
    def signs(self) -> tuple[int, int]:
        return SIGNS[self.rotation]

    @property
    def direction(self) -> int:
        """1 if Kendall's tau rises with theta, and -1 if it falls."""
        return self.signs[0] * self.signs[1]

    @np.errstate(all="ignore")
    def kendall_tau(self, theta: Floats) -> Floats:
        return self.direction * self.base.kendall_tau(theta)

    def log_mean_density(self, sides: Sequence[Ends], params: Mapping[str, Floats]) -> Floats:
        """The log of a rectangle's probability over those of its two sides.

        For two points that is the log density. It is the copula's term in any log-likelihood.
        """
        logits = [
            sign * end for sign, ends in zip(self.signs, sides, strict=True) for end in ends[::sign]
        ]
        return self._in_core(_core.copula_log_mean_density, logits, params, 0.0)

    def of_pair(
        self, first: int, second: int, params: Mapping[str, Floats]
    ) -> tuple[RotatedCopula, dict[str, Floats]]:
        """The copula of the responses in these places, in this order, and its parameters."""
        rotation = self.rotation if first < second else -self.rotation % 360
        own = {parameter.name: params[parameter.name] for parameter in self.base.parameters}
        return RotatedCopula(self.name, rotation), own

    def coupled(self, logits: Sequence[Floats], params: Mapping[str, Floats]) -> list[Floats]:
        """The logits of a draw, from those of independent uniform numbers."""
        return [logits[0], self.conditional_quantile(logits[0], logits[1], params)]

    def coupled_with(
        self, place: int, given: Floats, logits: Sequence[Floats], params: Mapping[str, Floats]
    ) -> list[Floats]:
        """The same, where the response in this place has the logit ``given``."""
        copula, own = self.of_pair(place, 1 - place, params)
        return copula.coupled([given, logits[0]], own)[:: 1 - 2 * place]

    def conditional_quantile(self, u: Floats, w: Floats, params: Mapping[str, Floats]) -> Floats:
        """The v at which P(V <= v | U = u) is w."""
        logits = [self.signs[0] * u, self.signs[1] * w]
        return self.signs[1] * self._in_core(
            _core.copula_conditional_quantile, logits, params, logits[1]
        )

    @np.errstate(all="ignore")
    def _in_core(
        self,
        function: Callable[[str, Floats], Floats],
        logits: list[Floats],
        params: Mapping[str, Floats],
        if_independent: Floats | float,
    ) -> Floats:
        etas = [own.link.eta(params[own.name]) for own in self.base.parameters]
        table = np.array(np.broadcast_arrays(*logits, *etas), dtype=float)
        is_unknown = np.isnan(table).any(axis=0)
        # Exact independence, theta = 1, has no finite predictor.
        is_wanted = ~is_unknown & np.isfinite(table[len(logits) :]).all(axis=0)
        if is_wanted.all():
            return function(self.name, table.reshape(len(table), -1).T)[:, 0].reshape(
                is_wanted.shape
            )
        values = np.where(is_unknown, np.nan, if_independent)
        values[is_wanted] = function(self.name, table[:, is_wanted].T)[:, 0]
        return values
