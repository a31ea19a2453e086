"""The methods of a result that say how sure its coefficients are."""

from __future__ import annotations

import numpy as np
import pandas as pd

from distboost.inference.coefficients import coefficient_table
from distboost.inference.covariance import Posterior
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import params_matrix
from distboost.results.view import View


class InferenceMethods(View):
    """Only a joint fit has these. For others, those that ``summary_col`` reads are NaN."""

    @property
    def bse(self) -> pd.Series:
        """The standard errors of `params`. Those of selected terms are given the selection."""
        return self._coefficients().se.rename(None)

    @property
    def tvalues(self) -> pd.Series:
        """`params` over `bse`, wherever there is a p-value."""
        return self._coefficients().t.rename(None)

    @property
    def pvalues(self) -> pd.Series:
        """For kept lines and factors. A term that selection chose gets NaN."""
        return self._coefficients().pvalue.rename(None)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """1 - ``alpha`` intervals for `params`, in the columns 0 and 1.

        Those named in ``attrs["given_selection"]`` take the terms that selection chose as given.
        """
        table = self._coefficients(alpha)
        limits = table[["lower", "upper"]].set_axis([0, 1], axis=1)
        given = limits.attrs["given_selection"] = table.index[table.status == "selected"].tolist()
        return limits.rename_axis(columns="given the selection") if given else limits

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`. It is NaN where `bse` is."""
        posterior, bse = Posterior(self._record, "cov_params"), self.bse
        matrix = posterior.covariance(params_matrix(self._record)[0])
        matrix[bse.isna()] = matrix[:, bse.isna()] = np.nan
        return pd.DataFrame(matrix, bse.index, bse.index)

    def _coefficients(self, alpha: float = 0.05) -> pd.DataFrame:
        if isinstance(self._record, JointRecord):
            return coefficient_table(self._record, alpha)
        columns = ["status", "se", "t", "pvalue", "lower", "upper"]
        return pd.DataFrame(np.nan, self._record.params().index, columns)
