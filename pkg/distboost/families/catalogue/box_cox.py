"""Families in which a power of the response has a standard shape."""

from __future__ import annotations

import math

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
from distboost.families.quadrature import both_sides, unit_rule
from distboost.families.rows import in_core
from distboost.families.support import POSITIVE

#: The moments' panels end at these values of z, and at these shares of the range of log(y / mu).
_Z_EDGES = both_sides(0.02, 0.2, 0.7, 1.3, 1.6, 1.8, 2.1, 3, 4.5, 7, 12, 30, 100, 400, 3e3, 3e4)
_SHARE_EDGES = both_sides(0.01, 0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 1)
#: First a single panel of this order on each side is tried. It must give the mass to within this.
_QUICK_ORDER, _QUICK_TOLERANCE = 32, 3e-8
_BATCH = 256


def _quick_rule(sigma: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """From zero to each end. The nodes crowd at zero, where the density may have a cusp."""
    s, weights = unit_rule(_QUICK_ORDER)
    spans = np.arcsinh(ends / sigma)[..., None]
    growth = np.exp(spans * (s**2 * (2 - s)))
    decay, half = 1 / growth, sigma[..., None] / 2
    return half * (growth - decay), half * np.abs(spans) * (weights * s * (4 - 3 * s)) * (
        growth + decay
    )


def _full_rule(sigma: Floats, nu: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    nu, (s, weights) = np.where(np.abs(nu) < 1e-30, 1e-30, nu), unit_rule(8)
    at_z = np.log1p(np.maximum(sigma * nu * _Z_EDGES, -1)) / nu
    edges = np.sort(np.hstack([at_z, high * _SHARE_EDGES, low]).clip(low, high))[..., None]
    widths = np.diff(edges, axis=1)
    return edges[:, :-1] + widths * s, widths * weights


def _relative_moments(name: str, table: Floats, is_quick: bool = True) -> Floats:
    """The mean and the variance of y / mu, given that it is below a limit far out.

    With nu < 0 the density at the cut-off of z becomes a Pareto tail of index -nu, which has
    next to no mass but makes the moments infinite. The limit costs a log-normal nothing.
    ``table`` has a row for sigma, nu and any tau.
    """
    sigma, nu, *tau = table[..., None]
    natural = [np.zeros(()), np.log(sigma), nu, *map(np.log, tau)]
    high = np.minimum(np.log(100) + 6 * sigma + 2 * sigma**2, 300)
    low = -np.minimum(high + 15, 300)
    if is_quick:
        tails = 1e-10 * np.exp(-2 * high)
        far = [in_core(_core.quantile, name, natural, tails, upper) for upper in (False, True)]
        rule = _quick_rule(sigma, np.log(np.hstack(far)).clip(low, high))
    else:
        rule = _full_rule(sigma, nu, low, high)
    x, weights = (own.reshape(len(own), math.prod(own.shape[1:])) for own in rule)
    y = np.exp(x)
    masses = weights * y * np.exp(in_core(_core.log_density, name, natural, y))
    at_zero, below = np.exp(in_core(_core.log_tail, name, natural, np.exp([low, high]), False))[
        ..., 0
    ]
    total = masses.sum(axis=1) + at_zero
    mean = (masses * y).sum(axis=1) / total
    squares = (masses * (y - mean[:, None]) ** 2).sum(axis=1) + at_zero * mean**2
    moments = np.array([mean, squares / total])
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
