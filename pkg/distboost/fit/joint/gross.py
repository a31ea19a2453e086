"""The rows that a joint fit misses grossly, by the rule of `fit.outliers`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from distboost._arrays import Floats
from distboost._util.sums import Most
from distboost.data import Numbers
from distboost.data.tallies import Tally
from distboost.families import Family
from distboost.fit.joint.fitted import FittedPart
from distboost.fit.joint.parts import NO_KEYS, Keys, Part
from distboost.fit.joint.problem import JointProblem
from distboost.fit.outliers import (
    MARGIN,
    MASKED_MARGIN,
    Codes,
    Deficits,
    bulk_of,
    cell_counts,
    cell_edges,
    is_crowded,
    unit_shifts,
    unit_spreads,
    varies,
)
from distboost.fit.start import Start
from distboost.formula.outliers import MOST_UNTIED

#: Of the rows' log-likelihoods, whose deciles are needed only roughly.
_BINS = 2048


class Run(Protocol):
    @property
    def problem(self) -> JointProblem: ...

    @property
    def start(self) -> Start: ...

    def total(self, work: Callable[[FittedPart], Any]) -> Any: ...


def suspects(fitted: Run) -> Keys:
    """Those that are worth a fit without them."""
    problem, part = fitted.problem, fitted.problem.part
    extreme = _extreme(fitted, part.keys[:0], MASKED_MARGIN)
    may_be_signal = True
    if codes := Codes.of(problem.family, part.response, part.weights):
        coded = np.concatenate(problem.total(partial(_coded, codes)))
        may_be_signal = not codes.are_usual(part.response[part.weights > 0])
        extreme = np.append(extreme[~np.isin(extreme, coded) & may_be_signal], coded)
    if not len(extreme):
        return extreme
    lowest, highest = problem.total(partial(_range_without, extreme))
    if not varies(np.array([-lowest.value, highest.value]), problem.family.n_responses):
        return extreme[:0]
    if len(extreme) == 1 or not may_be_signal:
        return extreme
    edges = [cell_edges(*own) for own in part.covariates(np.flatnonzero(part.weights > 0))]
    counts = problem.total(partial(_cell_counts, edges, extreme))
    return extreme[:0] if is_crowded(counts, len(problem.learners)) else extreme


def gross_among(trial: Run, withheld: Keys, whole: JointProblem) -> Keys:
    """Those of the rows that were ``withheld`` from the trial which it misses grossly.

    Many rows with a code are also judged together. A heavy tail or a binary response limits what
    each can lose, and a weak line is flattened by them long before it misses one grossly.
    """
    groups, part = [whole.far_keys] * whole.has_codes, whole.part
    if codes := Codes.of(whole.family, part.response, part.weights):
        groups.append(np.concatenate(whole.total(partial(_coded, codes))))
    is_gross = np.isin(withheld, _gross_alone(trial, withheld))
    for is_own in (np.isin(withheld, own) for own in groups):
        if is_own.sum() > MOST_UNTIED and _are_missed(trial, withheld[is_own]):
            is_gross |= is_own
    return withheld[is_gross]


def _are_missed(trial: Run, keys: Keys) -> bool:
    """Whether on average they lie further below the median than the deciles are apart."""
    judge = _Judge.of(trial.problem, keys)
    low, median, high = trial.total(judge.tally).quantiles(np.array([0.1, 0.5, 0.9]))
    return trial.total(partial(judge.shortfall, median - (high - low))) > MARGIN


def _gross_alone(trial: Run, withheld: Keys) -> Keys:
    gross, problem = withheld[np.isin(withheld, _extreme(trial, withheld, MARGIN))], trial.problem
    if not (len(gross) and problem.family.has_moving_end):
        return gross
    # The first stage has a light tail, and extremes are recorded for how heavy theirs may be.
    spreads = unit_spreads(problem.family, problem.response, problem.weights)
    values = partial(_final_values, problem.family, trial.start.bounds, spreads)
    floor = trial.total(partial(_tally_of_used, values)).quantiles(np.array([0.5]))[0] - MARGIN
    return gross[np.isin(gross, np.concatenate(trial.total(partial(_below, values, floor))))]


@dataclass(frozen=True, eq=False)
class _Judge:
    """By the locations alone, as a varying scale could cover for an outlier."""

    family: Family
    spreads: list[float]
    #: These rows are judged too, though they have no weight.
    withheld: Keys

    @classmethod
    def of(cls, problem: JointProblem, withheld: Keys) -> _Judge:
        family, part = problem.family, problem.part
        among = (part.weights > 0) | part.among(withheld)
        return cls(family, unit_spreads(family, part.response, among.astype(float)), withheld)

    def values(self, fitted: FittedPart) -> tuple[Floats, Keys]:
        rows = fitted.rows
        among = (rows.weights > 0) | rows.among(self.withheld)
        values = fitted.first_stage + unit_shifts(self.family, rows.response, spreads=self.spreads)
        return np.fmax(values[among], -1e300), rows.keys[among]

    def tally(self, fitted: FittedPart) -> Tally:
        """Without the withheld rows, which may be so many that they would pass for the bulk."""
        return Tally.of(Numbers(replace(self, withheld=NO_KEYS).values(fitted)[0]), _BINS)

    def deficits(self, median: float, fitted: FittedPart) -> Deficits:
        return Deficits.of(median - self.values(fitted)[0])

    def shortfall(self, bar: float, fitted: FittedPart) -> float:
        values, keys = self.values(fitted)
        return float((bar - values[np.isin(keys, self.withheld)]).sum())

    def beyond(self, median: float, least: float, fitted: FittedPart) -> list[Keys]:
        values, keys = self.values(fitted)
        return [keys[median - values >= least]]


def _extreme(fitted: Run, withheld: Keys, margin: float) -> Keys:
    judge, part = _Judge.of(fitted.problem, withheld), fitted.problem.part
    tally = fitted.total(judge.tally)
    is_few, deciles = tally.count <= _BINS, tally.quantiles(np.linspace(0, 1, 11))
    floor, median = bulk_of(tally.floats.repeat(tally.counts) if is_few else deciles, margin)
    if tally.floats[0] > floor and not len(withheld):
        return part.keys[:0]
    least = fitted.total(partial(judge.deficits, median)).least_gross(median - floor)
    return np.concatenate(fitted.total(partial(judge.beyond, median, least)))


def _coded(codes: Codes, part: Part) -> list[Keys]:
    return [part.keys[codes.rows(part.response) & (part.weights > 0)]]


def _range_without(keys: Keys, part: Part) -> tuple[Most, Most]:
    return part.without(keys).response_range()


def _tally_of_used(values: Any, fitted: FittedPart) -> Tally:
    return Tally.of(Numbers(values(fitted)[fitted.rows.weights > 0]), _BINS)


def _cell_counts(edges: list[Floats | None], extreme: Keys, part: Part) -> tuple[Any, ...]:
    used = np.flatnonzero(part.weights > 0)
    is_extreme = part.among(extreme)[used]
    return tuple(
        cell_counts(values, own, is_extreme)
        for (values, _), own in zip(part.covariates(used), edges, strict=True)
    )


def _final_values(family: Family, bounds: Floats, spreads: list[float], fit: FittedPart) -> Floats:
    values = family.likelihood(bounds).log_likelihood(fit.rows.response, fit.eta)
    return values + unit_shifts(family, fit.rows.response, spreads=spreads)


def _below(values: Any, floor: float, fitted: FittedPart) -> list[Keys]:
    return [fitted.rows.keys[values(fitted) < floor]]
