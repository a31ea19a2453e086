"""A regressor for each booster."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_consistent_length

from distboost._arrays import Floats
from distboost.families import Family
from distboost.sklearn.estimator import (
    AdditiveEstimator,
    BoostedEstimator,
    TreeEstimator,
    scored_rows,
)


class BoostedRegressor(RegressorMixin, BoostedEstimator):
    def predict(self, X: Any, which: Any = "mean") -> Floats:
        """The mean of each row, or whatever else a result's ``predict`` offers as ``which``."""
        features = self._features(X, reset=False)
        return np.array(self.result_.predict(features, which))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared, over the rows that can be predicted, as one with a new level cannot."""
        means = self.predict(X)
        check_consistent_length(means, y, sample_weight)
        scored, weights = scored_rows(means, sample_weight)
        return float(r2_score(np.asarray(y)[scored], means[scored], sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        paired = getattr(self.family, "n_responses", 1) > 1
        tags.target_tags.multi_output, tags.target_tags.single_output = paired, not paired
        return tags

    def _responses(self, y: Any, family: Family, features: Any, weights: Any) -> pd.DataFrame:
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        check_consistent_length(features, y)
        if family.n_responses == 1:
            y, names = column_or_1d(y, warn=True), ["y"]
        elif y.shape[1:] == (family.n_responses,):
            names = [f"y{j + 1}" for j in range(family.n_responses)]
        else:
            raise ValueError(
                f"The copula needs y with {family.n_responses} columns; it has shape {y.shape}."
            )
        return pd.DataFrame(y, columns=self._unused(names))


@dataclass(eq=False, repr=False)
class BoostedGAMLSSRegressor(BoostedRegressor, AdditiveEstimator):
    """`distboost.BoostedGAMLSS` as a scikit-learn regressor.

    Parameters
    ----------
    family : str or Family
        With a `distboost.Copula`, ``y`` has a column for each margin.
    formula : str or dict
        The right-hand side, or one for each parameter. An array's columns are x0, x1, ...
    mstop, nu, method, step, select, cv
        As in `distboost.BoostedGAMLSS.fit`, so the default is the joint fit.
    tau : float, optional
        Deselect with this threshold after the fit.
    random_state : int, RandomState or None
        Decides the folds.
    n_jobs : int, optional
        The threads of a fit. The default is every core available.

    Attributes
    ----------
    result_ : BoostedGAMLSSResults
        For ``summary()``, plots and ``save``. It has no training rows.
    mstop_ : int or dict
    feature_importances_, feature_names_in_, n_features_in_
    """


@dataclass(eq=False, repr=False)
class BoostedSoftTreesRegressor(BoostedRegressor, TreeEstimator):
    """`distboost.BoostedSoftTrees` as a scikit-learn regressor. Features may be missing.

    Parameters
    ----------
    family, formula, tau, random_state, n_jobs
        As in `BoostedGAMLSSRegressor`, which has the same attributes.
    mstop, nu, splits, batch_size
        As in `distboost.BoostedSoftTrees.fit`.
    """
