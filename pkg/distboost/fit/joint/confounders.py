"""Double selection (Belloni, Chernozhukov and Hansen): what predicts a kept term stays beside it.

A kept term explains much of a confounder's effect, so selection alone would drop or shrink the
confounder, and bias the kept coefficient by more than its standard error allows for.

To drop or shrink a term errs by up to about two of its own standard errors. The kept coefficient
then errs by that many of its own, times their correlation. So weak predictors can be left to the
selection, however sure it is that they predict.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, dropwhile

import numpy as np
from scipy import linalg

from distboost._arrays import Floats
from distboost._util.messages import listing, quoted
from distboost._util.runtime import Tick
from distboost.design.joint import Prior
from distboost.families.roles import LOCATION, roles
from distboost.fit.joint.effects import (
    effects_of,
    exposure_of,
    free_directions,
    free_effects,
    roots_of,
)
from distboost.fit.joint.fitted import FittedPart
from distboost.fit.joint.parts import Effect, Part
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.run import run
from distboost.formula import ModelSpec
from distboost.records import Pair
from distboost.records.joint import JointSettings

#: For each confounder that is freed of its penalty there are at least this many rows.
_ROWS_EACH = 8
_MOST_CONFOUNDERS = 100
#: A column is determined by others if they leave less than this share of its variance.
_DETERMINED = 1e-6
_MOST_DETERMINANTS = 5
#: How much of a kept column one part that is left to the selection may explain, and how much all
#: together, as shares of what nothing explains. Either bias is about a third of a standard error.
#: In a location all those parts may err by two. Few terms bear on a scale, a shape or a dependence,
#: so there they err by less than one on average.
_MOST_BY_ONE, _MOST_IN_LOCATION, _MOST_ELSEWHERE = 0.04, 0.03, 0.15


@dataclass
class Confounders:
    #: For each, the coefficients of the curves with which it predicts kept columns.
    directions: dict[Pair, list[Floats]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def freed_in(self, problem: JointProblem) -> JointProblem:
        """Each stays in the fit, with no penalty on its line or on those directions."""
        if not self.directions:
            return problem
        learners, priors, members = [*problem.learners], [*problem.priors], {**problem.members}
        for pair, directions in self.directions.items():
            design = members[pair].design
            if (prior := _freed(priors[design], directions)) is not priors[design]:
                members[pair] = replace(members[pair], design=len(priors))
                learners.append(learners[design])
                priors.append(prior)
        kept = tuple(
            (*own, *(j for i, j in self.directions if i == k)) for k, own in enumerate(problem.kept)
        )
        return replace(
            problem, learners=tuple(learners), priors=tuple(priors), members=members, kept=kept
        )


def suspects(spec: ModelSpec, problem: JointProblem) -> dict[Pair, tuple[int, ...]]:
    """Not the terms that read a kept term's own columns, random effects, or a genome's variants.

    Variants predict their own principal components, and would all stay.
    """
    found = {}
    for k, kept in enumerate(problem.kept):
        others = [
            j
            for j in sorted(set(problem.candidates[k]).difference(kept) if kept else ())
            if spec.terms[j].kind not in ("random", "tree")
            and not spec.terms[j].is_wide
            and spec.loci.keys().isdisjoint(spec.terms[j].columns)
        ]
        for j in set(kept).intersection(problem.candidates[k]) if others else ():
            columns = set(spec.terms[j].columns)
            found[k, j] = tuple(i for i in others if columns.isdisjoint(spec.terms[i].columns))
    return dict(sorted(found.items()))


def find_confounders(problem: JointProblem, threads: int, tick: Tick) -> Confounders:
    """The terms that must stay for the kept ones' estimates and errors to hold."""
    found = _predictors_of_kept(problem, threads, tick)
    random = [pair for k in range(len(problem.kept)) for pair in _random_beside_kept(problem, k)]
    found.directions |= {pair: [] for pair in random if pair not in found.directions}
    if labels := list(dict.fromkeys(problem.labels[j] for _, j in random)):
        found.notes.append(f"Left in, as a kept term's errors allow for them: {listing(labels)}.")
    return found


def _random_beside_kept(problem: JointProblem, k: int) -> list[Pair]:
    """A variance too small to be chosen can still double that of an effect between large groups."""
    if not (kept := set(problem.kept[k]).intersection(problem.candidates[k])):
        return []
    own = [j for j in problem.candidates[k] if j not in problem.trees]
    priors = {j: problem.priors[problem.members[k, j].design] for j in own}
    is_location = roles(problem.family)[k] == LOCATION
    random = [j for j, prior in priors.items() if prior.random or (prior.is_ridge and is_location)]
    return [(k, j) for j in random if j not in kept] if kept.difference(random) else []


def _predictors_of_kept(problem: JointProblem, threads: int, tick: Tick) -> Confounders:
    """The terms that a Normal joint fit chooses to predict each unpenalised kept column."""
    found = Confounders()
    if not problem.suspects:
        return found
    offered = [set(own) for own in problem.candidates]
    is_location = roles(problem.family) == LOCATION
    strength: dict[Pair, float] = {}
    # The predictors of a shared formula pose the same problem.
    solved: dict[tuple[int, ...], list[_Prediction]] = {}
    for (k, j), others in problem.suspects.items():
        terms = [i for i in others if i in offered[k]]
        if not terms or j not in offered[k]:
            continue
        key = tuple(problem.members[k, i].design for i in (j, *terms))
        if key not in solved:
            columns = free_effects(problem, (k, j))
            solved[key] = [_predict(problem, k, terms, own, threads, tick) for own in columns]
        for prediction in solved[key]:
            for part in prediction.material(
                _MOST_IN_LOCATION if is_location[k] else _MOST_ELSEWHERE
            ):
                curves = found.directions.setdefault((k, part.term), [])
                curves += [] if part.curve is None else [part.curve]
                strength[k, part.term] = max(strength.get((k, part.term), 0.0), part.variance)
            if labels := [problem.labels[i] for i in prediction.determinants]:
                found.notes.append(
                    f"The kept term {quoted(problem.labels[j])} is determined by other terms "
                    f"({listing(labels)}), so its effect includes theirs."
                )
    rows = problem.total_weight / (problem.unit_weight or 1.0)
    most = min(int(rows / _ROWS_EACH), _MOST_CONFOUNDERS)
    for k in range(len(offered)):
        ranked = sorted((pair for pair in strength if pair[0] == k), key=lambda p: -strength[p])
        for pair in ranked[most:]:
            del found.directions[pair]
        if len(ranked) > most:
            found.notes.append(
                f"{len(ranked):,} terms predict the kept ones, and only the {most} strongest were "
                "sure to stay. The others may confound the kept effects."
            )
    if labels := list(dict.fromkeys(problem.labels[j] for _, j in found.directions)):
        found.notes.append(
            f"Left in as possible confounders, as they predict a kept term: {listing(labels)}."
        )
    found.notes = list(dict.fromkeys(found.notes))
    return found


@dataclass(frozen=True)
class _Share:
    """The line or the curve of a term that predicts a kept column. A factor is all curve."""

    term: int
    #: The term's coefficients, if this is its curve.
    curve: Floats | None
    #: Its own, and that of its sum with all weaker parts, over the variance that is left.
    variance: float
    cumulative: float


@dataclass(frozen=True)
class _Prediction:
    #: The weakest first.
    parts: list[_Share]
    #: The terms that were withheld, as beside them the column would have no estimate.
    determinants: list[int]

    def material(self, most: float) -> Iterator[_Share]:
        return dropwhile(lambda p: p.variance <= _MOST_BY_ONE and p.cumulative <= most, self.parts)


def _predict(
    problem: JointProblem, k: int, terms: list[int], column: Effect, threads: int, tick: Tick
) -> _Prediction:
    """``column`` has variance one."""
    exposure = exposure_of(problem, k, column)
    determinants: list[int] = []
    while len(determinants) < _MOST_DETERMINANTS:
        offered = tuple(j for j in terms if j not in determinants)
        fitted = run(replace(exposure, candidates=(offered, ())), JointSettings(), threads, tick)
        effects = {fitted.pairs[own[0]][1]: own for own in fitted.out["effects"]}
        left = fitted.total(_squared_errors) / fitted.problem.total_weight
        if left > _DETERMINED:
            coefficients = {j: own[1] for j, own in effects.items()}
            return _Prediction(_shares(exposure, coefficients, left), determinants)
        determinants.append(max(effects, key=lambda j: effects[j][3]))
    return _Prediction([], determinants)


def _squared_errors(fitted: FittedPart) -> float:
    return float(fitted.rows.weights @ (fitted.rows.response[:, 0] - fitted.eta[:, 0]) ** 2)


def _shares(exposure: JointProblem, coefficients: dict[int, Floats], left: float) -> list[_Share]:
    """Each term's effect is split into its regression on the term's free columns, and the rest."""
    columns = {
        j: [*free_directions(exposure, (0, j)), *effects_of(exposure, (0, j), own[:, None])]
        for j, own in coefficients.items()
    }
    found = []
    roots = exposure.total(partial(roots_of, list(columns.values())))
    for (j, own), root in zip(columns.items(), roots, strict=True):
        table = root.covariance_root()
        sizes = np.linalg.norm(table[:, :-1], axis=0) + 1e-7 * np.abs(root.means[:-1]) + 1e-300
        line = np.append(
            np.linalg.lstsq(table[:, :-1] / sizes, table[:, -1], rcond=1e-7)[0] / sizes, 0
        )
        for curve, mix in ((None, line), (coefficients[j], np.eye(len(own))[-1] - line)):
            values = mix @ [effect.coefficients for effect in own]
            effect = Effect(own[0].design, values, float(root.means @ mix))
            # A straight line's curve is rounding error.
            if (variance := float(np.sum((table @ mix) ** 2)) / left) > 1e-10:
                found.append((variance, j, curve, effect))
    found.sort(key=lambda own: own[0])
    squares = exposure.total(partial(_running_squares, [own[-1] for own in found]))
    return [
        _Share(j, curve, variance, total / exposure.total_weight / left)
        for (variance, j, curve, _), total in zip(found, squares, strict=True)
    ]


def _running_squares(effects: list[Effect], part: Part) -> Floats:
    return np.array([part.weights @ own**2 for own in accumulate(e.on(part) for e in effects)])


def _freed(prior: Prior, curves: list[Floats]) -> Prior:
    """With the curves added to what the penalty leaves free, unless the user fixed it."""
    fixed = prior.df, prior.lam, prior.constraint, prior.sparse_penalty
    if not curves or prior.nullity == len(curves[0]) or any(own is not None for own in fixed):
        return prior
    size = len(curves[0])
    values, vectors = np.linalg.eigh(np.eye(size) if prior.penalty is None else prior.penalty)
    root = vectors[:, prior.nullity :] * np.sqrt(np.maximum(values[prior.nullity :], 0.0))
    root = root @ linalg.null_space(np.array(curves) @ root)
    penalty = root @ root.T if root.size else None
    return replace(prior, penalty=penalty, nullity=size - root.shape[1])
