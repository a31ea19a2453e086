"""Plumbing that knows nothing of statistics."""

VERSION = "0.1.0"
