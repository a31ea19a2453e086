"""The variants that stay on disk, as the joint fit's prior for lines asks about them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats
from distboost._util.runtime import Job
from distboost.data.genotypes.genome import GenomeColumn
from distboost.families.roles import LOCATION, roles
from distboost.fit.genome.adjustment import Adjustment
from distboost.fit.genome.passes import Spread, later_pass
from distboost.fit.joint.problem import JointProblem


@dataclass(frozen=True, eq=False)
class OutsideScores:
    """A `Screen.score_outside`, each call of which is a pass. Only locations have such a prior."""

    column: GenomeColumn
    adjustment: Adjustment
    spread: Spread
    job: Job

    def __call__(self, problem: JointProblem, eta: Floats) -> list[Floats]:
        found, count = [np.empty(0)] * eta.shape[1], len(problem.candidates)
        is_wanted = roles(problem.family)[list(self.adjustment.parameters)] == LOCATION
        parameters = np.array(self.adjustment.parameters)[is_wanted].tolist()
        if eta.shape[1] > count:
            # The first class of MN has a predictor of its own.
            eta = eta[:, :count] - eta[:, count:]
        if not parameters:
            return found
        rows = [
            own
            for own, wanted in zip(self.adjustment.at(eta, problem), is_wanted, strict=True)
            if wanted
        ]
        spread = self.spread._replace(variances=self.spread.variances[:, is_wanted])
        job = self.job if problem.held_out is None else Job(self.job.threads, False)
        z = later_pass(self.column.genotypes, self.adjustment.weights, [rows], spread, job)
        labels = [problem.labels[j] for j in problem.candidates[parameters[0]]]
        is_out = ~np.isin(self.column.places, self.column.files.names.get_indexer(labels))
        for k, own in zip(parameters, z[0].T, strict=True) if z else ():
            if k >= 0 or len(found) > count:
                found[k] = np.square(own[is_out & ~np.isnan(own)], dtype=float)
        return found
