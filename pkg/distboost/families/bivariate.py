"""The frozen distribution of two responses joined by a copula."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from distboost._arrays import Floats
from distboost.families.base import Family
from distboost.families.copulas.rotation import RotatedCopula
from distboost.families.frozen import as_generator

#: The energy score is that of 2 ** _ENERGY_BITS quasi-random points of each row's distribution.
_ENERGY_BITS = 8
_ENERGY_ROWS = 1024


class BivariateDistribution:
    """Two continuous margins and a copula, at fixed parameters. Made by calling a ``Copula``.

    Parameters broadcast against each other, and against ``y[..., 0]`` for a ``y`` whose last axis
    holds the two responses. A row with a NaN parameter gives NaN.

    Attributes
    ----------
    family : Copula
    params : dict of ndarray
        The parameters, broadcast to one shape.
    margins : tuple
        The frozen distribution of each response.
    """

    def __init__(
        self,
        family: Family,
        margins: Sequence[Family],
        copula: RotatedCopula,
        params: dict[str, Floats],
    ) -> None:
        self.family = family
        self.params = params
        self.margins = tuple(
            margin(**{name: params[f"{name}{side}"] for name in margin.parameters})
            for side, margin in enumerate(margins, start=1)
        )
        self._copula = copula
        self._missing = np.any([np.isnan(values) for values in params.values()], axis=0)
        self._theta = params.get("theta", np.zeros(self._missing.shape))

    def __repr__(self) -> str:
        return f"<{self.family.name}, frozen at parameters of shape {self._theta.shape}>"

    def logpdf(self, y: ArrayLike) -> Floats:
        """The log of the joint density."""
        first, second = split_pairs(y)
        with np.errstate(invalid="ignore"):
            margins = self.margins[0].logpdf(first) + self.margins[1].logpdf(second)
            joint = margins + self._copula.log_density(*self._logits(y), self._theta)
        return self._finish(np.where(np.isneginf(margins), -np.inf, joint))

    def pdf(self, y: ArrayLike) -> Floats:
        """The joint density."""
        return np.exp(self.logpdf(y))

    def cdf(self, y: ArrayLike) -> Floats:
        """The probability that neither response exceeds its value in ``y``."""
        return self._finish(self._copula.quadrant(*self._logits(y), self._theta, above=False))

    def sf(self, y: ArrayLike) -> Floats:
        """The probability that both responses exceed their values in ``y``. It is not 1 - cdf."""
        return self._finish(self._copula.quadrant(*self._logits(y), self._theta, above=True))

    def conditional_logtails(self, y: ArrayLike) -> tuple[Floats, Floats]:
        """The log cdf and log survival function of the second response, given the first."""
        logit = self._finish(self._copula.conditional(*self._logits(y), self._theta))
        return special.log_expit(logit), special.log_expit(-logit)

    def kendall_tau(self) -> Floats:
        """Kendall's rank correlation of the two responses, with the sign of the rotation."""
        return self._copula.kendall_tau(self._theta)[()]

    def mean(self) -> Floats:
        """The mean of each response, along the last axis."""
        return np.stack([margin.mean() for margin in self.margins], axis=-1)

    def median(self) -> Floats:
        """The median of each response, along the last axis."""
        return np.stack([margin.median() for margin in self.margins], axis=-1)

    def var(self) -> Floats:
        """The variance of each response, along the last axis."""
        return np.stack([margin.var() for margin in self.margins], axis=-1)

    def std(self) -> Floats:
        """The standard deviation of each response, along the last axis."""
        return np.sqrt(self.var())

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Floats:
        """Random pairs.

        Parameters
        ----------
        size : int or tuple of int, optional
            The shape of the draws, to which the parameters must broadcast. By default, theirs.
        random_state : int or numpy.random.Generator, optional

        Returns
        -------
        ndarray
            Of that shape, with one more axis for the two responses.
        """
        shape, generator = self._drawing(size, random_state)
        return self.from_logits(*generator.logistic(size=(2, *shape)))

    def _drawing(self, size: Any, random_state: Any) -> tuple[tuple[int, ...], Any]:
        shape = self._theta.shape if size is None else tuple(np.array(size, dtype=int, ndmin=1))
        if np.broadcast_shapes(shape, self._theta.shape) != shape:
            raise ValueError(f"size={size} cannot hold parameters of shape {self._theta.shape}")
        return shape, as_generator(random_state)

    def energy(self, y: ArrayLike, seed: int = 0) -> Floats:
        """The energy score, E|X - y| - E|X - X'| / 2, which extends the CRPS. Lower is better.

        It is computed on 256 quasi-random points of the distribution, which ``seed`` fixes, to
        about 1% a row. The distance is Euclidean, so it weighs the responses in their own units.
        """
        columns = np.broadcast_arrays(*split_pairs(y), *self.params.values())
        table = np.stack([column.ravel() for column in columns], axis=-1)
        points = even_logits(seed)[:, :, None]
        scores = np.empty(len(table))
        for start in range(0, len(table), _ENERGY_ROWS):
            rows = table[start : start + _ENERGY_ROWS]
            part = self.family(**dict(zip(self.params, rows[:, 2:].T, strict=True)))
            draws = part.from_logits(*points).swapaxes(0, 1)
            scores[start : start + _ENERGY_ROWS] = self._energy_of(draws, rows[:, :2])
        return scores.reshape(columns[0].shape)[()]

    @staticmethod
    def _energy_of(draws: Floats, pairs: Floats) -> Floats:
        misses = np.linalg.norm(draws - pairs[:, None], axis=-1).mean(axis=1)
        return misses - np.array([pdist(sample).sum() for sample in draws]) / draws.shape[1] ** 2

    def _logits(self, y: ArrayLike) -> tuple[Floats, Floats]:
        first, second = (
            margin.logcdf(values) - margin.logsf(values)
            for margin, values in zip(self.margins, split_pairs(y), strict=True)
        )
        return first, second

    def from_logits(self, u: Floats, w: Floats) -> Floats:
        """The pairs at logit ``u`` of the first response, and ``w`` of the second given it."""
        v = self._copula.conditional_quantile(u, w, self._theta)
        pair = self.margins[0].ppf(special.expit(u)), self.margins[1].ppf(special.expit(v))
        return np.stack([self._finish(values) for values in pair], axis=-1)

    def _finish(self, values: Floats) -> Floats:
        return np.where(self._missing, np.nan, values)[()]


def split_pairs(y: ArrayLike) -> tuple[Floats, Floats]:
    pairs = np.asarray(y, dtype=float)
    if pairs.shape[-1:] != (2,):
        raise ValueError(f"y needs a column for each of the two responses, not shape {pairs.shape}")
    return pairs[..., 0], pairs[..., 1]


def even_logits(seed: int, dimensions: int = 2) -> Floats:
    """Rows of logits of Sobol' points, each moved to the middle of its stratum."""
    count = 2**_ENERGY_BITS
    points = qmc.Sobol(dimensions, seed=seed).random_base2(_ENERGY_BITS)
    return special.logit((np.floor(points.T * count) + 0.5) / count)
