"""Fixed rules of integration on whole arrays, so that no row affects another."""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy import special

from distboost._arrays import Floats, Ints

#: Each node's row, the nodes and their weights.
Rule = tuple[Ints, Floats, Floats]

#: Gauss-Legendre's nodes and weights on (0, 1).
unit_rule = cache(special.roots_sh_legendre)


def both_sides(*steps: float) -> Floats:
    """Zero, and these increasing steps to its left and right."""
    return np.array([*(-step for step in reversed(steps)), 0.0, *steps])


def panel_rule(edges: Floats, order: int) -> Rule:
    """Gauss-Legendre rules between each row's edges, which may repeat and be in any order.

    A row's nodes are neighbours.
    """
    edges = np.sort(edges, axis=1)
    widths = np.diff(edges, axis=1)
    rows, panels = np.nonzero(widths > 0)
    starts, widths = edges[rows, panels, None], widths[rows, panels, None]
    nodes, weights = unit_rule(order)
    return rows.repeat(order), (starts + widths * nodes).ravel(), (widths * weights).ravel()


def counts_rule(edges: Floats, order: int) -> Rule:
    """For a sum over the counts from each row's first edge up to, but without, its last."""
    edges = np.sort(edges, axis=1)
    rows, panels = np.nonzero(np.diff(edges, axis=1) > 0)
    starts, ends = edges[rows, panels], edges[rows, panels + 1]
    is_short = ends - starts <= 2 * order
    counts = starts[is_short, None] + np.arange(2 * order)
    own, places = np.nonzero(counts < ends[is_short, None])
    parts = [(rows[is_short][own], counts[own, places], np.ones(len(own)))]
    # A long run is the integral of the line through its terms, with half of each end to mend.
    rows, starts, lasts = rows[~is_short], starts[~is_short], ends[~is_short] - 1
    run, x, weights = panel_rule(np.column_stack([starts, lasts]), order)
    parts += [(rows[run], np.floor(x) + up, weights * abs(1 - up - x % 1)) for up in (0, 1)]
    parts += [(rows, end, np.full(len(rows), 0.5)) for end in (starts, lasts)]
    rows, x, weights = map(np.concatenate, zip(*parts, strict=True))
    return rows, x, weights


@cache
def normal_rule(order: int) -> tuple[Floats, Floats]:
    """The Gauss-Hermite nodes and weights for a mean over the standard Normal."""
    nodes, weights = special.roots_hermitenorm(order)
    return nodes, weights / weights.sum()


def sums(rows: Ints, values: Floats, count: int) -> Floats:
    """For each of ``count`` rows, the sum of its entries."""
    return np.asarray(np.bincount(rows, values, count), np.float64)


def log_sums(rows: Ints, logs: Floats, count: int) -> Floats:
    """As `sums`, with values and results as their logs."""
    peaks = np.full(count, -np.finfo(float).max)
    np.fmax.at(peaks, rows, np.minimum(logs, np.finfo(float).max))
    with np.errstate(all="ignore"):
        return peaks + np.log(sums(rows, np.exp(logs - peaks[rows]), count))
