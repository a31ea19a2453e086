"""Where R has each of our families, and one response's rows as check.R takes them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distboost._arrays import Floats
from distboost._util.r import require_r
from distboost.families.base import MarginFamily
from distboost.families.callback.custom import CustomFamily
from distboost.families.classes import ClassFamily
from distboost.families.observed import Observed
from distboost.families.univariate import UnivariateFamily


class Counterpart(NamedTuple):
    package: str
    #: What follows d, p and q in the names of its functions.
    name: str
    #: R's names for our parameters, where they differ.
    arguments: dict[str, str]
    #: Its further parameters, and the values at which it is our family.
    fixed: dict[str, float]


_COUNTERPARTS = {
    "LOGLOG": Counterpart("gamlss.dist", "GB2", {}, {"nu": 1.0, "tau": 1.0}),
    "ZAGB2": Counterpart("gamlss.dist", "GB2", {}, {}),
    "GEV": Counterpart("evd", "gev", {"mu": "loc", "sigma": "scale", "nu": "shape"}, {}),
    "GPD": Counterpart("evd", "gpd", {"sigma": "scale", "nu": "shape"}, {}),
    "TW": Counterpart("mgcv", "Tweedie", {"sigma": "phi", "nu": "p"}, {}),
}


def counterpart(family: MarginFamily) -> Counterpart:
    if isinstance(family, UnivariateFamily) and family.name in _COUNTERPARTS:
        return _COUNTERPARTS[family.name]
    package = "stats" if isinstance(family, ClassFamily) else "gamlss.dist"
    return Counterpart(package, family.name, {}, {})


def described(family: MarginFamily, seen: Observed, needs_cdf: bool) -> dict[str, Any]:
    """All that check.R needs to know of one response, but for the columns of its predictors."""
    if isinstance(family, CustomFamily):
        raise ValueError(f"{family.name} is defined in Python, so R has no such family")
    own = counterpart(family)
    if own.package == "mgcv" and (needs_cdf or not family.is_exact):
        raise ValueError(
            "mgcv has the density of TW but not its distribution function, so R cannot check TW "
            "where it is censored, truncated or a copula's margin."
        )
    require_r(own.package)
    fixed = {name: np.full(len(seen.y), value) for name, value in own.fixed.items()}
    ends = {name: _end(family, seen, getattr(seen, name)) for name in ("lower", "upper")}
    if family.scheme.truncated:
        ends |= {name: _end(family, seen, getattr(seen, name)) for name in ("left", "right")}
    is_class = isinstance(family, ClassFamily)
    return {
        "package": own.package,
        "name": own.name,
        "links": {own.arguments.get(name, name): link for name, link in family.links.items()},
        "fixed": fixed | ({"bd": seen.trials} if family.has_trials else {}),
        "y": _places(family, seen.y) if is_class else seen.y,
        "discrete": family.discrete,
        "exact": seen.exact,
        **ends,
    }


def _end(family: MarginFamily, seen: Observed, values: Floats) -> Floats:
    """Infinite where it is beyond all the mass, as gamlss.dist errs outside the support."""
    support = family.support
    values = np.floor(values) if family.discrete else values
    has_mass = family.discrete or support.lower in support.atoms
    is_below = values < support.lower if has_mass else values <= support.lower
    is_above = values >= (seen.trials if family.has_trials else support.upper)
    return np.select([is_below, is_above], [-np.inf, np.inf], _places(family, values))


def _places(family: MarginFamily, values: Floats) -> Floats:
    """For classes, how many there are up to each value."""
    if isinstance(family, ClassFamily):
        return family.values.searchsorted(values, side="right").astype(np.float64)
    return values
