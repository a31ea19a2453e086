"""The variants most associated with each response, under several weightings in one pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from distboost._arrays import Bools, Floats, Ints
from distboost.data.calls import MISSING_CALL
from distboost.data.columns import Labels
from distboost.data.folds import make_folds
from distboost.data.screened import Screen

#: The calls that are widened to floats at a time.
_TILE_CALLS = 2**20


def screen_variants(
    blocks: Iterable[NDArray[np.int8]],
    names: Sequence[str],
    responses: Floats,
    weights: Floats,
    kept: Bools,
    k: int,
    cv: Any,
    seed: int,
    groups: Labels | None = None,
    recorded: Floats | None = None,
) -> Screen:
    """Screen the variants in ``blocks`` on all rows and, unless ``cv`` is None, in its folds.

    The arrays hold the ``kept`` ones among the caller's rows. Where ``responses`` only stand for
    the ``recorded`` ones, a splitter stratifies by those.
    """
    recorded = responses if recorded is None else recorded
    folds = [] if cv is None else make_folds(cv, weights, kept, seed, groups, recorded)
    weightings = np.column_stack([weights, *(fold.weights for fold in folds)])
    passed, *in_folds = (
        tuple(names[j] for j in places) for places in top_variants(blocks, responses, weightings, k)
    )

    def rows(part: Floats) -> Ints:
        copies = np.rint(part / np.where(weights > 0, weights, 1.0)).astype(np.intp)
        return np.flatnonzero(kept).repeat(copies)

    pairs = tuple((rows(fold.weights), rows(fold.held_out)) for fold in folds)
    return Screen(k, len(names), tuple(names), passed, tuple(in_folds), pairs)


def top_variants(
    blocks: Iterable[NDArray[np.int8]], responses: Floats, weights: Floats, k: int
) -> list[Ints]:
    """For each column of ``weights``, the sorted places of every response's best ``k`` variants.

    A variant's strength is the sum of squares that a straight line in it explains, which ranks
    variants as the p-values of simple regression do. Missing calls take the variant's mean. A row
    of weight zero has no say in anything, and a variant that does not vary never passes.
    """
    moments = _Moments(responses, weights)
    shape = (0, responses.shape[1], weights.shape[1])
    best: NDArray[Any] = np.empty(shape)
    places: NDArray[Any] = np.empty(shape, np.intp)
    width, seen = max(1, _TILE_CALLS // len(weights)), 0
    for block in blocks:
        tiles = [block[:, first : first + width] for first in range(0, block.shape[1], width)]
        new = np.concatenate([moments.explained(tile) for tile in tiles])
        new_places = np.broadcast_to(seen + np.arange(len(new))[:, None, None], new.shape)
        best, places = np.concatenate([best, new]), np.concatenate([places, new_places])
        order = np.argsort(-best, axis=0, kind="stable")[:k]
        best, places = (np.take_along_axis(array, order, axis=0) for array in (best, places))
        seen += len(new)
    return [np.unique(places[..., f][best[..., f] >= 0]) for f in range(weights.shape[1])]


class _Moments:
    def __init__(self, responses: Floats, weights: Floats) -> None:
        self._weights = np.ascontiguousarray(weights / weights.sum(axis=0))
        deviations = responses[:, :, None] - responses.T @ self._weights
        terms = np.concatenate([np.ones_like(weights)[:, None], deviations], axis=1)
        #: For each weighting: the weights, then the weighted deviations of each response.
        self._terms = (terms * self._weights[:, None]).reshape(len(weights), -1)
        self._totals = self._terms.sum(axis=0)

    def explained(self, calls: NDArray[np.int8]) -> Floats:
        """By variant, response and weighting; -1 where the variant is constant."""
        shape = (calls.shape[1], -1, self._weights.shape[1])
        by_variant = calls.T
        counts = np.maximum(by_variant, 0).astype(np.float64)
        sums = (counts @ self._terms).reshape(shape)
        squares = np.square(counts, out=counts) @ self._weights
        places = np.divmod(np.flatnonzero(by_variant == MISSING_CALL), len(calls))
        missing = sparse.csr_array((np.ones(len(places[0])), places), by_variant.shape)
        present = (self._totals - missing @ self._terms).reshape(shape)
        mean = sums[:, 0] / np.maximum(present[:, 0], 1e-12)
        variance = squares - mean * sums[:, 0]
        covariance = sums[:, 1:] - mean[:, None] * present[:, 1:]
        varies = (variance > 1e-10)[:, None]
        return np.where(varies, covariance**2 / np.where(varies, variance[:, None], 1.0), -1.0)
