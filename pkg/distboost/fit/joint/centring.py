"""What a term leaves to its lower terms, summed over rows in parts.

A ``by=`` smooth leaves them its means, and a product its regression on them. A sample's would put
their sampling error into those terms' coefficients, whose standard errors are those of all rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.sums import add
from distboost.data import Frame
from distboost.design import Learner
from distboost.fit.joint.recipes import Recipe, numbers_of
from distboost.fit.training import TrainingData
from distboost.formula import ModelSpec
from distboost.terms.base import Adaptation
from distboost.terms.penalised import PenalisedTerm


def block_sums(data: TrainingData, adaptations: Sequence[Adaptation | None]) -> dict[int, Floats]:
    """By term, in one pass. Rows that are held need none."""
    if data.held is not None:
        return {}
    terms = {
        j: term.adapted(own, trend_goes_on=False)
        for j, (term, own) in enumerate(zip(data.spec.terms, adaptations, strict=True))
        if own and own.without_means and isinstance(term, PenalisedTerm)
    }
    return reduce(add, data.each(partial(_of_batch, data.spec, terms))) if terms else {}


def _of_batch(spec: ModelSpec, terms: dict[int, PenalisedTerm], batch: Frame) -> dict[int, Floats]:
    if not len(batch):
        return {}
    weights = spec.rows(batch).weights
    return {j: term.block_sums(batch, weights) for j, term in terms.items()}


def products_by_depth(recipes: Sequence[Recipe]) -> list[list[int]]:
    """The designs that are regressed on others. Each list leans only on the lists before it."""
    depths: list[int] = []
    for recipe in recipes:
        depths.append(max((depths[i] + 1 for i in recipe.lower if i is not None), default=0))
    levels = range(1, max(depths, default=0) + 1)
    return [[i for i, depth in enumerate(depths) if depth == level] for level in levels]


def slopes_on_all(
    data: TrainingData, recipes: Sequence[Recipe], products: list[int]
) -> dict[int, Floats]:
    """In one pass. Regressing what the sample's slopes leave keeps the sums well conditioned."""
    sums, slopes = reduce(add, data.each(partial(_moments, data.spec, recipes, products))), {}
    for i, (gram, cross) in sums.items():
        scales = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
        change = np.linalg.lstsq(gram / np.outer(scales, scales), cross / scales, rcond=1e-12)[0]
        slopes[i] = recipes[i].slopes + change / scales
    return slopes


def _moments(
    spec: ModelSpec, recipes: Sequence[Recipe], products: list[int], batch: Frame
) -> dict[int, tuple[Floats, Floats]]:
    if not len(batch):
        return {}
    made: Any = {}

    def design(i: int | None) -> Learner | None:
        if i is not None and i not in made:
            for lower in recipes[i].lower:
                design(lower)
            made[i] = recipes[i].residual(recipes[i].learner_on(batch), made)
        return made.get(i)

    weights, sums = spec.rows(batch).weights, {}
    for i in products:
        columns = np.array(
            [np.broadcast_to(numbers_of(design(own)), len(batch)) for own in (*recipes[i].lower, i)]
        )
        moments = columns[:-1] * weights @ columns.T
        sums[i] = moments[:, :-1], moments[:, -1]
    return sums
