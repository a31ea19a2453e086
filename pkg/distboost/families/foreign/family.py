"""What the user's own families and those computed by R have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats
from distboost.families.base import Family
from distboost.families.foreign.frozen import ForeignDistribution
from distboost.families.foreign.law import Parameters
from distboost.families.foreign.rows import ForeignRows
from distboost.families.foreign.start import StartSearch
from distboost.families.links import LINK_RANGES
from distboost.families.sample import Sample
from distboost.families.support import Support, check_support, check_variation


class ForeignFamily(Family):
    """A subclass gives ``log_density`` and, where it can, ``cdf`` and ``quantile``.

    They get vectors of one length, without NaN and with ``y`` in the support. ``bd`` is among the
    parameters if the family has trials.
    """

    foreign = True
    has_cdf = False

    def __init__(self, name: str, links: Mapping[str, str], support: Support) -> None:
        for parameter, link in links.items():
            if link not in tuple(LINK_RANGES):
                raise ValueError(
                    f"{link!r}, given for {parameter} of the {name} family, is not a link; "
                    f"choose from {', '.join(LINK_RANGES)}"
                )
        self.name, self.links, self.parameters = name, dict(links), tuple(links)
        self.support = support
        #: The open interval of each parameter's values.
        self.domains = {parameter: LINK_RANGES[link] for parameter, link in links.items()}
        self.has_trials, self.discrete = support.has_trials, support.discrete
        self.continuous = not (support.discrete or support.atoms)

    @abstractmethod
    def log_density(self, y: Floats, parameters: Parameters) -> Floats: ...

    def cdf(self, y: Floats, parameters: Parameters) -> Floats:
        """Called only if ``has_cdf``."""
        raise NotImplementedError

    def quantile(self, q: Floats, parameters: Parameters, *, upper: bool) -> Floats | None:
        return None

    def guesses(self, sample: Sample) -> dict[str, float]:
        """Rough values of any of the parameters."""
        return {}

    def allows(self, parameter: str, values: Floats) -> Bools:
        lower, upper = self.domains[parameter]
        return (lower < values) & (values < upper)

    def __call__(self, *args: Any, **parameters: Any) -> ForeignDistribution:
        return ForeignDistribution(self, self._by_name(args, parameters))

    def inverse_link(self, eta: Floats) -> Parameters:
        return {
            name: _core.inverse_link(link, eta[:, k])
            for k, (name, link) in enumerate(self.links.items())
        }

    def check_response(self, response: Floats, weights: Floats, names: Sequence[str]) -> None:
        sample = Sample.of(response, weights)
        check_support(self.support, sample, self.name, names[0])
        if len(self.parameters) > 1:
            check_variation(self.support, sample, self.name, names[0])

    def check_support(self, response: Floats, names: Sequence[str]) -> None:
        sample = Sample.of(response, np.ones(len(response)))
        check_support(self.support, sample, self.name, names[0])

    def initial(self, response: Floats, weights: Floats) -> Floats:
        return StartSearch(self, Sample.of(response, weights)).start

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        return StartSearch(self, Sample.of(response, weights)).bounds()

    def likelihood(self, bounds: Floats) -> Any:
        return _core.foreign_margin(ForeignRows(self, bounds), self.has_trials, bounds)
