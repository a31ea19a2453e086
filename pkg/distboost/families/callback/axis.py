"""A continuous density on the whole line, and Gauss-Legendre panels that follow it outwards."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from distboost._arrays import Bools, Floats, Ints
from distboost.families.bisection import bisect
from distboost.families.callback.density import Distribution

NODES, WEIGHTS = special.roots_sh_legendre(12)
#: A density is followed until its log has fallen by this much.
DEPTH = 100.0


@dataclass(frozen=True)
class Axis:
    """The response as a function of t on the whole line, so that no end needs care."""

    distribution: Distribution

    def take(self, rows: Ints | Bools) -> Axis:
        return Axis(self.distribution.take(rows))

    def response(self, t: Floats) -> Floats:
        lower, upper = self._ends
        if np.isfinite(lower) and np.isfinite(upper):
            return lower + (upper - lower) * special.expit(t)
        if np.isfinite(lower):
            return lower + np.exp(t)
        return upper - np.exp(-t) if np.isfinite(upper) else t

    def position(self, y: Floats) -> Floats:
        lower, upper = self._ends
        if np.isinf(lower) and np.isinf(upper):
            return y
        y = np.clip(y, lower, upper)
        t = np.log(y - lower) if np.isfinite(lower) else np.zeros_like(y)
        return t - np.log(upper - y) if np.isfinite(upper) else t

    def log_density(self, t: Floats) -> Floats:
        """Of t. Point masses at the ends are left out."""
        lower, upper = self._ends
        y = self.response(t)
        if np.isfinite(lower) and np.isfinite(upper):
            stretch = np.log(upper - lower) + special.log_expit(t) + special.log_expit(-t)
        else:
            stretch = t if np.isfinite(lower) else -t if np.isfinite(upper) else 0.0
        values = (
            self.distribution.log_density(np.where((lower < y) & (y < upper), y, np.nan)) + stretch
        )
        return np.where(values < np.inf, values, -np.inf)

    def peak(self) -> Floats:
        """The best of the parameters' values and of all magnitudes, improved by golden sections."""
        powers = np.outer([-1, 1], 4.0 ** np.arange(-20, 30)).reshape(-1, 1)
        hints = np.nan_to_num(self.position(np.array(list(self.distribution.parameters.values()))))
        tried = np.vstack([np.broadcast_to(powers, (len(powers), len(self.distribution))), hints])
        heights = self.log_density(tried)
        best = np.take_along_axis(tried, heights.argmax(axis=0)[None], axis=0)[0]
        height, reach = heights.max(axis=0), 3 * np.abs(best) + 4.0**-20
        low, high = best - reach, best + reach
        for _ in range(80):
            far = np.where(high - best > best - low, high, low)
            probe = best + 0.381966 * (far - best)
            value = self.log_density(probe)
            better = value > height
            best, beaten = np.where(better, probe, best), np.where(better, best, probe)
            height = np.maximum(value, height)
            low, high = np.where(beaten < best, beaten, low), np.where(beaten > best, beaten, high)
        return best

    def edges(self, origin: Floats, side: int, count: int) -> Floats:
        """Of ever wider panels, from ``origin`` to where the density has died away."""
        height = self.log_density(origin)

        def reach(drop: float, steps: int) -> Floats:
            def holds(exponent: Floats) -> Bools:
                return self.log_density(origin + side * 2**exponent) > height - drop

            ends = np.full(len(origin), -400.0), np.full(len(origin), 400.0)
            return 2 ** bisect(holds, *ends, steps)

        width, extent = reach(1.0, 12), reach(DEPTH, 45)
        shares = np.linspace(0, 1, count + 1)[:, None] ** 2
        return origin + side * width * np.sinh(shares * np.arcsinh(extent / width))

    def log_masses(self, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
        """The nodes of each panel, along a new first axis, and the log of the mass at each."""
        across = (slice(None), *[None] * np.ndim(starts))
        nodes = starts + NODES[across] * (ends - starts)
        return nodes, self.log_density(nodes) + np.log(WEIGHTS[across] * np.abs(ends - starts))

    @property
    def _ends(self) -> tuple[float, float]:
        return self.distribution.family.support.lower, self.distribution.family.support.upper
