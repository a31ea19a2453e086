"""Boosted distributional regression."""

from distboost import datasets, r
from distboost._core import BUILD
from distboost._util import VERSION as __version__
from distboost._util.messages import DataWarning, ExtrapolationWarning
from distboost._util.resampling import ResampleError
from distboost.data.folds import Folds
from distboost.data.genotypes.reading import read_plink
from distboost.data.genotypes.table import PlinkTable, open_plink
from distboost.families import Copula, family
from distboost.families.callback.custom import CustomFamily
from distboost.fit.steps.run import DivergenceError
from distboost.models.boosted_trees import BoostedSoftTrees
from distboost.models.comparison import compare
from distboost.models.gamlss import BoostedGAMLSS
from distboost.models.soft_tree import SoftTree
from distboost.results.bootstrap import Bootstrap
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.results.journal import JournalTable
from distboost.results.publishing import coefficient_table, plot_forest
from distboost.results.saving import load
from distboost.results.splitting import SplitInference
from distboost.results.stability import StabilitySelection
from distboost.results.trees import BoostedSoftTreesResults, SoftTreeResults
from distboost.selection.plink_screening import screen_plink

__all__ = [
    "BUILD",
    "BoostedGAMLSS",
    "BoostedGAMLSSResults",
    "BoostedSoftTrees",
    "BoostedSoftTreesResults",
    "Bootstrap",
    "Copula",
    "CustomFamily",
    "DataWarning",
    "DivergenceError",
    "ExtrapolationWarning",
    "Folds",
    "JournalTable",
    "PlinkTable",
    "ResampleError",
    "SoftTree",
    "SoftTreeResults",
    "SplitInference",
    "StabilitySelection",
    "__version__",
    "coefficient_table",
    "compare",
    "datasets",
    "family",
    "load",
    "open_plink",
    "plot_forest",
    "r",
    "read_plink",
    "screen_plink",
]
