"""Additive boosting by small steps, one term at a time."""
