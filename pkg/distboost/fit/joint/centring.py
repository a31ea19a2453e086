"""What a term leaves to its lower terms and to the constant, over all the rows.

A ``by=`` smooth leaves them its means, and a product its regression on them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.sums import Most
from distboost.data import Frame
from distboost.design import Learner
from distboost.fit.joint.parts import Keys
from distboost.fit.joint.recipes import Recipe, numbers_of
from distboost.fit.stream.data import Stream
from distboost.fit.training import TrainingData
from distboost.formula import ModelSpec
from distboost.terms.base import Adaptation
from distboost.terms.kinds.ridge import RidgeTerm

#: What is left of an exact combination of lower terms is this small beside its values.
_ROUNDING = 1e-14
#: A regression that leaves less than this share of the squares is repeated, at most so often.
_NEARLY_EXACT, _MOST_PASSES = 1e-6, 3


def block_sums(data: TrainingData, adaptations: Sequence[Adaptation | None]) -> dict[int, Floats]:
    """By term, in one pass. Rows that are held need none."""
    terms: dict[int, Any] = {}
    for j, term in enumerate(data.spec.terms) if isinstance(data, Stream) else ():
        if isinstance(term, RidgeTerm):
            terms[j] = term
        elif (own := adaptations[j]) and own.without_means:
            terms[j] = term.adapted(own, trend_goes_on=False)
    return data.total(partial(_of_batch, data.spec, terms)) if terms else {}


def _of_batch(spec: ModelSpec, terms: dict[int, Any], batch: Frame) -> dict[int, Floats]:
    weights = spec.weights(batch)
    return {j: term.block_sums(batch, weights) for j, term in terms.items()}


def regressed(recipe: Recipe, values: Floats, designs: Sequence[Learner], shares: Floats) -> Recipe:
    """With the slopes of these values on its lower designs."""
    lower = (None if i is None else designs[i] for i in recipe.lower)
    columns = np.column_stack([np.broadcast_to(numbers_of(own), len(values)) for own in lower])
    scales, root = np.sqrt(shares @ columns**2), np.sqrt(shares)
    scales[scales == 0] = 1.0
    slopes = (
        np.linalg.lstsq(columns * root[:, None] / scales, values * root, rcond=None)[0] / scales
    )
    rounding = _rounding(np.abs(values - columns @ slopes).max(), np.abs(values).max())
    return replace(recipe, slopes=slopes, rounding=rounding)


def _rounding(left: float, size: float) -> float:
    return 100 * _ROUNDING * size if left <= _ROUNDING * size else 0.0


def products_by_depth(recipes: Sequence[Recipe]) -> list[list[int]]:
    """The designs that are regressed on others. Each list leans only on the lists before it."""
    depths: list[int] = []
    for recipe in recipes:
        depths.append(max((depths[i] + 1 for i in recipe.lower if i is not None), default=0))
    levels = range(1, max(depths, default=0) + 1)
    return [[i for i, depth in enumerate(depths) if depth == level] for level in levels]


def regressed_on_all(
    data: Stream, recipes: Sequence[Recipe], products: list[int], far: Keys
) -> dict[int, Recipe]:
    """As `regressed`. Each pass regresses what the last slopes left, which keeps the digits."""
    known, open_ones = dict(enumerate(recipes)), products
    for _ in range(_MOST_PASSES):
        sums, open_ones = (
            data.total(partial(_moments, data.spec, known, open_ones), without=far),
            [],
        )
        for i, (moments, left, size) in sums.items():
            gram, cross, squares = moments[:-1, :-1], moments[:-1, -1], moments[-1, -1]
            scales = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
            change = np.linalg.lstsq(gram / np.outer(scales, scales), cross / scales, rcond=1e-12)[
                0
            ]
            rounding = _rounding(left.value, size.value)
            known[i] = replace(
                known[i], slopes=known[i].slopes + change / scales, rounding=rounding
            )
            if not rounding and squares - change @ (cross / scales) < _NEARLY_EXACT * squares:
                open_ones.append(i)
        if not open_ones:
            break
    return {i: known[i] for i in products}


def _moments(
    spec: ModelSpec, recipes: dict[int, Recipe], products: list[int], batch: Frame
) -> dict[int, tuple[Floats, Most, Most]]:
    """For each: X'WX of its lower designs and of what they leave; the size of that, and its own."""
    made: Any = {}

    def design(i: int | None) -> Learner | None:
        if i is not None and i not in made:
            for lower in recipes[i].lower:
                design(lower)
            made[i] = recipes[i].residual(recipes[i].learner_on(batch), made)
        return made.get(i)

    weights, sums = spec.weights(batch), {}
    for i in products:
        lower = [np.broadcast_to(numbers_of(design(own)), len(batch)) for own in recipes[i].lower]
        values = numbers_of(recipes[i].learner_on(batch))
        columns = np.array([*lower, values - recipes[i].slopes @ lower])
        left, size = (Most(np.abs(own).max()) for own in (columns[-1], values))
        sums[i] = columns * weights @ columns.T, left, size
    return sums
