"""Both tails of a callback family in logs, and its quantiles."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from distboost._arrays import Floats, Ints
from distboost.families.callback.axis import Axis
from distboost.families.callback.bisection import bisect
from distboost.families.callback.density import Distribution
from distboost.families.callback.tables import Table, rows_at_a_time, tabulate

#: Below this, 1 - cdf has lost too many digits, and the tail comes from the density.
_SMALL_TAIL = 1e-5
_SPREAD_ROWS = 16


def log_tails(distribution: Distribution, y: Floats, rows: Ints) -> Floats:
    """log P(Y <= y) and log P(Y > y). ``rows`` says which row of parameters each point has."""
    own = distribution.take(rows)
    if distribution.family.has_cdf:
        below = own.cdf(y)
        tails = np.array([below, 1 - below])
    else:
        tails = by_table(
            distribution, rows, lambda table, at, local: table.tails(y[at], local), (2,)
        )
    tails[:, y < distribution.family.support.lower] = [[0], [1]]
    tails[:, y >= own.upper] = [[1], [0]]
    logs = np.log(tails)
    for small, side in enumerate((-1, 1)):
        far = np.flatnonzero((tails[small] < _SMALL_TAIL) & np.isfinite(y))
        for start in range(0, len(far), 4096):
            at = far[start : start + 4096]
            summed = _log_mass_beyond(own.take(at), y[at], side)
            # The sum misses point masses, far peaks and very long tails; then the cdf is better.
            agrees = np.abs(np.exp(summed) - tails[small, at]) < 1e-14 + 1e-7 * tails[small, at]
            logs[small, at] = np.where(agrees, summed, logs[small, at])
            logs[1 - small, at] = np.log1p(-np.exp(logs[small, at]))
    return logs


def quantile(distribution: Distribution, q: Floats, rows: Ints, *, upper: bool) -> Floats:
    """The least y whose lower tail reaches q, or whose ``upper`` tail falls to it; 0 < q < 1."""
    own = distribution.take(rows)
    if (known := distribution.family.quantile(q, own.parameters, upper=upper)) is not None:
        return known
    below, above = (1 - q, q) if upper else (q, 1 - q)
    y = np.empty(len(q))
    direct = np.full(len(q), distribution.family.has_cdf) & (above > 1e-8)
    y[direct] = _invert_cdf(own.take(direct), below[direct])
    below, above = below[~direct], above[~direct]
    y[~direct] = by_table(
        distribution,
        rows[~direct],
        lambda table, at, local: table.quantile(below[at], above[at], local),
    )
    return y


def moment(distribution: Distribution, name: str, rows: Ints) -> Floats:
    """The ``"mean"`` or ``"var"``.

    Some of R's formulas are wrong, so a family's own serves only if quadrature agrees with it on a
    few rows, among them those with its own extremes and those of each parameter.
    """

    def integrated(rows: Ints) -> Floats:
        return by_table(
            distribution, rows, lambda table, _, own: getattr(table, name)()[own], is_fine=True
        )

    parameters = distribution.take(rows).parameters
    values = distribution.family.moment(name, parameters) if len(rows) > 2 * _SPREAD_ROWS else None
    if values is None or not np.isfinite(values).all():
        return integrated(rows)
    table = np.array([values, *parameters.values()])
    spread = np.linspace(0, len(rows) - 1, _SPREAD_ROWS, dtype=int)
    checked = np.concatenate([table.argmin(axis=1), table.argmax(axis=1), spread])
    misses, sizes = np.abs(integrated(rows[checked]) - values[checked]), np.abs(values[checked])
    return values if (misses <= 1e-7 * (sizes + np.median(sizes))).all() else integrated(rows)


def by_table(
    distribution: Distribution,
    rows: Ints,
    function: Callable[[Table, Ints, Ints], Floats | tuple[Floats, ...]],
    shape: tuple[int, ...] = (),
    is_fine: bool = False,
) -> Floats:
    """``function(table, points, their columns)``, with one table for many points of a row."""
    needed, local = np.unique(rows, return_inverse=True)
    order, size = np.argsort(local, kind="stable"), rows_at_a_time(distribution)
    limits = np.searchsorted(local[order], np.arange(0, len(needed) + size, size))
    results = np.empty((*shape, len(rows)))
    for chunk, first in enumerate(range(0, len(needed), size)):
        table = tabulate(distribution.take(needed[first : first + size]), is_fine=is_fine)
        points = order[limits[chunk] : limits[chunk + 1]]
        for at in np.array_split(points, len(points) // 20_000 + 1):
            results[..., at] = function(table, at, local[at] - first)
    return results


def _log_mass_beyond(distribution: Distribution, y: Floats, side: int) -> Floats:
    if distribution.family.discrete:
        counts = np.floor(y) + (side > 0) + side * np.arange(256)[:, None]
        return special.logsumexp(distribution.log_density(counts), axis=0)
    axis = Axis(distribution)
    edges = axis.edges(axis.position(y), side)(16)
    return special.logsumexp(axis.log_masses(edges[:-1], edges[1:])[1], axis=(0, 1))


def _invert_cdf(distribution: Distribution, below: Floats) -> Floats:
    """Bisection on the magnitude, whatever the units, and then on the digits."""

    def short(y: Floats) -> np.ndarray:
        cdf = distribution.cdf(y)
        return np.where(np.isnan(cdf), y < 0, cdf < below)

    def value(x: Floats) -> Floats:
        return np.sinh(x) * 1e-150

    top = bisect(
        lambda x: short(value(x)),
        np.full(len(distribution), -690.0),
        np.full(len(distribution), 690.0),
        12,
    )
    y = bisect(short, value(top - 1380 / 2**12), value(top), 52)
    for atom in distribution.family.support.atoms:
        y[np.abs(y - atom) < 1e-15 * atom + 1e-160] = atom
    return np.rint(y) if distribution.family.discrete else y
