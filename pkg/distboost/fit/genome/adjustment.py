"""The rows' scores and information, adjusted for the covariates of a fit without variants."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from distboost._arrays import Floats
from distboost._util.runtime import Job
from distboost.data.folds import Fold
from distboost.design import GroupLearner
from distboost.design.joint import MOST_DENSE_GROUPS
from distboost.families.classes import Multinomial
from distboost.fit.joint.effects import free_columns, term_values
from distboost.fit.joint.engine import JointFit
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.run import Run, run
from distboost.fit.training import TrainingData
from distboost.formula import Candidates
from distboost.records.joint import JointSettings

#: Stands for the first class of MN, which has no parameter but is selected for like the others.
FIRST_CLASS = -1


class RowScores(NamedTuple):
    """Of one parameter, times the weights."""

    #: Orthogonal to the constant and to the covariates.
    scores: Floats
    #: Each row's share of the information.
    shares: Floats
    #: The covariates, centred and orthonormal under those shares.
    basis: Floats
    #: Of the scores' sum: the information or, if they vary more, what they show.
    variance: float


@dataclass(frozen=True, eq=False)
class Adjustment:
    fitted: Run
    #: Those that have variants.
    parameters: tuple[int, ...]
    #: Of the means that fill missing calls. Unlike the fit's, they keep gross outliers.
    weights: Floats

    @classmethod
    def of(
        cls, problem: JointProblem, parameters: tuple[int, ...], fold: Fold | None, job: Job
    ) -> Adjustment:
        problem = problem if fold is None else cast(JointProblem, problem.in_fold(fold))
        if isinstance(problem.family, Multinomial) and 1 < len(parameters) == len(problem.kept):
            parameters = (*parameters, FIRST_CLASS)
        return cls(run(problem, JointSettings(), job.threads, None), parameters, problem.weights)

    @property
    def eta(self) -> Floats:
        return self.fitted.out["eta"]

    def at(self, eta: Floats, problem: JointProblem | None = None) -> list[RowScores]:
        """For each of the parameters. ``problem`` may have other weights than its own."""
        own = self._derivatives(eta, problem)
        return [self._adjusted(k, *own) for k in self.parameters]

    def each_alone(self, eta: Floats, problem: JointProblem | None = None) -> list[RowScores]:
        """As `at`, but each parameter's own predictor is that of the covariates alone."""
        found = []
        shifted = self.eta + np.average(eta - self.eta, axis=0, weights=self.weights)
        for k in self.parameters:
            is_own = (np.arange(eta.shape[1]) == k) | (FIRST_CLASS in self.parameters)
            own = self._derivatives(np.where(is_own, shifted, eta), problem)
            found.append(self._adjusted(k, *own))
        return found

    def _derivatives(self, eta: Floats, problem: JointProblem | None) -> list[Floats]:
        """Scores, curvatures and weights. Any validation rows, which come last, are left out."""
        own, bounds = self.fitted.problem, self.fitted.start.bounds
        weights = (problem or own).weights[: own.n_rows] / self.fitted.unit
        _, *found = own.family.likelihood(bounds).evaluate(own.response, eta[: own.n_rows])
        used = weights[:, None] > 0
        return [*(np.where(used & np.isfinite(each), each, 0.0) for each in found), weights]

    def _adjusted(self, k: int, scores: Floats, curvatures: Floats, weights: Floats) -> RowScores:
        if k == FIRST_CLASS:
            score = -scores.sum(axis=1)
            information = weights * score**2
        else:
            score, information = scores[:, k], weights * curvatures[:, k]
        are_copies = self.fitted.problem.unit_weight is None
        variance = max(information.sum(), (weights if are_copies else weights**2) @ score**2)
        # At a bound a parameter has no information, but it may leave the bound later.
        shares = information if information.any() else weights
        shares, score = shares / shares.sum(), weights * score
        basis = _orthonormal(self._covariates[k], shares)
        score -= shares * (score.sum() + basis @ (score @ basis))
        return RowScores(score, shares, basis, variance or 1.0)

    @cached_property
    def _covariates(self) -> dict[int, Floats]:
        """Each line and level of the fit. A larger term has its line and its fitted effect."""
        problem = self.fitted.problem
        columns: dict[int, list[Floats]] = {k: [] for k in range(-1, len(problem.kept))}
        for (k, j), values in self.fitted.coefficients.items():
            design = problem.members[k, j].design
            is_factor = isinstance(problem.learners[design], GroupLearner)
            is_small = len(values) <= MOST_DENSE_GROUPS and not problem.priors[design].random
            if len(values) == 1 or (is_factor and is_small):
                columns[k].append(term_values(problem, (k, j), np.eye(len(values))))
            else:
                columns[k] += [term_values(problem, (k, j), values[:, None])]
                columns[k] += free_columns(problem, (k, j))
        columns[FIRST_CLASS] = [column for own in columns.values() for column in own]
        nothing = np.empty((problem.n_rows, 0))
        return {k: np.column_stack([nothing, *columns[k]]) for k in self.parameters}


def covariate_problem(data: TrainingData, candidates: Candidates) -> JointProblem:
    """Its candidates pay no price for the variants, so that a modest one is adjusted for too."""
    problem = JointFit(JointSettings()).problem(data, candidates)
    return replace(problem, intercepts=(True,) * len(candidates))


def _orthonormal(columns: Floats, shares: Floats) -> Floats:
    centred = columns - shares @ columns
    sizes = np.sqrt(shares @ centred**2)
    varies = sizes > 1e-10 * np.sqrt(shares @ columns**2)
    centred = centred[:, varies] / sizes[varies]
    values, vectors = np.linalg.eigh(centred.T @ (shares[:, None] * centred))
    return centred @ (vectors[:, values > 1e-10] / np.sqrt(values[values > 1e-10]))
