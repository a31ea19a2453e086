"""Boosted soft trees, and the robust start and final assessment of both kinds of tree."""
