"""Genotypes from PLINK files, and their screening by marginal association."""

from distboost.genotypes.reading import read_plink, screen_plink

__all__ = ["read_plink", "screen_plink"]
