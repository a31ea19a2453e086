"""The distribution of two responses in a new group, whose random effects are unknown."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distboost._arrays import Floats
from distboost.families.bivariate import BivariateDistribution, even_logits, split_pairs
from distboost.families.copulas.gaussian import normal_score
from distboost.families.effects import Effects
from distboost.families.mixture import MixedDistribution
from distboost.families.quadrature import log_sums, sums

#: A margin's nodes are pooled where their Normal scores are this close, and all beyond the second.
_POOLED, _FURTHEST = 0.1, 40.0
#: Nodes this far below the heaviest, on the log scale, are left out.
_NEGLIGIBLE = 25.0


class MixedPair(BivariateDistribution):
    """A copula model's mixture over Normal effects on its predictors.

    ``params`` and `kendall_tau` are those within a group whose effects are zero.
    """

    def __init__(self, effects: Effects) -> None:
        family, typical = effects.family, effects.parameters()
        super().__init__(family, family.margins, family.copula, typical)
        self._effects = effects
        self._sides = [effects.columns(margin, own) for margin, own in family.margin_slices()]
        self.margins = tuple(map(MixedDistribution, self._sides))
        is_open = effects.sd.any(axis=1)
        if family.copula_name == "gaussian" and all(side.is_closed for side in self._sides):
            is_open = np.hstack([*(s.open_sd for s in self._sides), effects.sd[:, -1:]]).any(axis=1)
            typical = dict(typical)
            for k, side in enumerate(self._sides, start=1):
                widened = np.hypot(typical[f"sigma{k}"], side.sd[:, 0])
                typical["theta"] = typical["theta"] * (typical[f"sigma{k}"] / widened)
                typical[f"sigma{k}"] = widened
        self._exact, self._is_open = family(**typical), is_open & ~self._missing

    def logpdf(self, y: ArrayLike) -> Floats:
        return self._each(self._exact.logpdf(y), y, self._log_density)

    def cdf(self, y: ArrayLike) -> Floats:
        return self._each(self._exact.cdf(y), y, partial(self._quadrant, above=False))

    def sf(self, y: ArrayLike) -> Floats:
        return self._each(self._exact.sf(y), y, partial(self._quadrant, above=True))

    def conditional_logtails(self, y: ArrayLike) -> tuple[Floats, Floats]:
        lower, upper = self._exact.conditional_logtails(y)
        logits = self._each(lower - upper, y, self._conditional_logit)
        return special.log_expit(logits), special.log_expit(-logits)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Floats:
        shape, generator = self._drawing(size, random_state)
        rows = np.broadcast_to(np.arange(len(self._effects)), shape).ravel()
        drawn = self._effects.take(rows).drawn(generator)
        return drawn.frozen().rvs(random_state=generator).reshape(*shape, 2)

    def energy(self, y: ArrayLike, seed: int = 0) -> Floats:
        logits = even_logits(seed, 2 + len(self.params))
        scores = normal_score(logits[2:].T)

        def of_row(row: int, pair: Floats) -> float:
            own = self._effects.take([row])
            draws = replace(own, eta=own.eta + own.sd * scores).frozen().from_logits(*logits[:2])
            return float(self._energy_of(draws[None], pair[None])[0])

        return self._each(self._exact.energy(y, seed), y, of_row)

    def _each(self, exact: Floats, y: ArrayLike, of_row: Callable[[int, Floats], float]) -> Floats:
        *pair, rows = np.broadcast_arrays(*split_pairs(y), np.arange(len(self._effects)))
        pairs, values = np.stack(pair, axis=-1), np.array(exact)
        wanted = self._is_open[rows] & ~np.isnan(pairs).any(axis=-1)
        with np.errstate(all="ignore"):
            values[wanted] = list(map(of_row, rows[wanted].tolist(), pairs[wanted]))
        return values

    def _log_density(self, row: int, pair: Floats) -> float:
        *points, logs = self._grid(row, pair, densities=(True, True))
        return special.logsumexp(logs + self._copula.log_density(*points)) if logs.size else -np.inf

    def _quadrant(self, row: int, pair: Floats, above: bool) -> float:
        *points, logs = self._grid(row, pair, densities=(False, False))
        return float(np.sum(np.exp(logs) * self._copula.quadrant(*points, above=above)))

    def _conditional_logit(self, row: int, pair: Floats) -> float:
        *points, logs = self._grid(row, pair, densities=(True, False))
        if not logs.size:
            return np.nan
        logits = self._copula.conditional(*points)
        lower, upper = (special.logsumexp(logs + special.log_expit(s * logits)) for s in (1, -1))
        return float(lower - upper)

    def _grid(self, row: int, pair: Floats, densities: tuple[bool, bool]) -> tuple[Floats, ...]:
        """The margins' logits and theta, each along its own axis, and the logs of their weights."""
        (u, first), (v, second) = (
            _logit_nodes(replace(side.take([row]), is_closed=False), y, density)
            for side, y, density in zip(self._sides, pair, densities, strict=True)
        )
        count = sum(side.sd.shape[1] for side in self._sides)
        nodes = self._effects.take([row]).smooth_nodes(first=count)
        theta = nodes.effects.parameters().get("theta", np.zeros(1))
        logs = first[:, None, None] + second[:, None] + np.log(nodes.weights)
        return u[:, None, None], v[:, None], theta, logs


def _logit_nodes(effects: Effects, y: float, with_density: bool) -> tuple[Floats, Floats]:
    """The logits of a margin's cdf at y over its effects, and the logs of their weights."""
    nodes = effects.nodes(np.array([y]))
    given = nodes.effects.frozen()
    logits = given.logcdf(y) - given.logsf(y)
    logs = np.log(nodes.weights) + (given.logpdf(y) if with_density else 0.0)
    kept = logs > logs.max() - _NEGLIGIBLE - 500 * (not with_density)
    logits, logs = logits[kept], logs[kept]
    # The copula sees nothing else of a node, so that neighbours can go together.
    places = np.round(np.clip(normal_score(logits), -_FURTHEST, _FURTHEST) / _POOLED)
    pools, labels = np.unique(places, return_inverse=True)
    totals = log_sums(labels, logs, len(pools))
    return sums(labels, np.exp(logs - totals[labels]) * logits, len(pools)), totals
