"""Rotations, as in vinecopulib: each mirrors one margin or both."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from distboost import _core
from distboost._arrays import Floats
from distboost.families.copulas.base import CopulaFamily

#: For each rotation, -1 for a margin that the copula sees as 1 - u. That negates its logit.
SIGNS = {0: (1, 1), 90: (-1, 1), 180: (-1, -1), 270: (1, -1)}


@dataclass(frozen=True)
class RotatedCopula:
    """A copula as a model uses it. Arguments are logits, as in ``CopulaFamily``, and broadcast."""

    base: CopulaFamily
    rotation: int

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

    @np.errstate(all="ignore")
    def log_density(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        first, second, eta = np.broadcast_arrays(
            self.base.coordinate(self.signs[0] * u),
            self.base.coordinate(self.signs[1] * v),
            self.base.eta(theta),
        )
        columns = np.array([first.ravel(), second.ravel(), eta.ravel()]).T
        values = _core.copula_log_density(self.base.name, columns).reshape(eta.shape)
        # Exact independence, theta = 1, has no finite predictor.
        return np.where(np.isneginf(eta), 0.0, values)

    @np.errstate(all="ignore")
    def quadrant(self, u: Floats, v: Floats, theta: Floats, *, above: bool) -> Floats:
        """The probability that both are at most, or both ``above``, these values."""
        side = -1 if above else 1
        u, v, theta = np.broadcast_arrays(u, v, theta)
        first, second = self.signs[0] * u, self.signs[1] * v
        match side * self.signs[0], side * self.signs[1]:
            case 1, 1:
                inside = self.base.both_below(first, second, theta)
            case -1, -1:
                inside = self.base.both_above(first, second, theta)
            case -1, 1:
                inside = self.base.above_below(first, second, theta)
            case _:
                inside = self.base.above_below(second, first, theta)
        most = special.expit(np.minimum(side * u, side * v))
        return np.where(np.isinf(u) | np.isinf(v), most, np.minimum(inside, most))

    @np.errstate(all="ignore")
    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        first, second = self.signs
        inside = second * self.base.conditional(first * u, second * v, theta)
        return np.where(np.isinf(v), v, inside)

    @np.errstate(all="ignore")
    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        first, second = self.signs
        return second * self.base.conditional_quantile(first * u, second * w, theta)
