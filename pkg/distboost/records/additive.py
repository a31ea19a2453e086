"""What every additive fit has, whichever engine made it."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.messages import INDENT, coefficient, count_of, decimals_for, percent
from distboost.data import Frame
from distboost.records.base import FitRecord, Pair, Stop
from distboost.records.path import CONSTANT
from distboost.terms import AdditiveTerm

#: The summary lists the coefficients of a term that has at most this many.
_MOST_LISTED = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveRecord(FitRecord):
    """Each predictor is a constant plus terms with coefficients."""

    title = "Boosted GAMLSS"
    term_class = AdditiveTerm
    #: The fields in which a fit and its bootstrap replicates differ, and which a replicate saves.
    replicate_fields: ClassVar[tuple[str, ...]] = ("start", "bounds", "risk")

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

    @property
    def terms(self) -> Sequence[AdditiveTerm]:
        """What `coefficients` belong to: one for each of the specification's terms."""
        return self.spec.terms

    def term_df(self, parameter: int, term: int) -> float | None:
        return self.terms[term].df

    def running_coefficients(self) -> Iterator[tuple[int, Pair, Floats]]:
        """Each update's number from 1, its pair, and that pair's coefficients after it."""
        return ((i, pair, self.coefficients[pair]) for i, pair in enumerate(self.updates(), 1))

    def replicate(self, **own: Any) -> AdditiveRecord:
        """The same model fitted to a resample, from the values of its `replicate_fields`."""
        return replace(self, stop=Stop(), reduction=None, notes=(), **own)

    def predict_complete(self, frame: Frame) -> Floats:
        eta = np.tile(self.constants, (len(frame), 1))
        for term in sorted({term for _, term in self.coefficients}):
            learner = self.terms[term].learner(frame)
            for k in range(eta.shape[1]):
                if (k, term) in self.coefficients:
                    eta[:, k] += learner.predict(self.coefficients[k, term])
        return eta

    def params(self) -> pd.Series:
        unselected = [term.report(np.zeros(term.n_coefficients)) for term in self.terms]
        names: list[str] = []
        values: list[Any] = []
        for k, parameter in enumerate(self.family.parameters):
            names.append(f"{parameter}-1")
            values.append([self.intercept(k)])
            for j in self.spec.terms_of[parameter]:
                _, labels, slopes = (
                    self._report(k, j) if (k, j) in self.coefficients else unselected[j]
                )
                names.extend(f"{parameter}-{label}" for label in labels)
                values.append(slopes)
        return pd.Series(np.concatenate(values), names)

    def intercept(self, parameter: int) -> float:
        """The start, all later shifts, and the terms' own constants, such as from centring."""
        own = sum(self._report(k, j)[0] for k, j in self.coefficients if k == parameter)
        return float(self.constants[parameter] + own)

    def term_table(self, parameter: str) -> tuple[str, list[str], list[list[str]]]:
        k = self.family.parameters.index(parameter)
        updates = Counter(term for own, term in self.updates() if own == k)
        reductions = {j: value for (own, j), value in self.contributions().items() if own == k}

        def gain(term: int) -> list[str]:
            if term not in reductions:
                return ["", "", ""]
            return [f"{updates[term]:,}", *self.gain_cells(reductions[term])]

        rows = [["1", "", "", *gain(CONSTANT)]]
        coefficients = {0: self.intercept(k)}
        terms = sorted(set(reductions) - {CONSTANT}, key=lambda j: -reductions[j])
        for j in terms:
            term = self.terms[j]
            _, names, values = self._report(k, j)
            listed = term.kind in ("linear", "factor") and len(names) <= _MOST_LISTED
            if listed and list(names) == [term.label]:
                coefficients[len(rows)] = values[0]
                rows.append([term.label, "", "", *gain(j)])
                continue
            df = self.term_df(k, j)
            rows.append([term.label, "", "" if df is None else f"{df:g}", *gain(j)])
            if listed:
                coefficients.update(enumerate(values, len(rows)))
                rows += [[INDENT + name, "", "", "", "", ""] for name in names]
        decimals = decimals_for(coefficients.values())
        for row, value in coefficients.items():
            rows[row][1] = coefficient(value, decimals)
        remark = "constant"
        if not terms and not self.spec.offset_nodes[parameter]:
            remark += f" at {self.parameters_at(self.constants)[parameter]:.5g}"
        if terms:
            remark = (
                f"{len(terms):,} of {count_of(len(self.spec.terms_of[parameter]), 'term')}, "
                f"{count_of(updates.total(), 'update')}, "
                f"{percent(self.share(sum(reductions.values())))} of the reduction"
            )
        return remark, ["term", "coef", "df", "updates", "risk reduction", "share"], rows

    def _report(self, parameter: int, term: int) -> tuple[float, list[str], Floats]:
        return self.terms[term].report(self.coefficients[parameter, term])
