"""Scores of variants, and the joint fit of those that stay in their file."""
