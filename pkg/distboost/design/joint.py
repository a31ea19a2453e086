"""What the joint fit needs to know of a term, besides the matrix of its learner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design.learners import Learner, Smoothness

#: A term with more coefficients is eliminated as a sparse block. Groups' blocks are diagonal.
_MOST_DENSE, MOST_DENSE_GROUPS = 200, 64
#: Of the penalty's mean diagonal. A sparse term's unpenalised directions get this small ridge.
_FAINT = 1e-6


@dataclass(frozen=True, eq=False)
class Prior:
    """A penalty whose strength the fit estimates. What it leaves free gets a ridge of its own."""

    #: From the term's coefficients to the learner's columns, if they differ.
    transform: Floats | None = None
    #: None stands for the identity.
    penalty: Floats | None = None
    #: How many directions the penalty leaves free.
    nullity: int = 0
    #: C, such that the coefficients b must have Cb >= 0.
    constraint: Floats | None = None
    #: Replaces the first three for a large term. It is positive definite.
    sparse_penalty: sparse.coo_array | None = None
    #: What the user fixed: the degrees of freedom of the penalised part, or mboost's lambda.
    df: float | None = None
    lam: float | None = None
    #: Whether the predictor has a constant, which takes the term's mean.
    centred: bool = True
    #: Whether adding one to all coefficients adds one to the effect, so that they can be centred.
    spans_constant: bool = False
    unpenalised: bool = False
    #: A random effect accounts for its groups, so its evidence is not discounted for them.
    random: bool = False
    #: The mean sampling weight of its groups; see `fit.joint.group_weights`.
    group_weight: float = 1.0
    #: That of ``ridge()``, which like a random effect adds to a kept term's errors.
    is_ridge: bool = False
    #: That of a surface or a map.
    is_spatial: bool = False

    @property
    def is_estimated(self) -> bool:
        """Whether it has a penalty even in a kept term."""
        has_penalty = self.penalty is not None or self.sparse_penalty is not None
        return (has_penalty or self.random or self.is_ridge) and not self.unpenalised

    @property
    def is_tuned(self) -> bool:
        """Whether the fit chooses the strength of its penalty."""
        return not self.unpenalised and self.df is None and self.lam is None

    @property
    def may_be_tied(self) -> bool:
        """Whether its effects on the locations of dependent responses get a covariance matrix.

        A curve has too few directions to show one.
        """
        is_large = self.random or self.is_ridge or self.is_spatial
        return is_large and self.is_tuned and self.constraint is None

    def fixed_by(self, smoothness: Smoothness, free: int) -> Prior:
        """With any ``df`` or ``lambda`` that was typed; ``df`` counts the ``free`` directions."""
        if not smoothness.is_typed:
            return self
        df = None if smoothness.df is None else smoothness.df - free
        return replace(self, df=df, lam=smoothness.lam)

    def is_large(self, size: int) -> bool:
        most = MOST_DENSE_GROUPS if self.penalty is None else _MOST_DENSE
        return size > most and self.transform is None and self.constraint is None

    def sparse_if_large(self, size: int) -> Prior:
        if not self.is_large(size):
            return self
        penalty = sparse.eye_array(size)
        if self.penalty is not None:
            faint = _FAINT * np.trace(self.penalty) / size
            penalty = sparse.csr_array(self.penalty) + faint * penalty
        df = None if self.df is None else self.df + max(self.nullity - self.centred, 0)
        return replace(self, penalty=None, sparse_penalty=sparse.coo_array(penalty), df=df)


@dataclass(frozen=True, eq=False)
class JointDesign:
    learner: Learner
    prior: Prior
    #: From the fit's coefficients to the last of the term's own, if those are others.
    expansion: Floats | None = None
    #: Gives the learner on other rows, unless it is the term's own.
    on: Callable[[Frame], Learner] | None = None
