"""The Gaussian copula of three or more responses, by its partial correlations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import scipy
from scipy import special

from distboost import _core
from distboost._arrays import Floats
from distboost.families.copulas.base import CopulaFamily
from distboost.families.copulas.gaussian import GAUSSIAN, logit_of_normal_score, normal_score
from distboost.families.copulas.rotation import RotatedCopula
from distboost.families.logits import Ends

#: Several partial correlations beyond this atanh would leave a matrix that rounds to singular.
_LIMIT = 6.0


@dataclass(frozen=True)
class MultivariateGaussian:
    """As `RotatedCopula`. ``theta23`` is the correlation of the second and third given the first.

    In general a pair's is given all the responses before both, so any values make a valid matrix.
    """

    size: int
    rotation = 0
    direction = 1

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.size), 2))

    @property
    def base(self) -> CopulaFamily:
        (theta,), between = GAUSSIAN.parameters, "_" * (self.size > 9)
        bounds = (-_LIMIT, _LIMIT, *theta.bounds[2:])
        parameters = (
            replace(theta, name=f"theta{i + 1}{between}{j + 1}", bounds=bounds, pair=(i, j))
            for i, j in self.pairs
        )
        return replace(GAUSSIAN, parameters=tuple(parameters))

    def kendall_tau(self, correlation: Floats) -> Floats:
        return GAUSSIAN.kendall_tau(correlation)

    def root(self, params: Mapping[str, Floats]) -> Floats:
        """The Cholesky root of the correlation matrix, in the last two axes."""
        thetas = np.stack(self._thetas(params), axis=-1)
        roots = _core.correlation_roots(self.size, thetas.reshape(-1, len(self.pairs)).T)
        return roots.T.reshape(*thetas.shape[:-1], self.size, self.size)

    def correlation(self, params: Mapping[str, Floats]) -> Floats:
        root = self.root(params)
        return np.clip(root @ root.swapaxes(-1, -2), -1, 1)

    def partial_correlations(self, correlation: Floats) -> Floats:
        """The parameters that give this matrix."""
        root = np.linalg.cholesky(correlation)
        return np.array([root[j, i] / np.linalg.norm(root[j, i:]) for i, j in self.pairs])

    def of_pair(
        self, first: int, second: int, params: Mapping[str, Floats]
    ) -> tuple[RotatedCopula, dict[str, Floats]]:
        return RotatedCopula("gaussian", 0), {"theta": self.correlation(params)[..., first, second]}

    def coupled(self, logits: Sequence[Floats], params: Mapping[str, Floats]) -> list[Floats]:
        """The logits of a draw, from those of independent uniform numbers."""
        return _logits(self._scores(logits, params))

    def coupled_with(
        self, place: int, given: Floats, logits: Sequence[Floats], params: Mapping[str, Floats]
    ) -> list[Floats]:
        """The same, where the response in this place has the logit ``given``."""
        scores = self._scores(logits, params)
        shift = normal_score(given) - scores[..., place]
        return _logits(scores + shift[..., None] * self.correlation(params)[..., place])

    @np.errstate(all="ignore")
    def log_mean_density(self, sides: Sequence[Ends], params: Mapping[str, Floats]) -> Floats:
        etas = np.arctanh(self._thetas(params))
        table = np.array(
            np.broadcast_arrays(*(normal_score(end) for side in sides for end in side), *etas)
        )
        lower, upper = table[0 : 2 * self.size : 2], table[1 : 2 * self.size : 2]
        is_interval = (lower < upper) & (np.isfinite(lower) | np.isfinite(upper))
        is_known, is_box = ~np.isnan(table).any(axis=0), is_interval.sum(axis=0) > 2
        values = np.full(is_known.shape, np.nan)
        in_core = table[:, is_known & ~is_box].T
        values[is_known & ~is_box] = _core.gaussian_log_mean_density(self.size, in_core)[:, 0]
        values[is_known & is_box] = [self._of_box(row) for row in table[:, is_known & is_box].T]
        return values

    def _of_box(self, row: Floats) -> float:
        """Three intervals or more, by SciPy's integration."""
        ends, etas = row[: 2 * self.size].reshape(-1, 2), row[2 * self.size :]
        if (np.isfinite(ends[:, 0]) & (ends[:, 0] == ends[:, 1])).any():
            raise ValueError("beside an exact value, at most two responses can lie in intervals")
        if (ends[:, 0] >= ends[:, 1]).any():
            return 0.0
        names = (own.name for own in self.base.parameters)
        correlation = self.correlation(dict(zip(names, np.tanh(etas), strict=True)))
        lower, upper = ends.T
        joint = scipy.stats.multivariate_normal(cov=correlation, allow_singular=True, seed=0)
        sides = np.abs(np.diff(special.ndtr(np.where(lower[:, None] > 0, -ends, ends))))
        return float(np.log(max(joint.cdf(upper, lower_limit=lower), 0.0)) - np.log(sides).sum())

    def _scores(self, logits: Sequence[Floats], params: Mapping[str, Floats]) -> Floats:
        independent = np.stack(np.broadcast_arrays(*map(normal_score, logits)), axis=-1)
        return (self.root(params) @ independent[..., None])[..., 0]

    def _thetas(self, params: Mapping[str, Floats]) -> Sequence[Floats]:
        return np.broadcast_arrays(*(params[own.name] for own in self.base.parameters))


def _logits(scores: Floats) -> list[Floats]:
    """Of Normal scores, with the responses along the last axis."""
    return list(np.moveaxis(logit_of_normal_score(scores), -1, 0))
