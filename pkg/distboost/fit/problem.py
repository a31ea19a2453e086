"""Everything that additive boosting reads. Folds and resamples share one `Problem`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from distboost._arrays import Floats, Ints
from distboost.data import Rows
from distboost.data.folds import Fold
from distboost.design import Learner
from distboost.families import Family
from distboost.fit.training import TrainingData
from distboost.formula import Candidates
from distboost.terms import AdditiveTerm

_MOST_WEIGHT = 1e150


@dataclass(frozen=True, eq=False)
class Problem:
    family: Family
    response: Floats
    weights: Floats
    offsets: Floats
    #: One for each term of the model, whichever parameters use it.
    learners: tuple[Learner, ...]
    labels: tuple[str, ...]
    candidates: Candidates
    #: Whether each parameter has the intercept learner.
    intercepts: tuple[bool, ...]
    #: In a fold, the weight of each row in the held-out risk.
    held_out: Floats | None = None

    @classmethod
    def build(cls, data: TrainingData, rows: Rows, terms: Sequence[AdditiveTerm]) -> Problem:
        if not 1 / _MOST_WEIGHT <= (largest := rows.weights.max()) <= _MOST_WEIGHT:
            raise ValueError(f"Small steps cannot square weights of {largest:.0e}; rescale them.")
        return cls(
            data.family,
            rows.response,
            rows.weights,
            rows.offsets,
            tuple(term.learner(rows.frame) for term in terms),
            tuple(term.label for term in terms),
            data.spec.candidates,
            tuple(data.spec.intercept[name] for name in data.spec.parameters),
        )

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    def take(self, rows: Ints) -> Problem:
        """A copy of some rows, for a resample that has no use for the others."""
        return replace(
            self,
            response=self.response[rows],
            weights=self.weights[rows],
            offsets=self.offsets[rows],
            learners=tuple(learner.take(rows) for learner in self.learners),
        )

    def resampled(self, counts: Ints) -> Problem:
        """A copy of the drawn rows alone, weighted by how often they were drawn."""
        rows = np.flatnonzero(counts)
        drawn = replace(self.take(rows), weights=self.weights[rows] * counts[rows])
        names = ["response", *(f"response {j + 2}" for j in range(self.family.n_responses - 1))]
        self.family.check_response(drawn.response, drawn.weights, names)
        return drawn

    def in_fold(self, fold: Fold) -> Problem:
        problem = replace(self, weights=fold.weights, held_out=fold.held_out)
        return problem if fold.candidates is None else problem.restrict(fold.candidates)

    def restrict(self, candidates: Candidates) -> Problem:
        """The problem with fewer terms. A parameter left with none gets the intercept learner."""
        intercepts = tuple(
            had or (bool(before) and not after)
            for had, before, after in zip(self.intercepts, self.candidates, candidates, strict=True)
        )
        return replace(self, candidates=candidates, intercepts=intercepts)
