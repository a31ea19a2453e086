"""The risk of a joint fit on the rows that it did not see, and the strictness that this chooses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from distboost._arrays import Bools, Floats
from distboost.families import Family
from distboost.families.effects import Effects
from distboost.families.observed import log_likelihood, trials_of
from distboost.fit.joint.fitted import FittedPart
from distboost.fit.joint.parts import Part
from distboost.fit.joint.problem import JointProblem
from distboost.fit.start import Start
from distboost.records.base import mixture

#: Held-out rows choose among these, for as long as the next does better.
STRICTNESSES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
#: Two predictors, and the design and covariance of their random effects.
Random = tuple[int, int, int, float]


def best_strictness(
    risks_at: Callable[[float], Floats], strictnesses: Sequence[float], margin: float
) -> tuple[float, Floats]:
    """With its risks, which have a row for each fold: that of the start, and that of the fit."""
    best, least = strictnesses[0], risks_at(strictnesses[0])
    last = least[:, 1].sum()
    for strictness in strictnesses[1:]:
        risks = risks_at(strictness)
        if _is_better(risks[:, 1], least[:, 1], margin):
            best, least = strictness, risks
        elif not risks[:, 1].sum() < last - margin:
            break
        last = risks[:, 1].sum()
    return best, least


def _is_better(risks: Floats, rival: Floats, margin: float) -> bool:
    """By more than the margin, and than the standard error of the folds' differences."""
    if not np.isfinite(rival).all():
        return True
    gains = rival - risks
    error = np.sqrt(len(gains)) * gains.std(ddof=1) if len(gains) > 1 else 0.0
    return bool(np.isfinite(gains).all() and gains.sum() > max(margin, error))


def held_out_risks(
    problem: JointProblem, start: Start, random: list[Random]
) -> Callable[[FittedPart], Floats]:
    """What gives a part's two risks. A group without weight has a random effect of its own."""
    counts = problem.total(partial(_level_counts, random)) if random else ()
    return partial(_risks, problem.family, start, random, [own == 0 for own in counts])


def _level_counts(random: list[Random], part: Part) -> tuple[Any, ...]:
    """Code -1 comes last."""
    groups: Any = (part.learners[design] for _, _, design, _ in random)
    used = part.weights > 0
    return tuple(
        np.bincount(own.codes[used] % (own.n_groups + 1), minlength=own.n_groups + 1)
        for own in groups
    )


def _risks(
    family: Family, start: Start, random: list[Random], is_new: list[Bools], fitted: FittedPart
) -> Floats:
    part = fitted.rows
    assert part.held_out is not None
    if not len(rows := np.flatnonzero(part.held_out)):
        return np.zeros(2)
    response, eta = part.response[rows], fitted.eta[rows]
    likelihood, covariances = family.likelihood(start.bounds), []
    values = [
        likelihood.log_likelihood(response, own)
        for own in (part.offsets[rows] + start.constants, eta)
    ]
    for (k, j, design, covariance), new in zip(random, is_new, strict=True):
        own: Any = part.learners[design].take(rows)
        squares = new[own.codes] * (1.0 if own.values is None else own.values**2)
        covariances.append((k, j, squares * covariance))
    if any(own.any() for _, _, own in covariances):
        observed = family.observed(response)
        trials = trials_of(observed, family.schemes)
        mixed = mixture(Effects.summed(family, eta, covariances, start.bounds, trials))
        values[1] = log_likelihood(mixed, observed)
    return -np.maximum(values, start.floor) @ part.held_out[rows]
