"""A selection among the terms of MN that is the same whichever class comes first.

The core gives the first class a predictor too. Each class's effect is then selected and shrunken
on its own, and is reported less that of the first class.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Floats
from distboost.families import Family
from distboost.families.classes import Multinomial, first_class_bounds
from distboost.fit.joint.problem import JointProblem
from distboost.records import Pair


def has_classes_alike(problem: JointProblem) -> bool:
    is_multinomial = isinstance(problem.family, Multinomial)
    return is_multinomial and len(problem.candidates) > 1 and all(problem.intercepts)


def shared_terms(problem: JointProblem) -> list[int]:
    """Those that every class may select. Without a penalty, the first class makes no difference."""
    count = len(problem.candidates)
    if not has_classes_alike(problem):
        return []
    common = set(problem.candidates[0]).intersection(*problem.candidates).difference(*problem.kept)

    def is_plain(j: int) -> bool:
        first, *others = (problem.members[k, j] for k in range(count))
        prior = problem.priors[first.design]
        is_same = all(own.design == first.design for own in others) and not problem.is_wide((0, j))
        return is_same and not prior.random and prior.sparse_penalty is prior.constraint is None

    return [j for k, j in problem.members if k == 0 and j in common and is_plain(j)]


def with_first_class(
    problem: JointProblem, plan: dict[str, Any], pairs: list[Pair], terms: list[int], bounds: Floats
) -> tuple[Family, Floats, dict[str, Any]]:
    """The core's family, bounds and plan, with a last predictor that has no constant."""
    count, rows = len(bounds), dict(zip(pairs, plan["candidates"], strict=True))
    place = {j: len(pairs) + i for i, j in enumerate(terms)}
    candidates = list(plan["candidates"])
    for j in terms:
        lower = [place[i] for i in problem.members[0, j].lower if i in place]
        candidates.append((count, rows[0, j][1], rows[0, j][2], lower, -1))
    assert isinstance(problem.family, Multinomial)
    predictor = (0.0, False, *plan["predictors"][0][2:])
    return (
        problem.family.symmetric(),
        first_class_bounds(bounds),
        plan | {"predictors": [*plan["predictors"], predictor], "candidates": candidates},
    )


def against_first_class(out: dict[str, Any], pairs: list[Pair], terms: list[int]) -> dict[str, Any]:
    """The core's answer as if the first class had no predictor. It must have no shared ridge."""
    count, place = len(out["constants"]) - 1, {pair: i for i, pair in enumerate(pairs)}
    sizes = [1] * (count + 1) + [len(effect[1]) for effect in out["effects"]]
    firsts = np.cumsum([0, *sizes])
    # For each of our constants and effects: the core's that it is made of, with their signs.
    parts: dict[int, list[tuple[int, float]]] = {
        k - count: [(k, 1.0), (count, -1.0)] for k in range(count)
    }
    # The first class's effects are dense, and the dense ones must stay before the sparse.
    for i, effect in sorted(enumerate(out["effects"]), key=lambda item: item[1][0] < len(pairs)):
        is_first = effect[0] >= len(pairs)
        ours = [place[k, terms[effect[0] - len(pairs)]] for k in range(count * is_first)]
        for candidate in ours or [effect[0]]:
            parts.setdefault(candidate, []).append((count + 1 + i, -1.0 if is_first else 1.0))
    to_ours = _linear_map(list(parts.values()), firsts)
    values = to_ours @ np.concatenate([out["constants"], *(own[1] for own in out["effects"])])
    effects, first = [], count
    for candidate, sources in list(parts.items())[count:]:
        own = [out["effects"][i - count - 1] for i, _ in sources]
        shares = [1.0 if sign > 0 else 1 / count for _, sign in sources]
        edf, signal = np.dot(shares, [effect[2:4] for effect in own])
        coefficients = values[first : (first := first + len(own[0][1]))]
        effects.append(
            (candidate, coefficients, edf, signal, *np.min([e[4:] for e in own], axis=0))
        )
    evidence = out["evidence"][: len(pairs)].copy()
    for j, own in zip(terms, out["evidence"][len(pairs) :], strict=True):
        np.maximum.at(evidence, [place[k, j] for k in range(count)], own)
    changed = {"constants": values[:count], "effects": effects, "evidence": evidence}
    changed["eta"] = np.asfortranarray(out["eta"][:, :count] - out["eta"][:, count:])
    changed["averaged_scores"] = out["averaged_scores"][:, :count]
    if n_dense := len(out["loadings"]):
        changed["loadings"] = (
            to_ours[: len(values) - len(out["crossed"]), :n_dense] @ out["loadings"]
        )
        changed["smooths"] = to_ours @ out["smooths"]
    return out | changed


def _linear_map(parts: list[list[tuple[int, float]]], firsts: Any) -> sparse.csr_array:
    """``firsts`` has the first coefficient of each of the core's effects."""
    entries, row = [], 0
    for sources in parts:
        steps = np.arange(firsts[sources[0][0] + 1] - firsts[sources[0][0]])
        entries += [(row + steps, firsts[i] + steps, np.full(len(steps), s)) for i, s in sources]
        row += len(steps)
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((values, (rows, columns)), (row, firsts[-1]))
