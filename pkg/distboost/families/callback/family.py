"""What the user's own families and those computed by R have in common."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost.families.callback import tails
from distboost.families.callback.density import DensityFamily, Distribution
from distboost.families.callback.rows import CallbackLikelihood
from distboost.families.callback.start import StartSearch
from distboost.families.callback.tables import rows_at_a_time, tabulate
from distboost.families.frozen import FrozenDistribution
from distboost.families.rows import as_floats, taken


class CallbackDistribution(FrozenDistribution):
    """It has the methods of a native family's. What the family does not give is integrated."""

    family: DensityFamily
    _last_tails: tuple[Floats, Ints, Floats] | None = None

    def __init__(self, family: DensityFamily, params: Mapping[str, ArrayLike]) -> None:
        super().__init__(family, params)
        self._distribution = Distribution(
            family, {name: values.ravel() for name, values in self.params.items()}
        )
        self._numbers = self._rows(self.shape)
        for name in family.parameters:
            values = self._distribution.parameters[name]
            wrong = values[~family.allows(name, values) & ~np.isnan(values)]
            if wrong.size:
                raise ValueError(f"{name} of the {family.name} family cannot be {wrong[0]:g}")

    def logpdf(self, y: ArrayLike) -> Floats:
        return self._each(lambda x, rows: self._distribution.take(rows).log_density(x), y)

    def crps(self, y: ArrayLike) -> Floats:
        return self._each(self._crps, y)

    def _log_tail(self, y: ArrayLike, upper: bool) -> Floats:
        return self._each(lambda x, at: self._log_tails(x, at)[int(upper)], y)

    def _logit(self, y: ArrayLike) -> Floats:
        return self._each(lambda x, at: np.subtract(*self._log_tails(x, at)), y)

    def _quantile(self, q: ArrayLike, upper: bool) -> Floats:
        return self._each(partial(self._quantiles, upper=upper), q)

    def _moment(self, name: str) -> Floats:
        return self._each(lambda _, rows: tails.moment(self._distribution, name, rows), 0.0)

    def _take(self, rows: Ints) -> CallbackDistribution:
        twin = super()._take(rows)
        # Repeats of a row then share its table.
        twin._distribution, twin._numbers = self._distribution, taken(self._numbers, rows)
        return twin

    def _log_tails(self, y: Floats, rows: Ints) -> Floats:
        """The last are kept, as the other tail is often asked for next."""
        last = self._last_tails
        if not (last and np.array_equal(last[0], y) and np.array_equal(last[1], rows)):
            last = self._last_tails = y, rows, tails.log_tails(self._distribution, y, rows)
        return last[2]

    def _crps(self, y: Floats, rows: Ints) -> Floats:
        scores, size = np.empty(len(y)), rows_at_a_time(self._distribution)
        for first in range(0, len(y), size):
            at = slice(first, first + size)
            scores[at] = tabulate(self._distribution.take(rows[at]), y[at]).crps(y[at])
        return np.where(np.isinf(y), np.inf, scores)

    def _quantiles(self, q: Floats, rows: Ints, upper: bool) -> Floats:
        ends = [self.family.support.lower, self._distribution.take(rows).upper]
        y = np.select([q == float(upper), q == float(not upper)], ends, np.nan)
        inner = (q > 0) & (q < 1)
        if inner.any():
            y[inner] = tails.quantile(self._distribution, q[inner], rows[inner], upper=upper)
        return y

    @np.errstate(all="ignore")
    def _each(self, function: Callable[[Floats, Ints], Floats], points: ArrayLike) -> Floats:
        """``function(points, their rows of parameters)``, wherever nothing is NaN."""
        x, rows = np.broadcast_arrays(as_floats(points), self._numbers)
        known = ~(np.isnan(x) | self._missing)
        results = np.full(x.shape, np.nan)
        if known.any():
            results[known] = function(x[known], rows[known])
        return results[()]


class CallbackFamily(DensityFamily):
    """Derives the likelihood, the start and the frozen distribution from the density."""

    def __call__(self, *args: Any, **parameters: Any) -> CallbackDistribution:
        return CallbackDistribution(self, self._by_name(args, parameters))

    def initial(self, response: Floats, weights: Floats) -> Floats:
        return StartSearch(self, self.sample(response, weights)).start

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        return StartSearch(self, self.sample(response, weights)).bounds()

    def core_margin(self, bounds: Floats) -> Any:
        return _core.callback_margin(self._row_likelihood(bounds), self.has_trials, bounds)

    def _row_likelihood(self, bounds: Floats) -> CallbackLikelihood:
        return CallbackLikelihood(self, bounds)
