"""scikit-learn estimators for both boosters, and a scorer. They need the ``sklearn`` extra."""

from distboost.sklearn.classifiers import BoostedGAMLSSClassifier, BoostedSoftTreesClassifier
from distboost.sklearn.regressors import BoostedGAMLSSRegressor, BoostedSoftTreesRegressor
from distboost.sklearn.scoring import log_likelihood_scorer

__all__ = [
    "BoostedGAMLSSClassifier",
    "BoostedGAMLSSRegressor",
    "BoostedSoftTreesClassifier",
    "BoostedSoftTreesRegressor",
    "log_likelihood_scorer",
]
