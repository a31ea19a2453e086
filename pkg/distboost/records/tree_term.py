"""The trees that a joint fit grew for a ``btree()`` term."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import listing
from distboost._util.runtime import thread_count
from distboost._util.saved import Int32s, Vector, require, require_below
from distboost.data import Frame
from distboost.records.forest import Forest
from distboost.terms import AdditiveTerm
from distboost.terms.kinds.btree import TreeTerm
from distboost.terms.kinds.feature import feature_values, ranges_of

_MOST_COLUMNS = 10_000
#: The summary names the columns that have at least this share.
_NOTABLE = 0.05


@dataclass(frozen=True, eq=False)
class MainEffects:
    """What the additive terms took over from the trees, one term after another."""

    constant: float
    terms: Int32s
    coefficients: Vector


@dataclass(frozen=True, eq=False)
class GrownTrees:
    """The trees of one term in one predictor. They add to ``n_columns`` columns of its design.

    The first column predicts the response, less its ``main`` effects. Each other one predicts a
    kept term.
    """

    parameter: int
    term: int
    n_columns: int
    forest: Forest
    main: MainEffects

    def validate(self) -> None:
        require(0 < self.n_columns <= _MOST_COLUMNS, "n_columns")
        require(len(self.forest.size), "forest")
        require_below(self.forest.parameter, self.n_columns, "parameter")


@dataclass(frozen=True, eq=False, repr=False)
class GrownTerm(TreeTerm):
    trees: GrownTrees
    parameter_name: str
    #: The terms of its main effects.
    main_terms: tuple[AdditiveTerm, ...]

    @classmethod
    def of(
        cls, term: TreeTerm, trees: GrownTrees, name: str, main_terms: tuple[AdditiveTerm, ...]
    ) -> GrownTerm:
        own = {each.name: getattr(term, each.name) for each in fields(TreeTerm)}
        return cls(**own, trees=trees, parameter_name=name, main_terms=main_terms)

    @property
    def n_coefficients(self) -> int:
        return self.trees.n_columns

    @cached_property
    def ranges(self) -> Floats:
        return ranges_of(self.features)

    def values(self, frame: Frame) -> Floats:
        features, shape = feature_values(self.features, frame), (len(frame), self.n_coefficients)
        values = self.trees.forest.predict(features, self.ranges, shape, thread_count(None))
        values[:, 0] -= self.trees.main.constant
        for term, coefficients in self.main_effects():
            values[:, 0] -= term.learner(frame).predict(coefficients)
        return values

    def main_effects(self) -> Iterator[tuple[AdditiveTerm, Floats]]:
        ends = np.cumsum([term.n_coefficients for term in self.main_terms], dtype=np.intp)
        return zip(self.main_terms, np.split(self.trees.main.coefficients, ends), strict=False)

    def check(self) -> None:
        self.trees.forest.check(self.ranges)
        size = sum(term.n_coefficients for term in self.main_terms)
        require(len(self.trees.main.coefficients) == size, "main")

    def column_shares(self) -> dict[str, float]:
        """Roughly how much of its effect is owed to each column, the greatest first."""
        forest = self.trees.forest
        firsts = np.cumsum(forest.size + 1) - forest.size - 1
        spans = np.maximum.reduceat(forest.value, firsts) - np.minimum.reduceat(
            forest.value, firsts
        )
        sizes = (spans / (spans.max() or 1)) ** 2 * (forest.parameter == forest.parameter.min())
        gains = forest.gain_share * sizes[forest.tree_of_split]
        shares = np.bincount(forest.feature, gains / (gains.sum() or 1), len(self.features))
        totals = dict.fromkeys(self.columns, 0.0)
        for feature, share in zip(self.features, shares.tolist(), strict=True):
            for name in feature.columns:
                totals[name] += share / len(feature.columns)
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    def notes(self) -> list[str]:
        subject, notes = f"In {self.parameter_name}, {self.label}", []
        if not self.trees.forest.parameter.all():
            shares = self.column_shares()
            names = [name for name in shares if shares[name] >= _NOTABLE] or list(shares)
            notes.append(f"{subject} splits mostly on {listing(names)}; see interactions().")
        if self.n_coefficients > 1:
            notes.append(f"{subject} also adjusts for interactions that predict a kept term.")
        return [*notes, "The log-likelihood takes each row's trees from folds that left it out."]
