"""The rows that stand behind each line of a plot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from distboost._arrays import Floats, Ints
from distboost._util.arguments import checked_count
from distboost._util.messages import quoted
from distboost.data import Frame
from distboost.diagnostics.grid import Covariates, product
from distboost.diagnostics.groups import split_rows
from distboost.formula import ModelSpec

NO_USABLE_ROW = "No row of over can be used: each has a missing value or a weight of zero."


@dataclass(frozen=True, eq=False)
class Scenario:
    #: The value of ``by``, if there is one.
    group: Any
    rows: Frame
    weights: Floats


@dataclass(frozen=True, eq=False)
class Conditioning:
    """How the columns that are not on a plot's axes are treated.

    They are held at their values in ``at``, and otherwise at typical values or at those of up to
    ``max_rows`` of the rows ``over``, for each group of ``by``.
    """

    by: str | None = None
    at: Any = None
    over: Frame | None = None
    max_rows: int | None = 500
    seed: Any = 0

    def scenarios(self, spec: ModelSpec, free: Sequence[str]) -> list[Scenario]:
        """One for each group. The ``free`` columns are left for the caller to set."""
        covariates, by = Covariates(spec, self.at), self.by
        if by in free:
            raise ValueError(f"{quoted(by)} is on an axis, so it cannot also be by.")
        if self.over is not None and by is not None and by not in covariates.given:
            groups = split_rows(self.over, by).items()
            found = [self._sample(spec, self.over, group, rows) for group, rows in groups]
        else:
            found = self._shared_rows(spec, covariates)
        return [
            Scenario(each.group, covariates.hold(each.rows, [*free, by]), each.weights)
            for each in found
            if len(each.rows)
        ]

    def _shared_rows(self, spec: ModelSpec, covariates: Covariates) -> list[Scenario]:
        """The same rows for every group, with ``by`` set to each of its values."""
        base = Scenario(None, covariates.typical_row(), np.ones(1))
        if self.over is not None:
            base = self._sample(spec, self.over, None, np.arange(len(self.over)))
        if self.by is None:
            return [base]
        if self.by not in covariates:
            raise ValueError(
                f"The model does not read {quoted(self.by)}. To group by it, pass rows that have "
                "it as over."
            )
        values = covariates.landmarks(self.by)
        return [
            Scenario(value, covariates.cross(product([values[i : i + 1]]), base.rows), base.weights)
            for i, value in enumerate(values)
        ]

    def _sample(self, spec: ModelSpec, frame: Frame, group: Any, rows: Ints) -> Scenario:
        weights = spec.weights(frame.take(rows))
        kept = np.flatnonzero(weights > 0)
        most = len(kept) if self.max_rows is None else checked_count("max_rows", self.max_rows)
        if len(kept) > most:
            kept = np.sort(np.random.default_rng(self.seed).choice(kept, most, False))
        return Scenario(group, frame.take(rows[kept]), weights[kept])
