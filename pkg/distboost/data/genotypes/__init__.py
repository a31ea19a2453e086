"""Genotypes from PLINK files, and their screening by marginal association."""
