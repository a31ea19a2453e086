"""The model classes: data and formulas in, results out."""
