"""A model's ``data`` attribute, where statsmodels' tools look for names."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distboost.formula import ModelSpec
from distboost.formula.terms import Feature


@dataclass(frozen=True, eq=False)
class Names:
    spec: ModelSpec

    @property
    def ynames(self) -> str | list[str]:
        names = list(self.spec.response_names)
        return names[0] if len(names) == 1 else names

    @property
    def xnames(self) -> list[str]:
        return [term.label for term in self.spec.terms]

    @property
    def param_names(self) -> list[str]:
        """The index of ``params``, which is the same for every fit of a model."""
        labels = [
            [] if isinstance(term, Feature) else term.report(np.zeros(term.n_coefficients))[1]
            for term in self.spec.terms
        ]
        return [
            f"{parameter}-{label}"
            for parameter, terms in self.spec.terms_of.items()
            for label in ("1", *(label for j in terms for label in labels[j]))
        ]
