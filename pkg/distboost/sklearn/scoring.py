"""The mean log-likelihood as a scorer."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import column_or_1d
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from distboost._arrays import Floats
from distboost._util.messages import DataWarning, count_of, listing, warn
from distboost.formula.proportions import is_proportion
from distboost.sklearn.classifiers import BoostedClassifier
from distboost.sklearn.estimator import scored_rows
from distboost.sklearn.regressors import BoostedRegressor


class _LogLikelihoodScorer:
    """The mean log-likelihood, as ``scoring=``. Unlike R squared it judges every parameter.

    It scores one of these estimators, also at the end of a Pipeline, or within a search, an RFE or
    a FrozenEstimator. Under metadata routing it asks for ``sample_weight``. A class that training
    lacked has no prediction, so its rows are left out.
    """

    def __init__(self, sample_weight: bool | str | None = True) -> None:
        self._request = sample_weight

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        estimator, X = _innermost(estimator, X)
        y = y if isinstance(estimator, BoostedClassifier) else np.asarray(y, dtype=np.float64)
        y = column_or_1d(y) if estimator.result_.family.n_responses == 1 else y
        check_consistent_length(X, y)
        if isinstance(estimator, BoostedClassifier):
            values = _class_values(estimator, X, y)
        elif is_proportion(estimator.result_.model.spec):
            values = _binomial_values(estimator, X, y, sample_weight)
            sample_weight = np.greater(sample_weight, 0)
        else:
            values = estimator.predict_distribution(X).logpdf(y)
        scored, weights = scored_rows(values, sample_weight)
        return float(np.average(values[scored], weights=weights))

    def __repr__(self) -> str:
        return "log_likelihood_scorer"

    def set_score_request(self, *, sample_weight: bool | str | None) -> _LogLikelihoodScorer:
        """A new scorer that does not take the weights, or takes them under another name."""
        return _LogLikelihoodScorer(sample_weight)

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._request)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, a search with several scorers asks this of each."""
        return True


log_likelihood_scorer = _LogLikelihoodScorer()


def _class_values(estimator: BoostedClassifier, X: Any, y: Any) -> Floats:
    places = pd.Index(estimator.classes_).get_indexer(y)
    values = estimator.predict_log_proba(X)[np.arange(len(y)), places]
    if unseen := np.count_nonzero(places < 0):
        warn(
            f"{unseen:,} of {count_of(len(y), 'row')} cannot be scored, for a class that was not "
            f"seen in training: {listing([str(own) for own in pd.unique(y[places < 0])])}.",
            DataWarning,
        )
    return np.where(places < 0, np.nan, values)


def _binomial_values(estimator: BoostedRegressor, X: Any, shares: Floats, trials: Any) -> Floats:
    """The fit took proportions, with their trials as the weights, so the score must too."""
    if trials is None:
        raise ValueError("To score proportions, give their trials as sample_weight, as in the fit.")
    trials, parameters = np.asarray(trials), estimator.predict(X, "params").T
    distribution = estimator.result_.family(*parameters, bd=trials)
    return distribution.logpmf(np.round(shares * trials))


def _innermost(estimator: Any, X: Any) -> tuple[BoostedRegressor | BoostedClassifier, Any]:
    """The fitted estimator within any wrappers, and the features that reach it."""
    while not isinstance(estimator, BoostedRegressor | BoostedClassifier):
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        elif isinstance(estimator, RFE):
            estimator, X = estimator.estimator_, estimator.transform(X)
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            raise TypeError(
                "log_likelihood_scorer needs a fitted estimator of distboost, perhaps in a "
                f"Pipeline or a refitted search; it got {type(estimator).__name__}."
            )
    check_is_fitted(estimator)
    return estimator, X
