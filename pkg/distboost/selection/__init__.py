"""Choosing the stop and the terms."""
