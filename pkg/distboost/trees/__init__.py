"""Soft trees: boosted ones with a feature per split, and single ones with oblique splits."""
