"""What every additive fit has, whichever engine made it."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.messages import INDENT, coefficient, count_of, decimals_for, percent
from distboost.data import Frame
from distboost.records.base import FitRecord, Pair
from distboost.records.path import CONSTANT
from distboost.records.training import Stop
from distboost.terms import AdditiveTerm

#: The summary lists the coefficients of a term that has at most this many.
MOST_LISTED = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveRecord(FitRecord):
    """Each predictor is a constant plus terms with coefficients."""

    title = "Boosted GAMLSS"
    term_class = AdditiveTerm
    #: The fields in which a fit and its bootstrap replicates differ, and which a replicate saves.
    replicate_fields: ClassVar[tuple[str, ...]] = ("start", "bounds", "risk")
    table_headers: ClassVar[tuple[str, ...]]

    @property
    @abstractmethod
    def constants(self) -> Floats: ...

    @property
    @abstractmethod
    def coefficients(self) -> dict[Pair, Floats]:
        """Each chosen (parameter, term), in that order, with the coefficients of its learner."""

    @abstractmethod
    def updates(self) -> list[Pair]:
        """What each update moved, or the order in which the terms entered."""

    @abstractmethod
    def term_cells(self, parameter: int, term: int, updates: int) -> list[str]:
        """The cells of `term_table` between the coefficient and the risk reduction."""

    @abstractmethod
    def activity(self, parameter: int, updates: int) -> str:
        """How much was done to a parameter, for the title of its table."""

    def term(self, parameter: int, term: int) -> AdditiveTerm:
        """What this pair's `coefficients` belong to."""
        return self.spec.terms[term]

    def listed(self, parameter: int, term: int, coefficients: Floats) -> tuple[list[str], Floats]:
        """The names and values that `params` has for these coefficients of a pair."""
        return self.term(parameter, term).report(coefficients)[1:]

    def running_coefficients(self) -> Iterator[tuple[int, Pair, Floats]]:
        """Each update's number from 1, its pair, and that pair's coefficients after it."""
        return ((i, pair, self.coefficients[pair]) for i, pair in enumerate(self.updates(), 1))

    def replicate(self, **own: Any) -> AdditiveRecord:
        """The same model fitted to a resample, from the values of its `replicate_fields`."""
        return replace(self, stop=Stop(), reduction=None, notes=(), **own)

    def predict_complete(self, frame: Frame) -> Floats:
        eta = np.tile(self.constants, (len(frame), 1))
        last, learner = None, None
        for k, j in sorted(self.coefficients, key=lambda pair: pair[1]):
            if learner is None or self.term(k, j) is not last:
                last = self.term(k, j)
                learner = last.learner(frame)
            eta[:, k] += learner.predict(self.coefficients[k, j])
        return eta

    def params(self) -> pd.Series:
        names: list[str] = []
        values: list[Any] = []
        for k, parameter in enumerate(self.family.parameters):
            names.append(f"{parameter}-1")
            values.append([self.intercept(k)])
            for j in self.spec.terms_of[parameter]:
                own = self.coefficients.get((k, j))
                own = np.zeros(self.term(k, j).n_coefficients) if own is None else own
                labels, slopes = self.listed(k, j, own)
                names.extend(f"{parameter}-{label}" for label in labels)
                values.append(slopes)
        return pd.Series(np.concatenate(values), names)

    def intercept(self, parameter: int) -> float:
        """The start, all later shifts, and the terms' own constants, such as from centring."""
        chosen = ((j, values) for (k, j), values in self.coefficients.items() if k == parameter)
        own = sum(self.term(parameter, j).report(values)[0] for j, values in chosen)
        return float(self.constants[parameter] + own)

    def term_table(self, parameter: str) -> tuple[str, list[str], list[list[str]]]:
        k = self.family.parameters.index(parameter)
        updates = Counter(term for own, term in self.updates() if own in (k, len(self.start)))
        reductions = {j: value for (own, j), value in self.contributions().items() if own == k}

        blank = [""] * (len(self.table_headers) - 1)

        def cells(term: int) -> list[str]:
            if term not in reductions:
                return blank
            return [
                "",
                *self.term_cells(k, term, updates[term]),
                *self.gain_cells(reductions[term]),
            ]

        rows = [["1", *cells(CONSTANT)]]
        coefficients = {0: self.intercept(k)}
        terms = sorted(set(reductions) - {CONSTANT}, key=lambda j: -reductions[j])
        for j in terms:
            term = self.term(k, j)
            names, values = self.listed(k, j, self.coefficients[k, j])
            rows.append([term.label, *cells(j)])
            if term.kind not in ("linear", "factor") or len(names) > MOST_LISTED:
                continue
            coefficients.update(enumerate(values, len(rows) - (names == [term.label])))
            rows += [[INDENT + name, *blank] for name in names if name != term.label]
        decimals = decimals_for(coefficients.values())
        for row, value in coefficients.items():
            rows[row][1] = coefficient(value, decimals)
        remark = "constant"
        if not terms and not self.spec.offset_nodes[parameter]:
            remark += f" at {self.parameters_at(self.constants)[parameter]:.5g}"
        if terms:
            remark = (
                f"{len(terms):,} of {count_of(len(self.spec.terms_of[parameter]), 'term')}, "
                f"{self.activity(k, updates.total())}, "
                f"{percent(self.share(sum(reductions.values())))} of the reduction"
            )
        return remark, list(self.table_headers), rows
