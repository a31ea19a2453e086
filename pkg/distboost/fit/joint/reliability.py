"""The coefficients for which the Normal approximation fails, and why."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from distboost._arrays import Bools, Floats, used_rows
from distboost._util.sums import Most
from distboost.families.roles import LOCATION, SCALE, roles
from distboost.fit.joint.roots import Roots
from distboost.fit.joint.rows import AllRows, FittedRows
from distboost.records import CONSTANT
from distboost.records.linear_maps import places
from distboost.terms.kinds.ridge import MOST_NARROW

#: The likelihood is flat where one standard error moves a predictor by this many largest steps.
_FLAT = 10.0
#: A direction is singular if its observed information is below this share of the working one.
_SINGULAR = 0.05
#: A coefficient is affected if it owes this share of its variance to such directions.
_AFFECTED = 0.25
#: A ridge with fewer degrees of freedom adds nothing to any variance.
_VANISHED = 0.01


def untrusted(rows: AllRows, roots: Roots) -> Iterator[tuple[Bools, str]]:
    """Masks of coefficients, each with its reason. The gravest comes first."""
    record = rows.record
    everything = np.ones(len(roots.root), np.bool_)
    highest, lowest, worst = (own.value for own in rows.total(_extremes))
    if record.has_scale and _is_exact(rows, highest):
        yield everything, "the model fits the rows exactly"
    if getattr(record.family, "discrete", False) and worst < np.log(2):
        yield everything, "the terms predict every row perfectly (separation)"
    below, above = _limits(rows)[:, 2:].T
    yield from _flat(rows, roots, (-lowest <= below) | (highest >= above))
    if not record.solution.converged:
        yield everything, "the fit did not converge"
    elif not (rows.fitted.out["is_observed"] or rows.fitted.out["wide"]):
        yield _affected(roots, _singular_directions(rows, roots)), "the Hessian is singular"
    for pair in roots.uncorrelated:
        if record.term(*pair).kind in ("smooth", "spatial"):
            own = np.isin(np.arange(len(everything)), places(record)[pair])
            yield own, "the term has too many coefficients for their covariance; use fewer knots"
    wide = rows.fitted.out["wide"].items()
    if entries := [places(record)[pair] for pair, own in wide if own.edf > _VANISHED]:
        reason = f"a ridge of over {MOST_NARROW} columns keeps no covariance"
        yield np.isin(np.arange(len(everything)), entries), reason
        ridged = {k for (k, _), own in wide if own.edf > _VANISHED}
        for pair in roots.sparse_pairs:
            if pair[0] in ridged and not roots.prior(pair).random:
                own = np.isin(np.arange(len(everything)), places(record)[pair])
                yield own, "the term is too large to allow for the ridge beside it"
    if record.trees:
        yield _beside_trees(rows), "trees share their effects, and have no covariance"


def _limits(rows: AllRows) -> Floats:
    """The hard and the soft bounds, but for constraints, which a finite coefficient can reach."""
    is_constraint = np.tile(rows.fitted.start.constraints, 2)
    return np.where(is_constraint, [-np.inf, np.inf] * 2, rows.record.bounds[:, :4])


def _extremes(rows: FittedRows) -> tuple[Most, Most, Most]:
    """Each predictor's greatest value, and minus its least; and the greatest risk of a row."""
    eta = used_rows(rows.fit.eta, rows.weights)
    is_discrete = getattr(rows.record.family, "discrete", False)
    worst = -rows.log_likelihoods.min(initial=0.0) if is_discrete else 0.0
    return (
        Most(eta.max(axis=0, initial=-np.inf)),
        Most(-eta.min(axis=0, initial=np.inf)),
        Most(worst),
    )


def _beside_trees(rows: AllRows) -> Bools:
    """In a predictor with trees: its constant, and each term that reads any of their columns."""
    place, inputs = places(rows.record), rows.fitted.problem.trees
    mask = np.zeros(sum(map(len, place.values())), np.bool_)
    for own in rows.record.trees:
        for j in (CONSTANT, *inputs[own.term].overlapping):
            mask[place.get((own.parameter, j), [])] = True
    return mask


def _is_exact(rows: AllRows, highest: Floats) -> bool:
    """Whether the locations have used up the rows, or left no noise for a scale to measure."""
    record, role = rows.record, roles(rows.record.family)
    edf = np.bincount(record.solution.parameter, record.solution.edf, len(role))
    has_vanished = highest <= record.bounds[:, 2]
    return bool(edf[role == LOCATION].max() + 1.5 > rows.size or has_vanished[role == SCALE].any())


def _flat(rows: AllRows, roots: Roots, is_beyond: Bools) -> Iterator[tuple[Bools, str]]:
    """For each predictor that one standard error moves without end, or that has reached a bound."""
    record = rows.record
    family, spreads = record.family, np.linalg.norm(roots.triangle, axis=1)
    parameters = np.array([k for k, _ in roots.pairs])[roots.direction_owners]
    for k, name in enumerate(family.parameters):
        step = record.bounds[k, 4]
        # The core's directions move a predictor by at most about their own size.
        if not is_beyond[k] and not (spreads[parameters == k] > _FLAT * step).any():
            continue
        reason = f"{name} is at its bound" if is_beyond[k] else f"the likelihood is flat in {name}"
        if roles(family)[k] == LOCATION and not getattr(family, "continuous", True):
            reason = "the data set no limit on the effect (separation)"
        yield _flat_in(rows, roots, k), reason


def _moves(
    k: int, limits: Floats, root: Floats, size: float, rows: FittedRows
) -> tuple[Floats, Floats, Floats]:
    """How z moves predictor k: in all rows, in those beyond its usual range, and at its bounds.

    And how much each coefficient is seen: in the rows within that range, and in all.
    """
    (lower, upper, soft_lower, soft_upper), eta = limits, rows.fit.eta[:, k]
    shares, beyond = rows.weights / size, (eta <= soft_lower) | (eta >= soft_upper)
    # A row that its bound holds has no information, but the core gives it its curvature.
    assumed = rows.weights * rows.curvatures[:, k] * ((eta <= lower) | (eta >= upper))
    weights = shares, shares * beyond, assumed
    squares = np.zeros((3, *(root.shape[1],) * 2))
    inside, seen = np.zeros((2, len(root)))
    for batch, matrices in rows.batches(root.shape[1]):
        moves = matrices[k] @ root
        for square, own in zip(squares, weights, strict=True):
            square += moves.T @ (own[batch, None] * moves)
        seen += shares[batch] @ abs(matrices[k])
        inside += (shares * ~beyond)[batch] @ abs(matrices[k])
    return squares, inside, seen


def _flat_in(rows: AllRows, roots: Roots, k: int) -> Bools:
    step = rows.record.bounds[k, 4]
    moves = partial(_moves, k, _limits(rows)[k], roots.root, rows.size)
    (total, outside, at_bound), inside, seen = rows.total(moves)
    values, vectors = np.linalg.eigh(at_bound)
    directions = [vectors[:, values > 0.5]]
    values, vectors = np.linalg.eigh(total)
    directions.append(vectors[:, values > (_FLAT * step) ** 2])
    moving = values > 1e-13 * values.max(initial=0.0)
    whitening = vectors[:, moving] / np.sqrt(values[moving])
    values, vectors = np.linalg.eigh(whitening.T @ outside @ whitening)
    only_outside = whitening @ vectors[:, values > 1 - 1e-6]
    # A value beyond the usual range is no bound if the data pin it down.
    directions.append(only_outside[:, np.linalg.norm(only_outside, axis=0) < 1 / step])
    levels = (seen > 0) & (inside == 0) & (roots.large.power(2).sum(axis=1) > step**2)
    return levels | _affected(roots, np.hstack(directions))


def _observed_information(root: Floats, rows: FittedRows) -> Floats:
    total = np.zeros((root.shape[1],) * 2)
    information = [
        rows.weights[:, None] * rows.information(k) for k in range(len(rows.record.start))
    ]
    for batch, matrices in rows.batches(len(total) * len(information)):
        moves = [matrix @ root for matrix in matrices]
        for own, seconds in zip(moves, information, strict=True):
            total += own.T @ sum(other * seconds[batch, [i]] for i, other in enumerate(moves))
    return total


def _singular_directions(rows: AllRows, roots: Roots) -> Floats:
    total = roots.penalty() + rows.total(partial(_observed_information, roots.root))
    values, vectors = np.linalg.eigh((total + total.T) / 2)
    return vectors[:, values < _SINGULAR]


def _affected(roots: Roots, directions: Floats) -> Bools:
    if not directions.size:
        return np.zeros(len(roots.root), np.bool_)
    basis, lengths, _ = np.linalg.svd(directions / np.linalg.norm(directions, axis=0), False)
    owed = np.square(roots.root @ basis[:, lengths > 1e-3]).sum(axis=1)
    return owed > _AFFECTED * (np.square(roots.root).sum(axis=1) + roots.large.power(2).sum(axis=1))
