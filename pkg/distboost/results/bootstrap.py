"""Bootstrap bands: how much a shrunken estimate varies from sample to sample."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from distboost._util.files import File
from distboost.diagnostics.bands import percentiles
from distboost.io.disclosure import Columns
from distboost.io.records import save_record
from distboost.records import AdditiveRecord


class Bootstrap:
    """A fit, repeated on bootstrap samples.

    Its bands are those of a shrunken estimate. Boosting pulls effects towards zero, so the bands
    are not confidence intervals for the true effects. Nor are they prediction intervals. Pass
    it as ``bootstrap=`` to the result's ``effect`` and its plots for bands of effects.
    """

    def __init__(self, record: AdditiveRecord, replicates: Sequence[AdditiveRecord]) -> None:
        self._record, self._replicates = record, tuple(replicates)

    def __repr__(self) -> str:
        return f"<Bootstrap: {len(self._replicates):,} samples, for bands of a shrunken estimate>"

    @property
    def params(self) -> pd.DataFrame:
        """The coefficients, with a row for each sample."""
        return self._params.copy()

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """``lower`` and ``upper`` limits that hold 1 - alpha of each coefficient's estimates."""
        limits = pd.DataFrame(percentiles(self._params.to_numpy(), alpha), self._params.columns)
        return limits.rename_axis(columns=f"{100 * (1 - alpha):g}% band of the shrunken estimate")

    def save(self, path: File, *, hide: Columns = (), show: Columns = ()) -> None:
        """Write the replicates to a file for `distboost.load`, as a result's ``save`` does.

        ``path``, ``hide`` and ``show`` are as there.
        """
        save_record(self._record, path, self._replicates, hide, show)

    @cached_property
    def _params(self) -> pd.DataFrame:
        names = self._record.params().index
        return pd.DataFrame(np.array([own.params() for own in self._replicates]), columns=names)
