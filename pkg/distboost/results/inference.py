"""The methods of a result that say how sure its coefficients are."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from statsmodels.stats.contrast import ContrastResults, WaldTestResults

from distboost._util.arguments import checked_names
from distboost._util.runtime import Job, Progress
from distboost.data.parquet import is_path
from distboost.fit.cov_type import with_cov_type
from distboost.fit.joint.engine import JointFit
from distboost.inference import comparison, wald
from distboost.inference.coefficients import coefficient_table, variance_table
from distboost.inference.covariance import Posterior, joint_record
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import params_matrix
from distboost.results.view import View

Self = TypeVar("Self", bound="InferenceMethods")
_MOST_COVARIED = 5000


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
        # A single row prints this name too, and a kept term's interval needs no such proviso.
        return limits.rename_axis(columns="given the selection, unless kept") if given else limits

    def cov_params(self, column: Any = None) -> pd.DataFrame:
        """The covariance of `params`, or of those that ``column`` names; NaN where `bse` is.

        It takes at most 5,000 coefficients.
        """
        posterior, bse = Posterior(self._record, "cov_params"), self.bse
        names = checked_names(column, bse.index.tolist(), "coefficient")
        if len(names) > _MOST_COVARIED:
            raise ValueError(
                f"cov_params takes at most {_MOST_COVARIED:,} coefficients, not {len(names):,}. "
                "Name those that you need in column."
            )
        rows = np.arange(len(bse)) if column is None else bse.index.get_indexer(names)
        matrix, lacks = (
            posterior.covariance(params_matrix(self._record)[0][rows]),
            bse.isna().to_numpy()[rows],
        )
        matrix[lacks] = matrix[:, lacks] = np.nan
        return pd.DataFrame(matrix, names, names)

    @property
    def cov_type(self) -> str:
        """The kind of covariance behind all standard errors, intervals and tests."""
        return self._posterior("cov_type").cov_type

    @property
    def use_t(self) -> bool:
        """Whether tests take t and F, and not the Normal and chi-squared."""
        return self._posterior("use_t").use_t

    def get_robustcov_results(
        self: Self,
        cov_type: str = "HC1",
        use_t: bool | None = None,
        *,
        threads: int | None = None,
        progress: Progress = "auto",
        **cov_kwds: Any,
    ) -> Self:
        """The same fit with another covariance. It needs the training rows, and takes as long.

        Parameters
        ----------
        cov_type, use_t, threads, progress
            As in ``BoostedGAMLSS.fit``.
        **cov_kwds
            For "cluster": ``groups`` and ``use_correction``.
        """
        record = joint_record(self._record, "A robust standard error")
        engine, data = with_cov_type(JointFit.of(record), self._data, cov_type, cov_kwds, use_t)
        record = engine.with_covariance(data, record, Job(threads, progress))
        return replace(self, _record=record, _data=data)

    @property
    def edf(self) -> float:
        """The effective degrees of freedom of all terms and constants, a scale's included."""
        return self._posterior("edf").record.edf

    @property
    def df_resid(self) -> float:
        """The rows less `edf`, in which only the first parameter's constant counts."""
        return float(self._posterior("df_resid").df_resid)

    @property
    def aic(self) -> float:
        """-2 `llf` + 2 `edf`. It does not allow for the search among terms.

        A scale counts in ``edf``, as in R. Beside random effects it is conditional on the groups.
        Where the fit has a REML scale, ``llf`` is taken there, so it lies a little below that of
        statsmodels' OLS.
        """
        return comparison.aic(self._posterior("The AIC").record)

    @property
    def bic(self) -> float:
        """As `aic`, with the log of the sample size in place of 2."""
        return comparison.bic(self._posterior("The BIC").record)

    def t_test(self, r_matrix: Any, use_t: bool | None = None) -> ContrastResults:
        """Estimate and test linear combinations of `params`, each on its own.

        Parameters
        ----------
        r_matrix : str, list of str, array or tuple
            As in statsmodels: text such as ``"mu-g[c] - mu-g[b] = 0"``, a matrix R with a column
            for each entry of `params`, or (R, q). Only kept lines and factors get p-values.
        use_t : bool, optional
            By default, the result's own.
        """
        return wald.t_test(self._record, r_matrix, use_t)

    def wald_test(
        self, r_matrix: Any, use_f: bool | None = None, scalar: bool = True
    ) -> ContrastResults:
        """Test the hypotheses of ``t_test()`` together.

        Parameters
        ----------
        r_matrix
            As in ``t_test()``.
        use_f : bool, optional
            Take the F distribution and not chi-squared. By default, as the result's ``use_t``.
        scalar : bool
            Accepted as in statsmodels. The statistic is always a scalar.
        """
        return wald.wald_test(self._record, r_matrix, use_f)

    def f_test(self, r_matrix: Any) -> ContrastResults:
        """``wald_test()`` of ``r_matrix``, with the F distribution."""
        return self.wald_test(r_matrix, use_f=True)

    def wald_test_terms(self) -> WaldTestResults:
        """For each kept term, smooths included, the test that it has no effect on its parameter.

        The ``table`` has a row for each term in use, with its ``edf``. Terms that selection chose,
        random effects and monotone terms get NaN.

        A smooth gets Wood's (2013) test. A factor of more than 500 levels gets none.
        """
        table, use_t = wald.term_table(self._record), self.use_t
        columns = ["statistic", "pvalue", "df_constraint", *["df_denom"] * use_t, "edf"]
        return _TermTests(None, "F" if use_t else "chi2", None, table=table[columns])

    def variance_components(self, alpha: float = 0.05) -> pd.DataFrame:
        """The ``variance`` and ``sd`` of each random effect, on the link scale.

        ``lower`` and ``upper`` are 1 - ``alpha`` limits of the sd; NaN if it is all but zero.
        Where a copula's locations share a random effect, columns such as ``corr mu2`` have each
        effect's correlation with the same group's effect on that parameter.

        For binary responses, and counts with many zeros, a large sd comes out somewhat too small,
        and its limits hold less often than they say.
        """
        return variance_table(self._record, alpha)

    def compare_lr_test(self, restricted: Any) -> comparison.LikelihoodRatio:
        """The likelihood-ratio test of a fit that is nested in this one, both with select=False.

        Parameters
        ----------
        restricted : result
            A fit to the same rows, censored alike. Both need the model's own errors; with random
            effects, robust errors or sampling weights, use ``wald_test()``.

        Returns
        -------
        LikelihoodRatio
            ``statistic``, ``pvalue`` and ``df_diff``.

        Notes
        -----
        A smaller family may be tested against a larger one with the same links, such as PO against
        NBI; that it is a special case is for you to know. If it lies on the larger one's boundary,
        as there, the p-value is conservative.
        """
        return comparison.likelihood_ratio(self._record, _other(restricted))

    def vuong_test(self, other: Any, data: Any = None) -> comparison.Vuong:
        """Whether this fit or one that is not nested, such as another copula, is the closer.

        Parameters
        ----------
        other : result
            The other fit, to the same response.
        data : frame, optional
            Held-out rows, on which any two results can be compared. By default the training rows,
            where each joint fit pays for its `edf`, and the model's ``groups`` are allowed for.

        Returns
        -------
        Vuong
            Its ``statistic`` is positive in favour of this fit, and its ``pvalue`` is two-sided.
        """
        second = _other(other)
        if data is not None:
            data = self._frame(data, other._columns_read()) if is_path(data) else data
            rows = self._record.spec.usable_rows(data)
            return comparison.vuong(self._record, second, rows, rows.frame, on_training=False)
        rows, frame = self._data.rows, other._data.rows.frame
        return comparison.vuong(self._record, second, rows, frame, on_training=True)

    def _posterior(self, what: str) -> Posterior:
        """For properties, which statsmodels' tools look for with ``getattr``."""
        try:
            return Posterior(self._record, what)
        except ValueError as error:
            advice = " Compare other fits by evaluate() on held-out rows." * what.endswith("IC")
            raise AttributeError(f"{error}{advice}") from None

    def _coefficients(self, alpha: float = 0.05) -> pd.DataFrame:
        if isinstance(self._record, JointRecord):
            return coefficient_table(self._record, alpha)
        columns = ["status", "se", "t", "pvalue", "lower", "upper"]
        return pd.DataFrame(np.nan, self._record.params().index, columns)


class _TermTests(WaldTestResults):
    @property
    def col_names(self) -> list[str]:
        return [*super().col_names, "edf"]


def _other(result: Any) -> Any:
    if not isinstance(result, InferenceMethods):
        raise TypeError(f"Give the result of another fit, not a {type(result).__name__}.")
    return result._record
