"""Example data: one real set and four simulated ones."""

from distboost.datasets.lipids import load_lipids
from distboost.datasets.simulated import (
    INFORMATIVE,
    make_biobank,
    make_copula_study,
    make_friedman,
    make_survey,
)

__all__ = [
    "INFORMATIVE",
    "load_lipids",
    "make_biobank",
    "make_copula_study",
    "make_friedman",
    "make_survey",
]
