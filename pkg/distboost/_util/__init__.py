"""Plumbing that knows nothing of statistics."""

VERSION = "0.2.0"
