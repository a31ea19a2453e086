"""Joint probabilities averaged over any number of effects, by adaptive importance sampling."""

from __future__ import annotations

from functools import cache

import numpy as np

from distboost._arrays import Bools, Floats, Ints
from distboost.families.effects import Effects
from distboost.families.energy import even_logits

#: Quasi-random points: for each effect while the proposal is sought, and for the answer.
_SEEKING, _FINAL = 64, 512
#: Each round keeps this share of its points effective, so that it moves in safe stages.
_EFFECTIVE = 0.15
_MOST_ROUNDS, _TEMPERINGS = 100, 60
#: The proposal is logistic, whose tails are heavier than the integrand's. Its scale is so many of
#: the integrand's standard deviations.
_SCALE = 0.62
_POINTS_AT_ONCE = 2**15


def log_mean_probability(effects: Effects, lower: Floats, upper: Floats) -> Floats:
    """Of each row's rectangle, however far out or narrow it is."""
    moves = np.asarray(effects.sd.any(axis=0))
    count, size = len(effects), int(moves.sum())
    seeking, final = (each << (size - 1).bit_length() for each in (_SEEKING, _FINAL))
    means, roots = np.zeros((count, size)), np.tile(np.eye(size), (count, 1, 1))

    def sample(rows: Ints, points: int) -> tuple[Floats, Floats]:
        """The scores by row and point, and the logs of their weights."""
        standard, log_density = _points(size, points)
        scores = means[rows, None] + standard @ roots[rows].swapaxes(1, 2)
        each, all_scores = rows.repeat(points), np.zeros((len(rows) * points, len(moves)))
        all_scores[:, moves] = scores.reshape(-1, size)
        logs = effects.take(each).at(all_scores).frozen().log_probability(lower[each], upper[each])
        logs = logs.reshape(-1, points) - np.einsum("ipk,ipk->ip", scores, scores) / 2 - log_density
        steps = np.einsum("ikk->ik", roots[rows])
        return scores, np.where(np.isnan(logs), -np.inf, logs + np.log(steps).sum(axis=1)[:, None])

    def adapt(rows: Ints) -> Ints:
        """Returns the rows whose weights had to be tempered."""
        scores, logs = sample(rows, seeking)
        weights, is_tempered = _tempered(logs)
        means[rows] = np.einsum("ip,ipk->ik", weights, scores)
        centred = scores - means[rows, None]
        spreads = (centred * weights[..., None]).swapaxes(1, 2) @ centred
        # So few points could miss a direction altogether.
        kept = np.where(is_tempered, 0.15, 0.01)[:, None, None]
        spreads += kept * roots[rows] @ roots[rows].swapaxes(1, 2)
        roots[rows] = np.linalg.cholesky(spreads)
        return rows[is_tempered]

    for own in _runs(count, seeking):
        rows = own
        for _ in range(_MOST_ROUNDS):
            if not len(rows := adapt(rows)):
                break
        adapt(own)
    values = np.empty(count)
    for rows in _runs(count, final):
        logs = sample(rows, final)[1]
        top = np.nan_to_num(logs.max(axis=1))
        values[rows] = top + np.log(np.exp(logs - top[:, None]).mean(axis=1))
    return values


def _tempered(logs: Floats) -> tuple[Floats, Bools]:
    """Weights that add up to one, from the highest power that keeps enough points effective."""
    logs = np.maximum(logs - np.nan_to_num(logs.max(axis=1, keepdims=True)), -1e12)
    powers = np.ones((len(logs), 1))
    for _ in range(_TEMPERINGS):
        weights = np.exp(powers * logs)
        is_few = weights.sum(axis=1) ** 2 < _EFFECTIVE * logs.shape[1] * (weights**2).sum(axis=1)
        if not is_few.any():
            break
        powers[is_few] *= 0.6
    weights += 1e-300
    return weights / weights.sum(axis=1, keepdims=True), powers[:, 0] < 1


@cache
def _points(dimensions: int, count: int) -> tuple[Floats, Floats]:
    """Points, and logs of their density, scaled so that a standard Normal's integral is exact."""
    logits = even_logits(0, dimensions, count).T
    log_density = -(np.logaddexp(0, logits) + np.logaddexp(0, -logits)).sum(axis=1)
    points = _SCALE * logits
    return points, log_density + np.log(np.exp(-(points**2).sum(axis=1) / 2 - log_density).mean())


def _runs(count: int, points: int) -> list[Ints]:
    step = max(_POINTS_AT_ONCE // points, 1)
    return [np.arange(first, min(first + step, count)) for first in range(0, count, step)]
