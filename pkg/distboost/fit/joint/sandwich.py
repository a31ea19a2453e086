"""Robust covariances: the scores' observed spread takes the place of the rows' information.

The penalties keep their share, so that a smooth's band still allows for its bias.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Bools, Floats, Ints
from distboost._util.sums import Most
from distboost.design import GroupLearner
from distboost.families.roles import LOCATION, roles
from distboost.fit.joint.roots import Roots
from distboost.fit.joint.rows import AllRows, FittedRows
from distboost.records import CONSTANT, Pair
from distboost.records.covariance import CovarianceSettings
from distboost.records.linear_maps import places, times_dense

#: The power of 1 - leverage by which each squared score is divided.
_LEVERAGE_POWERS = {"HC2": 1, "HC3": 2}


@dataclass(frozen=True, eq=False)
class Clusters:
    #: Of each, by its code.
    weights: Floats

    @classmethod
    def of(cls, rows: AllRows, size: int) -> Clusters:
        return cls(rows.total(partial(_cluster_weights, size)))

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.weights))


def _cluster_weights(size: int, rows: FittedRows) -> Floats:
    return np.bincount(np.maximum(rows.clusters, 0), rows.weights, size).astype(np.float64)


def default_cov_type(rows: AllRows) -> str:
    """Clustered for groups that no random effect accounts for, and robust for sampling weights.

    Each location needs one for just these groups, and so does any other predictor that has terms.
    """
    record, problem = rows.record, rows.fitted.problem
    if problem.groups is not None:
        lacking = set(np.flatnonzero(roles(record.family) == LOCATION).tolist())
        lacking |= {k for k, _ in record.updates()}
        for pair in (own for own in record.updates() if record.term(*own).kind == "random"):
            levels = problem.learners[design := problem.members[pair].design]
            if (
                isinstance(levels, GroupLearner)
                and levels.values is None
                and _lie_within(*rows.total(partial(_levels_by_group, design)))
                and _lie_within(*rows.total(partial(_clusters_by_level, design)))
            ):
                lacking.discard(pair[0])
        if lacking or problem.unit_weight is not None:
            return "cluster"
    return "nonrobust" if problem.unit_weight is None else "HC1"


def nested_pairs(rows: AllRows) -> set[Pair]:
    """Those with a coefficient for each of some groups that lie within the clusters.

    Such a coefficient sets its cluster's score to zero, so the scores say nothing of its spread.
    A fixed one does the same to the constant.
    """
    record, problem, nested = rows.record, rows.fitted.problem, set()
    for pair in record.updates():
        learner, term = problem.learners[design := problem.members[pair].design], record.term(*pair)
        if (
            term.kind in ("random", "factor")
            and isinstance(learner, GroupLearner)
            and _lie_within(*rows.total(partial(_clusters_by_level, design)))
        ):
            is_fixed = term.kind == "factor" and learner.values is None
            nested |= {pair, (pair[0], CONSTANT)} if is_fixed else {pair}
    return nested


def robust_spread(
    rows: AllRows,
    roots: Roots,
    settings: CovarianceSettings,
    clusters: Clusters | None,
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
    count = rows.size if are_copies else rows.total(_count_used)
    # So is a wide ridge: it is in no direction, and the scores are those of the marginal model.
    noise = random.union(rows.fitted.out["wide"])
    edf = sum(
        e for p, e in zip(record.updates(), record.solution.edf, strict=True) if p not in noise
    )
    left = max(count - edf - bool(record.constants[0]), 1.0)
    if clusters is None:
        power = _LEVERAGE_POWERS.get(settings.cov_type or "", 0)
        spread = rows.total(partial(_row_spread, roots.root, roots.large, power, are_copies))
        spread *= count / left if settings.cov_type == "HC1" else 1.0
    else:
        sums = rows.total(partial(_cluster_sums, root, len(clusters.weights)))
        # The scores add up to the penalty's gradient, which is no noise.
        sums -= np.outer(clusters.weights / clusters.weights.sum(), sums.sum(axis=0))
        spread = sums.T @ sums
        if settings.use_correction:
            spread *= clusters.count / (clusters.count - 1) * (count - 1) / left
    spread += roots.penalty(but=random) + roots.weighted_excess(but=random)
    last = slice(len(spread) - roots.n_last, None)
    spread[last], spread[:, last] = 0.0, 0.0
    spread[last, last] = np.eye(roots.n_last)
    return spread


def _count_used(rows: FittedRows) -> int:
    return int(np.count_nonzero(rows.weights))


def _cluster_sums(root: Floats, size: int, rows: FittedRows) -> Floats:
    codes, weighted = np.maximum(rows.clusters, 0), rows.weights[:, None] * rows.scores
    sums = np.zeros((size, root.shape[1]))
    for batch, matrices in rows.batches(0):
        present, own = np.unique(codes[batch], return_inverse=True)
        for k, matrix in enumerate(matrices):
            by_cluster = sparse.csr_array((weighted[batch, k], (own, np.arange(len(own)))))
            sums[present] += (by_cluster @ matrix) @ root
    return sums


def _row_spread(
    root: Floats, large: sparse.csr_array, power: int, are_copies: bool, rows: FittedRows
) -> Floats:
    """A row of whole weight stands for independent copies; a sampling weight multiplies one row."""
    weights = rows.weights
    scores = rows.scores * (np.sqrt(weights) if are_copies else weights)[:, None]
    count, size = scores.shape[1], root.shape[1]
    if power:
        information = np.column_stack([rows.information(k)[:, k] for k in range(count)])
        information *= 1.0 if are_copies else weights[:, None]
    spread = np.zeros((size, size))
    for batch, matrices in rows.batches(size):
        own = scores[batch]
        for k, matrix in enumerate(matrices if power else ()):
            variances = np.square(times_dense(matrix, root)).sum(1)
            variances += (matrix @ large).power(2).sum(1)
            own[:, k] /= (1 - np.clip(information[batch, k] * variances, 0, 0.999)) ** (power / 2)
        moves = times_dense(sum(each * own[:, [k]] for k, each in enumerate(matrices)), root)
        spread += moves.T @ moves
    return spread


def _levels_by_group(design: int, rows: FittedRows) -> tuple[Most, Most]:
    groups: Any = rows.fit.rows.groups
    levels: Any = rows.fit.rows.learners[design]
    return _ranges(groups, levels.codes, rows.weights > 0)


def _clusters_by_level(design: int, rows: FittedRows) -> tuple[Most, Most]:
    levels: Any = rows.fit.rows.learners[design]
    return _ranges(levels, rows.clusters, (rows.weights > 0) & (levels.codes >= 0))


def _ranges(inner: GroupLearner, outer: Ints, used: Bools) -> tuple[Most, Most]:
    """For each inner group: its greatest outer code, and minus its least."""
    ends = np.full((2, inner.n_groups), -np.inf)
    for end, sign in zip(ends, (1.0, -1.0), strict=True):
        np.maximum.at(end, inner.codes[used], sign * outer[used])
    return Most(ends[0]), Most(ends[1])


def _lie_within(greatest: Most, least: Most) -> bool:
    """Whether the rows of each inner group share one outer group."""
    return bool((greatest.value <= -least.value).all())
