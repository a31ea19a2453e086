"""``btree``: boosted soft trees for what the other terms leave unexplained."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import Basis, PenalisedLearner, Smoothness
from distboost.terms.base import AdditiveTerm, Report, Term
from distboost.terms.builder import Builder, Options, TermKind
from distboost.terms.kinds.feature import Feature, feature_of
from distboost.terms.syntax import Call, Chain, ungrouped


@dataclass(frozen=True, eq=False, repr=False)
class TreeTerm(AdditiveTerm):
    """Its first coefficient multiplies its trees. It has none until a fit has grown them."""

    features: tuple[Feature, ...]

    @property
    def n_coefficients(self) -> int:
        return 1

    @property
    def df(self) -> float | None:
        return None

    def values(self, frame: Frame) -> Floats:
        """What each coefficient multiplies."""
        return np.zeros((len(frame), 1))

    def learner(self, frame: Frame) -> PenalisedLearner:
        return dense_learner(self.values(frame))

    def report(self, coefficients: Floats) -> Report:
        return 0.0, [self.label], coefficients[:1]

    def joint_design(self, frame: Frame, weights: Floats, kept: bool, centred: bool) -> NoReturn:
        raise TypeError("The design of trees depends on the response.")


def dense_learner(columns: Floats) -> PenalisedLearner:
    rows, count = columns.shape
    basis = Basis(np.zeros((rows, 1), np.int32), np.ascontiguousarray(columns[:, None]), count)
    return PenalisedLearner(basis, np.zeros((count, count)), Smoothness())


def _btree(builder: Builder, call: Call, options: Options) -> Term:
    if call.keywords:
        raise ValueError("btree() takes only columns.")
    nodes = {node.key: node for node in map(ungrouped, call.arguments)}.values()
    if any(isinstance(node, Chain) for node in nodes):
        raise ValueError("list the columns with commas, and put arithmetic inside I().")
    features = tuple(feature_of(node.text, node, builder.variable(node)) for node in nodes)
    return TreeTerm(*builder.head("tree"), features)


BTREE = TermKind("btree", (), _btree, joins_columns=True)
