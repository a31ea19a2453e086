"""The engines: from training data and settings to the record of a fit."""
