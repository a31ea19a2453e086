"""The methods of a result that show how the covariates act."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from distboost.data import frame_from_exog
from distboost.diagnostics import effects
from distboost.results.record import FitRecord


class EffectMethods:
    """Each table has a plot that takes the same arguments. None needs the training rows."""

    record: Any

    def effect(
        self,
        term: str,
        parameter: str | Sequence[str] | None = None,
        data: Any = None,
        *,
        at: Mapping[str, Any] | None = None,
        points: int = 100,
        bootstrap: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """What a term adds to a parameter's predictor, on the link scale.

        For trees it is the change in the predictor as one feature moves from its typical value,
        with the others held at theirs.

        Parameters
        ----------
        term : str
            A term's label, or a column's name for the sum of the terms in that column alone.
        parameter : str or list of str, optional
            By default, each parameter whose formula has the term.
        data : frame, optional
            Rows at which to take the effect. By default a grid over the training range.
        at : dict, optional
            A value or several for some of the term's columns, in place of their grid.
        points : int
            The size of the grid along each number column.
        bootstrap : optional
            What `bootstrap` returned. It adds pointwise 1 - ``alpha`` bands of the shrunken
            estimate, which are neither confidence intervals nor prediction intervals.

        Returns
        -------
        DataFrame
            The term's columns, ``parameter``, ``effect``, and perhaps ``lower`` and ``upper``.
        """
        rows = None if data is None else frame_from_exog(data)
        return effects.term_effect(
            self.record, term, parameter, rows,
            at=at, points=points, replicates=self._replicates(bootstrap), alpha=alpha,
        )  # fmt: skip

    def _replicates(self, bootstrap: Any) -> Sequence[FitRecord]:
        if bootstrap is None:
            return ()
        if not hasattr(bootstrap, "records"):
            raise TypeError(f"bootstrap must be what result.bootstrap() returns, not {bootstrap!r}")
        own, other = self.record.spec, bootstrap.records[0].spec
        if own is not other and own.to_dict() != other.to_dict():
            raise ValueError("This bootstrap comes from another model.")
        return bootstrap.records
