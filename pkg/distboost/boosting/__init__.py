"""Additive boosting on plain arrays: what goes into the core, and what comes out."""
