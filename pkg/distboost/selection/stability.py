"""Stability selection: keep the terms that are among the first q in most halves of the data."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._util.arguments import check_choice, checked_seed, whole_number
from distboost._util.messages import warn
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Tick
from distboost.fit.engine import AdditiveEngine
from distboost.fit.problem import Problem
from distboost.fit.training import TrainingData
from distboost.formula import ModelSpec
from distboost.records import Pair
from distboost.selection.error_bounds import ASSUMPTIONS, Control, ErrorBound
from distboost.selection.units import drawn_units

_MOST_SUBSAMPLES = 2000


@dataclass(frozen=True)
class Plan:
    n: int
    sampling: str
    assumption: str
    control: Control

    @classmethod
    def checked(
        cls, p: int, *, q: Any, cutoff: Any, pfer: Any, assumption: Any, sampling: Any, n: Any
    ) -> Plan:
        check_choice("sampling", sampling, ("pairs", "halves"))
        paired = sampling == "pairs"
        if assumption is None:
            assumption = "unimodal" if paired else "none"
        check_choice("assumption", assumption, ASSUMPTIONS)
        if assumption != "none" and not paired:
            raise ValueError(f'The {assumption} bound holds only for sampling="pairs".')
        n = whole_number("n", n, least=4, most=_MOST_SUBSAMPLES)
        if paired and n % 2:
            raise ValueError(f"Subsamples come in complementary pairs, so n must be even, not {n}.")
        return cls(
            n, sampling, assumption, ErrorBound(p, n // 2, assumption).solve(q, cutoff, pfer)
        )


def kept_pairs(spec: ModelSpec) -> set[Pair]:
    """Those in ``keep()``. Every fit has them, so they count in neither q nor p."""
    return {(k, j) for k, own in enumerate(spec.kept) for j in own}


def open_pairs(spec: ModelSpec) -> list[Pair]:
    """The p pairs that a subsample chooses from."""
    kept = kept_pairs(spec)
    return [(k, j) for k, own in enumerate(spec.candidates) for j in own if (k, j) not in kept]


def count_choices(
    data: TrainingData, engine: AdditiveEngine[Any], plan: Plan, seed: int, job: Job
) -> Counter[Pair]:
    """In how many subsamples each (parameter, term) was among the first q."""
    problem = engine.problem(data, data.spec.candidates)
    units = drawn_units(problem, data.rows)
    units.require(4, "stability selection")
    q = plan.control.q
    halves = [divmod(i, 2) if plan.sampling == "pairs" else (i, 0) for i in range(plan.n)]
    task = partial(_first_terms, engine, q, kept_pairs(data.spec), checked_seed(seed))
    with Resampler((problem, units), "Stability selection", "subsample", job, plan.n) as resampler:
        chosen = resampler.map(task, halves, engine.seconds(problem, q))
    if short := [len(pairs) for pairs in chosen if len(pairs) < q]:
        warn(
            f"{len(short)} of {plan.n} subsamples ended with fewer than q = {q} terms, as few as "
            f"{min(short)}: boosting converged or reached its limit. The error bound holds, but "
            "terms may be missed. Lower q, or use the default step.",
            ConvergenceWarning,
        )
    return Counter(pair for pairs in chosen for pair in pairs)


def _first_terms(
    engine: AdditiveEngine[Any],
    q: int,
    kept: set[Pair],
    seed: int,
    shared: tuple[Problem, Any],
    half: tuple[int, int],
    threads: int,
    tick: Tick,
) -> list[Pair]:
    problem = shared[0].resampled(shared[1].half(seed, *half))
    first = engine.first_terms(problem, q + len(kept), threads, tick)
    return [pair for pair in first if pair not in kept][:q]
