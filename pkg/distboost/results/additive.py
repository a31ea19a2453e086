"""The record of an additive fit."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._saved import require, require_below, saved_value
from distboost.boosting.path import CONSTANT, Path
from distboost.boosting.settings import Mstop, Settings
from distboost.data import Frame
from distboost.data.messages import count_of
from distboost.families.base import Family
from distboost.formula import ModelSpec
from distboost.formula.terms import Feature
from distboost.results.record import FitRecord, Stop
from distboost.results.storage import course_fields, course_to_dict, shared_fields, shared_to_dict
from distboost.results.summary import coefficient, decimals_for, percent
from distboost.results.tables import INDENT

#: The summary lists the coefficients of a term that has at most this many.
_MOST_LISTED = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveRecord(FitRecord):
    title = "Boosted GAMLSS"
    kind = "additive"

    settings: Settings
    #: The stop that was asked for. A fit that converges ends before it.
    planned: Mstop
    path: Path

    @property
    def mstop(self) -> Mstop:
        if not self.settings.cyclic:
            return len(self.path)
        return dict(self.planned) if isinstance(self.planned, dict) else self.planned

    @cached_property
    def coefficients(self) -> dict[tuple[int, int], Floats]:
        """Each chosen (parameter, term), with the coefficients of its learner."""
        return self.path.coefficients()

    @property
    def constants(self) -> Floats:
        return self.start + self.path.shifts.sum(axis=0)

    def until(self, mstop: Mstop) -> AdditiveRecord | None:
        """The record at an earlier stop, or None if the fit did not pass through it."""
        taken = self.settings.turns(self.planned, self.family.parameters)
        wanted = self.settings.turns(mstop, self.family.parameters)
        if not np.array_equal(taken[: len(wanted)], wanted):
            return None
        path = self.path.until(len(wanted))
        stop = Stop("given", self.stop.curve, self.stop.fold_curves)
        return replace(
            self, planned=mstop, path=path, risk=self.risk[: len(path) + 1], stop=stop, notes=()
        )

    def contributions(self) -> dict[tuple[int, int], float]:
        totals: dict[tuple[int, int], float] = {}
        for pair, credit in zip(self._pairs(), self.path.credit.tolist(), strict=True):
            # With optimal steps the constants' gain is credited to no term, not even to 1.
            if pair[1] != CONSTANT or self.settings.step == "fixed":
                totals[pair] = totals.get(pair, 0.0) + credit
        return totals

    def predict_complete(self, frame: Frame) -> Floats:
        eta = np.tile(self.constants, (len(frame), 1))
        for term in sorted({term for _, term in self.coefficients}):
            learner = self.spec.terms[term].learner(frame)
            for k in range(eta.shape[1]):
                if (k, term) in self.coefficients:
                    eta[:, k] += learner.predict(self.coefficients[k, term])
        return eta

    def params(self) -> pd.Series:
        unselected = [term.report(np.zeros(term.n_coefficients)) for term in self.spec.terms]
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

    def path_frame(self) -> pd.DataFrame:
        parameters = np.array(self.family.parameters)[self.path.parameter]
        return pd.DataFrame({
            "parameter": pd.Series(parameters, dtype=str),
            "term": pd.Series([self.label(term) for term in self.path.term.tolist()], dtype=str),
            "risk_reduction": self.path.credit,
            "risk": self.path.risk,
        })  # fmt: skip

    def describe(self) -> dict[str, str]:
        settings = self.settings
        updates = count_of(len(self.path), "update")
        if len(self.path) < settings.count_turns(self.planned, self.family.parameters):
            updates += ", as no other lowered the risk"
        steps = f"{settings.step} steps"
        if settings.stabilization != "none":
            steps += f" stabilised by {settings.stabilization}"
        return {"Boosting": f"{settings.method}, {steps}, nu = {settings.nu:g}, {updates}"}

    def term_table(self, parameter: str) -> tuple[str, list[str], list[list[str]]]:
        k = self.family.parameters.index(parameter)
        updates = Counter(term for own, term in self._pairs() if own == k)
        reductions = {j: value for (own, j), value in self.contributions().items() if own == k}

        def share(reduction: float) -> str:
            return percent(reduction / (self.total_reduction or np.inf))

        def credit(term: int) -> list[str]:
            if term not in reductions:
                return ["", "", ""]
            return [f"{updates[term]:,}", f"{reductions[term]:.2f}", share(reductions[term])]

        rows = [["1", "", "", *credit(CONSTANT)]]
        coefficients = {0: self.intercept(k)}
        terms = sorted(set(reductions) - {CONSTANT}, key=lambda j: -reductions[j])
        for j in terms:
            term = self.spec.terms[j]
            _, names, values = self._report(k, j)
            listed = term.kind in ("linear", "factor") and len(names) <= _MOST_LISTED
            if listed and list(names) == [term.label]:
                coefficients[len(rows)] = values[0]
                rows.append([term.label, "", "", *credit(j)])
                continue
            rows.append([term.label, "", "" if term.df is None else f"{term.df:g}", *credit(j)])
            if listed:
                coefficients.update(enumerate(values, len(rows)))
                rows += [[INDENT + name, "", "", "", "", ""] for name in names]
        decimals = decimals_for(coefficients.values())
        for row, value in coefficients.items():
            rows[row][1] = coefficient(value, decimals)
        remark = "constant"
        if not terms and not self.spec.offset_nodes[parameter]:
            eta = np.clip(self.constants, self.bounds[:, 0], self.bounds[:, 1])
            remark += f" at {self.family.inverse_link(eta[None])[parameter][0]:.5g}"
        if terms:
            remark = (
                f"{len(terms):,} of {count_of(len(self.spec.terms_of[parameter]), 'term')}, "
                f"{count_of(updates.total(), 'update')}, "
                f"{share(sum(reductions.values()))} of the reduction"
            )
        return remark, ["term", "coef", "df", "updates", "risk reduction", "share"], rows

    def to_dict(self) -> dict[str, Any]:
        own = {"settings": self.settings.to_dict(), "path": self.path.to_dict()}
        return shared_to_dict(self) | own | {"planned": self.planned}

    @classmethod
    def from_dict(cls, saved: Any, family: Family, spec: ModelSpec) -> AdditiveRecord:
        require(not any(isinstance(term, Feature) for term in spec.terms), "terms")
        shared, parameters = shared_fields(saved, family, spec), spec.parameters
        settings = Settings.from_dict(saved_value(saved, "settings", dict), parameters)
        planned = settings.checked_mstop(saved_value(saved, "planned", int, dict), parameters)
        path = _path(saved, shared["risk"], spec, _widths(spec))
        require_below(path.turn, settings.count_turns(planned, parameters), "turn")
        for k, terms in enumerate(shared["candidates"]):
            require(np.isin(path.term[path.parameter == k], [CONSTANT, *terms]).all(), "term")
        return cls(**shared, settings=settings, planned=planned, path=path)

    def replicate(self, start: Floats, bounds: Floats, risk: Floats, path: Path) -> AdditiveRecord:
        """The same model, fitted to a resample."""
        course: dict[str, Any] = {"start": start, "bounds": bounds, "risk": risk, "path": path}
        return replace(self, stop=Stop(), reduction=None, notes=(), **course)

    def replicate_to_dict(self) -> dict[str, Any]:
        return course_to_dict(self) | {"path": self.path.to_dict()}

    def replicates_from_dicts(self, saved: list[Any]) -> list[AdditiveRecord]:
        """This fit's replicates, from what their `replicate_to_dict` gave."""
        widths, records = _widths(self.spec), []
        for each in saved:
            course = course_fields(each, len(self.start))
            path = _path(each, course["risk"], self.spec, widths)
            records.append(self.replicate(**course, path=path))
        return records

    def _pairs(self) -> list[tuple[int, int]]:
        return list(zip(self.path.parameter.tolist(), self.path.term.tolist(), strict=True))

    def _report(self, parameter: int, term: int) -> tuple[float, list[str], Floats]:
        return self.spec.terms[term].report(self.coefficients[parameter, term])


def _widths(spec: ModelSpec) -> Ints:
    return np.array([term.n_coefficients for term in spec.terms], dtype=np.int64)


def _path(saved: Any, risk: Floats, spec: ModelSpec, widths: Ints) -> Path:
    return Path.from_dict(saved_value(saved, "path", dict), risk, spec.parameters, widths)
