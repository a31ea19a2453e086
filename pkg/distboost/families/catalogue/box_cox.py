"""Families in which a power of the response has a standard shape."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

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
from distboost.families.quadrature import both_sides, panel_rule, sums
from distboost.families.rows import in_core
from distboost.families.support import POSITIVE

#: The log density of the standard shape at z, less that at zero, given z and any tau.
Kernel = Callable[..., Floats]

#: The moments' panels end at these values of z, and at these shares of the range of log(y / mu).
_Z_EDGES = both_sides(0.02, 0.2, 0.7, 1.3, 1.6, 1.8, 2.1, 3, 4.5, 7, 12, 30, 100, 400, 3e3, 3e4)
_SHARE_EDGES = both_sides(0.01, 0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 1)
_BATCH = 1024


def _power_kernel(z: Floats, tau: Floats) -> Floats:
    log_unit = (special.gammaln(1 / tau) - special.gammaln(3 / tau)) / 2
    return -np.exp(tau * (np.log(np.abs(z)) - log_unit))


def _relative_moments(name: str, kernel: Kernel, sigma: Floats, nu: Floats, *tau: Floats) -> Floats:
    """The mean and the variance of y / mu, given that it is below a limit far out.

    With nu < 0 the density at the cut-off of z becomes a Pareto tail of index -nu, which has
    next to no mass but makes the moments infinite. The limit costs a log-normal nothing.
    """
    high = np.minimum(np.log(100) + 6 * sigma + 2 * sigma**2, 300)
    low = -np.minimum(high + 15, 300)
    nu = np.where(np.abs(nu) < 1e-30, 1e-30, nu)
    at_z = np.log1p(np.maximum((sigma * nu)[:, None] * _Z_EDGES, -1)) / nu[:, None]
    edges = np.column_stack([at_z, high[:, None] * _SHARE_EDGES, low])
    rows, x, weights = panel_rule(np.clip(edges, low[:, None], high[:, None]), 8)
    z = np.expm1(nu[rows] * x) / (sigma * nu)[rows]
    natural = [np.zeros(()), np.log(sigma), nu, *map(np.log, tau)]
    log_height = in_core(_core.log_density, name, natural, np.ones(()))
    masses = weights * np.exp(log_height[rows] + kernel(z, *(t[rows] for t in tau)) + nu[rows] * x)
    at_zero = np.exp(in_core(_core.log_tail, name, natural, np.exp(low), False))

    def mean_of(values: Floats, value_at_zero: Floats | float) -> Floats:
        return sums(rows, masses * values, len(nu)) + at_zero * value_at_zero

    total, excess = mean_of(np.ones(()), 1.0), np.expm1(x)
    shift = mean_of(excess, -1.0) / total
    return np.array([1 + shift, mean_of((excess - shift[rows]) ** 2, (1 + shift) ** 2) / total])


def _both_links(
    name: str, title: str, kernel: Kernel, *shapes: tuple[Parameter, str, float]
) -> tuple[Definition, ...]:
    """The family with an identity link for mu, and its "o" form with a log link."""

    def moments(**params: Floats) -> Floats:
        table = np.stack(list(params.values()), axis=-1)
        # Many fits have the same scale and shape in every row.
        rows, places = np.unique(table.reshape(-1, len(params)), axis=0, return_inverse=True)
        batches = np.split(rows, range(_BATCH, len(rows), _BATCH))
        values = np.hstack([_relative_moments(name, kernel, *batch.T) for batch in batches])
        return values[:, places.ravel()].reshape(2, *table.shape[:-1])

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
    *_both_links("BCCG", "Box-Cox Cole and Green", lambda z: -(z**2) / 2),
    *_both_links(
        "BCT",
        "Box-Cox t",
        lambda z, tau: -(tau + 1) / 2 * np.log1p(z**2 / tau),
        (degrees_of_freedom("tau"), "degrees of freedom", 8.0),
    ),
    *_both_links(
        "BCPE", "Box-Cox power exponential", _power_kernel, (power("tau"), "tail power", 1.5)
    ),
)
