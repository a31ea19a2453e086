"""What gives a curve its limits: a bootstrap's replicates, or a joint fit's covariance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from distboost._arrays import Floats, Ints
from distboost._util.arguments import checked_share
from distboost.data import Frame
from distboost.diagnostics.quantities import Quantity
from distboost.records import FitRecord


class Limits(Protocol):
    """`inference.intervals.Intervals` describes these."""

    kind: str

    @property
    def is_given_selection(self) -> bool: ...

    def margins(self, weights: sparse.csr_array) -> Floats: ...

    def of_means(
        self,
        rows_of: Callable[[Ints], Frame],
        count: int,
        weights: Floats,
        quantities: Sequence[Quantity],
    ) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Bands:
    """At most one of ``replicates`` and ``limits`` is given."""

    alpha: float = 0.05
    replicates: Sequence[FitRecord] = ()
    limits: Limits | None = None

    @property
    def caption(self) -> str:
        level = f"{100 * (1 - self.alpha):g}%"
        if self.limits is None:
            return f"{level} bootstrap bands of the shrunken estimate"
        given = ", given the chosen terms" * self.limits.is_given_selection
        return f"{level} {self.limits.kind} confidence intervals{given}"


NO_BANDS = Bands()


def percentiles(replicates: Floats, alpha: float) -> dict[str, Floats]:
    """Pointwise limits from a row per replicate; nothing if there is none."""
    alpha = checked_share("alpha", alpha)
    if not len(replicates):
        return {}
    with np.errstate(invalid="ignore"):
        lower, upper = np.quantile(replicates, [alpha / 2, 1 - alpha / 2], axis=0)
    return {"lower": lower, "upper": upper}
