"""A continuous density on the whole line, and Gauss-Legendre panels that follow it outwards."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from distboost._arrays import Bools, Floats, Ints
from distboost.families.callback.bisection import bisect
from distboost.families.callback.density import Distribution

NODES, WEIGHTS = special.roots_sh_legendre(12)
#: A density is followed until its log has fallen by this much.
DEPTH = 100.0
#: The peak is found to within this of its log density. A kink there costs about its square.
_FLAT = 1e-6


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
        # The heights at the two ends. A row is done once neither is measurably below the best.
        at_low, at_high = np.full((2, len(best)), -np.inf)
        for _ in range(80):
            if (is_done := height - np.minimum(at_low, at_high) < _FLAT).all():
                break
            far = np.where(high - best > best - low, high, low)
            probe = best + 0.381966 * (far - best)
            value = self.log_density(probe)
            better = (value > height) & ~is_done
            best, beaten = np.where(better, probe, best), np.where(better, best, probe)
            height, lower = np.where(better, value, height), np.minimum(value, height)
            for is_end, end, at_end in (beaten < best, low, at_low), (beaten > best, high, at_high):
                end[is_end], at_end[is_end] = beaten[is_end], lower[is_end]
        return best

    def edges(self, origin: Floats, side: int | Floats) -> Callable[[int], Floats]:
        """Of so many ever wider panels, from ``origin`` to where the density has died away.

        ``side`` is -1 or 1, or a column of them, which gives a second axis.
        """
        height, shape = self.log_density(origin), np.broadcast_shapes(np.shape(side), origin.shape)

        def holds(drop: Floats | float) -> Callable[[Floats], Bools]:
            return lambda exponent: self.log_density(origin + side * 2**exponent) > height - drop

        drops = np.reshape([1.0, DEPTH], (2, *[1] * len(shape)))
        greatest = np.full((2, *shape), 400.0)
        near, far = bisect(holds(drops), -greatest, greatest, 12)
        # Only where the density ends abruptly does the exact place matter.
        if (is_abrupt := ~holds(4 * DEPTH)(far)).any():
            far = np.where(is_abrupt, bisect(holds(DEPTH), far - 800 / 2**12, far, 33), far)

        def of_count(count: int) -> Floats:
            shares = np.linspace(0, 1, count + 1).reshape(-1, *[1] * len(shape)) ** 2
            return origin + side * 2**near * np.sinh(shares * np.arcsinh(2 ** (far - near)))

        return of_count

    def log_masses(self, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
        """The nodes of each panel, along a new first axis, and the log of the mass at each."""
        across = (slice(None), *[None] * np.ndim(starts))
        nodes = starts + NODES[across] * (ends - starts)
        return nodes, self.log_density(nodes) + np.log(WEIGHTS[across]) + np.log(
            np.abs(ends - starts)
        )

    @property
    def _ends(self) -> tuple[float, float]:
        return self.distribution.family.support.lower, self.distribution.family.support.upper
