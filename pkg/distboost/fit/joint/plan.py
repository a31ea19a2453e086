"""What the core's joint fit is told: its predictors, its candidates and its rules."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from distboost.families.roles import DEPENDENCE, LOCATION, SCALE, SHAPE, groups, roles
from distboost.fit.joint.averaging import averages_locations, has_reml, needs_damping, reml_shares
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.separation import masked_levels
from distboost.fit.start import Start
from distboost.records import Pair
from distboost.records.joint import JointSettings

_SELECTED, _FORCED, _KEPT = range(3)


def plan_of(
    problem: JointProblem, settings: JointSettings, start: Start, pairs: list[Pair]
) -> dict[str, Any]:
    family = problem.family
    designs = sorted({problem.members[pair].design for pair in pairs})
    outside = None if settings.forced else problem.score_outside
    return {
        "predictors": _predictors(problem, settings, start),
        "designs": designs,
        "terms": [(problem.learners[d], problem.priors[d]) for d in designs],
        "candidates": _candidates(problem, settings, pairs, designs),
        "groups": problem.groups,
        "score_outside": outside and partial(outside, problem),
        "strictness": settings.strictness,
        "weights_are_counts": problem.unit_weight is None,
        "is_restricted": settings.select or has_reml(problem, designs),
        "averages_locations": averages_locations(family),
        "is_damped": needs_damping(family),
        "has_moving_end": family.has_moving_end,
        "held_out_floor": start.floor,
    }


def _predictors(problem: JointProblem, settings: JointSettings, start: Start) -> list[Any]:
    """Locations come first, with constant scales. Then scales, and last shapes and dependence."""
    family, role = problem.family, roles(problem.family)
    # On few rows a shape's likelihood often rises all the way to a limit that predicts badly.
    is_drawn = (role == SHAPE) & [link != "logit" for link in family.links.values()]
    is_staged = any(problem.candidates) or (settings.select and family.has_moving_end)
    is_drawn &= np.array(problem.intercepts) & (settings.select and is_staged)
    ridges, values = is_drawn / start.bounds[:, 4] ** 2, start.constants
    if (role >= SHAPE).any() and is_staged:
        mean_offsets = np.average(problem.offsets, axis=0, weights=problem.weights)
        values = family.neutral(problem.response, problem.weights) - mean_offsets
        is_given = ~is_drawn & [name in settings.start for name in family.parameters]
        values = np.where(is_given, start.constants, values)
        for margin, own in family.margin_slices():
            # Under too light a tail, a truncated response draws its location away without limit.
            if margin.end_moves and margin.scheme.truncated and start.constants[own][-1] > 0:
                values[own] = start.constants[own]
    stages, of_classes = np.minimum(role, SHAPE).tolist(), groups(family)
    shares, separated = reml_shares(problem), masked_levels(problem)
    return [
        (
            float(values[k]),
            problem.intercepts[k],
            # A cutpoint is no spread that uncertain locations would bias.
            stage == LOCATION or family.parameters[k] in of_classes,
            bool(role[k] == DEPENDENCE),
            stage * (stage != SCALE),
            stage,
            problem.screened_out[k],
            float(ridges[k]),
            float(shares[k]),
            separated[k],
        )
        for k, stage in enumerate(stages)
    ]


def _candidates(
    problem: JointProblem, settings: JointSettings, pairs: list[Pair], designs: list[int]
) -> list[Any]:
    place, design_place = {p: i for i, p in enumerate(pairs)}, {d: i for i, d in enumerate(designs)}
    rows, kinds = [], _kinds(problem, pairs)
    for k, j in pairs:
        member, entry = problem.members[k, j], entry_of(problem, settings, k, j)
        lower = [place[k, i] for i in member.lower if (k, i) in place]
        rows.append((k, design_place[member.design], entry, lower, kinds.get((k, j), -1)))
    return rows


def _kinds(problem: JointProblem, pairs: list[Pair]) -> dict[Pair, int]:
    """A number for each term whose effects on the margins' locations may be correlated."""
    if problem.family.n_responses == 1:
        return {}
    firsts = {own.start for _, own in problem.family.margin_slices()}
    numbers: dict[object, int] = {}
    kinds = {}
    for k, j in pairs:
        prior = problem.priors[problem.members[k, j].design]
        if k in firsts and prior.may_be_tied:
            kinds[k, j] = numbers.setdefault((j, prior.centred), len(numbers))
    return kinds


def entry_of(problem: JointProblem, settings: JointSettings, k: int, j: int) -> int:
    if j in problem.kept_sets[k]:
        return _KEPT
    # Without a constant, a predictor has nothing to stand on but its terms.
    return _FORCED if settings.forced or not problem.intercepts[k] else _SELECTED
