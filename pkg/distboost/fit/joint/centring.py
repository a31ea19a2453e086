"""The means of ``by=`` smooths over rows in parts.

Such a smooth leaves each level's mean to the ``by`` variable's own term. A sample's mean would put
its sampling error into that term's coefficients, whose standard errors are those of all the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from distboost._arrays import Floats
from distboost._util.sums import add
from distboost.data import Frame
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
