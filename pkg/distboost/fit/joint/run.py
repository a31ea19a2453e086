"""One call of the core's joint fit, and its answer in terms of the formula."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Bools, Floats
from distboost._util.runtime import Tick
from distboost._util.sums import Most
from distboost.families import Family
from distboost.families.constraints import constrained_bounds
from distboost.fit.joint.attribution import attribute
from distboost.fit.joint.calls import Core
from distboost.fit.joint.fitted import FittedPart, HeldFit
from distboost.fit.joint.gross import gross_among, suspects
from distboost.fit.joint.group_weights import with_group_weights
from distboost.fit.joint.held_out import held_out_risks
from distboost.fit.joint.parts import Keys, Part
from distboost.fit.joint.plan import plan_of
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.symmetric import (
    against_first_class,
    has_classes_alike,
    shared_terms,
    with_first_class,
)
from distboost.fit.joint.wide import WideRidges
from distboost.fit.outliers import MOST_REFITS
from distboost.fit.start import Start, best_side, find_start, held_out_floor
from distboost.records import CONSTANT, Gains, Pair
from distboost.records.joint import JointSettings, Solution, Tie

#: Of the constant model, in log-likelihood a row.
_PRECISION = 1e-12


@dataclass(frozen=True, eq=False)
class Run:
    #: Gross outliers have weight zero here.
    problem: JointProblem
    start: Start
    #: The core's candidates, and its answer.
    pairs: list[Pair]
    out: dict[str, Any]
    #: The rows that were left out as gross outliers or, without selection, would have been.
    left_out: Keys
    threads: int

    @cached_property
    def outliers(self) -> Bools:
        """Those of the problem's own rows."""
        return self.problem.part.among(self.left_out)

    @cached_property
    def held(self) -> FittedPart:
        """Of a problem that has all its rows."""
        out = self.out
        return HeldFit(self.problem.part, out["eta"], out["first_stage"], out["averaged_scores"])

    def total(self, work: Callable[[Any], Any]) -> Any:
        """The sum of what ``work`` makes of each `FittedPart` of all the rows."""
        if (parts := self.problem.parts) is None:
            return work(self.held)
        return parts.store.total(partial(self.out["ending"].on, work))

    @property
    def unit(self) -> float:
        return self.problem.unit_weight or 1.0

    @cached_property
    def order(self) -> list[Pair]:
        """The terms as they entered, each after the lower ones that it brought. Trees are last."""
        members = self.problem.members
        order: dict[Pair, None] = {}
        times = {p: (p[1] in self.problem.trees, own[4]) for p, own in self._all.items()}
        for pair in sorted(times, key=times.__getitem__):
            lower = (j for j in members[pair].removed if j != CONSTANT)
            order |= dict.fromkeys([*((pair[0], j) for j in lower), pair])
        return list(order)

    @cached_property
    def solution(self) -> Solution:
        values = self.to_terms @ self.values
        count = len(self.start.constants)
        parameter, term = np.array(self.order, np.int32).reshape(-1, 2).T
        if wide := self.out["wide"]:
            ends = np.cumsum([count, *(self.problem.members[p].n_coefficients for p in self.order)])
            constants, *pieces, _ = np.split(values, ends)
            each = zip(self.order, pieces, strict=True)
            values = np.concatenate([constants, *(wide[p][0] if p in wide else b for p, b in each)])
        edf, precision = self._column(1, 0.0), self._column(3, np.inf)
        ties = tuple(
            Tie(np.array([self.order.index(self.pairs[i]) for i in candidates], np.int32), matrix)
            for candidates, matrix in self.out["ties"]
        )
        own = values[:count], parameter, term, values[count:], edf, precision
        return Solution(*own, self.out["converged"], ties)

    @cached_property
    def risk(self) -> Floats:
        """At the start, and after each term's share of the reduction."""
        end = self.unit * self.out["risk"]
        signals = self.unit * self._column(2, 0.0)
        core, start = Core(self.problem, self.threads, None), self.start
        risk_with = partial(core.risk_with, self.out, start.constants, start.bounds)
        gains = attribute(self.problem, start, risk_with, end, self.solution.parameter, signals)
        return end + np.append(np.cumsum(gains[::-1])[::-1], 0.0)

    @property
    def total_reduction(self) -> float:
        return float(self.risk[0] - self.risk[-1])

    def contributions(self) -> Gains:
        return dict(zip(self.order, (-np.diff(self.risk)).tolist(), strict=True))

    @property
    def held_out_risk(self) -> Floats:
        """Of the start and of the finished fit."""
        problem = self.problem
        designs = [problem.members[pair].design for pair in self.order]
        entries = (i for i, design in enumerate(designs) if problem.priors[design].random)
        random = [
            (self.order[a][0], self.order[b][0], designs[a], covariance)
            for (a, b), covariance in self.solution.covariances(entries).items()
        ]
        risks = self.total(held_out_risks(problem, self.start, random))
        return np.where(np.isfinite(risks), risks, np.inf)

    def replicate_fields(self) -> dict[str, Any]:
        start = self.start
        return {
            "start": start.constants, "bounds": start.bounds, "risk": self.risk,
            "solution": self.solution, "trees": self.problem.grown,
        }  # fmt: skip

    @property
    def coefficients(self) -> dict[Pair, Floats]:
        """The core's, of each term that is in."""
        return {pair: own[0] for pair, own in self._effects.items()}

    def ranking(self) -> list[Pair]:
        """All candidates by their evidence: those in the model, then those that came closest."""
        pairs, wide = [*self.pairs, *self.out["wide_evidence"]], self.out["wide_evidence"].values()
        order = np.argsort(-np.append(self.out["evidence"], list(wide)), kind="stable")
        return sorted((pairs[i] for i in order), key=lambda pair: pair not in self._all)

    @cached_property
    def _effects(self) -> dict[Pair, tuple[Any, ...]]:
        """Coefficients, edf, signal, precision and time of entry, in the core's order."""
        return {self.pairs[effect[0]]: effect[1:] for effect in self.out["effects"]}

    @cached_property
    def _all(self) -> dict[Pair, tuple[Any, ...]]:
        return self._effects | self.out["wide"]

    def _column(self, place: int, absent: float) -> Floats:
        effects = self._all
        return np.array([effects[p][place] if p in effects else absent for p in self.order])

    @cached_property
    def values(self) -> Floats:
        """The core's coefficients."""
        return np.concatenate([self.out["constants"], *(own[0] for own in self._effects.values())])

    @cached_property
    def to_terms(self) -> sparse.csr_array:
        """The linear map from the core's coefficients to those of `linear_maps.vector`."""
        problem, count = self.problem, len(self.start.constants)
        sizes = [problem.members[pair].n_coefficients for pair in self.order]
        ends = dict(zip(self.order, (count + np.cumsum(sizes, dtype=int)).tolist(), strict=True))
        entries = [(np.arange(count), np.arange(count), np.ones(count))]
        first = count
        for (k, j), (values, *_) in self._effects.items():
            member, size = problem.members[k, j], len(values)
            own, columns = np.arange(-size, 0), np.arange(first, first + size)
            first += size
            if member.expansion is None:
                entries.append((ends[k, j] + own, columns, np.ones(size)))
            else:
                rows, used = np.nonzero(member.expansion)
                rows_here = ends[k, j] - len(member.expansion) + rows
                entries.append((rows_here, columns[used], member.expansion[rows, used]))
            for lower, multiplier in member.removed.items():
                rows = np.full(1, k) if lower == CONSTANT else ends[k, lower] + own
                entries.append((rows, columns, np.full(size, -multiplier)))
                if size > 1 and self._has_reference(k, lower):
                    # The first level's share goes to the constant.
                    shares = np.append(np.full(size, multiplier), -multiplier)
                    entries.append((np.append(rows, k), np.full(size + 1, columns[0]), shares))
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        return sparse.csr_array((values, (rows, columns)), (count + sum(sizes), first))

    def _has_reference(self, k: int, term: int) -> bool:
        problem = self.problem
        learner = problem.learners[problem.members[k, term].design]
        is_factor = getattr(learner, "values", None) is None
        return is_factor and term in problem.kept[k] and problem.intercepts[k]


def run(
    problem: JointProblem, settings: JointSettings, threads: int, tick: Tick, infers: bool = False
) -> Run:
    """Fit, and fit again without the rows that a fit to the others misses grossly."""

    def without(*rows: Keys) -> Run:
        keys = np.concatenate(rows)
        return _run_once(problem.without(keys), settings, threads, tick, infers, keys)

    far = problem.far_keys
    fitted = whole = without(far[:0])
    # A far covariate pulls its line to itself, so its row's residual shows nothing.
    far = far if settings.select else far[:0]
    for _ in range(MOST_REFITS):
        withheld = suspects(fitted)
        withheld, far = np.append(withheld, far[~np.isin(far, withheld)]), far[:0]
        if not len(withheld):
            break
        trial = without(fitted.left_out, withheld)
        if not len(gross := gross_among(trial, withheld, problem)):
            break
        fitted = trial if len(gross) == len(withheld) else without(fitted.left_out, gross)
    return fitted if settings.select else replace(whole, left_out=fitted.left_out)


def _run_once(
    problem: JointProblem,
    settings: JointSettings,
    threads: int,
    tick: Tick,
    infers: bool,
    left_out: Keys,
) -> Run:
    problem = with_group_weights(problem)
    family, core = problem.family, Core(problem, threads, tick)
    start = find_start(
        family, problem.response, problem.weights, problem.offsets,
        given=settings.start, threads=threads, progress=tick, precision=_PRECISION,
        on_all=None if problem.parts is None else core.constants,
    )  # fmt: skip
    if problem.parts is not None and family.has_moving_end:
        start = replace(start, floor=-problem.total(partial(_minus_floor, family, start)).value)
    offered = {(k, j) for k, own in enumerate(problem.candidates) for j in own}
    pairs = [pair for pair in problem.members if pair in offered]
    wide = WideRidges(problem, [pair for pair in pairs if problem.is_wide(pair)], threads)
    pairs = [pair for pair in pairs if not problem.is_wide(pair)]
    plan = plan_of(problem, settings, start, pairs) | {"infers": infers}

    def fit(own: Family, bounds: Floats, plan: dict[str, Any]) -> dict[str, Any]:
        symmetric = len(bounds) > len(problem.candidates)
        out = core.fit(own, bounds, plan | wide.plan(settings, pairs, symmetric))
        return out | wide.results(out, symmetric)

    if (terms := shared_terms(problem)) or (wide.shared and has_classes_alike(problem)):
        out = fit(*with_first_class(problem, plan, pairs, terms, start.bounds))
        if not out["n_shared"]:
            out = against_first_class(out, pairs, terms)
            return Run(problem, start, pairs, out, left_out, threads)
    is_plain = np.array(problem.intercepts) & ~problem.offsets.any(axis=0)
    rows = problem.response, problem.weights
    bounds, of_fit = constrained_bounds(family, start.bounds, *rows, is_plain)
    start = replace(start, bounds=bounds, constraints=of_fit[:, 5:] > 0)
    mirrors = family.mirrors(*rows, np.array(problem.intercepts)) if any(problem.candidates) else []
    _, out = best_side(
        lambda shift: fit(family, of_fit, _shifted(plan, shift)),
        _penalised_risk, np.zeros(len(bounds)), mirrors,
    )  # fmt: skip
    return Run(problem, start, pairs, out, left_out, threads)


def _shifted(plan: dict[str, Any], shift: Floats) -> dict[str, Any]:
    each = zip(plan["predictors"], shift.tolist(), strict=True)
    return plan | {"predictors": [(own[0] + by, *own[1:]) for own, by in each]}


def _penalised_risk(out: dict[str, Any]) -> float:
    """Half of AIC, since two fits may differ in their terms and ridges."""
    edf = [own[2] for own in out["effects"]] + [own[1] for own in out["wide"].values()]
    return float(out["risk"] + sum(edf))


def _minus_floor(family: Family, start: Start, part: Part) -> Most:
    rows = part.response, part.weights, part.offsets
    return Most(-held_out_floor(family, start.bounds, start.constants, *rows))
