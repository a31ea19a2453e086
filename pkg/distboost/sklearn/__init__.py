"""scikit-learn regressors for both boosters, and a scorer. They need the ``sklearn`` extra."""

from distboost.sklearn.regressors import BoostedGAMLSSRegressor, BoostedSoftTreesRegressor
from distboost.sklearn.scoring import log_likelihood_scorer

__all__ = ["BoostedGAMLSSRegressor", "BoostedSoftTreesRegressor", "log_likelihood_scorer"]
