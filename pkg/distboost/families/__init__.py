"""Distribution families: the native catalogue, copulas and the user's own."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

from distboost.families.base import Family
from distboost.families.frozen import FrozenDistribution
from distboost.families.univariate import UnivariateFamily

__all__ = [
    "Family",
    "FrozenDistribution",
    "UnivariateFamily",
    "as_family",
    "family",
    "family_from_dict",
]


def family(name: str, links: Mapping[str, str] | None = None) -> UnivariateFamily:
    """A family of one response, by its gamlss.dist name.

    Parameters
    ----------
    name : str
        Such as ``"NO"``, ``"GA"``, ``"BCTo"`` or ``"NBI"``.
    links : dict, optional
        The link of each parameter that should not have its default, such as ``{"mu": "log"}``.

    Returns
    -------
    UnivariateFamily
        Pass it to a model, or call it with its parameters for a frozen distribution.

    Examples
    --------
    >>> float(family("NO")(mu=0, sigma=2).cdf(0))
    0.5
    """
    return UnivariateFamily(name, links)


def as_family(given: str | Family) -> Family:
    """The family that a ``family=`` argument stands for."""
    return given if isinstance(given, Family) else family(given)


def family_from_dict(saved: dict[str, Any]) -> Family:
    """The family that ``Family.to_dict`` described."""
    kind = saved.get("kind") if isinstance(saved, dict) else None
    if kind == "univariate":
        return family(saved.get("name", ""), saved.get("links"))
    if kind == "copula":
        return importlib.import_module("distboost.families.copula").Copula.from_dict(saved)
    if kind == "r":
        return importlib.import_module("distboost.r").family(saved.get("name"), saved.get("links"))
    raise ValueError(f"cannot restore a family of kind {kind!r}")
