"""Boosted distributional regression."""

from distboost import datasets, r
from distboost._core import BUILD
from distboost.boosting.run import DivergenceError
from distboost.families import family
from distboost.families.copula import Copula
from distboost.families.custom import CustomFamily
from distboost.genotypes import read_plink, screen_plink
from distboost.models.comparison import compare
from distboost.models.gamlss import BoostedGAMLSS
from distboost.models.loading import load
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.selection.bootstrap import Bootstrap
from distboost.selection.folds import Folds
from distboost.selection.resampling import ResampleError
from distboost.selection.stability import StabilitySelection
from distboost.trees.adaptive.model import SoftTree, SoftTreeResults
from distboost.trees.boosted import BoostedSoftTrees, BoostedSoftTreesResults

__version__ = "0.1.0"

__all__ = [
    "BUILD",
    "BoostedGAMLSS",
    "BoostedGAMLSSResults",
    "BoostedSoftTrees",
    "BoostedSoftTreesResults",
    "Bootstrap",
    "Copula",
    "CustomFamily",
    "DivergenceError",
    "Folds",
    "ResampleError",
    "SoftTree",
    "SoftTreeResults",
    "StabilitySelection",
    "compare",
    "datasets",
    "family",
    "load",
    "r",
    "read_plink",
    "screen_plink",
]
