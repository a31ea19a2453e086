"""Boosted distributional regression."""
