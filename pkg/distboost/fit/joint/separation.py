"""Levels in which a response is always at an end of its range, so that their effect is endless."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from distboost._arrays import Bools, Floats, Ints
from distboost._util.messages import quoted
from distboost.design import GroupLearner, LinearLearner
from distboost.families import Family
from distboost.families.base import MarginFamily
from distboost.families.classes import Multinomial, Ordinal
from distboost.families.observed import Observed
from distboost.fit.joint.levels import Coding, Levels
from distboost.fit.joint.parts import Part
from distboost.fit.joint.problem import JointProblem
from distboost.records import Pair

#: The location takes a selected term's level if it would be separated only by this chance.
_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class SeparatedLevels:
    #: What the response always is.
    end: str
    coding: Coding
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


def margin_ends(family: Family, response: Floats) -> list[dict[str, Bools]]:
    """The `ends_of` each margin."""
    return list(map(ends_of, family.margins, family.observed(response)))


def separated_levels(
    problem: JointProblem, margin: int, pairs: Iterable[Pair]
) -> dict[Pair, list[SeparatedLevels]]:
    """Of these terms, in the response of one margin."""
    found = {pair: _coding(problem, problem.members[pair].design) for pair in pairs}
    codings = {pair: coding for pair, coding in found.items() if coding is not None}
    if not codings:
        return {}
    sums = problem.total(partial(_level_counts, problem.family, margin, tuple(codings.values())))
    return {
        pair: list(_stuck(coding, *own))
        for (pair, coding), own in zip(codings.items(), sums, strict=True)
    }


def _coding(problem: JointProblem, design: int) -> Coding | None:
    learner, prior = problem.learners[design], problem.priors[design]
    is_factor = prior.transform is None and prior.penalty is None and not prior.random
    if isinstance(learner, GroupLearner) and learner.values is None and is_factor:
        return Coding(design, learner.n_groups + 1)
    if isinstance(learner, LinearLearner) and len(set(learner.values[:64].tolist())) <= 2:
        values = np.unique(learner.values).tolist()
        return Coding(design, 3, tuple(values)) if len(values) == 2 else None
    return None


def _level_counts(
    family: Family, margin: int, codings: tuple[Coding, ...], part: Part
) -> tuple[Any, ...]:
    """For each coding: the rows of each level, and those of them at each end."""
    ends, used, sums = margin_ends(family, part.response)[margin], part.weights > 0, []
    for coding in codings:
        codes, count = coding.codes(part), partial(np.bincount, minlength=coding.size)
        at_ends = {end: count(codes[used & is_there]) for end, is_there in ends.items()}
        sums.append((count(codes[used]), at_ends))
    return tuple(sums)


def _stuck(coding: Coding, counts: Ints, at_ends: dict[str, Ints]) -> Iterator[SeparatedLevels]:
    for end, there in () if coding.values and counts[2] else at_ends.items():
        if len(levels := np.flatnonzero((there == counts) & (counts > 0))):
            chances = (there.sum() / counts.sum()) ** counts[levels]
            yield SeparatedLevels(end, coding, levels, counts[levels], chances)


def _dispersions(margin: MarginFamily, first: int) -> list[int]:
    """The parameters after the location that are not themselves probabilities."""
    links = [] if margin.has_classes else margin.links.values()
    return [first + k for k, link in enumerate(links) if k and link != "logit"]


def masked_levels(problem: JointProblem) -> list[tuple[Levels, ...]]:
    """For each dispersion, those that its location is to explain.

    An endless dispersion would, too, with any mean.
    """
    family = problem.family
    found: list[tuple[Levels, ...]] = [()] * len(family.parameters)
    for number, (margin, own) in enumerate(family.margin_slices()):
        location, dispersions = own.start, _dispersions(margin, own.start)
        if not (has_ends(margin) and any(problem.candidates[k] for k in dispersions)):
            continue
        kept = set(problem.kept[location])
        pairs = [(location, j) for j in problem.candidates[location]]
        levels = tuple(
            (at.coding, at.levels[(at.chances < _CHANCE) | (j in kept)])
            for (_, j), stuck in separated_levels(problem, number, pairs).items()
            for at in stuck
        )
        for k in dispersions:
            found[k] = levels
    return found


def has_ends(margin: MarginFamily) -> bool:
    return margin.discrete or margin.scheme.censored
