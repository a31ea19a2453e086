"""The numbers behind every plot, computed from the record of a fit."""
