"""The outcome of stability selection."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from distboost._util.arguments import checked_names
from distboost._util.messages import count_of
from distboost._util.runtime import Job, Progress
from distboost.families.meanings import titles
from distboost.fit.engine import AdditiveEngine
from distboost.fit.holdout import Holdout
from distboost.fit.joint.engine import JointFit
from distboost.plots.canvas import Figure
from distboost.plots.selection import plot_stability
from distboost.records import Pair, Reduction
from distboost.records.base import filtered, term_labels
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.selection.stability import Plan, kept_pairs, open_pairs

#: The frequencies that printing shows beyond the stable ones.
_RUNNERS_UP = 5


class StabilitySelection:
    """How often each term was chosen, and which are stable. Print it for a summary.

    Attributes
    ----------
    q : int
        The (parameter, term) pairs that each subsample chose.
    p : int
        The pairs that it chose from. Terms in ``keep()`` are in every fit, and count in neither.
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
        spec = self._data.spec
        self._spec = spec.for_joint_fit if isinstance(engine, JointFit) else spec
        self.p = len(open_pairs(spec))
        self._pairs = {
            pair for pair, count in counts.items() if count >= self.cutoff * self.n - 1e-9
        }

    def __repr__(self) -> str:
        shown = self.frequencies.head(len(self._pairs) + _RUNNERS_UP)
        shown = shown.assign(parameter=shown["parameter"].map(self._titles()))
        return f"{textwrap.fill(self._describe(), 88)}\n{shown.to_string(index=False)}"

    @property
    def frequencies(self) -> pd.DataFrame:
        """Each ``parameter`` and ``term`` by falling ``frequency``, and if it is ``stable``."""
        parameters, terms = self._spec.parameters, self._spec.terms
        rows = [
            (parameters[k], terms[j].label, self._counts[k, j] / self.n, (k, j) in self._pairs)
            for k, j in open_pairs(self._spec)
        ]
        table = pd.DataFrame(rows, columns=["parameter", "term", "frequency", "stable"])
        return table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)

    @property
    def selected(self) -> dict[str, list[str]]:
        """The stable terms of each parameter."""
        return term_labels(self._spec, filtered(self._spec.candidates, self._pairs))

    def plot(
        self, parameter: str | Sequence[str] | None = None, *, top: int = 15, ax: Any = None
    ) -> Figure:
        """Plot each parameter's ``top`` frequencies against the cutoff.

        Parameters
        ----------
        parameter : str or list of str, optional
            By default, all.
        top : int
            How many terms to show.
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        parameters = checked_names(parameter, self._spec.parameters, "parameter")
        shown = {name: self._titles()[name] for name in parameters}
        return plot_stability(self.frequencies, self.cutoff, shown, top, ax)

    def refit(
        self,
        mstop: Any = None,
        *,
        cv: Any = None,
        validation: Any = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedGAMLSSResults:
        """Fit the stable terms and those in ``keep()`` on all rows, with the same step.

        A joint fit adds the lower terms of a stable product or power, and the confounders of kept
        terms.

        Parameters
        ----------
        mstop, cv, validation, seed, threads, progress
            As in ``BoostedGAMLSS.fit``, so ``mstop`` asks for small steps.

        Returns
        -------
        BoostedGAMLSSResults
        """
        holdout, job = Holdout.checked(cv, validation, seed), Job(threads, progress)
        if mstop is not None and kept_pairs(self._spec):
            raise ValueError("keep() needs the joint step, so leave out mstop.")
        engine, offered = self._engine.for_given_terms(mstop), self._spec.candidates
        stable = engine.problem(self._data, offered).restrict(filtered(offered, self._pairs))
        record = engine.fit(self._data, stable.candidates, mstop, holdout, job)
        record = replace(record, reduction=Reduction(self._describe()))
        return BoostedGAMLSSResults(self._model, record, self._data)

    def _titles(self) -> dict[str, str]:
        return titles(self._data.family, self._spec.response_names)

    def _describe(self) -> str:
        kept = len(kept_pairs(self._spec))
        outside = f" Every fit also had {count_of(kept, 'term')} in keep(), which the bound omits."
        return (
            f"Stability selection kept {len(self._pairs):,} of {self.p:,} terms: "
            f"those among the first {self.q:,} in at least {self.cutoff:.1%} of {self.n:,} "
            f"subsamples. At most {self.pfer:.3g} are expected to be false (assumption: "
            f"{self.assumption}).{outside if kept else ''}"
        )
