"""The frozen distribution of responses joined by a copula."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distboost._arrays import Floats
from distboost.families.conditional import ConditionalDistribution, CopulaConditional
from distboost.families.copulas.base import ATANH
from distboost.families.copulas.multivariate import MultivariateGaussian
from distboost.families.energy import energy_of_copula
from distboost.families.frozen import as_generator
from distboost.families.logits import logits_of_ends
from distboost.families.rows import as_floats, taken

#: The energy score takes so many rows at a time.
_ENERGY_ROWS = 8192


class JointDistribution:
    """Margins and a copula, at fixed parameters. Made by calling a ``Copula``.

    Parameters broadcast against each other, and against ``y[..., 0]`` for a ``y`` whose last axis
    holds the responses. A row with a NaN parameter gives NaN.

    Attributes
    ----------
    family : Copula
    params : dict of ndarray
        The parameters, broadcast to one shape.
    margins : tuple
        The frozen distribution of each response.
    """

    _conditional: type[ConditionalDistribution] = CopulaConditional

    def __init__(self, family: Any, params: dict[str, Floats]) -> None:
        self.family = family
        self.params = params
        self.margins = tuple(
            margin(
                **{name: params[f"{name}{side}"] for name in margin.parameters},
                **({"bd": params.get(f"bd{side}", 1)} if margin.has_trials else {}),
            )
            for side, margin in enumerate(family.margins, start=1)
        )
        self._copula = family.copula
        self._missing = np.any([np.isnan(values) for values in params.values()], axis=0)
        self.shape = self._missing.shape

    def __repr__(self) -> str:
        return f"<{self.family.name}, frozen at parameters of shape {self.shape}>"

    @np.errstate(invalid="ignore")
    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        """The log probability that each response lies in its (lower, upper].

        An end may be infinite. Equal ends stand for that value, and where it has no mass the
        result is a density in that response. This is the log-likelihood of any observation.
        """
        ends = [map(_without_repeats, self._split(own)) for own in (lower, upper)]
        sides = list(zip(self.margins, *ends, strict=True))
        own = sum(margin.log_probability(*ends) for margin, *ends in sides)
        logits = [logits_of_ends(*side) for side in sides]
        joint = own + self._copula.log_mean_density(logits, self.params)
        shape = np.broadcast_shapes(np.shape(lower)[:-1], np.shape(upper)[:-1], self.shape)
        return self._finish(np.broadcast_to(np.where(np.isneginf(own), own, joint), shape))

    def probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        """The exponential of `log_probability`."""
        return np.exp(self.log_probability(lower, upper))

    def logpdf(self, y: ArrayLike) -> Floats:
        """The log of the joint density, which is a mass in a response that has one there."""
        return self.log_probability(y, y)

    def pdf(self, y: ArrayLike) -> Floats:
        """The joint density, or mass."""
        return np.exp(self.logpdf(y))

    def logpmf(self, y: ArrayLike) -> Floats:
        """The same as `logpdf`."""
        return self.logpdf(y)

    pmf = pdf

    def cdf(self, y: ArrayLike) -> Floats:
        """The probability that no response exceeds its value in ``y``."""
        return np.minimum(self.probability([-np.inf] * len(self.margins), y), 1.0)

    def sf(self, y: ArrayLike) -> Floats:
        """The probability that all responses exceed their values in ``y``. It is not 1 - cdf."""
        return np.minimum(self.probability(y, [np.inf] * len(self.margins)), 1.0)

    def given(
        self,
        response: int,
        value: ArrayLike | None = None,
        *,
        above: ArrayLike | None = None,
        at_most: ArrayLike | None = None,
        of: int | None = None,
    ) -> ConditionalDistribution:
        """The frozen distribution of another response, given what is known of this one.

        Parameters
        ----------
        response : int
            The place of the known response, as in ``margins``.
        value : array_like, optional
            Its exact value.
        above, at_most : array_like, optional
            Instead of a value: one limit that it is known to keep, or both.
        of : int, optional
            The place of the wanted response, if there are more than two.
        """
        places = range(len(self.margins))
        if not isinstance(response, int | np.integer) or response not in places:
            raise ValueError(
                f"response is the place of the known one, 0 {'or' if len(places) == 2 else 'to'} "
                f"{places[-1]} as in margins; not {response!r}"
            )
        of = 1 - response if of is None and len(places) == 2 else of
        if not isinstance(of, int | np.integer) or of not in places or of == response:
            raise ValueError(f"of is the place of another response, as in margins; not {of!r}")
        if (value is None) == (above is None and at_most is None):
            raise TypeError("given takes either a value, or limits as above= and at_most=")
        if value is not None:
            return self._conditional(self, response, of, as_floats(value), as_floats(value))
        lower = as_floats(-np.inf if above is None else above)
        upper = as_floats(np.inf if at_most is None else at_most)
        if np.any(lower >= upper):
            raise ValueError("no value lies between these limits: above must be less than at_most")
        return self._conditional(self, response, of, lower, upper)

    def conditional_logtails(self, y: ArrayLike) -> tuple[Floats, Floats]:
        """The log cdf and log survival function of the second response, given the first."""
        first, second, *_ = self._split(y)
        logit = self.given(0, first, of=1)._logit(second)
        return special.log_expit(logit), special.log_expit(-logit)

    def kendall_tau(self) -> Floats:
        """Kendall's tau of the copula, with the sign of the rotation.

        It is the responses' own if both are continuous. Ties draw theirs towards zero. For
        three or more responses it is a matrix, in the last two axes.
        """
        if len(self.margins) > 2:
            return self._copula.kendall_tau(self.correlation())
        return self._copula.kendall_tau(self.params.get("theta", np.zeros(self.shape)))[()]

    def correlation(self) -> Floats:
        """The matrix of a Gaussian or Student copula, in the last two axes."""
        if self._copula.base.parameters and self._copula.base.parameters[0].link is ATANH:
            size = len(self.margins)
            own = self._copula if size > 2 else MultivariateGaussian(2)
            return own.correlation(self.params if size > 2 else {"theta12": self.params["theta"]})
        raise ValueError(f"The {self.family.name} has no correlation matrix; use kendall_tau().")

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
        """Random values.

        Parameters
        ----------
        size : int or tuple of int, optional
            The shape of the draws, to which the parameters must broadcast. By default, theirs.
        random_state : int or numpy.random.Generator, optional

        Returns
        -------
        ndarray
            Of that shape, with one more axis for the responses.
        """
        shape, generator = self._drawing(size, random_state)
        return self.from_logits(*generator.logistic(size=(len(self.margins), *shape)))

    def _drawing(self, size: Any, random_state: Any) -> tuple[tuple[int, ...], Any]:
        shape = self.shape if size is None else tuple(np.array(size, dtype=int, ndmin=1))
        if np.broadcast_shapes(shape, self.shape) != shape:
            raise ValueError(f"size={size} cannot hold parameters of shape {self.shape}")
        return shape, as_generator(random_state)

    def energy(self, y: ArrayLike, seed: int = 0) -> Floats:
        """The energy score, E|X - y| - E|X - X'| / 2, which extends the CRPS. Lower is better.

        It is computed on 256 quasi-random points of the distribution, which ``seed`` fixes, to
        about 0.1% a row, or 0.5% with point masses. The rare values beside a large mass get
        weighted points of their own, so that this holds also where the score is near zero. The
        distance is Euclidean, so it weighs the responses in their own units.
        """
        *columns, rows = np.broadcast_arrays(*self._split(y), self.margins[0]._rows(self.shape))
        pairs, scores = np.stack([own.ravel() for own in columns], axis=-1), np.empty(rows.size)
        for start in range(0, rows.size, _ENERGY_ROWS):
            own = rows.flat[(at := slice(start, start + _ENERGY_ROWS))]
            params = {name: taken(values, own) for name, values in self.params.items()}
            margins = [margin._take(own) for margin in self.margins]
            scores[at] = energy_of_copula(self._copula, params, margins, pairs[at], seed)
        return self._finish(scores.reshape(rows.shape))

    def from_logits(self, *logits: Floats) -> Floats:
        """The values at these logits, each of its response given those before it."""
        pairs = zip(self.margins, self._copula.coupled(logits, self.params), strict=True)
        return np.stack(
            [self._finish(own._at_level(special.expit(x))) for own, x in pairs], axis=-1
        )

    def _split(self, y: ArrayLike) -> list[Floats]:
        values, size = np.asarray(y, dtype=float), len(self.margins)
        if values.shape[-1:] != (size,):
            raise ValueError(
                f"y needs a column for each of the {'two' if size == 2 else size} responses, not "
                f"shape {values.shape}"
            )
        return [values[..., k] for k in range(size)]

    def _finish(self, values: Floats) -> Floats:
        return np.where(self._missing, np.nan, values)[()]


def _without_repeats(values: Floats) -> Floats:
    """On a grid, each margin then meets each of its values once."""
    for axis in range(values.ndim):
        if values.shape[axis] > 1 and (values == (first := values.take([0], axis))).all():
            values = first
    return values
