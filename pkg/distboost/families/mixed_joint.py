"""The distribution of a copula's responses in a new group, whose random effects are unknown."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distboost._arrays import Floats, Ints
from distboost.families.conditional import MixtureConditional
from distboost.families.copulas.gaussian import normal_score
from distboost.families.effects import Effects
from distboost.families.energy import even_logits
from distboost.families.energy_masses import Mass, weighted_energy
from distboost.families.importance import log_mean_probability
from distboost.families.joint import JointDistribution
from distboost.families.logits import logits_of_ends
from distboost.families.mixture import MixedDistribution
from distboost.families.trapezoid import log_normal_means

#: Nodes this far below the heaviest, on the log scale, are left out.
_NEGLIGIBLE = 25.0
_ENERGY_ROWS = 128
_MOST_THETA = 1 - 1e-12


class MixedJoint(JointDistribution):
    """A copula model's mixture over Normal effects on its predictors.

    ``params`` and `kendall_tau` are those within a group whose effects are zero.
    """

    _conditional = MixtureConditional

    def __init__(self, effects: Effects) -> None:
        family, typical = effects.family, effects.parameters()
        super().__init__(family, typical)
        self._effects = effects
        self._sides = effects.margins()
        self.margins = tuple(map(MixedDistribution, self._sides))
        is_open = effects.sd.any(axis=1)
        is_normal_pair = [side.is_closed for side in self._sides] == [True, True]
        if family.copula_name == "gaussian" and is_normal_pair:
            is_open = np.hstack([*(s.open_sd for s in self._sides), effects.sd[:, -1:]]).any(axis=1)
            typical, shared = dict(typical), 0 if effects.root is None else effects.root[:, 1, 0]
            for k, side in enumerate(self._sides, start=1):
                widened = np.hypot(typical[f"sigma{k}"], side.sd[:, 0])
                typical["theta"] = typical["theta"] * (typical[f"sigma{k}"] / widened)
                typical[f"sigma{k}"], shared = widened, shared * (side.sd[:, 0] / widened)
            typical["theta"] = np.clip(typical["theta"] + shared, -_MOST_THETA, _MOST_THETA)
        self._exact, self._is_open = family(**typical), is_open & ~self._missing

    @np.errstate(all="ignore")
    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        values, size = np.array(self._exact.log_probability(lower, upper)), len(self.margins)
        rows = np.broadcast_to(np.arange(len(self._effects)), values.shape)
        ends = np.array(
            [np.broadcast_to(own, (*values.shape, size)) for own in (lower, upper)], float
        )
        wanted = self._is_open[rows] & ~np.isnan(ends).any(axis=(0, -1))
        rows, ends = rows[wanted], ends[:, wanted]
        found = self._over_two_locations(rows, ends) if size == 2 else np.full(len(rows), np.nan)
        if len(rest := np.flatnonzero(np.isnan(found))):
            found[rest] = log_mean_probability(self._effects.take(rows[rest]), *ends[:, rest])
        values[wanted] = found
        return values

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Floats:
        shape, generator = self._drawing(size, random_state)
        rows = np.broadcast_to(np.arange(len(self._effects)), shape).ravel()
        drawn = self._effects.take(rows).drawn(generator)
        return drawn.frozen().rvs(random_state=generator).reshape(*shape, len(self.margins))

    def energy(self, y: ArrayLike, seed: int = 0) -> Floats:
        size, values = len(self.margins), np.array(self._exact.energy(y, seed))
        logits = even_logits(seed, size + self._effects.sd.shape[1] + 1)
        rows = np.broadcast_to(np.arange(len(self._effects)), values.shape).ravel()
        pairs = np.broadcast_to(np.stack(self._split(y), -1), (*values.shape, size))
        wanted = np.flatnonzero(self._is_open[rows])
        for start in range(0, len(wanted), _ENERGY_ROWS):
            at = wanted[start : start + _ENERGY_ROWS]
            values.flat[at] = self._energy_of_rows(rows[at], pairs.reshape(-1, size)[at], logits)
        return values

    @np.errstate(all="ignore")
    def _energy_of_rows(self, rows: Ints, y: Floats, logits: Floats) -> Floats:
        """Each point has effects of its own."""
        size, shape = len(self.margins), (len(rows), logits.shape[1])
        own = self._effects.take(rows.repeat(shape[1]))
        scores = np.tile(normal_score(logits[size:-1].T), (len(rows), 1))
        given = own.at(scores).frozen()
        margins = [own._take(np.arange(len(scores)).reshape(shape)) for own in given.margins]
        masses, rests = [], []
        for mixed, typical, margin in zip(self.margins, self._exact.margins, margins, strict=True):
            mass = whole = Mass.of(typical._take(rows)).take(np.s_[:, None])
            if not np.isnan(mass.value).all():
                whole = Mass.at(mixed._take(rows), mass.value[:, 0]).take(np.s_[:, None])
                mass = Mass.at(margin, mass.value)
            masses.append(mass)
            rests.append(whole.rest)
        return weighted_energy(
            self._copula,
            {name: values.reshape(shape) for name, values in given.params.items()},
            [margin._at_level for margin in margins],
            masses,
            rests,
            y,
            logits[[*range(size), -1]],
        )

    def _take(self, rows: Ints) -> MixedJoint:
        return MixedJoint(self._effects.take(rows))

    def _over_two_locations(self, rows: Ints, ends: Floats) -> Floats:
        """For all rows at once whose effects are on the locations only. It gives NaN for others."""
        root = self._effects.root
        is_plain = ~np.delete(self._effects.sd[rows], self._effects.locations, axis=1).any(axis=1)
        rows, ends = rows[is_plain], ends[:, is_plain]

        def integrand(at: Ints, scores: Floats) -> Floats:
            logs, sides, grids = [], [], [scores[:, None, None], scores[None, :, None]]
            if root is not None:
                grids[1] = root[rows[at], 1, 0] * grids[0] + root[rows[at], 1, 1] * grids[1]
            for k, side in enumerate(self._sides):
                given = replace(side.take(rows[at]), is_closed=False).along(grids[k])
                log, low, high = np.broadcast_arrays(
                    given.log_probability(*ends[:, at, k]), *logits_of_ends(given, *ends[:, at, k])
                )
                logs.append(log)
                sides.append((low, high))
            params = {
                own.name: self.params[own.name][rows[at]] for own in self._copula.base.parameters
            }
            # The copula is not asked where the margins and the effects leave nothing.
            joint = logs[0] + logs[1]
            weighted = joint - (np.add.outer(scores**2, scores**2) / 2)[..., None]
            is_kept = weighted > weighted.max(axis=(0, 1)) - _NEGLIGIBLE
            sides[0] = np.where(is_kept, sides[0][0], np.nan), sides[0][1]
            return np.where(is_kept, joint + self._copula.log_mean_density(sides, params), -np.inf)

        values = np.full(is_plain.shape, np.nan)
        values[is_plain] = log_normal_means(integrand, len(rows), dimensions=2)
        return values
