"""The joint fit: all chosen terms of all parameters together, each with its own ridge."""
