"""What statsmodels' tools and notebooks ask of a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from distboost.results.summary import FitSummary, stop_text
from distboost.results.view import View


class StatsmodelsMethods(View):
    @property
    def default_model_infos(self) -> dict[str, Callable[[Any], str]]:
        """The lines that ``summary_col`` puts under the coefficients."""
        return {
            "Family": lambda result: result.family.name,
            "Observations": lambda result: f"{result.nobs:,}",
            "Stop (mstop)": lambda result: stop_text(result.mstop),
            "Converged": lambda result: "yes" if result.converged else "NO",
            "Log-likelihood": lambda result: f"{result.llf:.2f}",
        }

    def initialize(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refused: a result never changes."""
        raise TypeError("A result cannot be given another model or other coefficients; fit again.")

    def _repr_html_(self) -> str:
        return FitSummary(self._record).as_html()
