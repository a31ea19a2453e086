"""Stability selection: keep the terms that are among the first q in most halves of the data."""

from __future__ import annotations

import textwrap
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._runtime import Progress, whole_number
from distboost.boosting.problem import Candidates, Problem
from distboost.boosting.run import Tick, advance, begin, check_progress
from distboost.boosting.settings import Settings
from distboost.diagnostics.arguments import checked_names
from distboost.results.record import Reduction
from distboost.selection.cross_validation import furthest_stop
from distboost.selection.deselection import gains_of
from distboost.selection.error_bounds import ASSUMPTIONS, Control, ErrorBound
from distboost.selection.folds import DEFAULT_FOLDS, is_own_cv
from distboost.selection.resampling import Resampler, seconds_in_threads
from distboost.selection.units import Units, resample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Pair = tuple[int, int]

_MOST_SUBSAMPLES = 2000
#: The frequencies that printing shows beyond the stable ones.
_RUNNERS_UP = 5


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
        if sampling not in ("pairs", "halves"):
            raise ValueError(f'sampling must be "pairs" or "halves", not {sampling!r}')
        paired = sampling == "pairs"
        if assumption is None:
            assumption = "unimodal" if paired else "none"
        if assumption not in ASSUMPTIONS:
            raise ValueError(
                f'assumption must be "none", "unimodal" or "r-concave", not {assumption!r}'
            )
        if assumption != "none" and not paired:
            raise ValueError(f'The {assumption} bound holds only for sampling="pairs".')
        n = whole_number("n", n, least=4, most=_MOST_SUBSAMPLES)
        if paired and n % 2:
            raise ValueError(f"Subsamples come in complementary pairs, so n must be even, not {n}.")
        return cls(
            n, sampling, assumption, ErrorBound(p, n // 2, assumption).solve(q, cutoff, pfer)
        )


class StabilitySelection:
    """How often each term was chosen, and which are stable. Print it for a summary.

    Attributes
    ----------
    q : int
        The (parameter, term) pairs that each subsample chose.
    p : int
        The pairs that it chose from.
    cutoff : float
        The least frequency of a stable term.
    pfer : float
        The bound on the expected number of false selections; at most what was asked for.
    n, sampling, assumption
        As passed to ``stability_selection``.
    """

    def __init__(self, model: Any, settings: Settings, plan: Plan, counts: Counter[Pair]) -> None:
        self._model, self._settings, self._counts = model, settings, counts
        self._offered = tuple(model.spec.terms_of[name] for name in model.family.parameters)
        self.n, self.sampling, self.assumption = plan.n, plan.sampling, plan.assumption
        self.q, self.cutoff, self.pfer = plan.control.q, plan.control.cutoff, plan.control.pfer
        self.p = sum(map(len, self._offered))

    def __repr__(self) -> str:
        shown = self.frequencies.head(sum(map(len, self._stable())) + _RUNNERS_UP)
        return f"{textwrap.fill(self._describe(), 88)}\n{shown.to_string(index=False)}"

    @property
    def frequencies(self) -> pd.DataFrame:
        """Each ``parameter`` and ``term`` by falling ``frequency``, and if it is ``stable``."""
        parameters, terms = self._model.family.parameters, self._model.spec.terms
        rows = [
            (parameters[k], terms[j].label, self._counts[k, j] / self.n, self._is_stable(k, j))
            for k, own in enumerate(self._offered)
            for j in own
        ]
        table = pd.DataFrame(rows, columns=["parameter", "term", "frequency", "stable"])
        return table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)

    @property
    def selected(self) -> dict[str, list[str]]:
        """The stable terms of each parameter."""
        return {
            name: [self._model.spec.terms[j].label for j in own]
            for name, own in zip(self._model.family.parameters, self._stable(), strict=True)
        }

    def plot(
        self, parameter: str | Sequence[str] | None = None, *, top: int = 15, ax: Any = None
    ) -> Figure:
        """Plot each parameter's ``top`` frequencies against the cutoff."""
        from distboost.plots.selection import plot_stability

        parameters = checked_names(parameter, self._model.family.parameters, "parameter")
        return plot_stability(self.frequencies, self.cutoff, parameters, top, ax)

    def refit(
        self,
        mstop: Any = None,
        *,
        cv: Any = DEFAULT_FOLDS,
        validation: Any = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> Any:
        """Boost the stable terms on all rows, with the same step rule, and return the result.

        The arguments are those of ``fit``, so by default the stop is chosen by cross-validation.
        """
        return self._model.tune_and_boost(
            self._settings, mstop, cv, validation, seed, threads, progress,
            traced=is_own_cv(cv, validation), candidates=self._stable(),
            reduction=Reduction(self._describe()),
        )  # fmt: skip

    def _is_stable(self, parameter: int, term: int) -> bool:
        return self._counts[parameter, term] >= self.cutoff * self.n - 1e-9

    def _stable(self) -> Candidates:
        return tuple(
            tuple(j for j in own if self._is_stable(k, j)) for k, own in enumerate(self._offered)
        )

    def _describe(self) -> str:
        return (
            f"Stability selection kept {sum(map(len, self._stable())):,} of {self.p:,} terms: "
            f"those among the first {self.q:,} in at least {self.cutoff:.1%} of {self.n:,} "
            f"subsamples. At most {self.pfer:.3g} are expected to be false (assumption: "
            f"{self.assumption})."
        )


def count_choices(
    problem: Problem,
    units: Units,
    settings: Settings,
    plan: Plan,
    seed: int,
    threads: int | None,
    progress: Progress,
) -> Counter[Pair]:
    """In how many subsamples each (parameter, term) was among the first q."""
    seed = whole_number("seed", seed, least=0)
    units.require(4, "stability selection")
    q = plan.control.q
    halves = [divmod(i, 2) if plan.sampling == "pairs" else (i, 0) for i in range(plan.n)]
    task = partial(_first_terms, settings, q, seed)
    seconds = seconds_in_threads(problem, round(10 * q / settings.nu))
    title = "Stability selection"
    with Resampler((problem, units), title, "subsample", threads, progress, plan.n) as resampler:
        chosen = resampler.map(task, halves, seconds)
    if short := [len(pairs) for pairs in chosen if len(pairs) < q]:
        warnings.warn(
            f"{len(short)} of {plan.n} subsamples ended with fewer than q = {q} terms, as few as "
            f"{min(short)}: boosting converged or reached its limit. The error bound holds, but "
            "terms may be missed. Lower q, or use the default step.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return Counter(pair for pairs in chosen for pair in pairs)


def _first_terms(
    settings: Settings,
    q: int,
    seed: int,
    shared: tuple[Problem, Units],
    half: tuple[int, int],
    threads: int,
    tick: Tick,
) -> list[Pair]:
    problem = resample(shared[0], shared[1].half(seed, *half))
    turns = settings.turns(furthest_stop(settings), problem.family.parameters)
    run = begin(problem, settings, threads, tick)
    run = advance(problem, settings, run, turns, threads, tick, distinct_terms=q)
    check_progress(problem, settings, run)
    return [pair for pair in gains_of(run) if pair[1] >= 0]
