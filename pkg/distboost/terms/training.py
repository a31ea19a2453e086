"""Learns the variables of a model from its training rows."""

from __future__ import annotations

import numpy as np

from distboost._arrays import Floats
from distboost._util.limits import MAX_LEVELS, check_limit
from distboost._util.messages import quoted
from distboost.data import Frame, Labels, Numbers
from distboost.data.checks import check_distinct_levels, check_is_factor, exact_labels
from distboost.data.genotypes.genome import genome_of
from distboost.data.summaries import NumberSummary, level_shares, summarise_numbers
from distboost.terms.expressions import evaluate
from distboost.terms.syntax import Name, Node
from distboost.terms.variables import (
    Cells,
    Factor,
    Number,
    VariantSet,
    check_grid,
    grid_positions,
    is_declared,
    subject_of,
    variable_key,
)


class TrainingVariables:
    """Learns each variable once. Missing calls in ``imputed`` columns take the mean."""

    def __init__(self, frame: Frame, weights: Floats, imputed: set[str]) -> None:
        self._frame = frame
        self._imputed = imputed
        self.weights = None if (weights == weights[0]).all() else weights
        self._learnt: dict[str, Number | Factor] = {}
        self._summaries: dict[str, NumberSummary] = {}
        self._variants: VariantSet | None = None

    def variable(self, node: Node, as_factor: bool = False) -> Number | Factor:
        key = variable_key(node, as_factor)
        if key not in self._learnt:
            column = evaluate(node, self._frame)
            if isinstance(column, Numbers) and not as_factor:
                summary = self.summary(node, column)
                imputed = isinstance(node, Name) and node.name in self._imputed
                fill = summary.mean if imputed else None
                self._learnt[key] = Number(node, summary.min, summary.max, fill, column.clock)
            else:
                labels = exact_labels(subject_of(node), column).compact()
                self._learnt[key] = self._factor(key, node, labels, as_factor)
        return self._learnt[key]

    def cells(self, factors: tuple[Factor, ...]) -> Cells:
        check_grid(factors)
        cells = Cells(factors, np.unique(grid_positions(factors, self._frame, False)))
        check_limit(len(cells.seen), MAX_LEVELS, quoted(cells.key), "combinations of levels")
        return cells

    def variants_of(self, node: Node) -> VariantSet | None:
        if (column := genome_of(self._frame)) is None:
            return None
        if self._variants is None:
            weights = np.ones(len(self._frame)) if self.weights is None else self.weights
            means = column.genotypes.means(weights)
            self._variants = VariantSet(node, 0.0, 2.0, 1.0, variants=column.variants, means=means)
        return self._variants

    def summary(self, node: Node, column: Numbers) -> NumberSummary:
        if node.key not in self._summaries:
            missing = column.missing()
            if missing is not None and missing.all():
                raise ValueError(f"{quoted(node.text)} is missing in every row that is used.")
            self._summaries[node.key] = summarise_numbers(column, self.weights)
        return self._summaries[node.key]

    def _factor(self, key: str, node: Node, column: Labels, as_factor: bool) -> Factor:
        name = subject_of(node)
        check_limit(len(column.levels), MAX_LEVELS, f"Column {quoted(name)}", "levels")
        if not as_factor:
            check_is_factor(name, column)
        if not is_declared(node):
            check_distinct_levels(name, column)
        shares = tuple(level_shares(column, self.weights).tolist()) if column.ordered else None
        present = set(column.levels)
        first = next((level for level in column.listed if level in present), None)
        reference = 0 if first is None else column.levels.index(first)
        return Factor(key, node, column.levels, shares, reference)
