"""Families in which a power of the response has a standard shape."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost.families.definition import (
    Definition,
    Parameter,
    degrees_of_freedom,
    exponent,
    power,
    size,
)
from distboost.families.quadrature import Rule, both_sides, panel_rule, sums
from distboost.families.rows import in_core
from distboost.families.support import POSITIVE

#: The moments' panels end at these values of z, and at these shares of the range of log(y / mu).
_Z_EDGES = both_sides(0.02, 0.2, 0.7, 1.3, 1.6, 1.8, 2.1, 3, 4.5, 7, 12, 30, 100, 400, 3e3, 3e4)
_SHARE_EDGES = both_sides(0.01, 0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 1)
#: First a single panel of this order on each side is tried. It must give the mass to within this.
_QUICK_ORDER, _QUICK_TOLERANCE = 32, 3e-8
_BATCH = 512


def _quick_rule(sigma: Floats, ends: Floats) -> Rule:
    """From zero to each end. The nodes crowd at zero, where the density may have a cusp."""
    _, s, weights = panel_rule(np.array([[0.0, 1.0]]), _QUICK_ORDER)
    spans, half = np.arcsinh(ends / sigma[:, None])[..., None], sigma[:, None, None] / 2
    growth = np.exp(spans * (s**2 * (2 - s)))
    rising, falling = half * growth, half / growth
    weights = np.abs(spans) * (weights * s * (4 - 3 * s)) * (rising + falling)
    return np.arange(len(sigma)).repeat(2 * len(s)), (rising - falling).ravel(), weights.ravel()


def _relative_moments(name: str, table: Floats, is_quick: bool = True) -> Floats:
    """The mean and the variance of y / mu, given that it is below a limit far out.

    With nu < 0 the density at the cut-off of z becomes a Pareto tail of index -nu, which has
    next to no mass but makes the moments infinite. The limit costs a log-normal nothing.
    ``table`` has a row for sigma, nu and any tau.
    """
    sigma, nu, *tau = table
    natural = [np.log(sigma), nu, *map(np.log, tau)]
    high = np.minimum(np.log(100) + 6 * sigma + 2 * sigma**2, 300)
    low = -np.minimum(high + 15, 300)

    def of_rows(function: Callable[..., Floats], points: Floats, *upper: bool) -> Floats:
        return in_core(function, name, [np.zeros(()), *natural], points, *upper)

    if is_quick:
        far = [of_rows(_core.quantile, 1e-10 * np.exp(-2 * high), up) for up in (False, True)]
        rows, x, weights = _quick_rule(sigma, np.log(far).clip(low, high).T)
    else:
        power = np.where(np.abs(nu) < 1e-30, 1e-30, nu)[:, None]
        at_z = np.log1p(np.maximum(sigma[:, None] * power * _Z_EDGES, -1)) / power
        edges = np.column_stack([at_z, high[:, None] * _SHARE_EDGES, low])
        rows, x, weights = panel_rule(edges.clip(low[:, None], high[:, None]), 8)
    at_nodes, y = [np.zeros(()), *(own[rows] for own in natural)], np.exp(x)
    masses = weights * y * np.exp(in_core(_core.log_density, name, at_nodes, y))
    at_zero, below = np.exp(of_rows(_core.log_tail, np.exp([low, high]), False))

    def mean_of(values: Floats | float, value_at_zero: Floats | float) -> Floats:
        return sums(rows, masses * values, len(nu)) + at_zero * value_at_zero

    total, excess = mean_of(1.0, 1.0), y - 1
    shift = mean_of(excess, -1.0) / total
    moments = np.array([1 + shift, mean_of((excess - shift[rows]) ** 2, (1 + shift) ** 2) / total])
    if is_quick and (is_rough := np.abs(total - below) > _QUICK_TOLERANCE).any():
        moments[:, is_rough] = _relative_moments(name, table[:, is_rough], is_quick=False)
    return moments


def _both_links(
    name: str, title: str, *shapes: tuple[Parameter, str, float]
) -> tuple[Definition, ...]:
    """The family with an identity link for mu, and its "o" form with a log link."""

    def moments(**params: Floats) -> Floats:
        table = np.array([own.ravel() for own in params.values()])
        # Many fits have the same scale and shape in every row.
        distinct = table[:, :1] if (table == table[:, :1]).all() else table
        batches = np.hsplit(distinct, range(_BATCH, distinct.shape[1], _BATCH))
        values = np.hstack([_relative_moments(name, batch) for batch in batches])
        return np.broadcast_to(values, (2, table.shape[1])).reshape(2, *params["nu"].shape)

    return tuple(
        Definition(
            name + suffix,
            title + words,
            POSITIVE,
            (size("mu", link), size("sigma"), exponent("nu"), *(shape for shape, _, _ in shapes)),
            nouns=("median", "relative spread", "Box-Cox power", *(noun for _, noun, _ in shapes)),
            start=lambda s: (s.median, s.log.spread, 0.0, *(start for _, _, start in shapes)),
            mean=lambda mu, **params: mu * moments(**params)[0],
            var=lambda mu, **params: mu**2 * moments(**params)[1],
            core=name,
        )
        for suffix, words, link in (("", "", "identity"), ("o", ", log link", "log"))
    )


FAMILIES = (
    *_both_links(
        "BCCG",
        "Box-Cox Cole and Green",
    ),
    *_both_links(
        "BCT",
        "Box-Cox t",
        (degrees_of_freedom("tau"), "degrees of freedom", 8.0),
    ),
    *_both_links("BCPE", "Box-Cox power exponential", (power("tau"), "tail power", 1.5)),
)
