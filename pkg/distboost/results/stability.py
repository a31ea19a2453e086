"""The outcome of stability selection."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from distboost._util.arguments import checked_names
from distboost._util.runtime import Job, Progress
from distboost.data.folds import DEFAULT_FOLDS
from distboost.fit.engine import AdditiveEngine
from distboost.fit.holdout import Holdout
from distboost.plots.canvas import Figure
from distboost.plots.selection import plot_stability
from distboost.records import Pair, Reduction
from distboost.records.base import filtered, term_labels
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.selection.stability import Plan

#: The frequencies that printing shows beyond the stable ones.
_RUNNERS_UP = 5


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

    def __init__(
        self, model: Any, engine: AdditiveEngine[Any], plan: Plan, counts: Counter[Pair]
    ) -> None:
        self._model, self._data, self._engine, self._counts = model, model._data, engine, counts
        self.n, self.sampling, self.assumption = plan.n, plan.sampling, plan.assumption
        self.q, self.cutoff, self.pfer = plan.control.q, plan.control.cutoff, plan.control.pfer
        self.p = sum(map(len, self._data.spec.candidates))
        self._pairs = {
            pair for pair, count in counts.items() if count >= self.cutoff * self.n - 1e-9
        }
        self._stable = filtered(self._data.spec.candidates, self._pairs)

    def __repr__(self) -> str:
        shown = self.frequencies.head(len(self._pairs) + _RUNNERS_UP)
        return f"{textwrap.fill(self._describe(), 88)}\n{shown.to_string(index=False)}"

    @property
    def frequencies(self) -> pd.DataFrame:
        """Each ``parameter`` and ``term`` by falling ``frequency``, and if it is ``stable``."""
        parameters, terms = self._data.spec.parameters, self._data.spec.terms
        rows = [
            (parameters[k], terms[j].label, self._counts[k, j] / self.n, (k, j) in self._pairs)
            for k, own in enumerate(self._data.spec.candidates)
            for j in own
        ]
        table = pd.DataFrame(rows, columns=["parameter", "term", "frequency", "stable"])
        return table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)

    @property
    def selected(self) -> dict[str, list[str]]:
        """The stable terms of each parameter."""
        return term_labels(self._data.spec, self._stable)

    def plot(
        self, parameter: str | Sequence[str] | None = None, *, top: int = 15, ax: Any = None
    ) -> Figure:
        """Plot each parameter's ``top`` frequencies against the cutoff."""
        parameters = checked_names(parameter, self._data.spec.parameters, "parameter")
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
    ) -> BoostedGAMLSSResults:
        """Boost the stable terms on all rows, with the same step rule, and return the result.

        The arguments are those of ``fit``, so by default the stop is chosen by cross-validation.
        """
        holdout, job = Holdout.checked(cv, validation, seed), Job(threads, progress)
        record = self._engine.for_given_terms(mstop).fit(
            self._data, self._stable, mstop, holdout, job
        )
        record = replace(record, reduction=Reduction(self._describe()))
        return BoostedGAMLSSResults(self._model, record, self._data)

    def _describe(self) -> str:
        return (
            f"Stability selection kept {len(self._pairs):,} of {self.p:,} terms: "
            f"those among the first {self.q:,} in at least {self.cutoff:.1%} of {self.n:,} "
            f"subsamples. At most {self.pfer:.3g} are expected to be false (assumption: "
            f"{self.assumption})."
        )
