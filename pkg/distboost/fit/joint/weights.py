"""How much evidence the weights of a joint fit stand for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from distboost._util.sums import Most, exact_sum
from distboost.data import Frame, Numbers, Rows
from distboost.data.hashes import Hashes, column_hashes, joint_hashes
from distboost.families import Family
from distboost.fit.stream.data import Stream
from distboost.formula import ModelSpec
from distboost.terms import Number
from distboost.terms.base import variables_of
from distboost.terms.variables import Variable

#: Whole weights that average more than this stand for the people behind a sample, not for copies.
_MOST_COPIES = 10


def unit_weight(
    rows: Rows,
    spec: ModelSpec,
    family: Family,
    in_parts: tuple[Callable[[Any], Any], Stream] | None = None,
) -> float | None:
    """None for copies. Sampling weights are scaled to add up to Kish's effective sample size.

    If the rows are a stand-in, ``in_parts`` has what sums over the parts, and their source.
    """
    if spec.weight_type == "frequency":
        return None
    total, stream = in_parts or (lambda work: work(rows), None)
    largest = total(_largest).value
    count, fractions, weight, squares = total(partial(_weight_sums, largest))
    is_discrete, is_small = getattr(family, "discrete", False), weight <= _MOST_COPIES * count
    may_be_copies = spec.weight_type is None and not fractions
    if may_be_copies and (is_small or (is_discrete and _is_table(rows, spec, count, stream))):
        return None
    return float(largest * float(squares) / (float(weight) / largest))


def _largest(rows: Any) -> Most:
    return Most(rows.weights.max(initial=0.0))


def _weight_sums(largest: float, rows: Any) -> tuple[int, int, Any, Any]:
    """Exact, so that a checkpoint finds its passes again if the rows come in another order."""
    used = rows.weights[rows.weights > 0]
    weight, squares = exact_sum(used), exact_sum((used / largest) ** 2)
    return len(used), int(np.count_nonzero(used != used.round())), weight, squares


def _is_table(rows: Rows, spec: ModelSpec, count: int, stream: Stream | None) -> bool:
    """A contingency table has more rows than its covariates have cells, and no row twice."""
    size = 1
    for variable in variables_of(spec.terms).values():
        size *= len(np.unique(_read(variable, rows.frame)[rows.weights > 0]))
        if size >= count:
            return False
    if stream is None:
        return len(_Different.of(spec, rows)) == count
    return stream.total(partial(_different_in, spec), len) == count


@dataclass(frozen=True, eq=False)
class _Different:
    """Rows, of which only the number leaves a cluster."""

    hashes: Hashes

    @classmethod
    def of(cls, spec: ModelSpec, rows: Rows) -> _Different:
        columns = [*rows.response.T, *rows.offsets.T]
        columns += [_read(own, rows.frame) for own in variables_of(spec.terms).values()]
        hashes = joint_hashes((column_hashes(Numbers(own)) for own in columns), len(rows))
        return cls(np.unique(hashes[rows.weights > 0]))

    def __add__(self, other: _Different) -> _Different:
        return _Different(np.union1d(self.hashes, other.hashes))

    def __len__(self) -> int:
        return len(self.hashes)


def _different_in(spec: ModelSpec, batch: Frame) -> _Different:
    return _Different.of(spec, spec.rows(batch))


def _read(variable: Variable, frame: Frame) -> Any:
    return variable.values(frame) if isinstance(variable, Number) else variable.codes(frame)
