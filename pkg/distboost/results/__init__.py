"""What users hold: unchanging views of the record of a fit."""
