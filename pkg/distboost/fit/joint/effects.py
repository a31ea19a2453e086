"""A joint problem's terms as columns, and such a column as the response of another fit."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg

from distboost._arrays import Floats
from distboost._util.sums import Root
from distboost.design import PenalisedLearner
from distboost.families import family
from distboost.fit.joint.parts import Effect, Part
from distboost.fit.joint.problem import JointProblem
from distboost.records import Pair

#: A kept factor with more levels is a set of strata, whose contrasts are not guarded one by one.
_MOST_COLUMNS = 12


def effects_of(problem: JointProblem, pair: Pair, coefficients: Floats) -> list[Effect]:
    """The term's, for each column of the core's coefficients."""
    design = problem.members[pair].design
    learner, transform = problem.learners[design], problem.priors[design].transform
    own = coefficients if transform is None else transform @ coefficients
    own = np.pad(own, ((learner.n_coefficients - len(own), 0), (0, 0)))
    return [Effect(design, column) for column in own.T]


def term_values(problem: JointProblem, pair: Pair, coefficients: Floats) -> Floats:
    """Those, in the problem's own rows."""
    return np.column_stack(
        [own.on(problem.part) for own in effects_of(problem, pair, coefficients)]
    )


def free_directions(problem: JointProblem, pair: Pair) -> list[Effect]:
    """What a kept term fits without a penalty, such as its levels or its line."""
    design = problem.members[pair].design
    learner, prior = problem.learners[design], problem.priors[design]
    if prior.sparse_penalty is not None or prior.random:
        return []
    size = learner.n_coefficients - (not isinstance(learner, PenalisedLearner))
    size = size if prior.transform is None else prior.transform.shape[1]
    if not 0 < (count := size if prior.unpenalised else prior.nullity) <= _MOST_COLUMNS:
        return []
    directions = np.eye(size) if prior.penalty is None else np.linalg.eigh(prior.penalty)[1]
    return effects_of(problem, pair, directions[:, :count])


def free_effects(problem: JointProblem, pair: Pair) -> list[Effect]:
    """Those, standardised, and without any that the others and a constant span."""
    if not (effects := free_directions(problem, pair)):
        return []
    (root,) = problem.total(partial(roots_of, [effects]))
    table, means = root.covariance_root(), root.means
    spreads = np.linalg.norm(table, axis=0)
    sizes = np.hypot(spreads, means)
    triangle, order = linalg.qr(table / np.where(sizes > 0, sizes, 1.0), mode="r", pivoting=True)
    return [
        replace(effects[j], centre=float(means[j]), scale=float(spreads[j]))
        for j in order[: np.count_nonzero(np.abs(triangle.diagonal()) > 1e-7)]
    ]


def free_columns(problem: JointProblem, pair: Pair) -> list[Floats]:
    """Those, in the problem's own rows."""
    return [own.on(problem.part) for own in free_effects(problem, pair)]


def roots_of(sets: list[list[Effect]], part: Part) -> tuple[Root, ...]:
    return tuple(Root.of([effect.on(part) for effect in own], part.weights) for own in sets)


def exposure_of(problem: JointProblem, k: int, column: Effect | Floats) -> JointProblem:
    """A column as a Normal response, whose mean may have the terms of predictor k."""
    parts = None
    if isinstance(column, Effect) and problem.parts is not None:
        parts = replace(problem.parts, exposure=column)
        # Its stand-in need only have the same mean and variance.
        column = np.sqrt(3) * np.linspace(-1, 1, problem.n_rows)
    values = column.on(problem.part) if isinstance(column, Effect) else column
    return replace(
        problem, family=family("NO"), response=values[:, None], offsets=np.zeros((len(values), 2)),
        members={(0, j): member for (i, j), member in problem.members.items() if i == k},
        intercepts=(True, True), kept=((), ()), screened_out=(0, 0), held_out=None,
        score_outside=None, parts=parts, journal=problem.journal if parts else None,
    )  # fmt: skip
