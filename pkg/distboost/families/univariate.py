"""A native family of one response, with its links."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost.families.base import Family
from distboost.families.catalogue import CATALOGUE
from distboost.families.definition import Definition, Limits, Parameter
from distboost.families.frozen import NativeDistribution
from distboost.families.links import check_link, linked_bounds, linked_start
from distboost.families.sample import Sample
from distboost.families.support import check_support, check_variation


class UnivariateFamily(Family):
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

    def __init__(self, name: str, links: Mapping[str, str] | None = None) -> None:
        self.definition = _find_definition(name)
        self.name, self.title = name, self.definition.title
        self.parameters = tuple(parameter.name for parameter in self.definition.parameters)
        self.links = _checked_links(self.definition, {} if links is None else links)
        self.support = support = self.definition.support
        self.has_trials, self.discrete = support.has_trials, support.discrete
        self.continuous = not (support.discrete or support.atoms)

    def __repr__(self) -> str:
        changed = {
            parameter.name: self.links[parameter.name]
            for parameter in self.definition.parameters
            if self.links[parameter.name] != parameter.default_link
        }
        return f"family({self.name!r}, links={changed})" if changed else f"family({self.name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnivariateFamily) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.name, *self.links.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return UnivariateFamily, (self.name, self.links)

    def __call__(self, *args: Any, **parameters: Any) -> NativeDistribution:
        """The frozen distribution at these parameters, given in order or by name.

        BI and BB also take their trials as ``bd``, which is 1 if left out.
        """
        return NativeDistribution(self, self._by_name(args, parameters))

    def inverse_link(self, eta: Floats) -> dict[str, Floats]:
        return {
            name: _core.inverse_link(link, column)
            for (name, link), column in zip(self.links.items(), np.transpose(eta), strict=True)
        }

    def check_response(self, response: Floats, weights: Floats, names: Sequence[str]) -> None:
        sample, support = Sample.of(response, weights), self.definition.support
        check_support(support, sample, self.name, names[0])
        if support.discrete or len(self.parameters) > 1:
            check_variation(support, sample, self.name, names[0])

    def check_support(self, response: Floats, names: Sequence[str]) -> None:
        sample = Sample.of(response, np.ones(len(response)))
        check_support(self.definition.support, sample, self.name, names[0])

    def initial(self, response: Floats, weights: Floats) -> Floats:
        return self._on_link_scale(linked_start, Sample.of(response, weights))

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        return self._on_link_scale(linked_bounds, Sample.of(response, weights))

    def likelihood(self, bounds: Floats) -> Any:
        scales = [parameter.scale for parameter in self.definition.parameters]
        return _core.margin(self.definition.core_name, list(self.links.values()), scales, bounds)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "univariate", "name": self.name, "links": dict(self.links)}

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


def _find_definition(name: object) -> Definition:
    if not isinstance(name, str):
        raise TypeError(f'a family is a name such as "NO" or a Family object, not {name!r}')
    if name in CATALOGUE:
        return CATALOGUE[name]
    aliases = {entry.title.lower(): entry.name for entry in CATALOGUE.values()}
    aliases |= {"gaussian": "NO"} | {known.lower(): known for known in CATALOGUE}
    close = get_close_matches(name.lower(), aliases, n=1, cutoff=0.75)
    hint = f" Did you mean {aliases[close[0]]!r}?" if close else ""
    raise ValueError(
        f"unknown family {name!r}.{hint} The families are {', '.join(CATALOGUE)}; "
        "distboost.r.family gives any other from gamlss.dist."
    )


def _checked_links(definition: Definition, given: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise TypeError(f'links must be a dict such as {{"mu": "log"}}, not {given!r}')
    links = {parameter.name: parameter.default_link for parameter in definition.parameters}
    for name in given:
        if name not in links:
            raise ValueError(
                f"the {definition.name} family has no parameter {name!r}; it has {', '.join(links)}"
            )
    links.update(given)
    for parameter in definition.parameters:
        check_link(links[parameter.name], parameter, definition.name)
    return links
