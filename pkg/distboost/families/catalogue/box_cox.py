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
from distboost.families.rows import in_core
from distboost.families.support import POSITIVE

#: The order from which moments are infinite, given sigma, nu >= 0 and tau.
TailIndex = Callable[..., Floats]


def _power_tail_index(sigma: Floats, nu: Floats, tau: Floats) -> Floats:
    at_zero = np.select([tau > 1, tau == 1], [np.inf, np.sqrt(2) / sigma], 0.0)
    return np.where(nu > 0, np.inf, at_zero)


def _both_links(
    name: str, title: str, tail_index: TailIndex, *shapes: tuple[Parameter, float]
) -> tuple[Definition, ...]:
    """The family with an identity link for mu, and its "o" form with a log link."""

    def moment(
        order: int, about: Floats, mu: Floats, sigma: Floats, nu: Floats, **tau: Floats
    ) -> Floats:
        # For nu < 0 the density at the cut-off becomes a Pareto tail of index -nu.
        exists = np.where(nu < 0, -nu, tail_index(sigma, nu, **tau)) > order
        natural = [np.zeros(()), np.log(sigma), nu, *map(np.log, tau.values())]
        centres = np.where(exists, about / mu, np.nan)
        integral = in_core(_core.absolute_moment, name, natural, centres, order)
        return np.where(exists, mu**order * integral, np.inf)

    def mean(**params: Floats) -> Floats:
        return moment(1, np.zeros(()), **params)

    return tuple(
        Definition(
            name + suffix,
            title + words,
            POSITIVE,
            (size("mu", link), size("sigma"), exponent("nu"), *(shape for shape, _ in shapes)),
            start=lambda s: (s.median, s.log.spread, 0.0, *(start for _, start in shapes)),
            mean=mean,
            var=lambda **params: moment(2, mean(**params), **params),
            core=name,
        )
        for suffix, words, link in (("", "", "identity"), ("o", ", log link", "log"))
    )


FAMILIES = (
    *_both_links("BCCG", "Box-Cox Cole and Green", lambda sigma, nu: np.array(np.inf)),
    *_both_links(
        "BCT", "Box-Cox t", lambda sigma, nu, tau: nu * tau, (degrees_of_freedom("tau"), 8.0)
    ),
    *_both_links("BCPE", "Box-Cox power exponential", _power_tail_index, (power("tau"), 1.5)),
)
