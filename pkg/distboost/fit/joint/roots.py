"""The core's posterior covariance as RR' + CC', from which each kind of covariance is made.

The coefficients deviate from their estimates by Rz + Cu, for standard Normal z and u. The sandwich,
the tests of smooths and the checks all work on z, whose information is the identity.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import permutations

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from distboost._arrays import Floats, Ints
from distboost.design.joint import Prior
from distboost.fit.joint.group_weights import group_weights
from distboost.fit.joint.run import Run
from distboost.records import CONSTANT, Pair

#: Linked sparse coefficients get their exact root up to this number, and those of one term up to
#: the second. Beyond that they keep their variances and lose their correlations.
_MOST_LINKED, _MOST_IN_TERM = 600, 1500
#: A ridge that the data say nothing about has this variance on the log scale.
_VAGUE_LOG_RIDGE = 10.0


class Roots:
    """The directions of the ``last`` pairs come last in z, so those entries move nothing else."""

    def __init__(self, fitted: Run, last: Collection[Pair] = ()) -> None:
        self.fitted, out = fitted, fitted.out
        pairs = [(k, CONSTANT) for k in range(len(out["constants"]))]
        self.pairs = pairs + [fitted.pairs[effect[0]] for effect in out["effects"]]
        sizes = [1] * len(pairs) + [len(effect[1]) for effect in out["effects"]]
        #: For each of the core's coefficients, its pair's place in `pairs`.
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        self._n_dense, self._n_sparse = len(out["loadings"]), len(out["crossed"])
        large = np.unique(self._owners[self._n_dense : self._n_dense + self._n_sparse])
        self.sparse_pairs = [self.pairs[i] for i in large]

        used = np.flatnonzero(out["covariance"].diagonal() > 0)
        # A direction loads on its term, and on the constant that takes its mean.
        loaded = out["loadings"][:, used] != 0
        owners = np.max(loaded * self._owners[: self._n_dense, None], axis=0, initial=0)
        is_last = np.array([pair in last for pair in self.pairs])[owners]
        order = np.argsort(is_last, kind="stable")
        used, self.n_last = used[order], int(is_last.sum())
        #: For each direction, likewise.
        self.direction_owners: Ints = owners[order]
        self._ridges = out["ridges"][used]
        #: The root of the directions' covariance.
        self.triangle = _cholesky(out["covariance"][np.ix_(used, used)])

        regression = self._solve(out["crossed"][:, used].T).T
        self._loadings, shared = out["loadings"][:, used], np.zeros((len(out["pivots"]), len(used)))
        self._core = np.vstack([self._loadings @ self.triangle, regression, shared])
        self.root: Floats = fitted.to_terms @ self._core
        #: The pairs whose coefficients lost their correlations.
        self.uncorrelated: list[Pair] = []
        self._large = self._large_root()
        self.large = fitted.to_terms @ self._large
        of_dense = self.root @ self._solve(out["smoothing"][used])
        of_smooths = np.zeros((len(self._core), out["smooths"].shape[1]))
        of_smooths[: len(out["smooths"])] = out["smooths"]
        of_smooths = fitted.to_terms @ of_smooths
        #: F, where FF' is what the uncertainty of the smoothing parameters adds.
        self.smoothing: Floats = np.column_stack([of_dense, of_smooths, *self._sparse_smoothing()])

    def prior(self, pair: Pair) -> Prior:
        return self.fitted.problem.priors[self.fitted.problem.members[pair].design]

    def penalty(self, but: Collection[Pair] = ()) -> Floats:
        """That of all other pairs on z. What it leaves of the identity is the rows' information."""
        counts = np.array([pair not in but for pair in self.pairs])
        ridges = self._ridges * counts[self.direction_owners]
        total = self.triangle.T @ (ridges[:, None] * self.triangle)
        for pair in self.sparse_pairs:
            rows = self._core[self._rows(pair)] * (pair not in but)
            total += rows.T @ (self._sparse_penalty(pair) @ rows)
        for tie in self.fitted.solution.ties:
            pairs = [self.fitted.order[i] for i in tie.entries]
            for (a, left), (b, right) in permutations(enumerate(pairs), 2):
                if left not in but and right not in but:
                    total += tie.precision[a, b] * self._product(left, right)
        return total

    def weighted_excess(self, but: Collection[Pair] = ()) -> Floats:
        """A group's weight multiplies its prior's information, and its square the score's variance.

        This is the second less the first, on z.
        """
        order, total = self.fitted.order, np.zeros_like(self.triangle)
        random = (i for i, own in enumerate(order) if self.prior(own).random and own not in but)
        for tie in self.fitted.solution.priors(random):
            if (weights := group_weights(self.prior(order[tie.entries[0]]))) is None:
                continue
            rows = [self._core[self._rows(order[i])] for i in tie.entries]
            for (a, b), precision in np.ndenumerate(np.nan_to_num(tie.precision, posinf=0.0)):
                total += precision * (rows[a].T * (weights**2 - weights)) @ rows[b]
        return total

    def term(self, pair: Pair) -> tuple[Floats, Floats, Floats]:
        """A term's estimates, its rows of [R, C] and its penalty, in coordinates of full rank."""
        rows = self._rows(pair)
        values = self.fitted.values[rows]
        if pair in self.sparse_pairs:
            root = np.hstack([self._core[rows], self._large[rows].toarray()])
            return values, root, self._sparse_penalty(pair).toarray()
        own = self.direction_owners == self._places[pair]
        values = np.linalg.lstsq(self._loadings[rows][:, own], values, rcond=None)[0]
        return values, self.triangle[own], np.diag(self._ridges[own])

    def _product(self, left: Pair, right: Pair) -> Floats:
        """Between two effects of one term: its own penalty on z."""
        if left in self.sparse_pairs:
            penalty = sparse.csr_array(self.prior(left).sparse_penalty)
            return self._core[self._rows(left)].T @ (penalty @ self._core[self._rows(right)])
        first, second = (self.direction_owners == self._places[own] for own in (left, right))
        scale = self._ridges[first][-1] / self._precision(left)
        return scale * self.triangle[first].T @ self.triangle[second]

    def _precision(self, pair: Pair) -> float:
        return float(self.fitted.solution.precision[self.fitted.order.index(pair)])

    @cached_property
    def _places(self) -> dict[Pair, int]:
        return {pair: i for i, pair in enumerate(self.pairs)}

    def _rows(self, pair: Pair) -> Ints:
        place = self._places[pair]
        return np.arange(*np.searchsorted(self._owners, [place, place + 1]))

    def _sparse_penalty(self, pair: Pair) -> sparse.csr_array:
        return sparse.csr_array(self.prior(pair).sparse_penalty) * self._precision(pair)

    def _sparse_smoothing(self) -> Iterator[Floats]:
        """As the core has it for dense terms: the mode's change with one sd of each log ridge."""
        tied = {self.fitted.order[i] for tie in self.fitted.solution.ties for i in tie.entries}
        for pair in (p for p in self.sparse_pairs if self.prior(p).is_tuned and p not in tied):
            rows, penalty = self._rows(pair), self._sparse_penalty(pair)
            dense, large = self._core[rows], self._large[rows]
            pull = penalty @ self.fitted.values[rows]
            change = self.root @ (dense.T @ pull) + self.large @ (large.T @ pull)
            large = large[:, np.unique(large.indices)]
            large = large.toarray() if large.nnz > len(rows) ** 2 / 10 else large
            blocks = [
                a.T @ (penalty @ b) for a, b in ((dense, dense), (large, dense), (large, large))
            ]
            squares = [(own * own).sum() for own in blocks]
            trace = blocks[0].trace() + blocks[2].trace()
            information = (len(rows) - 2 * trace + np.dot(squares, [1, 2, 1])) / 2
            yield change / np.sqrt(max(information, 0.0) + 1 / _VAGUE_LOG_RIDGE)

    def _solve(self, columns: Floats) -> Floats:
        if not columns.size:
            return columns
        return linalg.solve_triangular(self.triangle, columns, lower=True, check_finite=False)

    def _large_root(self) -> sparse.csr_array:
        """C for the core's coefficients."""
        out, first, count = self.fitted.out, self._n_dense, self._n_sparse
        shape = len(self._core), max(len(out["variances"]), 1)
        if not len(out["variances"]):
            return sparse.csr_array(shape)
        spreads = np.sqrt(np.maximum(out["variances"] - np.square(self._core[first:]).sum(1), 0.0))
        lines = np.arange(count, len(spreads))
        constants = np.array([self.pairs[i][0] for i in self._owners[first + count :]], np.intp)
        entries: list[tuple[Ints, Ints, Floats]] = [
            (first + lines, lines, spreads[lines]),
            (constants, lines, -out["pivots"] * spreads[lines]),
        ]
        if count:
            owners = self._owners[first : first + count]
            precision = sparse.csc_array(out["precision"], (count, count)).tocoo()
            rows, columns, values = self._inverse_root(precision, owners)
            # Whatever correlations were lost, the variances stay exact.
            values *= (spreads[:count] / np.sqrt(np.bincount(rows, values**2, count)))[rows]
            entries.append((first + rows, columns, values))
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape)

    def _inverse_root(self, precision: sparse.coo_array, owners: Ints) -> tuple[Ints, Ints, Floats]:
        """Of each block of coefficients that the precision links, as the entries of one matrix."""
        rows, columns, values = precision.row, precision.col, precision.data
        # Tied effects count as one term.
        terms = np.arange(len(self.pairs))
        for tie in self.fitted.solution.ties:
            tied = [self._places[self.fitted.order[i]] for i in tie.entries]
            terms[tied] = tied[0]
        for most, stays in (
            (_MOST_LINKED, terms[owners[rows]] == terms[owners[columns]]),
            (_MOST_IN_TERM, rows == columns),
            (len(owners), rows == columns),
        ):
            links = sparse.coo_array((values, (rows, columns)), precision.shape)
            links.eliminate_zeros()
            blocks = csgraph.connected_components(links, directed=False)[1]
            is_large = np.bincount(blocks)[blocks] > most
            if most == _MOST_IN_TERM:
                self.uncorrelated += [self.pairs[i] for i in np.unique(owners[is_large])]
            values = values * (stays | ~is_large[rows])
        matrix, sizes = sparse.csr_array(links), np.bincount(blocks)
        order, entries = np.argsort(blocks, kind="stable"), []
        for size in np.unique(sizes):
            members = order[sizes[blocks[order]] == size].reshape(-1, size)
            rows, columns = np.broadcast_arrays(members[:, :, None], members[:, None, :])
            stack = np.asarray(matrix[rows.ravel(), columns.ravel()]).reshape(rows.shape)
            roots = np.linalg.inv(_cholesky(stack)).swapaxes(1, 2)
            upper = (slice(None), *np.triu_indices(size))
            entries.append((rows[upper].ravel(), columns[upper].ravel(), roots[upper].ravel()))
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        return rows, columns, values


def _cholesky(matrices: Floats) -> Floats:
    """Rounding can leave the covariance of a separated fit just short of positive."""
    diagonal = np.abs(matrices) * np.eye(matrices.shape[-1])
    for share in (0.0, *np.logspace(-14, 0, 8)):
        try:
            return np.linalg.cholesky(matrices + share * diagonal)
        except np.linalg.LinAlgError:
            continue
    return np.sqrt(diagonal)
