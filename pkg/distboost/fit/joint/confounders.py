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
from itertools import dropwhile

import numpy as np
from scipy import linalg

from distboost._arrays import Floats
from distboost._util.messages import listing, quoted
from distboost._util.runtime import Tick
from distboost.design import PenalisedLearner
from distboost.design.joint import Prior
from distboost.families import family
from distboost.families.roles import LOCATION, roles
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.run import run
from distboost.formula import ModelSpec
from distboost.records import Pair
from distboost.records.joint import JointSettings

#: A kept factor with more levels is a set of strata, whose contrasts are not guarded one by one.
_MOST_COLUMNS = 12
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
            columns = free_columns(problem, (k, j))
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
    rows = problem.weights.sum() / (problem.unit_weight or 1.0)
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
class _Part:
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
    parts: list[_Part]
    #: The terms that were withheld, as beside them the column would have no estimate.
    determinants: list[int]

    def material(self, most: float) -> Iterator[_Part]:
        return dropwhile(lambda p: p.variance <= _MOST_BY_ONE and p.cumulative <= most, self.parts)


def exposure_of(problem: JointProblem, k: int, column: Floats) -> JointProblem:
    """A column as a Normal response, whose mean may have the terms of predictor k."""
    return replace(
        problem, family=family("NO"), response=column[:, None], offsets=np.zeros((len(column), 2)),
        members={(0, j): member for (i, j), member in problem.members.items() if i == k},
        intercepts=(True, True), kept=((), ()), screened_out=(0, 0), held_out=None,
        score_outside=None,
        parts=None, journal=None,
    )  # fmt: skip


def _predict(
    problem: JointProblem, k: int, terms: list[int], column: Floats, threads: int, tick: Tick
) -> _Prediction:
    """``column`` has variance one."""
    exposure = exposure_of(problem, k, column)
    determinants: list[int] = []
    while len(determinants) < _MOST_DETERMINANTS:
        offered = tuple(j for j in terms if j not in determinants)
        fitted = run(replace(exposure, candidates=(offered, ())), JointSettings(), threads, tick)
        effects = {fitted.pairs[own[0]][1]: own for own in fitted.out["effects"]}
        left = np.average((column - fitted.out["eta"][:, 0]) ** 2, weights=problem.weights)
        if left > _DETERMINED:
            coefficients = {j: own[1] for j, own in effects.items()}
            return _Prediction(list(_parts(exposure, coefficients, left)), determinants)
        determinants.append(max(effects, key=lambda j: effects[j][3]))
    return _Prediction([], determinants)


def _parts(exposure: JointProblem, coefficients: dict[int, Floats], left: float) -> Iterator[_Part]:
    shares = exposure.weights / exposure.weights.sum()

    def parts_of(j: int) -> tuple[Floats, Floats]:
        effect = term_values(exposure, (0, j), coefficients[j][:, None])[:, 0]
        effect -= shares @ effect
        lines = np.column_stack([np.zeros(len(effect)), *free_columns(exposure, (0, j))])
        root = np.sqrt(shares)
        line = lines @ np.linalg.lstsq(lines * root[:, None], effect * root, rcond=None)[0]
        return line, effect - line

    variances = {
        (j, is_curve): shares @ values**2 / left
        for j in coefficients
        for is_curve, values in enumerate(parts_of(j))
    }
    total = np.zeros(len(shares))
    for (j, is_curve), variance in sorted(variances.items(), key=lambda item: item[1]):
        # A straight line's curve is rounding error.
        if variance > 1e-10:
            total += parts_of(j)[is_curve]
            yield _Part(
                j, coefficients[j] if is_curve else None, variance, shares @ total**2 / left
            )


def term_values(problem: JointProblem, pair: Pair, coefficients: Floats) -> Floats:
    """The term's effect in each row, for each column of the core's coefficients."""
    design = problem.members[pair].design
    learner, transform = problem.learners[design], problem.priors[design].transform
    own = coefficients if transform is None else transform @ coefficients
    own = np.pad(own, ((learner.n_coefficients - len(own), 0), (0, 0)))
    return np.column_stack([learner.predict(column) for column in own.T])


def free_columns(problem: JointProblem, pair: Pair) -> Iterator[Floats]:
    """What a kept term fits without a penalty, such as its levels or its line, standardised."""
    design = problem.members[pair].design
    learner, prior = problem.learners[design], problem.priors[design]
    if prior.sparse_penalty is not None or prior.random:
        return
    size = learner.n_coefficients - (not isinstance(learner, PenalisedLearner))
    size = size if prior.transform is None else prior.transform.shape[1]
    if not 0 < (count := size if prior.unpenalised else prior.nullity) <= _MOST_COLUMNS:
        return
    directions = np.eye(size) if prior.penalty is None else np.linalg.eigh(prior.penalty)[1]
    shares = problem.weights / problem.weights.sum()
    columns = term_values(problem, pair, directions[:, :count])
    sizes = np.sqrt(shares @ columns**2)
    columns = (columns - shares @ columns) / np.where(sizes > 0, sizes, 1.0)
    triangle, order = linalg.qr(columns * np.sqrt(shares)[:, None], mode="r", pivoting=True)
    for j in order[: np.count_nonzero(np.abs(triangle.diagonal()) > 1e-7)]:
        yield columns[:, j] / np.sqrt(shares @ columns[:, j] ** 2)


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
