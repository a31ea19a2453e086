"""How sure a joint fit is of its coefficients: the constants, then `Solution.coefficients`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from distboost._arrays import Floats
from distboost._util.saved import (
    Int32s,
    Matrix,
    Vector,
    WideVector,
    require,
    require_below,
    require_shape,
)

COV_TYPES = ("nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster")


@dataclass(frozen=True)
class CovarianceSettings:
    """statsmodels' arguments. Without a ``cov_type``, the model's groups and weights decide."""

    cov_type: str | None = None
    use_correction: bool = True
    use_t: bool | None = None

    def validate(self) -> None:
        require(self.cov_type in (None, *COV_TYPES), "cov_type")


@dataclass(frozen=True, eq=False)
class SparseRoot:
    """A matrix in compressed rows, with no more columns than rows."""

    values: Vector
    columns: Int32s
    starts: Int32s

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> SparseRoot:
        return cls(matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))

    def array(self) -> sparse.csr_array:
        shape = len(self.starts) - 1, int(self.columns.max(initial=0)) + 1
        return sparse.csr_array((self.values, self.columns, self.starts), shape, copy=True)

    def validate(self) -> None:
        require_shape(self, self.values.shape, "columns")
        require_below(self.columns, len(self.starts), "columns")
        ends = len(self.starts) and self.starts[0] == 0 and self.starts[-1] == len(self.values)
        require(ends and (np.diff(self.starts) >= 0).all(), "starts")


@dataclass(frozen=True, eq=False)
class Covariance:
    """RR' + CC', given the terms and their smoothness.

    Roots keep the digits that the matrix of a polynomial in a year would lose.
    """

    #: R. It is robust unless ``cov_type`` is "nonrobust".
    root: Matrix
    #: C: what large terms, such as a random effect of many levels, vary by if all else is known.
    large: SparseRoot
    #: F, where FF' is what the uncertainty of the smoothing parameters adds.
    smoothing: Matrix
    #: False if the observed information was not positive, and the working one stood in.
    is_observed: bool
    cov_type: str
    #: Zero unless ``cov_type`` is "cluster".
    n_clusters: int
    #: The sample size that the fitted rows are worth, and the weight that counts as one row.
    size: float
    unit_weight: float
    #: The places of the coefficients for which the Normal approximation fails.
    untrusted: Int32s
    #: The entries of the solution that are random effects with an estimated variance, and the
    #: covariance of their `Solution.components` and, last, of the residual variance. Each is in
    #: units of its two standard deviations, which for a variance is its log scale.
    random: Int32s
    log_variances: Matrix
    #: For each entry: tr(2F - FF), which is the edf that tests use, and Wood's statistic for a
    #: kept smooth. The statistic is NaN for any other term.
    test_edf: Vector
    statistics: WideVector

    @property
    def variances(self) -> Floats:
        rows = np.arange(len(self.root)).repeat(np.diff(self.large.starts))
        large = np.bincount(rows, self.large.values**2, len(self.root))
        return np.square(self.root).sum(axis=1) + large

    def validate(self) -> None:
        count = len(self.root)
        require(len(self.smoothing) == count == len(self.large.starts) - 1, "root")
        require(self.cov_type in COV_TYPES, "cov_type")
        require(self.size > 0 and self.unit_weight > 0 and 0 <= self.n_clusters < 2**53, "size")
        require_below(self.untrusted, count, "untrusted")
        require_below(self.random, len(self.test_edf), "random")
        require_shape(self, self.test_edf.shape, "statistics")
