"""What follows from how far the penalties shrink: tests of smooths, and random effects' spread."""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from distboost._arrays import Floats, Ints
from distboost.fit.joint.group_weights import group_weights
from distboost.fit.joint.roots import Roots
from distboost.records import Pair
from distboost.records.joint import JointRecord, Tie
from distboost.records.linear_maps import combined, places

#: Normal theory counts as much as the scores of this many groups.
_PRIOR_GROUPS = 10


def smooth_tests(record: JointRecord, roots: Roots, spread: Floats | None) -> tuple[Floats, Floats]:
    """`Covariance.test_edf` and `statistics`. ``spread`` is the robust covariance of z."""
    fitted = set(roots.pairs).difference(roots.uncorrelated)
    edf, statistics = record.solution.edf.copy(), np.full(record.mstop, np.nan)
    kept = [set(own) for own in record.prespecified]
    for i, (k, j) in enumerate(record.updates()):
        if j not in kept[k] or (k, j) not in fitted:
            continue
        prior = roots.prior((k, j))
        is_line = record.term(k, j).kind == "linear" and prior.is_tuned
        if prior.unpenalised or prior.random or is_line or prior.constraint is not None:
            continue
        if spread is None or (k, j) not in roots.sparse_pairs:
            edf[i], statistics[i] = _wood(roots, (k, j), spread)
    return edf, statistics


def _wood(roots: Roots, pair: Pair, spread: Floats | None) -> tuple[float, float]:
    """Wood's (2013) Wald statistic in the least shrunken directions, as many as the term's edf."""
    values, root, penalty = roots.term(pair)
    basis, triangle = linalg.qr(root.T, mode="economic")
    shrinkage, vectors = np.linalg.eigh(triangle @ penalty @ triangle.T)
    rank = float(np.sum(1 - np.clip(shrinkage, 0.0, 1.0) ** 2))
    shares = np.clip(max(rank, 1.0) - np.arange(len(shrinkage)), 0.0, 1.0)
    vectors = vectors[:, shares > 0]
    z = vectors.T @ linalg.solve_triangular(triangle, values, trans="T")
    if spread is not None:
        directions = basis @ vectors
        robust = directions.T @ spread @ directions
        if np.linalg.eigvalsh(robust)[0] < 1e-8:
            return rank, np.nan
        z = linalg.solve_triangular(np.linalg.cholesky(robust), z, lower=True)
    return rank, float(shares[: len(z)] @ z**2)


class _Axis(NamedTuple):
    """A direction in which the covariance matrix of some tied random effects can grow.

    An effect that is tied to none has one: its log variance.
    """

    tie: Tie
    #: The matrix grows by the square of this, which has unit length under the prior.
    direction: Floats
    #: Whether it is one of those whose squares add up to the matrix.
    is_main: bool


def log_variances(record: JointRecord, roots: Roots, size: float) -> tuple[Ints, Floats]:
    """`Covariance.random` and `log_variances`, from REML's expected information.

    With F = I - VS, that of two log variances is tr(F_ij F_ji) / 2. The residual variance's
    follows, as scaling all variances together has the information (n - p) / 2.
    """
    solution, pairs = record.solution, record.updates()
    priors = map(roots.prior, pairs)
    is_estimated = np.array([own.random and own.is_tuned for own in priors], np.bool_)
    random = np.flatnonzero(is_estimated & np.isfinite(solution.precision)).astype(np.int32)
    axes = [axis for tie in solution.priors(random.tolist()) for axis in _axes(tie)]
    information, edf = _information(record, roots, axes)
    if record.has_scale:
        main = np.array([axis.is_main for axis in axes], np.float64)
        fixed = solution.edf.sum() - solution.edf[random].sum() + bool(record.constants[0])
        with_all = information[:-1, :-1] @ main
        crossed = information[-1, :-1] = information[:-1, -1] = edf / 2 - with_all
        left = (size * record.family.n_responses - fixed) / 2 - main @ (with_all + 2 * crossed)
        information[-1, -1] = max(left, 0.5)
    scales = np.sqrt(np.maximum(information.diagonal(), 1e-100))
    values, vectors = np.linalg.eigh(information / scales / scales[:, None])
    inverse = (vectors / np.maximum(values, 1e-8)) @ vectors.T / scales / scales[:, None]
    components = solution.components(random)
    slopes = np.zeros((len(components) + 1, len(inverse)))
    slopes[-1, -1] = record.has_scale
    for j, (tie, direction, _) in enumerate(axes):
        sds = np.sqrt(np.linalg.inv(tie.precision).diagonal())
        moves = np.bincount(tie.entries, direction / sds, len(pairs))
        slopes[:-1, j] = [moves[a] * moves[b] for a, b in components]
        if (weights := group_weights(roots.prior(pairs[tie.entries[0]]))) is not None:
            slopes[:, j] *= np.sqrt(np.mean(weights**2)) / weights.mean()  # Kish's design effect.
    return random, slopes @ inverse @ slopes.T


def _axes(tie: Tie) -> list[_Axis]:
    main = np.linalg.cholesky(np.linalg.inv(tie.precision)).T
    between = [(a + b) / np.sqrt(2) for a, b in combinations(main, 2)]
    return [_Axis(tie, own, j < len(main)) for j, own in enumerate([*main, *between])]


def _information(record: JointRecord, roots: Roots, axes: list[_Axis]) -> tuple[Floats, Floats]:
    """Of the axes, with a last row and column to fill; and their edf."""
    pairs, place, parts = record.updates(), places(record) if axes else {}, []
    for tie, direction, _ in axes:
        rows, pull = [place[pairs[i]] for i in tie.entries], tie.precision @ direction
        values = pull @ [record.coefficients[pairs[i]] for i in tie.entries]
        own = combined(roots.root, rows, pull), combined(roots.large, rows, pull), values
        if (weights := group_weights(roots.prior(pairs[tie.entries[0]]))) is not None:
            # In these units the prior is the identity. The term's first entry is no group's.
            scales = np.sqrt(np.append(1.0, weights))
            own = scales[:, None] * own[0], sparse.diags_array(scales) @ own[1], values
        parts.append(own)
    information, edf = np.zeros((len(axes) + 1,) * 2), np.zeros(len(axes))
    shares = np.ones(len(axes) + 1)
    for i, ((dense, large, values), axis) in enumerate(zip(parts, axes, strict=True)):
        variances = np.square(dense).sum(axis=1) + large.power(2).sum(axis=1)
        count = np.count_nonzero(variances)
        for j, (other, other_large, _) in enumerate(parts):
            square = np.sum((dense.T @ dense) * (other.T @ other))
            square += 2 * np.sum((large.T @ dense) * (other_large.T @ other))
            square += (large @ other_large.T).power(2).sum()
            if axes[j].tie is axis.tie:
                cosine = axis.direction @ axis.tie.precision @ axes[j].direction
                trace = np.sum(dense * other) + large.multiply(other_large).sum()
                square += cosine * (cosine * count - 2 * trace)
            information[i, j] = square / 2
        edf[i] = count - variances.sum()
        if getattr(record.family, "discrete", False):
            shares[i] = _observed_share((values**2 + variances)[variances > 0], information[i, i])
    return information * np.sqrt(np.outer(shares, shares)), edf


def _observed_share(squares: Floats, expected: float) -> float:
    """How much of Normal theory's information about a log variance its groups' scores show.

    A few successes cannot show a large effect, so they say less. ``squares`` are the posterior
    means of the standardised effects' squares.
    """
    share = min(np.sum((squares - 1) ** 2) / 4 / max(expected, 1e-100), 1.0)
    return float(np.average([share, 1.0], weights=[len(squares), _PRIOR_GROUPS]))
