"""A classifier for each booster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length

from distboost._arrays import Floats
from distboost._util.arguments import as_list
from distboost._util.messages import listing
from distboost.data.columns import NUMERAL
from distboost.families import Family
from distboost.families.classes import ClassFamily, Ordinal
from distboost.sklearn.estimator import AdditiveEstimator, BoostedEstimator, TreeEstimator


class BoostedClassifier(ClassifierMixin, BoostedEstimator):
    order: Sequence[Any] | None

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
        is_ordered = isinstance(family, Ordinal)
        if is_ordered and self.order is not None:
            order = _as_listed(order, self.order)
        elif isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            order, is_ordered = dtype.categories[dtype.categories.isin(order)].to_numpy(), True
        elif is_ordered:
            order = _by_value(order, y)
        # scikit-learn's metrics take the columns as sorted, whatever the classes' own order.
        self._places = pd.Index(order).get_indexer(self.classes_)
        codes = np.maximum(pd.Index(order).get_indexer(values), 0)
        column = pd.Categorical.from_codes(codes, order, ordered=is_ordered)
        return pd.DataFrame({self._unused(["y"])[0]: column})

    def _fit_options(self) -> dict[str, Any]:
        return {name: own for name, own in super()._fit_options().items() if name != "order"}


def _by_value(classes: NDArray[Any], y: Any) -> NDArray[Any]:
    """Only numbers have an order of their own, and not those that may stand for sorted labels."""
    advice = "List the classes from the lowest as order=[...], or use MN if they have no order."
    if classes.dtype.kind not in "biuf":
        if not all(NUMERAL.fullmatch(str(own)) for own in classes):
            raise ValueError(f"y has the classes {listing(classes.tolist())} in no order. {advice}")
        return classes[np.argsort(classes.astype(float))]
    codes = np.unique(y) if isinstance(y, np.ndarray) and y.dtype.kind == "i" else ()
    if len(codes) > 2 and np.array_equal(codes, np.arange(len(codes))):
        raise ValueError(
            f"y is an array of 0 to {len(codes) - 1}, which may be the classes in their order, or "
            "the codes that cross_val_predict and ensembles give to labels in alphabetical order. "
            f"{advice} If y really is these numbers, that is order=range({len(codes)})."
        )
    return classes


def _as_listed(classes: NDArray[Any], order: Sequence[Any]) -> NDArray[Any]:
    """The classes from the lowest. They may be labels of ``order``, or scikit-learn's codes."""
    listed = pd.Index(as_list(order))
    if listed.has_duplicates or listed.hasnans:
        raise ValueError(f"order must list each class once, not {order!r}.")
    places = listed.get_indexer(pd.Index(classes))
    readings = [places] if (places >= 0).all() else []
    if classes.dtype.kind == "i" and classes[0] >= 0 and classes[-1] < len(listed):
        # If the encoder saw only some of the labels, a code's own label is unknown.
        is_sorted = listed.is_monotonic_increasing or listed.is_monotonic_decreasing
        if is_sorted or classes[-1] == len(listed) - 1:
            readings.append(listed.argsort()[classes])
    if not readings:
        raise ValueError(
            f"y has the classes {listing(classes.tolist())}, but order lists "
            f"{listing(listed.tolist())}. It must list them all and, where scikit-learn replaces "
            "labels by codes, no others."
        )
    if not np.array_equal(readings[0].argsort(), readings[-1].argsort()):
        raise ValueError(
            f"The classes {listing(classes.tolist())} of y may be those in order, or "
            "scikit-learn's codes for them. Number the classes from the lowest."
        )
    return classes[readings[0].argsort()]


@dataclass(eq=False, repr=False)
class BoostedGAMLSSClassifier(BoostedClassifier, AdditiveEstimator):
    """`distboost.BoostedGAMLSS` as a scikit-learn classifier.

    Parameters
    ----------
    family : "MN", "OL" or Family
    order : list, optional
        For OL, the classes from the lowest; by default that of numbers or an ordered categorical.
        An array of 0, 1, 2, ... needs it, as ``cross_val_predict`` and ensembles recode labels so.
    formula, mstop, nu, method, step, select, cv, tau, random_state, n_jobs
        As in `BoostedGAMLSSRegressor`, whose attributes it has beside ``classes_``.
    """

    family: str | Family = "MN"
    order: Sequence[Any] | None = field(default=None, kw_only=True)


@dataclass(eq=False, repr=False)
class BoostedSoftTreesClassifier(BoostedClassifier, TreeEstimator):
    """`distboost.BoostedSoftTrees` as a scikit-learn classifier. Features may be missing.

    Parameters
    ----------
    family, order
        As in `BoostedGAMLSSClassifier`.
    formula, mstop, nu, splits, batch_size, tau, random_state, n_jobs
        As in `BoostedSoftTreesRegressor`.
    """

    family: str | Family = "MN"
    order: Sequence[Any] | None = field(default=None, kw_only=True)
