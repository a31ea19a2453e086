"""Training rows that are too many to hold."""
