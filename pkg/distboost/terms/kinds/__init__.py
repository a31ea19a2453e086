"""One file for each kind of term. `distboost.terms.registry` lists them."""
