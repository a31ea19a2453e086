"""A start and bounds for a family of which only the density is known."""

from __future__ import annotations

import hashlib
from itertools import islice, product
from weakref import WeakKeyDictionary

import numpy as np
import scipy

from distboost import _core
from distboost._arrays import Floats
from distboost.families.callback.density import DensityFamily, Distribution
from distboost.families.links import LINK_RANGES
from distboost.families.sample import Sample

#: The search looks at this many evenly spaced quantiles, and the two extremes.
_QUANTILES = 100
_MOST_COMBINATIONS = 1500
#: Holds back a parameter whose best value is infinite, as a t's degrees of freedom can be.
_RIDGE = 1e-3
#: How far the bounds are from the start, in a predictor's natural unit.
_SOFT, _HARD = 4.0, 20.0
#: The links whose predictors have no units.
_UNITLESS = (
    "log",
    "logshiftto1",
    "logshiftto2",
    "logit",
    "logit1to2",
    "probit",
    "cloglog",
    "cauchit",
)
_LAST_STARTS: WeakKeyDictionary[DensityFamily, tuple[bytes, Floats]] = WeakKeyDictionary()


class StartSearch:
    """Tries the sample's location and scale in each parameter's place, and polishes the best."""

    @np.errstate(all="ignore")
    def __init__(self, family: DensityFamily, sample: Sample) -> None:
        self.family = family
        self.response = quantile_rows(sample, family.has_trials)
        self.unitless = np.array([link in _UNITLESS for link in family.links.values()])
        rough = self._best_guess(sample)
        self._check_repeats(rough)
        # A fit asks for the bounds and for the start, and one search serves both.
        nearby = self._log_densities(rough + np.eye(len(rough) + 1, len(rough)) / 8)
        digest = hashlib.sha256(np.concatenate([rough, self.response, nearby], None).data).digest()
        if (last := _LAST_STARTS.get(family)) is None or last[0] != digest:
            last = _LAST_STARTS[family] = digest, self._polished(rough)
        self.start: Floats = last[1].copy()

    @np.errstate(all="ignore")
    def bounds(self) -> Floats:
        units = self._units(self.start)
        hard = np.where(self.unitless, _HARD, np.inf)
        # A location may be anywhere, so its soft bounds say only how wide the sample is.
        columns = -hard, hard, -_SOFT * units, _SOFT * units
        steps = np.where(self.unitless, 1.0, np.inf)
        return np.column_stack([*(self.start + column for column in columns), steps])

    def _polished(self, rough: Floats) -> Floats:
        units = self._units(rough)
        polished = scipy.optimize.minimize(
            lambda x: self._risks(rough + x * units)[0] + _RIDGE * x @ x,
            np.zeros(len(rough)),
            method="Nelder-Mead",
            options={"initial_simplex": np.eye(len(rough) + 1, len(rough), -1) / 2}
            | {"xatol": 1e-2, "fatol": 1e-4, "maxfev": 100 * len(rough)},
        )
        return rough + polished.x * units

    def _log_densities(self, constants: Floats) -> Floats:
        """A row for each row of ``constants``."""
        constants = np.atleast_2d(constants)
        y, *trials = np.tile(self.response.T, len(constants))
        columns = {
            k: v.repeat(len(self.response)) for k, v in self.family.inverse_link(constants).items()
        }
        distribution = Distribution(self.family, columns | dict(zip(["bd"], trials, strict=False)))
        return distribution.log_density(y).reshape(len(constants), -1)

    def _check_repeats(self, constants: Floats) -> None:
        """Differences of a simulated density are noise, and a fit would find nothing."""
        if not np.allclose(self._log_densities(constants), self._log_densities(constants), 1e-10):
            raise ValueError(
                f"the log density of the {self.family.name} family gave two values for the same "
                "arguments. If it simulates, draw its random numbers once, outside the function."
            )

    def _risks(self, constants: Floats) -> Floats:
        values = self._log_densities(constants)
        # The extremes need only be possible.
        return np.where(np.isfinite(values).all(axis=1), -values[:, 1:-1].mean(axis=1), np.inf)

    def _best_guess(self, sample: Sample) -> Floats:
        given = self.family.guesses(sample)
        choices = [
            _plausible(link, [given[name]] if name in given else _sizes(sample, link))
            for name, link in self.family.links.items()
        ]
        # In this order the first parameters, usually the location and scale, are tried in full.
        combinations = np.array(list(islice(product(*choices[::-1]), _MOST_COMBINATIONS)))[:, ::-1]
        risks = self._risks(combinations)
        if not np.isfinite(risks).any():
            raise ValueError(
                f"the log density of the {self.family.name} family is not finite for all of the "
                "response at any start that was tried. Check the function and the family's "
                "support, or give it rough values with initial=."
            )
        # A shape with a flat likelihood must not take the size of the response by a narrow win.
        return combinations[np.argmin(risks + 0.02 * np.abs(combinations) @ self.unitless)]

    def _units(self, constants: Floats) -> Floats:
        """For each predictor with units, a change that moves a typical log density by about 1."""
        base, units = self._log_densities(constants)[:, 1:-1], np.ones(len(constants))
        for k in np.flatnonzero(~self.unitless):
            low = -200.0
            for step in 400 / 16 ** np.arange(1, 4):
                sizes = 2 ** (low + step * np.arange(1, 16))
                moves = np.multiply.outer(np.outer(sizes, [1, -1]).ravel(), np.eye(len(units))[k])
                changes = np.abs(self._log_densities(constants + moves)[:, 1:-1] - base)
                is_small = (changes < 0.5).reshape(len(sizes), -1).mean(axis=1) > 0.5
                low += step * is_small.cumprod().sum()
            if low + step == 200:
                raise ValueError(
                    f"the log density of the {self.family.name} family does not depend on "
                    f"{self.family.parameters[k]}"
                )
            units[k] = 2**low
        return units


def quantile_rows(sample: Sample, has_trials: bool) -> Floats:
    """A small response that stands for the sample: its least row, quantiles, and greatest row."""
    columns = [sample.y, sample.trials] if has_trials else [sample.y]
    order = np.lexsort(columns[::-1])
    running = np.cumsum(sample.weights[order])
    # Slightly off the round shares, so that rounding in the weights cannot choose another row.
    shares = (np.arange(_QUANTILES) + 0.5 - 1e-7) / _QUANTILES
    rows = order[[0, *np.searchsorted(running, shares * running[-1]), -1]]
    return np.column_stack(columns)[rows]


def _sizes(sample: Sample, link: str) -> list[float]:
    """What a parameter might be: a shape, location, scale, variance, rate or log location."""
    lower, upper = LINK_RANGES[link]
    if upper < np.inf:
        return [0.5, 0.1, sample.mean]
    spread, middle = sample.spread or 1.0, sample.median or sample.mean
    if lower > -np.inf:
        return [lower + 1, lower + 5, middle, spread, spread**2, 1 / spread]
    logs = [sample.log.median] if sample.y.min() > 0 else []
    return [0.1, 1.0, middle, spread, sample.y.min() - spread, *logs]


def _plausible(link: str, values: list[float]) -> Floats:
    lower, upper = LINK_RANGES[link]
    possible = [value for value in values if lower < value < upper]
    return _core.link(link, np.array(possible or [lower + 0.5 if lower > -np.inf else 0.0]))
