"""Boosted distributional regression."""

from distboost.families import family

__all__ = ["family"]
