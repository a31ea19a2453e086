"""The energy score, on a rule of as many points as a margin has strata."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import scipy
from scipy import special

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost._util.arguments import checked_seed
from distboost.families.copulas.gaussian import normal_score
from distboost.families.energy_masses import refine_beside_masses
from distboost.families.strata import LEVELS, STRATA, stratum_quantiles

#: Two responses take the lattice with this generator. At seed zero it has this offset, which was
#: among the most accurate for random distributions.
_GENERATOR, _OFFSET = 99, 168
#: On it, the mean distance of all pairs is this weighted mean over pairs so many places apart, to
#: about 0.04%. validation/studies/energy_rule.py derives the weights.
_LATTICE_SHIFTS = {
    4: 0.04335, 8: 0.05384, 15: 0.04649, 19: 0.02064, 22: 0.03239, 28: 0.02357, 31: 0.02613,
    35: 0.04005, 42: 0.06835, 49: 0.03069, 51: 0.03605, 59: 0.03145, 61: 0.02671, 65: 0.06434,
    75: 0.02182, 76: 0.07494, 87: 0.06522, 95: 0.02929, 98: 0.03802, 101: 0.05905, 112: 0.08146,
    121: 0.02901, 123: 0.03358, 127: 0.02357,
}  # fmt: skip
#: The ranks are tabulated at so many values of theta for each unit of its axis, and the copula is
#: computed at so many. Student's df is rounded to so many steps of its inverse.
_FINE, _COARSE, _FREEDOM_STEPS = 128, 8, 40
_BATCH = 128


def even_logits(seed: int, dimensions: int, count: int = STRATA) -> Floats:
    """Rows of logits of Sobol' points, each moved to the middle of its stratum."""
    points = scipy.stats.qmc.Sobol(dimensions, seed=seed).random(count)
    return special.logit((np.floor(points.T * count) + 0.5) / count)


def lattice_logits(seed: int) -> Floats:
    strata = np.arange(STRATA)
    second = (_GENERATOR * strata + _OFFSET + checked_seed(seed) % STRATA) % STRATA
    return special.logit([LEVELS, LEVELS[second]])


@np.errstate(all="ignore")
def energy_of_copula(
    copula: Any, params: Mapping[str, Floats], margins: Sequence[Any], y: Floats, seed: int
) -> Floats:
    """Of a vector of distributions. Points are ranked, so that each stratum is met once."""
    quantiles, scores = list(map(stratum_quantiles, margins)), np.empty(len(y))
    starts, is_pair = STRATA * np.arange(_BATCH)[:, None], len(margins) == 2
    if is_pair:
        table, lines = _tabulated_ranks(copula, params, lattice_logits(seed))
    else:
        independent = normal_score(even_logits(seed, len(margins)))
    for start in range(0, len(y), _BATCH):
        at = slice(start, start + _BATCH)
        if is_pair:
            ranks = [None, table[lines[at]]]
        else:
            roots = copula.root({name: values[at] for name, values in params.items()})
            ranks = list(_ranks(roots.swapaxes(0, 1) @ independent))
        points = [
            (of(at) if own is None else of(at).take(own + starts[: len(own)], mode="wrap")).T
            for of, own in zip(quantiles, ranks, strict=True)
        ]
        scores[at] = _core.energy_scores(points, y[at], _shift_weights(on_lattice=is_pair))
    if not all(margin.family.continuous for margin in margins):
        logits = lattice_logits(seed)[[0, 1, 1]] if is_pair else even_logits(seed, len(margins) + 1)
        refine_beside_masses(scores, copula, params, margins, y, logits)
    return scores


@cache
def _shift_weights(on_lattice: bool) -> Floats:
    shifts = np.arange(1, STRATA // 2 + 1)
    if not on_lattice:
        return np.where(shifts < STRATA // 2, 2, 1) / STRATA
    weights = np.array([_LATTICE_SHIFTS.get(shift, 0.0) for shift in shifts.tolist()])
    # Only with this sum does a far point add as much to both of the score's terms.
    return weights * (1 - 1 / STRATA) / weights.sum()


def _tabulated_ranks(
    copula: Any, params: Mapping[str, Floats], logits: Floats
) -> tuple[Ints, Ints]:
    """A table of the second response's ranks, and each row's line in it."""
    if not copula.base.parameters:
        return _ranks(logits[1:]), np.zeros(len(next(iter(params.values()))), int)
    theta, *freedom = copula.base.parameters
    # In its largest steps, theta's predictor changes the dependence about alike in all copulas.
    unit, eta = theta.bounds[4], np.clip(theta.link.eta(params["theta"]), *theta.bounds[:2])
    lines = np.round(_FREEDOM_STEPS / params["df"]) if freedom else 0.0
    keys = np.nan_to_num(lines + 1j * np.round(_FINE * np.arcsinh(eta / unit)))
    fine, places = np.unique(keys, return_inverse=True)
    below, shares = np.divmod(fine.imag * (_COARSE / _FINE), 1)
    coarse, ends = np.unique(fine.real + 1j * np.array([below, below + 1]), return_inverse=True)
    at = {"theta": theta.link.value(unit * np.sinh(coarse.imag / _COARSE))[:, None]}
    at["df"] = _FREEDOM_STEPS / coarse.real[:, None]
    first, second = copula.conditional_quantile(*logits, at)[ends.reshape(2, -1)]
    return _ranks(first + shares[:, None] * (second - first)), places


def _ranks(values: Floats) -> Ints:
    """Along the last axis. Sorting keys that end in their place is faster than `argsort`."""
    places = np.arange(STRATA, dtype=np.int32)
    keys = (np.nan_to_num(values).clip(-60, 60) * 2**17).astype(np.int32) * STRATA + places
    keys.sort()
    ranks = np.empty(keys.shape, np.intp)
    np.put_along_axis(ranks, keys & (STRATA - 1), places, axis=-1)
    return ranks
