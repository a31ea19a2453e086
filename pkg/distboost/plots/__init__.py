"""Draws the tables of `distboost.diagnostics`. Matplotlib is slow to import, so it comes late."""
