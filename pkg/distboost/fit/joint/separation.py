"""Levels in which a response is always at an end of its range, so that their effect is endless."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from distboost._arrays import Bools, Floats, Ints
from distboost._util.messages import quoted
from distboost.design import GroupLearner, LinearLearner
from distboost.families.base import MarginFamily
from distboost.families.classes import Multinomial, Ordinal
from distboost.families.observed import Observed
from distboost.fit.joint.problem import JointProblem
from distboost.records import Pair

#: The location takes a selected term's level if it would be separated only by this chance.
_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class SeparatedLevels:
    #: What the response always is.
    end: str
    #: Each row's level. A factor's coefficients count from one; a line's lower value is zero.
    codes: Ints
    levels: Ints
    #: For each of those, its rows of positive weight, and the chance of so many at that end.
    counts: Ints
    chances: Floats


def ends_of(margin: MarginFamily, seen: Observed) -> dict[str, Bools]:
    """The rows that one response has at an end of its range, by what it then is."""
    if not margin.discrete:
        sides = {"left-censored": np.isneginf(seen.lower), "right-censored": np.isinf(seen.upper)}
        return {end: rows for end, rows in sides.items() if rows.any()}
    if isinstance(margin, Multinomial):
        return {f"other than {quoted(name)}": seen.y != k for k, name in enumerate(margin.names)}
    if isinstance(margin, Ordinal):
        least, greatest = margin.values[[0, -1]]
        ends = (seen.upper == least) | (seen.lower < least), seen.upper >= greatest
        return dict(zip(map(quoted, (margin.names[0], margin.names[-1])), ends, strict=True))
    successes = {"a success": seen.upper >= seen.trials} if margin.has_trials else {}
    return {"0": (seen.upper == 0) | (seen.lower < 0), **successes}


def margin_ends(problem: JointProblem) -> Iterator[tuple[MarginFamily, slice, dict[str, Bools]]]:
    """Each margin, the place of its parameters, and its `ends_of`."""
    observed = problem.family.observed(problem.response)
    for (margin, own), seen in zip(problem.family.margin_slices(), observed, strict=True):
        yield margin, own, ends_of(margin, seen)


def separated_levels(
    problem: JointProblem, pair: Pair, ends: dict[str, Bools]
) -> Iterator[SeparatedLevels]:
    design, used = problem.members[pair].design, problem.weights > 0
    learner = problem.learners[design]
    prior = problem.priors[design]
    is_factor = prior.transform is None and prior.penalty is None and not prior.random
    if isinstance(learner, GroupLearner) and learner.values is None and is_factor:
        codes = learner.codes.astype(np.intp) + 1
    elif isinstance(learner, LinearLearner) and len(set(learner.values[:64].tolist())) <= 2:
        values, codes = np.unique(learner.values, return_inverse=True)
        if len(values) != 2:
            return
    else:
        return
    counts = np.bincount(codes[used])
    for end, is_there in ends.items():
        is_stuck = (np.bincount(codes[used], is_there[used]) == counts) & (counts > 0)
        if len(levels := np.flatnonzero(is_stuck)):
            chances = is_there[used].mean() ** counts[levels]
            yield SeparatedLevels(end, codes, levels, counts[levels], chances)


def _dispersions(margin: MarginFamily, first: int) -> list[int]:
    """The parameters after the location that are not themselves probabilities."""
    links = [] if margin.has_classes else margin.links.values()
    return [first + k for k, link in enumerate(links) if k and link != "logit"]


def separated_rows(problem: JointProblem) -> list[Ints]:
    """For each dispersion, those that its location is to explain.

    An endless dispersion would, too, with any mean.
    """
    found: list[Ints] = [np.zeros(0, np.intp)] * len(problem.family.parameters)
    for margin, own, ends in margin_ends(problem):
        location, dispersions = own.start, _dispersions(margin, own.start)
        if not (ends and any(problem.candidates[k] for k in dispersions)):
            continue
        rows, kept = np.zeros(problem.n_rows, np.bool_), set(problem.kept[location])
        for j in problem.candidates[location]:
            for at in separated_levels(problem, (location, j), ends):
                rows |= np.isin(at.codes, at.levels[(at.chances < _CHANCE) | (j in kept)])
        for k in dispersions:
            found[k] = np.flatnonzero(rows)
    return found
