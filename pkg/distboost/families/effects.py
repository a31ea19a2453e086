"""Predictors with Normal effects added, and the nodes that integrate over those."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Floats, Ints
from distboost.families.base import Family
from distboost.families.quadrature import both_sides, normal_rule, panel_rule
from distboost.families.rows import as_floats

#: Panels over a location's effect, in its standard deviations.
_NORMAL_EDGES = both_sides(2, 4, 6.5, 10)
#: Further panels around the effect at which a response is typical, in the width of that range.
_PEAK_EDGES = both_sides(1.5, 3.5, 7, 15, 50, 250, 2500)
_ORDER = 6
#: The range is where the cdf has made these shares of its whole change.
_SHARES = special.ndtr(np.array([[-1.0], [0.0], [1.0]]))
_MOST_HALVINGS = 50
#: Of the product rule over scales and shapes, on which a distribution depends smoothly.
_MOST_ORDER, _LEAST_WEIGHT = 25, 1e-10

#: Two predictors, and what an effect adds to their covariance in each row. Both orders are listed.
Covariances = list[tuple[int, int, Floats]]


@dataclass(frozen=True, eq=False)
class Nodes:
    """For each node: the row that it belongs to, its weight, and the predictors there."""

    rows: Ints
    weights: Floats
    effects: Effects


@dataclass(frozen=True, eq=False)
class Effects:
    """``eta`` and ``sd`` have a row for each distribution, and a column for each parameter."""

    family: Any
    eta: Floats
    sd: Floats
    bounds: Floats
    trials: Floats | None = None
    #: Whether the first predictor's effect is integrated in closed form.
    is_closed: bool = False
    #: Of `smooth_nodes`, for each row.
    most_nodes: int = 100
    #: By row, a lower triangular root of the correlations between the `locations`' effects, if
    #: there are any. All other effects are independent.
    root: Floats | None = None

    @classmethod
    def of(
        cls, family: Family, eta: Floats, sd: Floats, bounds: Floats, trials: Floats | None = None
    ) -> Effects:
        return cls(family, eta, sd, bounds, trials, family.has_normal_location)

    @classmethod
    def summed(
        cls, family: Family, eta: Floats, parts: Covariances, bounds: Floats, trials: Floats | None
    ) -> Effects:
        variances = np.zeros(eta.shape)
        for k, j, values in parts:
            variances[:, k] += values * (k == j)
        effects = cls.of(family, eta, np.sqrt(variances), bounds, trials)
        if not (crossed := [part for part in parts if part[0] != part[1] and part[2].any()]):
            return effects
        places, sd = effects.locations, np.where(variances > 0, effects.sd, 1.0)
        # The margin keeps a correlation that has rounded to one from failing.
        matrices = np.tile(np.eye(len(places)) * (1 + 1e-12), (len(eta), 1, 1))
        for k, j, values in crossed:
            matrices[:, places.index(k), places.index(j)] += values / sd[:, k] / sd[:, j]
        return replace(effects, root=as_floats(np.linalg.cholesky(matrices)))

    @property
    def locations(self) -> list[int]:
        """The first predictor of each response."""
        return [own.start for _, own in self.family.margin_slices()]

    def __len__(self) -> int:
        return len(self.eta)

    @property
    def open_sd(self) -> Floats:
        """Of the effects that need quadrature."""
        return self.sd * (np.arange(self.sd.shape[1]) >= self.is_closed)

    def take(self, rows: Any) -> Effects:
        trials = None if self.trials is None else self.trials[rows]
        root = None if self.root is None else self.root[rows]
        return replace(self, eta=self.eta[rows], sd=self.sd[rows], trials=trials, root=root)

    def margins(self) -> list[Effects]:
        """Those of each response of a copula."""
        found = []
        for side, (margin, own) in enumerate(self.family.margin_slices()):
            trials = np.ones(len(self)) if self.trials is None else self.trials[:, side]
            parts = self.eta[:, own], self.sd[:, own], self.bounds[own]
            found.append(Effects.of(margin, *parts, trials if margin.has_trials else None))
        return found

    def moved(self, scores: Floats | float) -> Effects:
        """With the location's effect at so many standard deviations."""
        eta = self.eta.copy()
        eta[:, 0] += scores * self.open_sd[:, 0]
        return replace(self, eta=eta)

    def along(self, scores: Floats) -> Any:
        """The distributions `moved` to each of these scores, along a first axis.

        Scores with several axes have the rows along their last.
        """
        eta = (
            self.eta[:, 0] + (scores[:, None] if scores.ndim == 1 else scores) * self.open_sd[:, 0]
        )
        # A margin's inverse link takes the first predictor alone.
        first = self.family.inverse_link(eta.clip(*self.bounds[0, :2], out=eta).reshape(-1, 1))
        shaped = {name: own.reshape(eta.shape) for name, own in first.items()}
        return self.family(**self.parameters() | shaped)

    def parameters(self) -> dict[str, Floats]:
        parameters = self.family.inverse_link(np.clip(self.eta, *self.bounds.T[:2]))
        return parameters | named_trials(self.family, self.trials)

    def frozen(self) -> Any:
        """The distribution where the effects that need quadrature are zero."""
        parameters = self.parameters()
        if self.is_closed:
            parameters["sigma"] = np.hypot(parameters["sigma"], self.sd[:, 0])
        return self.family(**parameters)

    def drawn(self, generator: Any) -> Effects:
        return self.at(generator.standard_normal(self.sd.shape))

    def at(self, scores: Floats) -> Effects:
        """With the effects that these independent standard Normal scores give."""
        if self.root is not None:
            scores, own = scores.copy(), self.locations
            scores[:, own] = np.einsum("ikj,ij->ik", self.root, scores[:, own])
        return replace(self, eta=self.eta + self.open_sd * scores)

    def smooth_nodes(self) -> Nodes:
        """A Gauss-Hermite product rule over the effects on scales and shapes."""
        if not self.sd[:, 1:].any():
            return Nodes(np.arange(len(self)), np.ones(len(self)), self)
        sd = self.sd * (np.arange(self.sd.shape[1]) > 0)
        # The largest step is a change that matters, whatever the link.
        units = np.where(np.isfinite(self.bounds[:, 4]), self.bounds[:, 4], 0.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            wanted = np.minimum(np.ceil(3 + 32 * sd / units), _MOST_ORDER)
        orders = np.where(sd > 0, wanted, 1).astype(int)
        parts, rest = [], np.arange(len(self))
        while len(rest):
            is_alike = (orders[rest] == (pattern := orders[rest[0]])).all(axis=1)
            own, rest = rest[is_alike], rest[~is_alike]
            scores, weights = _product_rule(tuple(pattern.tolist()), self.most_nodes)
            tiled = np.tile(weights, len(own)), np.tile(scores, (len(own), 1))
            parts.append((own.repeat(len(weights)), *tiled))
        rows, weights, scores = map(np.concatenate, zip(*parts, strict=True))
        effects = self.take(rows)
        return Nodes(rows, weights, replace(effects, eta=effects.eta + sd[rows] * scores))

    def nodes(self, y: Floats | None = None) -> Nodes:
        """Over all effects: for the density and the tails at each row's ``y``, or for moments."""
        outer = self.smooth_nodes()
        effects = outer.effects
        moving = np.flatnonzero(effects.open_sd[:, 0] > 0)
        if not len(moving):
            return outer
        if y is None:
            edges = np.tile(np.linspace(-10, 10, 15), (len(moving), 1))
        else:
            edges = effects.take(moving)._edges(y[outer.rows[moving]])
        owners, scores, weights = panel_rule(edges, _ORDER)
        weights = weights * np.exp(-(scores**2) / 2)
        weights /= np.bincount(owners, weights)[owners]
        still = np.flatnonzero(effects.open_sd[:, 0] == 0)
        owners = np.append(moving[owners], still)
        weights = outer.weights[owners] * np.append(weights, np.ones(len(still)))
        moved = effects.take(owners).moved(np.append(scores, np.zeros(len(still))))
        return Nodes(outer.rows[owners], weights, moved)

    def _edges(self, y: Floats) -> Floats:
        """However wide the effect is beside the residuals, panels resolve both."""
        # Far out, only a continuous family can be narrow enough to matter.
        reach = 35.0 if self.family.continuous else _NORMAL_EDGES[-1]
        centre, width = self._transition(y, reach)
        margin = 7 * np.minimum(width, 1.0)
        low = np.clip(centre - margin, -reach, _NORMAL_EDGES[0])
        high = np.clip(centre + margin, _NORMAL_EDGES[-1], reach)
        around = np.clip(centre + width * _PEAK_EDGES, low, high)
        return np.hstack([np.tile(_NORMAL_EDGES, (len(y), 1)), around])

    def _transition(self, y: Floats, reach: float) -> tuple[Floats, Floats]:
        """Columns of the effect at which the cdf at y changes most, and of that change's width."""
        if self.trials is not None:
            y = np.minimum(y, self.trials - 1)
        first, last = (self.moved(end).frozen().cdf(y) for end in (-reach, reach))
        targets, is_rising = first + _SHARES * (last - first), last > first
        scores, steps = np.zeros((3, len(y))), np.full(len(y), reach)
        rows = np.flatnonzero(first != last)
        for _ in range(_MOST_HALVINGS):
            if not len(rows):
                break
            thrice = np.tile(rows, 3)
            cdf = self.take(thrice).moved(scores[:, rows].ravel()).frozen().cdf(y[thrice])
            is_short = (cdf.reshape(3, -1) < targets[:, rows]) == is_rising[rows]
            steps[rows] /= 2
            scores[:, rows] += np.where(is_short, 1, -1) * steps[rows]
            rows = rows[scores[2, rows] - scores[0, rows] < 16 * steps[rows]]
        widths = np.maximum((scores[2] - scores[0]) / 2, steps)
        return scores[1, :, None], widths[:, None]


def named_trials(family: Family, trials: Any) -> dict[str, Floats]:
    """`ModelSpec.trials` as the family's frozen distribution takes them."""
    if trials is None:
        return {}
    if family.n_responses == 1:
        return {"bd": trials}
    columns = np.broadcast_to(trials, (*np.shape(trials)[:-1], family.n_responses)).T
    return {f"bd{k + 1}": columns[k] for k, own in enumerate(family.margins) if own.has_trials}


@lru_cache(maxsize=64)
def _product_rule(wanted: tuple[int, ...], most_nodes: int) -> tuple[Floats, Floats]:
    orders = np.array(wanted)
    while orders.prod() > most_nodes and orders.max() > 2:
        orders[orders.argmax()] -= 1
    scores, weights = zip(*map(normal_rule, orders.tolist()), strict=True)
    grid = np.stack(np.meshgrid(*scores, indexing="ij"), axis=-1).reshape(-1, len(orders))
    product = reduce(np.multiply.outer, weights).ravel()
    kept = product > _LEAST_WEIGHT
    return grid[kept], product[kept] / product[kept].sum()
