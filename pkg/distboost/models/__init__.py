"""The model classes: data and formulas in, results out."""

# Whatever opens a file is taken from here, since each model must have entered itself by `opens_as`.
from distboost.models.boosted_trees import BoostedSoftTrees
from distboost.models.gamlss import BoostedGAMLSS
from distboost.models.soft_tree import SoftTree
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.results.saving import load
from distboost.results.trees import BoostedSoftTreesResults, SoftTreeResults
