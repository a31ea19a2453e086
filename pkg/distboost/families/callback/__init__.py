"""Families whose density is a function in Python or R. All else is derived from it numerically."""
