"""What the user's own families and those computed by R have in common."""

from __future__ import annotations

from typing import Any

from distboost import _core
from distboost._arrays import Floats
from distboost.families.callback.density import DensityFamily
from distboost.families.callback.frozen import CallbackDistribution
from distboost.families.callback.rows import CallbackLikelihood
from distboost.families.callback.start import StartSearch
from distboost.families.sample import Sample


class CallbackFamily(DensityFamily):
    """Derives the likelihood, the start and the frozen distribution from the density."""

    def __call__(self, *args: Any, **parameters: Any) -> CallbackDistribution:
        return CallbackDistribution(self, self._by_name(args, parameters))

    def initial(self, response: Floats, weights: Floats) -> Floats:
        return StartSearch(self, Sample.of(response, weights)).start

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        return StartSearch(self, Sample.of(response, weights)).bounds()

    def likelihood(self, bounds: Floats) -> Any:
        return _core.foreign_margin(CallbackLikelihood(self, bounds), self.has_trials, bounds)
