"""Adaptive soft trees: one tree per parameter, whose splits weigh several features."""
