"""Many splits (Meinshausen, Meier and Bühlmann 2009): one half chooses terms, the other tests."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._arrays import Floats
from distboost._util.arguments import checked_seed, whole_number
from distboost._util.messages import warn
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Tick
from distboost.fit.joint.engine import JointFit
from distboost.fit.joint.problem import JointProblem
from distboost.fit.training import TrainingData
from distboost.inference.coefficients import coefficient_table
from distboost.inference.rivals import Rivals
from distboost.inference.wald import term_table
from distboost.records import Pair
from distboost.records.covariance import CovarianceSettings
from distboost.records.joint import JointSettings
from distboost.selection.screening import refuse_screened
from distboost.selection.stability import kept_pairs, open_pairs
from distboost.selection.units import drawn_units, independent_groups

_MOST_SPLITS = 2000
#: Each half needs some units to test on.
_LEAST_UNITS = 10
#: The kinds of term that only add to the noise of the others.
UNTESTED = ("random", "ridge")


@dataclass(frozen=True)
class Test:
    """Of one chosen term on the other half. The estimate is only for a single coefficient."""

    pvalue: float
    estimate: float
    se: float
    df: float


#: The tests of one split.
Split = dict[Pair, Test]


def run_splits(data: TrainingData, n: Any, seed: Any, job: Job) -> tuple[list[Split], str]:
    """With the name of what was split."""
    n, seed = whole_number("n", n, least=1, most=_MOST_SPLITS), checked_seed(seed)
    refuse_screened(data.rows, "Splitting")
    if not open_pairs(data.spec):
        raise ValueError("No term is open to selection, so the p-values of fit() are valid.")
    rows = replace(data.rows, spec=data.spec.for_joint_fit, groups=independent_groups(data.rows))
    data, engine = TrainingData(data.family, rows.spec, rows), JointFit(JointSettings())
    problem = engine.problem(data, data.spec.candidates)
    units = drawn_units(problem, rows)
    units.require(_LEAST_UNITS, "splitting")
    shared = data, problem, units, Rivals(data)
    with Resampler(shared, "Splitting", "split", job, n) as resampler:
        outcomes = resampler.attempt(partial(_split, seed), range(n), engine.seconds(problem))
    if errors := [outcome for outcome in outcomes if isinstance(outcome, Exception)]:
        message = f"{len(errors):,} of {n:,} splits could not be fitted. The first: {errors[0]}"
        if len(errors) == n:
            raise ValueError(message) from errors[0]
        warn(f"{message} They count as p = 1.", ConvergenceWarning)
    splits = [{} if isinstance(outcome, Exception) else outcome for outcome in outcomes]
    return splits, "rows" if rows.groups is None else "groups"


def adjusted_pvalue(splits: list[Split], pair: Pair) -> float:
    """Twice the median of the splits' Bonferroni p-values, with one where it was not tested.

    A lower quantile would let the few halves decide that took a term for its correlated neighbour.
    """
    own = [len(split) * split[pair].pvalue if pair in split else 1.0 for split in splits]
    return min(2 * _median(np.nan_to_num(own, nan=1.0)), 1.0)


def interval(splits: list[Split], pair: Pair, alpha: float) -> tuple[float, float]:
    """The values that `adjusted_pvalue` would not reject, for a term with one coefficient."""
    ends = np.full((2, len(splits)), np.inf)
    for i, split in enumerate(splits):
        if (test := split.get(pair)) and np.isfinite(test.se):
            margin = test.se * stats.t.isf(alpha / len(split) / 4, test.df)
            ends[:, i] = margin - test.estimate, margin + test.estimate
    return -_median(ends[0]), _median(ends[1])


def _median(values: Floats) -> float:
    """The least value that more than half of them do not exceed."""
    return float(np.sort(values)[len(values) // 2])


def _split(
    seed: int,
    shared: tuple[TrainingData, JointProblem, Any, Rivals],
    number: int,
    threads: int,
    tick: Tick,
) -> Split:
    data, problem, units, rivals = shared
    first, second = (units.half(seed, number // 2, (number + side) % 2) for side in (0, 1))
    fitted = JointFit(JointSettings()).estimate(problem.resampled(first), threads, tick)
    chosen, fitted_beside = rivals.passed_on(fitted)
    spec, kept = data.spec, kept_pairs(data.spec)
    random = {(k, j) for k, j in open_pairs(spec) if spec.terms[j].kind in UNTESTED}
    if not (tested := chosen - kept - random):
        return {}
    # The chosen terms may be wrong or too few, so the errors are robust.
    cov_type = "HC3" if data.rows.groups is None else "cluster"
    engine = JointFit(JointSettings(select=False, covariance=CovarianceSettings(cov_type)))
    has_random = {(k, j) for k, j in random if k == 0}
    half = _half(data, second, {*fitted_beside, *kept, *has_random}, problem)
    record = engine.quiet_fit(half, problem.unit_weight, threads, tick)
    pvalues, table = term_table(record).pvalue, coefficient_table(record)
    tests = {}
    for k, j in tested:
        parameter, term = spec.parameters[k], spec.terms[j]
        own = table[(table.parameter == parameter) & (table.term == term.label)]
        is_single = len(own) == 1 and own.status.iloc[0] == "kept"
        single = own[["coef", "se", "df"]].iloc[0] if is_single else [np.nan] * 3
        tests[k, j] = Test(pvalues.get(f"{parameter}-{term.label}", np.nan), *single)
    return tests


def _half(data: TrainingData, counts: Any, pairs: set[Pair], problem: JointProblem) -> TrainingData:
    """The model of only these pairs, on the drawn rows."""
    spec, drawn = data.spec, np.flatnonzero(counts)
    place = {j: i for i, j in enumerate(sorted({j for _, j in pairs}))}
    terms_of = {
        name: tuple(place[j] for j in spec.terms_of[name] if (k, j) in pairs)
        for k, name in enumerate(spec.parameters)
    }
    # A predictor that has lost its terms needs its constant.
    intercept = {name: own or not terms_of[name] for name, own in spec.intercept.items()}
    terms = tuple(spec.terms[j] for j in place)
    spec = replace(
        spec, terms=terms, terms_of=terms_of, intercept=intercept, kept=((),) * len(terms_of)
    )
    rows = data.rows.take(drawn)
    weights = rows.weights * counts[drawn]
    half = replace(
        data.rows, frame=rows.frame, response=rows.response, offsets=rows.offsets, spec=spec,
        weights=weights if problem.unit_weight else weights.round(), groups=rows.groups,
    )  # fmt: skip
    data.family.check_response(half.response, half.weights, spec.response_names)
    return TrainingData(data.family, spec, half)
