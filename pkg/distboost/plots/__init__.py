"""Draws the tables of `distboost.diagnostics`. Only this package imports Matplotlib."""
