"""A native family of one response, with its links."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats
from distboost.families.base import Family, NamedFamily
from distboost.families.catalogue import CATALOGUE
from distboost.families.classes import CLASS_FAMILIES, ClassFamily
from distboost.families.definition import Definition, Limits, Parameter
from distboost.families.links import check_link, linked_bounds, linked_start
from distboost.families.native import NativeDistribution
from distboost.families.sample import Sample

_STATSMODELS = {
    "Gaussian": "NO", "Poisson": "PO", "Binomial": "BI", "Gamma": "GA", "InverseGaussian": "IG",
    "NegativeBinomial": "NBI",
}  # fmt: skip
#: How gamlss.cens and gamlss.tr name the families that they make.
_CENSORED = re.compile(r"(\w+?)(rc|lc|ic|tr)")


class UnivariateFamily(NamedFamily):
    """A family from the catalogue, as ``distboost.family`` makes it.

    Attributes
    ----------
    name, title : str
        The gamlss.dist name, and what it stands for.
    parameters : tuple of str
    links : dict
    discrete : bool
        Whether the response is a count.
    continuous : bool
        Whether no value has a point mass.
    """

    kind = "univariate"

    def __init__(self, name: str, links: Mapping[str, str] | None = None) -> None:
        self.definition = definition = _find_definition(name)
        self.title = definition.title
        super().__init__(
            name, {p.name: p.default_link for p in definition.parameters}, definition.support
        )
        if not isinstance(links, Mapping | None):
            raise TypeError(f'links must be a dict such as {{"mu": "log"}}, not {links!r}')
        for given, link in (links or {}).items():
            self.check_parameter(given)
            self.links[given] = link
        for parameter in definition.parameters:
            check_link(self.links[parameter.name], parameter, name)
        self.hurdle, self.first_shape = definition.hurdle, definition.first_shape
        self.end_moves = definition.end_moves
        self.constant_parameters = definition.constant_parameters
        self.has_normal_location = bool(definition.normal_as) and self.links["mu"] == "identity"

    @property
    def log_scaled(self) -> list[str]:
        is_log_normal = self.has_normal_location and self.definition.normal_as == "log"
        return ["mu"] * is_log_normal + super().log_scaled

    def __repr__(self) -> str:
        changed = {
            parameter.name: self.links[parameter.name]
            for parameter in self.definition.parameters
            if self.links[parameter.name] != parameter.default_link
        }
        return f"family({self.name!r}, links={changed})" if changed else f"family({self.name!r})"

    def __call__(self, *args: Any, **parameters: Any) -> NativeDistribution:
        """The frozen distribution at these parameters, given in order or by name.

        BI and BB also take their trials as ``bd``, which is 1 if left out.
        """
        return NativeDistribution(self, self.definition, self._by_name(args, parameters))

    def check_response(self, response: Floats, weights: Floats, names: Sequence[str]) -> None:
        super().check_response(response, weights, names)
        if self.definition.check and not self.scheme.truncated:
            self.definition.check(self.observed(response[weights > 0])[0], names[0])

    def initial(self, response: Floats, weights: Floats) -> Floats:
        return self._on_link_scale(linked_start, self.sample(response, weights))

    def mirrors(self, response: Floats, weights: Floats, is_free: Bools) -> list[Floats]:
        if (mirrored := self.definition.mirrored_start) is None:
            return []
        sample = self.sample(response, weights)
        shift = np.subtract(mirrored(sample), self.definition.start(sample))
        shift *= is_free & [link == "identity" for link in self.links.values()]
        return [shift] if shift[self.first_shape :].any() else []

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        return self._on_link_scale(linked_bounds, self.sample(response, weights))

    def core_margin(self, bounds: Floats) -> Any:
        scales = [parameter.scale for parameter in self.definition.parameters]
        return _core.margin(self.definition.core_name, list(self.links.values()), scales, bounds)

    def _on_link_scale(
        self, convert: Callable[[str, Parameter, float, Limits], Any], sample: Sample
    ) -> Floats:
        start = dict(zip(self.parameters, self.definition.start(sample), strict=True))
        return np.array(
            [
                convert(self.links[p.name], p, start[p.name], p.limits(sample, start))
                for p in self.definition.parameters
            ]
        )


def family(name: str, links: Mapping[str, str] | None = None) -> UnivariateFamily | ClassFamily:
    """A family of one response, by its gamlss.dist name.

    Parameters
    ----------
    name : str
        Such as ``"NO"``, ``"GA"``, ``"BCTo"`` or ``"NBI"``; or ``"OL"`` or ``"MN"`` for classes.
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
    if isinstance(name, str) and name in CLASS_FAMILIES:
        return CLASS_FAMILIES[name](name, links)
    return UnivariateFamily(name, links)


def as_family(given: str | Family) -> Family:
    """The family that a ``family=`` argument stands for."""
    return given if isinstance(given, Family) else family(given)


def _find_definition(name: object) -> Definition:
    if not isinstance(name, str):
        own = _STATSMODELS.get(name.__name__ if isinstance(name, type) else type(name).__name__)
        hint = f' For that family of statsmodels, write family="{own}".' if own else ""
        raise TypeError(f'a family is a name such as "NO" or a Family object, not {name!r}.{hint}')
    if name in CATALOGUE:
        return CATALOGUE[name]
    aliases = {entry.title.lower(): entry.name for entry in CATALOGUE.values()}
    aliases |= {"gaussian": "NO"} | {known.lower(): known for known in CATALOGUE}
    for known, kind in CLASS_FAMILIES.items():
        aliases |= {known.lower(): known, kind.title.lower(): known}
    if name.lower() not in aliases and (stem := _CENSORED.fullmatch(name)) and stem[1] in CATALOGUE:
        raise ValueError(
            f"unknown family {name!r}. In R it is {stem[1]} for a censored or truncated response, "
            f"which the formula marks here: give {stem[1]!r} with Surv(time, event) ~, "
            "censored(y, left=, right=) ~ or truncated(y, left=, right=) ~."
        )
    close = get_close_matches(name.lower(), aliases, n=1, cutoff=0.75)
    hint = f" Did you mean {aliases[close[0]]!r}?" if close else ""
    # A name in gamlss.dist's own style, such as WEI2 or ZAP, is another family and no misspelling.
    if close and close[0] != name.lower() and re.fullmatch(r"[A-Z]+\d*o?\d?", name):
        hint = ""
    families = ", ".join([*CATALOGUE, *CLASS_FAMILIES])
    raise ValueError(
        f"unknown family {name!r}.{hint} The families are {families}; "
        "distboost.r.family gives any other from gamlss.dist."
    )
