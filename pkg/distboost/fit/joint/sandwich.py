"""Robust covariances: the scores' observed spread takes the place of the rows' information.

The penalties keep their share, so that a smooth's band still allows for its bias.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from distboost._arrays import Floats, Ints
from distboost.data.folds import Units
from distboost.design import GroupLearner
from distboost.families.roles import LOCATION, roles
from distboost.fit.joint.roots import Roots
from distboost.fit.joint.rows import FittedRows
from distboost.fit.joint.run import Run
from distboost.records import CONSTANT, Pair
from distboost.records.covariance import CovarianceSettings
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import places

#: The power of 1 - leverage by which each squared score is divided.
_LEVERAGE_POWERS = {"HC2": 1, "HC3": 2}


def default_cov_type(record: JointRecord, fitted: Run) -> str:
    """Clustered for groups that no random effect accounts for, and robust for sampling weights."""
    problem = fitted.problem
    if (groups := problem.groups) is not None:
        used, lacking = problem.weights > 0, set(np.flatnonzero(roles(record.family) == LOCATION))
        for pair in (own for own in record.updates() if record.term(*own).kind == "random"):
            levels = problem.learners[problem.members[pair].design]
            if (
                isinstance(levels, GroupLearner)
                and levels.values is None
                and _lie_within(groups.codes[used], levels.codes[used])
            ):
                lacking.discard(pair[0])
        if lacking or problem.unit_weight is not None:
            return "cluster"
    return "nonrobust" if problem.unit_weight is None else "HC1"


def nested_pairs(record: JointRecord, fitted: Run, clusters: Units) -> set[Pair]:
    """Those with a coefficient for each of some groups that lie within the clusters.

    Such a coefficient sets its cluster's score to zero, so the scores say nothing of its spread.
    A fixed one does the same to the constant.
    """
    problem, used, nested = fitted.problem, clusters.codes >= 0, set()
    for pair in record.updates():
        learner, term = problem.learners[problem.members[pair].design], record.term(*pair)
        if term.kind in ("random", "factor") and isinstance(learner, GroupLearner):
            rows = used & (learner.codes >= 0)
            if _lie_within(learner.codes[rows], clusters.codes[rows]):
                is_fixed = term.kind == "factor" and learner.values is None
                nested |= {pair, (pair[0], CONSTANT)} if is_fixed else {pair}
    return nested


def robust_spread(
    rows: FittedRows,
    roots: Roots,
    settings: CovarianceSettings,
    clusters: Units | None,
    nested: set[Pair],
) -> Floats:
    """The covariance of z. ``roots`` must have the ``nested`` pairs last."""
    record = rows.record
    random = {pair for pair in nested if pair[1] >= 0 and record.term(*pair).kind == "random"}
    # A nested random effect is part of its cluster's noise: its penalty cancels its score.
    root, place = roots.root.copy(), places(record)
    for pair in random:
        root[place[pair]] = 0.0
    are_copies = rows.fitted.problem.unit_weight is None
    count = rows.weights.sum() if are_copies else np.count_nonzero(rows.weights)
    edf = sum(
        e for p, e in zip(record.updates(), record.solution.edf, strict=True) if p not in random
    )
    left = max(count - edf - bool(record.constants[0]), 1.0)
    if clusters is None:
        spread = _row_spread(rows, roots, _LEVERAGE_POWERS.get(settings.cov_type or "", 0))
        spread *= count / left if settings.cov_type == "HC1" else 1.0
    else:
        spread = _cluster_spread(rows, root, clusters)
        if settings.use_correction:
            spread *= clusters.count / (clusters.count - 1) * (count - 1) / left
    spread += roots.penalty(but=random)
    last = slice(len(spread) - roots.n_last, None)
    spread[last], spread[:, last] = 0.0, 0.0
    spread[last, last] = np.eye(roots.n_last)
    return spread


def _cluster_spread(rows: FittedRows, root: Floats, clusters: Units) -> Floats:
    codes, weighted = np.maximum(clusters.codes, 0), rows.weights[:, None] * rows.scores
    sums = np.zeros((clusters.count, root.shape[1]))
    for batch, matrices in rows.batches(0):
        present, own = np.unique(codes[batch], return_inverse=True)
        for k, matrix in enumerate(matrices):
            by_cluster = sparse.csr_array((weighted[batch, k], (own, np.arange(len(own)))))
            sums[present] += (by_cluster @ matrix) @ root
    # The scores add up to the penalty's gradient, which is no noise.
    sums -= np.outer(np.bincount(codes, rows.weights) / rows.weights.sum(), sums.sum(axis=0))
    return sums.T @ sums


def _row_spread(rows: FittedRows, roots: Roots, power: int) -> Floats:
    """A row of whole weight stands for independent copies; a sampling weight multiplies one row."""
    are_copies, weights = rows.fitted.problem.unit_weight is None, rows.weights
    scores = rows.scores * (np.sqrt(weights) if are_copies else weights)[:, None]
    count, size = scores.shape[1], roots.root.shape[1]
    if power:
        information = np.column_stack([rows.information(k)[:, k] for k in range(count)])
        information *= 1.0 if are_copies else weights[:, None]
    spread = np.zeros((size, size))
    for batch, matrices in rows.batches(size):
        own = scores[batch]
        for k, matrix in enumerate(matrices if power else ()):
            variances = np.square(matrix @ roots.root).sum(1) + (matrix @ roots.large).power(2).sum(
                1
            )
            own[:, k] /= (1 - np.clip(information[batch, k] * variances, 0, 0.999)) ** (power / 2)
        moves = sum(matrix * own[:, [k]] for k, matrix in enumerate(matrices)) @ roots.root
        spread += moves.T @ moves
    return spread


def _lie_within(inner: Ints, outer: Ints) -> bool:
    """Whether the rows of each inner group share one outer group."""
    some = np.zeros(inner.max(initial=0) + 1, outer.dtype)
    some[inner] = outer
    return bool((some[inner] == outer).all())
