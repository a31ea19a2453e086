"""Distributions as tables of values and masses, a column per row of parameters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre

from distboost._arrays import Floats, Ints
from distboost.families.callback.axis import DEPTH, NODES, WEIGHTS, Axis
from distboost.families.callback.density import Distribution

#: A table is trusted if its masses add up to 1 within this.
_TOLERANCE = 1e-6
#: The numbers of panels on each side that are tried in turn. Few must be exact to be trusted.
_TRIES = ((8, 1e-14), (20, _TOLERANCE), (80, _TOLERANCE), (320, _TOLERANCE))
MAX_COUNT = 2**17
_SIDES = np.array([-1, 1])[:, None, None]


class Table(ABC):
    """``values`` rise down each column. ``rows`` says which column each point belongs to."""

    values: Floats
    masses: Floats

    @abstractmethod
    def middles(self) -> tuple[Floats, Floats]:
        """The cdf at each value, less half of a point mass there; and 1 minus that."""

    @abstractmethod
    def tails(self, y: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """P(Y <= y) and P(Y > y)."""

    @abstractmethod
    def quantile(self, below: Floats, above: Floats, rows: Ints) -> Floats:
        """The least value with these two tail probabilities."""

    def expect(self, terms: Floats) -> Floats:
        return np.where(self.masses > 0, self.masses * terms, 0).sum(axis=0)

    def mean(self) -> Floats:
        return self.expect(self.values)

    def var(self) -> Floats:
        mean = self.mean()
        return np.where(np.isfinite(mean), self.expect((self.values - mean) ** 2), np.abs(mean))

    def crps(self, y: Floats) -> Floats:
        """For a table that was made with a panel edge at ``y``, where the integrand has a kink."""
        miss, (below, above) = self.values - y, self.middles()
        return 2 * self.expect(np.abs(miss) * np.where(miss > 0, above, below))


def tabulate(
    distribution: Distribution, split: Floats | None = None, *, is_fine: bool = False
) -> Table:
    """Moments need a fine one. They may lie far out, where the sum cannot vouch for few panels."""
    if distribution.family.discrete:
        return Counts(distribution)
    return Panels(distribution, split, _TRIES[is_fine:])


def rows_at_a_time(distribution: Distribution) -> int:
    """So many rows make a table of at most some tens of megabytes."""
    return 32 if distribution.family.discrete else 512


class Counts(Table):
    def __init__(self, distribution: Distribution) -> None:
        blocks, first, total = [], 0, np.zeros(len(distribution))
        open_rows = np.ones(len(distribution), dtype=bool)
        while open_rows.any():
            if first >= MAX_COUNT or total.max() > 1 + _TOLERANCE:
                raise _failure(
                    distribution, total[open_rows].max(), f"over the counts below {first:,}"
                )
            counts = np.arange(first, max(2 * first, 32), dtype=float)[:, None]
            block = np.zeros((len(counts), len(distribution)))
            block[:, open_rows] = np.exp(distribution.take(open_rows).log_density(counts))
            total += block.sum(axis=0)
            open_rows &= (np.abs(total - 1) > _TOLERANCE) | (block[-1] * counts[-1] ** 2 > 1e-12)
            blocks.append(block)
            first += len(counts)
        self.values, self.masses = np.arange(float(first))[:, None], np.vstack(blocks) / total
        self._cdf, self._sf = (sums[1:] for sums in _running_sums(self.masses))

    def middles(self) -> tuple[Floats, Floats]:
        return self._cdf - self.masses / 2, self._sf + self.masses / 2

    def tails(self, y: Floats, rows: Ints) -> tuple[Floats, Floats]:
        count = np.clip(y, 0, len(self.values) - 1).astype(int)
        return np.where(y < 0, 0, self._cdf[count, rows]), np.where(y < 0, 1, self._sf[count, rows])

    def quantile(self, below: Floats, above: Floats, rows: Ints) -> Floats:
        return _first_reaching(self._cdf, self._sf, below, above, rows).astype(float)


class Panels(Table):
    """Quadrature outwards from the peak, with point masses at the ends of the support."""

    def __init__(
        self, distribution: Distribution, split: Floats | None, tries: Sequence[tuple[int, float]]
    ) -> None:
        self.axis, support = Axis(distribution), distribution.family.support
        peak = self.axis.peak()
        first, last = (
            np.exp(distribution.log_density(end))
            if end in support.atoms
            else np.zeros(len(distribution))
            for end in (support.lower, support.upper)
        )
        edges_of = self.axis.edges(peak, _SIDES[:, 0])
        for count, tolerance in tries:
            left, right = edges_of(count).swapaxes(0, 1)
            extra = [] if split is None else [self.axis.position(split).clip(left[-1], right[-1])]
            self.edges = np.sort(np.vstack([left, right[1:], *extra]), axis=0)
            nodes, log_masses = self.axis.log_masses(self.edges[:-1], self.edges[1:])
            masses = np.exp(log_masses)
            total = first + masses.sum(axis=(0, 1)) + last
            if (wrong := ~(np.abs(total - 1) < tolerance)).sum() == 0:
                break
        else:
            raise _failure(distribution, total[wrong][0], "by quadrature")

        self._peak, self._nodes = peak, nodes
        self._masses = first, masses, last = first / total, masses / total, last / total
        # The probability to either side of each edge.
        cdf, sf = _running_sums(masses.sum(axis=0))
        self._cdf, self._sf = cdf + first, sf + last

    @cached_property
    def values(self) -> Floats:  # type: ignore[override]
        support = self.axis.distribution.family.support
        return _column(support.lower, self.axis.response(self._nodes), support.upper)

    @cached_property
    def masses(self) -> Floats:  # type: ignore[override]
        return _column(*self._masses)

    def middles(self) -> tuple[Floats, Floats]:
        first, masses, last = self._masses
        below = self._cdf[:-1] + np.tensordot(_PARTIAL, masses, 1)
        above = self._sf[1:] + np.tensordot(_PARTIAL[::-1, ::-1], masses, 1)
        return _column(first / 2, below, 1 - last / 2), _column(1 - first / 2, above, last / 2)

    def mean(self) -> Floats:
        left, right = self._remainders(1)
        return super().mean() - left + right

    def var(self) -> Floats:
        return super().var() + self._remainders(2).sum(axis=0)

    def tails(self, y: Floats, rows: Ints) -> tuple[Floats, Floats]:
        axis, edges = self.axis.take(rows), self.edges[:, rows]
        t = axis.position(y).clip(edges[0], edges[-1])
        panel = (edges[1:-1] < t).sum(axis=0)
        below = self._cdf[panel, rows] + _mass(axis, self.edges[panel, rows], t)
        return below, self._sf[panel + 1, rows] + _mass(axis, t, self.edges[panel + 1, rows])

    def quantile(self, below: Floats, above: Floats, rows: Ints) -> Floats:
        edge = _first_reaching(self._cdf, self._sf, below, above, rows)
        panel, axis = edge.clip(1, len(self.edges) - 1) - 1, self.axis.take(rows)
        start, end, low = self.edges[panel, rows], self.edges[panel + 1, rows], below < above
        origin, target = np.where(low, start, end), np.minimum(below, above)
        outside = np.where(low, self._cdf[panel, rows], self._sf[panel + 1, rows])
        t = (start + end) / 2
        for _ in range(8):  # Newton's method on the log of the smaller tail.
            tail = outside + _mass(axis, origin, t)
            step = np.log(target / tail) * tail / np.exp(axis.log_density(t))
            step[~(np.abs(tail / target - 1) > 1e-13)] = 0
            if not step.any():
                break
            t = np.clip(t + np.where(low, 1, -1) * np.nan_to_num(step), start, end)
        y, support = axis.response(t), axis.distribution.family.support
        y = np.where((edge == 0) & (support.lower in support.atoms), support.lower, y)
        return np.where(above < self._masses[2][rows], support.upper, y)

    def _remainders(self, order: int) -> Floats:
        """Each tail's part of an absolute moment beyond the last panel; inf if it does not fall.

        It matters only if the tail is a power law, whose integrand is a straight line in logs.
        """
        # The two outermost nodes of each side, and whether the density fades there or is cut off.
        outer = self._nodes[[[1, 0], [-2, -1]], [[0], [-1]]]
        at_outer = self.axis.log_density(outer)
        fades = at_outer[:, 1] < self.axis.log_density(self._peak) - DEPTH / 2
        y, centre = self.axis.response(outer), self.axis.response(self._peak)
        support = self.axis.distribution.family.support
        # Next to one finite end, t is already a logarithm.
        linear = np.isinf(support.lower) and np.isinf(support.upper)
        logs = np.log(np.abs(outer - self._peak)) if linear else outer * _SIDES
        heights = at_outer + order * np.log(np.abs(y - centre)) + linear * logs
        rate = (heights[:, 0] - heights[:, 1]) / (logs[:, 1] - logs[:, 0])
        unbounded = np.isinf([[support.lower], [support.upper]])
        remainder = np.where(rate > 1e-6, np.exp(heights[:, 1]) / rate, np.inf)
        return np.where(fades & unbounded, remainder, 0.0)


def _column(start: Floats | float, panels: Floats, end: Floats | float) -> Floats:
    """What the ends of the support and the nodes of each panel have, in rising order."""
    nodes, count, rows = panels.shape
    column = np.empty((nodes * count + 2, rows))
    column[0], column[-1] = start, end
    column[1:-1].reshape(count, nodes, rows)[...] = panels.swapaxes(0, 1)
    return column


def _partial_integrals() -> Floats:
    """The matrix from a panel's masses to the integral from its start up to each node."""
    basis = np.linalg.inv(legendre.legvander(2 * NODES - 1, len(NODES) - 1))
    return legendre.legval(2 * NODES - 1, legendre.legint(basis, lbnd=-1, scl=0.5)).T / WEIGHTS


_PARTIAL = _partial_integrals()


def _mass(axis: Axis, start: Floats, end: Floats) -> Floats:
    return np.exp(axis.log_masses(start, end)[1]).sum(axis=0)


def _running_sums(masses: Floats) -> tuple[Floats, Floats]:
    """The sums above and below each gap between rows, the two ends included."""
    padded = np.pad(masses, ((1, 1), (0, 0)))
    return padded.cumsum(axis=0)[:-1], padded[::-1].cumsum(axis=0)[-2::-1]


def _first_reaching(cdf: Floats, sf: Floats, below: Floats, above: Floats, rows: Ints) -> Ints:
    """The first line of each point's column that has its probability, by the smaller tail."""
    low, high = np.zeros(len(rows), dtype=int), np.full(len(rows), len(cdf) - 1)
    for _ in range(len(cdf).bit_length()):
        middle = (low + high) // 2
        reached = np.where(below < above, cdf[middle, rows] >= below, sf[middle, rows] <= above)
        low, high = (
            np.where(reached, low, np.minimum(middle + 1, high)),
            np.where(reached, middle, high),
        )
    return high


def _failure(distribution: Distribution, total: float, how: str) -> ValueError:
    return ValueError(
        f"the {distribution.family.name} family cannot give moments, quantiles or scores here: its "
        f"density adds up to {total:.7g} {how}. The log density must include its constants, and "
        "have no narrow second peak or extreme tail. Its parameters can still be predicted."
    )
