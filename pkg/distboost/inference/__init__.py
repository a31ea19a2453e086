"""Standard errors, tests, intervals and contrasts."""
