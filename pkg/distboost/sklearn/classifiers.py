"""A classifier for each booster."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length

from distboost._arrays import Floats
from distboost.families import Family
from distboost.families.classes import ClassFamily, Ordinal
from distboost.sklearn.estimator import AdditiveEstimator, BoostedEstimator, TreeEstimator


class BoostedClassifier(ClassifierMixin, BoostedEstimator):
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of ``classes_``; NaN for a row with a level that training lacked."""
        features = self._features(X, reset=False)
        return np.array(self.result_.predict(features, "prob"))[:, self._places]

    def predict_log_proba(self, X: Any) -> Floats:
        """The log of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        shares = self.predict_proba(X)
        if count := int(np.isnan(shares[:, 0]).sum()):
            raise ValueError(
                f"{count:,} rows have no prediction, for a missing value or a level that training "
                "lacked. predict_proba gives them NaN."
            )
        return self.classes_[shares.argmax(axis=1)]

    def _responses(self, y: Any, family: Family, features: Any, weights: Any) -> pd.DataFrame:
        if not isinstance(family, ClassFamily):
            raise ValueError(f'A classifier takes the family "MN" or "OL", not {family.name}.')
        dtype, values = getattr(y, "dtype", None), column_or_1d(y, warn=True)
        assert_all_finite(values, input_name="y")
        check_classification_targets(values)
        check_consistent_length(features, values)
        # A class that only rows of no weight have is none of the model's.
        counted = values if weights is None else values[weights > 0]
        # Sorting all of many texts would take a third of a fit's time.
        self.classes_ = order = np.unique(pd.unique(counted) if values.dtype == object else counted)
        if len(order) < 2:
            raise ValueError("A classifier needs two classes or more, but y has only one class.")
        is_ordered = isinstance(family, Ordinal) and order.dtype.kind in "biuf"
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            order, is_ordered = dtype.categories[dtype.categories.isin(order)].to_numpy(), True
        # scikit-learn's metrics take the columns as sorted, whatever the classes' own order.
        self._places = pd.Index(order).get_indexer(self.classes_)
        codes = np.maximum(pd.Index(order).get_indexer(values), 0)
        column = pd.Categorical.from_codes(codes, order, ordered=is_ordered)
        return pd.DataFrame({self._unused(["y"])[0]: column})


@dataclass(eq=False, repr=False)
class BoostedGAMLSSClassifier(BoostedClassifier, AdditiveEstimator):
    """`distboost.BoostedGAMLSS` as a scikit-learn classifier.

    Parameters
    ----------
    family : "MN", "OL" or Family
        For OL, ``y`` is numbers or an ordered categorical.
    formula, mstop, nu, method, step, select, cv, tau, random_state, n_jobs
        As in `BoostedGAMLSSRegressor`, whose attributes it has beside ``classes_``.
    """

    family: str | Family = "MN"


@dataclass(eq=False, repr=False)
class BoostedSoftTreesClassifier(BoostedClassifier, TreeEstimator):
    """`distboost.BoostedSoftTrees` as a scikit-learn classifier. Features may be missing.

    Parameters
    ----------
    family : "MN", "OL" or Family
    formula, mstop, nu, splits, batch_size, tau, random_state, n_jobs
        As in `BoostedSoftTreesRegressor`.
    """

    family: str | Family = "MN"
