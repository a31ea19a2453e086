"""What follows from how far the penalties shrink: tests of smooths, and random effects' spread."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from distboost._arrays import Floats, Ints
from distboost.fit.joint.roots import Roots, is_tuned
from distboost.records import Pair
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import places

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
        is_line = record.term(k, j).kind == "linear" and is_tuned(prior)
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


def log_variances(record: JointRecord, roots: Roots, size: float) -> tuple[Ints, Floats]:
    """`Covariance.random` and `log_variances`, from REML's expected information.

    With F = I - VS, that of two log variances is tr(F_ij F_ji) / 2. The residual variance's
    follows, as scaling all variances together has the information (n - p) / 2.
    """
    solution, pairs = record.solution, record.updates()
    priors = map(roots.prior, pairs)
    is_estimated = np.array([own.random and is_tuned(own) for own in priors], np.bool_)
    random = np.flatnonzero(is_estimated & np.isfinite(solution.precision)).astype(np.int32)
    place, parts = places(record) if len(random) else {}, []
    for i in random.tolist():
        rows, scale = place[pairs[i]], np.sqrt(solution.precision[i])
        parts.append((scale * roots.root[rows], scale * roots.large[rows]))
    information, edf = np.zeros((len(random) + 1,) * 2), np.zeros(len(random))
    shares = np.ones(len(random))
    for i, (dense, large) in enumerate(parts):
        variances = np.square(dense).sum(axis=1) + large.power(2).sum(axis=1)
        count, trace = np.count_nonzero(variances), variances.sum()
        for j, (other, other_large) in enumerate(parts):
            square = np.sum((dense.T @ dense) * (other.T @ other))
            square += 2 * np.sum((large.T @ dense) * (other_large.T @ other))
            square += (large @ other_large.T).power(2).sum()
            information[i, j] = (square + (i == j) * (count - 2 * trace)) / 2
        edf[i] = count - trace
        if getattr(record.family, "discrete", False):
            squares = solution.precision[random[i]] * record.coefficients[pairs[random[i]]] ** 2
            shares[i] = _observed_share((squares + variances)[variances > 0], information[i, i])
    information[:-1, :-1] *= np.sqrt(np.outer(shares, shares))
    if record.has_scale:
        fixed = solution.edf.sum() - solution.edf[random].sum() + bool(record.constants[0])
        crossed = information[-1, :-1] = information[:-1, -1] = edf / 2 - information[:-1].sum(1)
        left = (size - fixed) / 2 - information[:-1, :-1].sum() - 2 * crossed.sum()
        information[-1, -1] = max(left, 0.5)
    scales = np.sqrt(np.maximum(information.diagonal(), 1e-100))
    values, vectors = np.linalg.eigh(information / scales / scales[:, None])
    inverse = (vectors / np.maximum(values, 1e-8)) @ vectors.T / scales / scales[:, None]
    if not record.has_scale:
        inverse[-1] = inverse[:, -1] = 0.0
    return random, inverse


def _observed_share(squares: Floats, expected: float) -> float:
    """How much of Normal theory's information about a log variance its groups' scores show.

    A few successes cannot show a large effect, so they say less. ``squares`` are the posterior
    means of the standardised effects' squares.
    """
    share = min(np.sum((squares - 1) ** 2) / 4 / max(expected, 1e-100), 1.0)
    return float(np.average([share, 1.0], weights=[len(squares), _PRIOR_GROUPS]))
