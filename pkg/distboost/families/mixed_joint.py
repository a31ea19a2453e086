"""The distribution of a copula's responses in a new group, whose random effects are unknown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distboost._arrays import Floats, Ints
from distboost.families.conditional import MixtureConditional
from distboost.families.copulas.gaussian import normal_score
from distboost.families.effects import Effects, Nodes
from distboost.families.energy import even_logits
from distboost.families.energy_masses import Mass, weighted_energy
from distboost.families.joint import JointDistribution
from distboost.families.logits import logits_of_ends
from distboost.families.mixture import MixedDistribution
from distboost.families.quadrature import log_sums, sums
from distboost.families.trapezoid import log_normal_means

#: A margin's nodes are pooled where their Normal scores are this close, and all beyond the second.
_POOLED, _FURTHEST = 0.1, 40.0
#: Nodes this far below the heaviest, on the log scale, are left out.
_NEGLIGIBLE = 25.0
#: Three or more responses are mixed over so many quasi-random effects.
_SAMPLE = 4096
#: A margin's nodes are found for so many rows at a time.
_NODE_ROWS = 32
_ENERGY_ROWS = 128

#: Over a margin's effects: the logits of both ends, and the log weights with its likelihood.
Pooled = tuple[Floats, Floats]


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
            typical = dict(typical)
            for k, side in enumerate(self._sides, start=1):
                widened = np.hypot(typical[f"sigma{k}"], side.sd[:, 0])
                typical["theta"] = typical["theta"] * (typical[f"sigma{k}"] / widened)
                typical[f"sigma{k}"] = widened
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
        rest = np.flatnonzero(np.isnan(found))
        for start in range(0, len(rest), _NODE_ROWS):
            at = rest[start : start + _NODE_ROWS]
            sides = [
                _margin_nodes(replace(side.take(rows[at]), is_closed=False), *ends[:, at, k])
                for k, side in enumerate(self._sides)
            ]
            found[at] = list(map(self._log_mean, rows[at].tolist(), zip(*sides, strict=True)))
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
        given = replace(own, eta=own.eta + own.sd * scores).frozen()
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
        firsts = [own.start for _, own in self.family.margin_slices()]
        is_plain = ~np.delete(self._effects.sd[rows], firsts, axis=1).any(axis=1)
        rows, ends = rows[is_plain], ends[:, is_plain]

        def integrand(at: Ints, scores: Floats) -> Floats:
            logs, sides = [], []
            for k, side in enumerate(self._sides):
                given = replace(side.take(rows[at]), is_closed=False).along(scores)
                own = (
                    given.log_probability(*ends[:, at, k]),
                    *logits_of_ends(given, *ends[:, at, k]),
                )
                log, low, high = np.expand_dims(np.broadcast_arrays(*own), 2 - k)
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

    def _log_mean(self, row: int, margins: Sequence[Pooled]) -> float:
        """Over the nodes of each margin and of the copula, each along its own axis."""
        if not all(logs.size for _, logs in margins):
            return -np.inf
        count = sum(side.sd.shape[1] for side in self._sides)
        if len(margins) > 2:
            return self._sampled_log_mean(self._effects.take([row]), margins, count)
        (u, first), (v, second) = margins
        nodes = self._effects.take([row]).smooth_nodes(first=count)
        u, v, params = u[:, :, None, None], v[:, :, None], nodes.effects.parameters()
        logs = first[:, None, None] + second[:, None] + np.log(nodes.weights)
        factors = self._copula.log_mean_density([(u[0], u[1]), (v[0], v[1])], params)
        # SciPy's logsumexp would take as long as the copula.
        top = np.nan_to_num((terms := logs + factors).max())
        return float(top + np.log(np.exp(terms - top).sum()))

    def _sampled_log_mean(self, effects: Effects, margins: Sequence[Pooled], count: int) -> float:
        """A product of more margins' nodes is too large, so each is drawn by its weights."""
        logits = _sample_logits(len(margins) + effects.sd.shape[1] - count)
        sides, total = [], 0.0
        for (ends, logs), own in zip(margins, logits, strict=False):
            total += (mass := special.logsumexp(logs))
            order = np.argsort(normal_score(ends).clip(-_FURTHEST, _FURTHEST).sum(axis=0))
            drawn = np.exp(logs[order] - mass).cumsum()[:-1].searchsorted(special.expit(own))
            sides.append(ends[:, order[drawn]])
        eta = np.tile(effects.eta, (logits.shape[1], 1))
        eta[:, count:] += effects.sd[:, count:] * normal_score(logits[len(margins) :].T)
        factors = self._copula.log_mean_density(
            sides, replace(effects, eta=eta, trials=None).parameters()
        )
        return float(total + special.logsumexp(factors) - np.log(len(factors)))


@cache
def _sample_logits(dimensions: int) -> Floats:
    return even_logits(0, dimensions, _SAMPLE)


def _margin_nodes(effects: Effects, lower: Floats, upper: Floats) -> list[Pooled]:
    first, last = (np.where(np.isfinite(a), a, b) for a, b in ((lower, upper), (upper, lower)))
    found: dict[int, Pooled] = {}
    # By how many different finite ends a row has.
    counts = np.where(np.isfinite(first), 1 + (first != last), 0)
    for count in np.unique(counts).tolist():
        at = np.flatnonzero(counts == count)
        nodes = effects.take(at).nodes(*(first[at], last[at])[:count])
        pooled = _pooled(nodes, lower[at][nodes.rows], upper[at][nodes.rows], len(at))
        found |= zip(at.tolist(), pooled, strict=True)
    return [found[row] for row in range(len(effects))]


def _pooled(nodes: Nodes, lower: Floats, upper: Floats, count: int) -> list[Pooled]:
    """The copula sees nothing of a node but its logits, so that neighbours can go together."""
    given, peaks = nodes.effects.frozen(), np.full(count, -np.inf)
    logs = np.log(nodes.weights) + given.log_probability(lower, upper)
    np.maximum.at(peaks, nodes.rows, logs)
    kept = logs > peaks[nodes.rows] - _NEGLIGIBLE
    logits, logs = np.array(logits_of_ends(given, lower, upper))[:, kept], logs[kept]
    low, high = np.round(np.nan_to_num(normal_score(logits)).clip(-_FURTHEST, _FURTHEST) / _POOLED)
    span = 2 * _FURTHEST / _POOLED + 1
    keys = (nodes.rows[kept] * span + low) * span + high
    pools, labels = np.unique(keys, return_inverse=True)
    totals = log_sums(labels, logs, len(pools))
    shares = np.exp(logs - totals[labels])
    means = np.array([sums(labels, shares * own, len(pools)) for own in logits])
    cuts = pools.searchsorted((np.arange(1, count) - 0.5) * span**2)
    return list(zip(np.split(means, cuts, axis=1), np.split(totals, cuts), strict=True))
