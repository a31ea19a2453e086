"""``bols``: least squares on columns, as in mboost."""

from __future__ import annotations

from typing import Literal

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import Basis, Smoothness, bases, penalties
from distboost.terms.base import GroupTerm, LinearTerm, Term
from distboost.terms.builder import Builder, Options, TermKind
from distboost.terms.penalised import Effect
from distboost.terms.syntax import Call
from distboost.terms.variables import Factor, Number


class Columns(Effect):
    """mboost's ``bols``: an intercept, numbers, and factors coded against their first level."""

    is_linear = True

    def __init__(
        self, parts: tuple[Number | Factor, ...], intercept: bool, steps: bool, shape: str = "none"
    ) -> None:
        #: Whether the penalty is on the differences of neighbouring coefficients.
        self.steps = steps
        self.parts, self.has_intercept, self.shape = parts, intercept, shape
        self._widths = [len(part.levels) - 1 if isinstance(part, Factor) else 1 for part in parts]
        self.n_columns = intercept + sum(self._widths)
        self.row_width = intercept + len(parts)
        self.dense = steps or shape != "none"

    def basis(self, frame: Frame) -> Basis:
        blocks = [bases.number_basis(np.ones(len(frame)))] if self.has_intercept else []
        for part, width in zip(self.parts, self._widths, strict=True):
            if isinstance(part, Factor):
                blocks.append(bases.indicator_basis(part.codes(frame) - 1, width))
            else:
                blocks.append(bases.number_basis(part.values(frame)))
        return bases.side_by_side(blocks)

    def matrices(self) -> tuple[Floats, Floats | None]:
        if not self.steps:
            return np.eye(self.n_columns), None
        differences = np.diff(np.eye(self.n_columns), axis=0, prepend=0.0)
        return differences.T @ differences, None

    def names(self) -> list[str]:
        names = ["1"] if self.has_intercept else []
        for part in self.parts:
            if isinstance(part, Number):
                names.append(part.node.text)
            else:
                prefix = f"{part.node.text}=" if len(self.parts) > 1 else ""
                names += [prefix + level for level in part.levels[1:]]
        return names

    def constraint(self) -> Floats | None:
        if self.shape == "none":
            return None
        n_levels = self._widths[0] + 1
        level_effects = np.eye(n_levels)
        level_effects[:, 0] = 1.0
        rows = penalties.shape_constraint(self.shape, np.arange(float(n_levels))) @ level_effects
        rows = rows[:, n_levels - self.n_columns :]
        return rows[rows.any(axis=1)]


def _bols(builder: Builder, call: Call, options: Options) -> Term:
    parts = tuple(builder.variable(node) for node in call.arguments)
    by, smoothness = builder.by(options), options.smoothness(None)
    intercept, penalised = options.flag("intercept", True), smoothness != Smoothness()
    first, alone = parts[0], len(parts) == 1 and by is None
    if options.choice("contrasts.arg", ("contr.treatment", "contr.dummy")) == "contr.dummy":
        if len(parts) > 1 or not isinstance(first, Factor):
            raise ValueError("contr.dummy applies to one factor.")
        return builder.all_groups("factor", first, smoothness, by)
    for part in parts:
        if isinstance(part, Factor):
            builder.varying(part)
    if alone and isinstance(first, Number) and not penalised:
        return LinearTerm(*builder.head("linear"), (first,), "free" if intercept else "origin")
    steps = alone and isinstance(first, Factor) and first.ordered
    if alone and isinstance(first, Factor) and not (penalised and (intercept or steps)):
        coding: Literal["treatment", "contrasts"] = "treatment" if intercept else "contrasts"
        return GroupTerm(*builder.head("factor"), first, coding, smoothness)
    kind = "factor" if any(isinstance(part, Factor) for part in parts) else "linear"
    return builder.penalised(kind, Columns(parts, intercept, steps), smoothness, by)


BOLS = TermKind("bols", ("intercept", "contrasts.arg"), _bols)
