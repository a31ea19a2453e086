"""The ridges of many columns, which the core takes apart from all other terms."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distboost._arrays import Floats
from distboost.design.ridge import RidgeLearner
from distboost.fit.joint.plan import entry_of
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.spectrum import Spectrum
from distboost.records import Pair
from distboost.records.joint import JointSettings


class WideEffect(NamedTuple):
    """The core's figures, with the learner's coefficients."""

    coefficients: Floats
    edf: float
    signal: float
    precision: float
    entered: int


class WideRidges:
    def __init__(self, problem: JointProblem, pairs: list[Pair], threads: int) -> None:
        self._problem = problem
        designs = sorted({problem.members[pair].design for pair in pairs})
        weights, self._spectra = problem.weights, {}
        self._copies = _copies(problem, sum(problem.learners[d].n_coefficients for d in designs))
        for design in designs:
            learner = problem.learners[design]
            assert isinstance(learner, RidgeLearner)
            columns = learner.standardised(weights, problem.priors[design].centred, threads)
            if columns.trace > 0:
                self._spectra[design] = Spectrum.of(columns, self._copies, threads)
        self._pairs = [pair for pair in pairs if problem.members[pair].design in self._spectra]
        count = len(problem.candidates)
        #: The terms that all predictors have.
        self.shared = [j for _, j in self._pairs if sum(i == j for _, i in self._pairs) == count]
        self.shared = list(dict.fromkeys(self.shared))

    def plan(self, settings: JointSettings, others: list[Pair], symmetric: bool) -> dict[str, Any]:
        """If ``symmetric``, the predictor of a multinomial's first class has the `shared` ones."""
        if not self._pairs:
            return {}
        problem, rows = self._problem, []
        for k, (like, j) in self._candidates(symmetric):
            member = problem.members[like, j]
            prior = problem.priors[member.design]
            within = [i for i, own in enumerate(others) if own[0] == k and own[1] in member.within]
            design, entry = (
                list(self._spectra).index(member.design),
                entry_of(problem, settings, like, j),
            )
            rows.append((k, design, entry, prior.df, prior.lam, np.array(within, np.int32)))
        designs = [own.for_core() for own in self._spectra.values()]
        return {
            "wide": rows,
            "wide_designs": designs,
            "copies": self._copies,
            "is_restricted": True,
        }

    def results(self, out: dict[str, Any], symmetric: bool) -> dict[str, Any]:
        """The core's, by pair. A first class's effect is taken from all others'."""
        candidates, count = self._candidates(symmetric), len(self._problem.candidates)
        effects: dict[Pair, WideEffect] = {}
        for place, values, edf, signal, precision, entered in out["wide"]:
            k, pair = candidates[place]
            values = self._spectra[self._problem.members[pair].design].coefficients(values)
            if k < count:
                effects[pair] = WideEffect(values, edf, signal, precision, entered)
                continue
            for own in ((i, pair[1]) for i in range(count)):
                old = effects.get(own, WideEffect(np.zeros(1), 0.0, 0.0, precision, entered))
                effects[own] = old._replace(
                    coefficients=old.coefficients - values,
                    edf=old.edf + edf / count,
                    signal=old.signal + signal / count,
                )
        evidence = dict(zip(self._pairs, out["wide_evidence"].tolist(), strict=False))
        return {"wide": effects, "wide_evidence": evidence}

    def _candidates(self, symmetric: bool) -> list[tuple[int, Pair]]:
        """Each one's predictor in the core, and the pair whose design and rules it has."""
        first_class = [(len(self._problem.candidates), (0, j)) for j in self.shared]
        return [(pair[0], pair) for pair in self._pairs] + first_class * symmetric


def _copies(problem: JointProblem, n_columns: int) -> Floats:
    """How many rows each counts as. Enough columns would fit a row's copies exactly, and that would
    pass for a response without noise.
    """
    is_used = problem.weights > 0
    are_copies = problem.unit_weight is None and 2 * n_columns < np.count_nonzero(is_used)
    return problem.weights if are_copies else is_used.astype(np.float64)
