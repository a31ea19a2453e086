"""Everything that additive boosting reads. Folds and resamples share one `Problem`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from distboost._arrays import Floats, Ints
from distboost.data import Frame
from distboost.design import Learner
from distboost.families.base import Family
from distboost.formula import ModelSpec

#: For each parameter, the terms that it may choose from.
Candidates = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class Problem:
    family: Family
    response: Floats
    weights: Floats
    offsets: Floats | None
    #: One for each term of the model, whichever parameters use it.
    learners: tuple[Learner, ...]
    labels: tuple[str, ...]
    candidates: Candidates
    #: Whether each parameter has the intercept learner.
    intercepts: tuple[bool, ...]

    @classmethod
    def build(
        cls, family: Family, spec: ModelSpec, frame: Frame, response: Floats, weights: Floats
    ) -> Problem:
        return cls(
            family,
            response,
            weights,
            spec.offsets(frame),
            tuple(term.learner(frame) for term in spec.terms),
            tuple(term.label for term in spec.terms),
            tuple(spec.terms_of[name] for name in family.parameters),
            tuple(spec.intercept[name] for name in family.parameters),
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
            offsets=None if self.offsets is None else self.offsets[rows],
            learners=tuple(learner.take(rows) for learner in self.learners),
        )

    def restrict(self, candidates: Candidates) -> Problem:
        """The problem with fewer terms. A parameter left with none gets the intercept learner."""
        intercepts = tuple(
            had or (bool(before) and not after)
            for had, before, after in zip(self.intercepts, self.candidates, candidates, strict=True)
        )
        return replace(self, candidates=candidates, intercepts=intercepts)

    def seconds_per_turn(self) -> float:
        """A rough guess, to decide whether parallel workers pay."""
        pairs = sum(map(len, self.candidates))
        return 1e-9 * self.n_rows * (10 * len(self.candidates) + 0.3 * pairs)
