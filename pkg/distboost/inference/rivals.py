"""The terms that one half of a split passes on to the other, besides those that it chose.

Its tests are valid only if no true term is missing. Those most often missed are a weak one, and one
whose correlated neighbour was taken in its place.
"""

from __future__ import annotations

import numpy as np

from distboost.families.roles import SHAPE, roles
from distboost.fit.joint.run import Run
from distboost.fit.training import TrainingData
from distboost.records import Pair
from distboost.records.joint import with_lower
from distboost.terms import Number

#: The candidates that came closest to entering are passed on, up to one for so many rows.
_RUNNERS_UP, _ROWS_EACH = 5, 20
#: A term is tested beside its closest neighbours, from this correlation on.
_NEIGHBOURS, _LEAST_CORRELATION = 2, 0.7
#: Unless, were it the true one, the half would prefer it to them by this many standard deviations.
#: All rows then mistake the two once in a hundred times.
_CLEAR = 1.65
#: Correlations are measured on at most this many rows.
_PROBE_ROWS = 400


class Rivals:
    """It reads only the covariates, so the testing half's responses have no say."""

    def __init__(self, data: TrainingData) -> None:
        spec, used = data.spec, np.flatnonzero(data.rows.weights)
        rows = np.random.default_rng(0).permutation(used)[:_PROBE_ROWS]
        frame = data.rows.frame.take(rows)
        numbers = {
            j: term.variables[0]
            for j, term in enumerate(spec.terms)
            if len(term.variables) == 1 and type(term.variables[0]) is Number
        }
        self._terms = np.array(list(numbers), np.intp)
        self._columns = np.zeros((len(numbers), len(rows)), np.float32)
        for column, number in zip(self._columns, numbers.values(), strict=True):
            values = number.values(frame)
            if size := np.ptp(values):
                values = (values - values.mean()) / size
                column[:] = values / np.linalg.norm(values)
        self._offered = [np.isin(self._terms, own) for own in spec.candidates]
        self._is_shape = roles(data.family) == SHAPE

    def passed_on(self, fitted: Run) -> tuple[set[Pair], set[Pair]]:
        """The terms to test, and those with the neighbours that they are to be tested beside."""
        problem, chosen = fitted.problem, set(fitted.order)
        count = min(_RUNNERS_UP, int(problem.weights.sum() / fitted.unit / _ROWS_EACH))
        # Unpenalised noise in a shape would often keep the other half from converging.
        others = [p for p in fitted.ranking() if p not in chosen and not self._is_shape[p[0]]]
        tested = with_lower(chosen.union(others[:count]), problem.lower_terms())
        evidence = dict(zip(fitted.pairs, fitted.out["evidence"].tolist(), strict=True))
        evidence |= fitted.out["wide_evidence"]
        beside = {(k, i) for k, j in tested for i in self._neighbours(k, j, evidence[k, j])}
        return tested, with_lower(tested | beside, problem.lower_terms())

    def _neighbours(self, k: int, term: int, evidence: float) -> list[int]:
        if not (own := self._terms == term).any():
            return []
        sizes = np.abs(self._columns @ self._columns[own][0]) * (self._offered[k] & ~own)
        # A copy of the column could not be fitted beside it.
        sizes[sizes > 1 - 1e-5] = 0.0
        closest = np.argsort(-sizes, kind="stable")[:_NEIGHBOURS]
        # The evidence is about half the square of the term's t.
        is_unclear = evidence * (1 - sizes[closest]) < _CLEAR**2
        return self._terms[closest[is_unclear & (sizes[closest] >= _LEAST_CORRELATION)]].tolist()
