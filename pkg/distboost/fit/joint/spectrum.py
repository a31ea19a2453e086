"""A wide ridge's columns X, turned so that their principal components come first.

If that is cheap, those are all of them. Otherwise a few come from subspace iteration, the core
multiplies by the rest through `rest_times` and `rest_sums`, and the eigenvalues of that rest are
known only by their distribution, from stochastic Lanczos quadrature.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg, optimize

from distboost._arrays import Floats
from distboost.design.ridge import Standardised

#: All components are found if they have at most so many entries, and take so many products.
_MOST_ENTRIES, _MOST_PRODUCTS = 4e6, 6e10
_LEADING, _POWER_STEPS = 24, 2
_PROBES, _LANCZOS_STEPS = 4, 12
#: An eigenvalue below this share of the largest is rounding error.
_ZERO = 1e-8
#: The products that are held at a time.
_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Spectrum:
    columns: Standardised
    threads: int
    #: XV, for orthonormal V.
    basis: Floats
    #: The eigenvalues of X'WX in V, and then the nodes of the rest, each with its multiplicity.
    values: Floats
    counts: Floats
    #: V; or, if `is_dual`, A with V = X'A.
    loadings: Floats
    is_dual: bool = False

    @classmethod
    def of(cls, columns: Standardised, weights: Floats, threads: int) -> Spectrum:
        n, p = len(weights), len(columns.scales)
        rank = min(int(np.count_nonzero(weights)), p)
        is_cheap = n * rank <= _MOST_ENTRIES and n * p * rank <= _MOST_PRODUCTS
        if not is_cheap and rank > 4 * _LEADING:
            return _leading(columns, weights, threads)
        return (_dual if rank < p else _primal)(columns, weights, threads)

    def for_core(self) -> tuple[Any, ...]:
        rest = len(self.loadings) * (len(self.values) > self.basis.shape[1])
        return self.basis, self.values, self.counts, rest, self.rest_times, self.rest_sums

    def rest_times(self, slopes: Floats) -> Floats:
        return self.columns.times(_without(self.loadings, slopes), self.threads)

    def rest_sums(self, values: Floats) -> Floats:
        return _without(self.loadings, self.columns.sums(values, self.threads))

    def coefficients(self, values: Floats) -> Floats:
        """The learner's, from the core's."""
        own, rest = np.split(values[:, None], [self.basis.shape[1]])
        slopes = self.loadings @ own
        if self.is_dual:
            slopes = self.columns.sums(slopes, self.threads)
        if len(rest):
            slopes += _without(self.loadings, rest)
        return self.columns.coefficients(slopes)[:, 0]


def _without(directions: Floats, vectors: Floats) -> Floats:
    return vectors - directions @ (directions.T @ vectors)


def _eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Those that are not zero, the largest first."""
    values, vectors = linalg.eigh(matrix, driver="evd")
    order = np.flatnonzero(values > _ZERO * values[-1])[::-1]
    return values[order], vectors[:, order]


def _in_blocks(product: Callable[[Floats], Floats], matrix: Floats, longest: int) -> Floats:
    """``longest`` is the number of rows of what `product` makes on its way."""
    step = max(_AT_ONCE // longest // 4, 1) * 4
    return np.hstack([product(matrix[:, j : j + step]) for j in range(0, matrix.shape[1], step)])


def _primal(columns: Standardised, weights: Floats, threads: int) -> Spectrum:
    matrix = columns.times(np.eye(len(columns.scales)), threads)
    values, vectors = _eigen(matrix.T @ (weights[:, None] * matrix))
    return Spectrum(columns, threads, matrix @ vectors, values, np.ones(len(values)), vectors)


def _dual(columns: Standardised, weights: Floats, threads: int) -> Spectrum:
    used = np.flatnonzero(weights)
    roots = np.zeros((len(weights), len(used)))
    roots[used, np.arange(len(used))] = np.sqrt(weights[used])
    kernel = _in_blocks(
        lambda own: columns.times(columns.sums(own, threads), threads), roots, len(columns.scales)
    )
    values, vectors = _eigen(np.sqrt(weights[used, None]) * kernel[used])
    vectors /= np.sqrt(values)
    loadings = np.zeros((len(weights), len(values)))
    loadings[used] = np.sqrt(weights[used, None]) * vectors
    return Spectrum(
        columns, threads, kernel @ vectors, values, np.ones(len(values)), loadings, True
    )


def _leading(columns: Standardised, weights: Floats, threads: int) -> Spectrum:
    def squared(vectors: Floats) -> Floats:
        return columns.sums(weights[:, None] * columns.times(vectors, threads), threads)

    rng, size = np.random.default_rng(0), len(columns.scales)
    directions = rng.standard_normal((size, _LEADING))
    for _ in range(_POWER_STEPS):
        directions = linalg.qr(squared(directions), mode="economic")[0]
    basis = columns.times(directions, threads)
    values, vectors = _eigen(basis.T @ (weights[:, None] * basis))
    leading = Spectrum(
        columns, threads, basis @ vectors, values, np.ones(len(values)), directions @ vectors
    )
    trace = columns.trace * weights.sum() - values.sum()
    if len(values) < _LEADING or trace <= _ZERO * values[0] * size:
        return leading
    nodes, counts = _nodes_of_rest(leading, weights, trace, rng)
    used = (nodes > _ZERO * values[0]) & (counts > 0)
    return replace(
        leading,
        values=np.append(values, nodes[used]),
        counts=np.append(leading.counts, counts[used]),
    )


def _nodes_of_rest(
    spectrum: Spectrum, weights: Floats, trace: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """From X'WX or its dual, whichever is smaller and so has fewer zeros to blur the others."""
    roots, size = np.sqrt(weights)[:, None], int(np.count_nonzero(weights))
    probes = rng.choice([-1.0, 1.0], (len(spectrum.loadings), _PROBES))
    if size < len(probes):
        # Signs that look random, and follow a row wherever it stands.
        probes = np.sign(np.sin(1e3 * spectrum.rest_times(probes))) * (roots > 0)
        nodes, masses = _quadrature(
            lambda own: roots * spectrum.rest_times(spectrum.rest_sums(roots * own)), probes
        )
    else:
        size, probes = len(probes) - _LEADING, _without(spectrum.loadings, probes)
        nodes, masses = _quadrature(
            lambda own: spectrum.rest_sums(roots**2 * spectrum.rest_times(own)), probes
        )
    nodes = np.maximum(nodes, 0.0)
    # The eigenvalues' mean is known. Tilting the masses to it takes most of the probes' noise away.
    levels = nodes / (nodes + trace / size)

    def tilted(slope: float) -> Floats:
        own = masses * np.exp(slope * levels)
        return own * size / own.sum()

    slope = optimize.minimize_scalar(
        lambda slope: (tilted(slope) @ nodes / trace - 1) ** 2, bounds=(-5, 5), method="bounded"
    ).x
    return nodes * trace / (tilted(slope) @ nodes), tilted(slope)


def _quadrature(product: Callable[[Floats], Floats], probes: Floats) -> tuple[Floats, Floats]:
    """Gauss's nodes and weights for the distribution of a symmetric matrix's eigenvalues."""
    vectors, last = probes / np.linalg.norm(probes, axis=0), np.zeros_like(probes)
    diagonals, lengths = [], [np.zeros(probes.shape[1])]
    for _ in range(_LANCZOS_STEPS):
        image = product(vectors) - lengths[-1] * last
        diagonals.append(np.sum(image * vectors, axis=0))
        image -= diagonals[-1] * vectors
        lengths.append(np.linalg.norm(image, axis=0))
        last, vectors = vectors, image / np.maximum(lengths[-1], 1e-300)
    found = map(linalg.eigh_tridiagonal, np.transpose(diagonals), np.transpose(lengths[1:-1]))
    nodes, masses = zip(*((values, own[0] ** 2) for values, own in found), strict=True)
    return np.concatenate(nodes), np.concatenate(masses)
