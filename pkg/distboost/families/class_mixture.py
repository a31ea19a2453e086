"""The probabilities of classes in a new group, whose random effects are unknown."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np
import scipy
from scipy import special

from distboost._arrays import Floats
from distboost.families.class_distributions import ClassDistribution
from distboost.families.effects import Effects

#: By the number of effects: the nodes of the trapezoid rule in each, and how far out they go.
_GRIDS = {1: (113, 7.0), 2: (31, 5.5)}
#: With more effects, this many of Sobol's points serve, each with its mirror image.
_POINTS = 512
#: Rows times nodes times classes, at a time.
_BATCH = 2**20


def mixed_classes(effects: Effects) -> ClassDistribution:
    """Its ``params`` are at zero effects."""
    typical = effects.frozen()
    shares, moves = typical.probabilities(), np.asarray(effects.sd.any(axis=0))
    scores, weights = _rule(int(moves.sum()))
    nodes = np.zeros((len(weights), len(moves)))
    nodes[:, moves] = scores
    rows = np.flatnonzero(effects.sd.any(axis=1))
    for own in np.array_split(rows, min(len(rows), 1 + len(rows) * nodes.size // _BATCH)):
        eta = effects.eta[own, None] + effects.sd[own, None] * nodes
        given = replace(effects, eta=eta.reshape(-1, len(moves))).frozen().probabilities()
        shares[own] = weights @ given.reshape(len(own), len(weights), -1)
    with np.errstate(divide="ignore"):
        return type(typical)(typical.family, typical.params, np.log(shares))


@cache
def _rule(count: int) -> tuple[Floats, Floats]:
    if count not in _GRIDS:
        scores = special.ndtri(scipy.stats.qmc.Sobol(count, seed=0).random(_POINTS).clip(1e-12))
        return np.vstack([scores, -scores]), np.full(2 * _POINTS, 0.5 / _POINTS)
    size, reach = _GRIDS[count]
    axes = np.meshgrid(*[np.linspace(-reach, reach, size)] * count)
    scores = np.column_stack([axis.ravel() for axis in axes])
    return scores, special.softmax(-(scores**2).sum(axis=1) / 2)
