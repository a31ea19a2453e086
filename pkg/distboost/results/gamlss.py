"""The result of `BoostedGAMLSS.fit`."""

from __future__ import annotations

from typing import Any

from distboost._runtime import Progress
from distboost.results.additive import AdditiveRecord
from distboost.results.base import BoostingResults
from distboost.results.diagnostics import CoefficientMethods
from distboost.selection.deselection import deselection


class BoostedGAMLSSResults(CoefficientMethods, BoostingResults[AdditiveRecord]):
    """An additive fit. `deselect` and `at` give new results and leave this one as it is."""

    def deselect(
        self,
        tau: float = 0.01,
        *,
        cumulative: bool = False,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedGAMLSSResults:
        """Drop the terms that did little, and boost again with the rest.

        The new fit has the same start, step rule and stop.

        Parameters
        ----------
        tau : float
            A term of a parameter stays if it lowered the risk by at least this share of the total
            reduction, ``risk[0] - risk[-1]``.
        cumulative : bool
            Drop the least useful terms only for as long as their sum stays within that threshold.
        """
        record = self.record
        kept, reduction = deselection(record, tau, cumulative=cumulative)
        return self.model.refit(
            record, candidates=kept, reduction=reduction, threads=threads, progress=progress
        )

    def at(
        self, mstop: Any, *, threads: int | None = None, progress: Progress = "auto"
    ) -> BoostedGAMLSSResults:
        """The same fit with another stop. A later stop needs the training rows."""
        record = self.record
        mstop = record.settings.checked_mstop(mstop, record.family.parameters)
        if earlier := record.until(mstop):
            return self.model.result_of(earlier)
        return self.model.refit(record, mstop=mstop, threads=threads, progress=progress)
