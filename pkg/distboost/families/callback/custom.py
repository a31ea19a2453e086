"""A family that the user defines in Python."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distboost._arrays import Floats
from distboost._util.limits import MAX_PARAMETERS
from distboost.families.callback.checks import check_density, check_ends
from distboost.families.callback.compiled import CompiledLikelihood
from distboost.families.callback.density import Distribution, Parameters
from distboost.families.callback.family import CallbackDistribution, CallbackFamily
from distboost.families.sample import Sample
from distboost.families.support import COUNTS, Support, between

Function = Callable[..., ArrayLike]


class CustomFamily(CallbackFamily):
    """A family of your own, from its log density.

    Its scores, a start, the cdf, quantiles, moments and the CRPS are all derived from it. Each
    function is called as ``f(y, **parameters)`` with NumPy vectors of one length, and must treat
    each element on its own. An exception in it stops the fit and reaches you.

    Parameters
    ----------
    logpdf : callable
        The log density, or log mass, with its constants. It may be -inf or NaN where the
        parameters rule ``y`` out.
    links : dict
        The parameters in order, each with the name of its link, such as "identity", "log", "logit".
    name : str, optional
        For summaries and errors.
    support : pair of float
        The ends of the open interval that holds the response. The default is the whole line.
    discrete : bool
        Whether the response is a count: 0, 1, 2, ...
    cdf : callable, optional
        The distribution function, from 0 to 1 over the support. A copula margin needs it.
    initial : dict of float, optional
        Rough values of any of the parameters, in case the search for a start fails.

    Notes
    -----
    The rows that a function gets may be repeated, reordered or made up. A ``cdf`` that is off by
    more than 1e-4 is refused. It is compared with 0 and 1 at the ends of the support. It is also
    compared with the integral of the density: in the first distribution that you make, and in a fit
    at the start and at the most extreme fitted parameters.

    Inside a fold, your ``ValueError`` or ``ArithmeticError`` arrives as the cause of a
    ``db.ResampleError`` that names the fold.

    The start
        The sample's location and spread are tried in each parameter's place, and the best is
        polished.
    Scores
        Exact, if the function can be recorded; see below. Otherwise central differences of fourth
        order, with a shorter step near a kink or an edge.
    Curvature
        The larger of the squared score and the observed information. Small steps are therefore
        shorter than a native family's, and their stop comes later.
    cdf, quantiles, moments, CRPS
        Quadrature outwards from the peak, or a sum over the counts. A ``cdf`` is used if given.

    A moment that does not exist is inf or NaN, as for native families.

    - A fit first calls each function with stand-ins for the vectors, which record its operations
      for the core to repeat. They know arithmetic, comparisons, ``np.where``, ``np.clip``, NumPy's
      exponentials, logarithms and hyperbolic functions, and the gamma, beta, logistic and Normal
      functions of ``scipy.special``. Anything else, such as ``scipy.stats``, indexing or an ``if``
      on the values, is called four times a parameter for each gradient, and is much slower.
      So is a function that asks for its arguments' type. A recording is compared with the function
      on all rows, before it is used and at the fitted parameters.
    - A fit runs on the calling thread.
    - Quadrature refuses a density that it cannot add up to 1 within 1e-6: one without its
      constants, with a narrow second peak far away, or with mass closer to an end of the support
      than a double can tell. Counts are summed up to 131,072, and a tail that still matters there
      is refused. Such a family can still be fitted, and ``predict(which="params")`` works.

    Examples
    --------
    >>> laplace = CustomFamily(
    ...     lambda y, mu, sigma: -abs(y - mu) / sigma - np.log(2 * sigma),
    ...     links={"mu": "identity", "sigma": "log"},
    ... )
    >>> float(laplace(mu=0, sigma=3).var().round(6))
    18.0
    """

    def __init__(
        self,
        logpdf: Function,
        links: Mapping[str, str],
        *,
        name: str = "custom",
        support: tuple[float, float] | None = None,
        discrete: bool = False,
        cdf: Function | None = None,
        initial: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(links, Mapping) or not 0 < len(links) <= MAX_PARAMETERS:
            raise ValueError(
                f"links must be a dict of 1 to {MAX_PARAMETERS} parameters, such as "
                f'{{"mu": "identity", "sigma": "log"}}, not {links!r}'
            )
        super().__init__(str(name), links, _support(support, discrete))
        self.has_cdf = cdf is not None
        self._functions = {"logpdf": logpdf} | ({"cdf": cdf} if cdf is not None else {})
        self._initial = dict(initial or {})
        self._was_integrated = False
        self._checked_start = np.empty(0)
        self._is_compiled: dict[str, bool] = {}
        self._check_definition()

    def __repr__(self) -> str:
        return f"<CustomFamily {self.name}({', '.join(self.parameters)})>"

    def __call__(self, *args: Any, **parameters: Any) -> CallbackDistribution:
        frozen = super().__call__(*args, **parameters)
        if self.has_cdf:
            distribution = Distribution(self, {k: v.ravel() for k, v in frozen.params.items()})
            check_ends(distribution)
            # The integral is slow, so only the first distribution and every fit are held to it.
            self._was_integrated = self._was_integrated or check_density(distribution)
        return frozen

    def initial(self, response: Floats, weights: Floats) -> Floats:
        start = super().initial(response, weights)
        if not np.array_equal(start, self._checked_start):
            self._check_cdf(start[None])
            self._checked_start = start.copy()
        return start

    def note_sums(
        self, response: Floats, weights: Floats, eta: Floats, bounds: Floats
    ) -> dict[str, Any]:
        """None. But what was right at the start may be wrong at the fitted parameters."""
        used = weights > 0
        self._check_cdf(eta[used])
        (seen,) = self.observed(response[used])
        likelihood = self._row_likelihood(bounds)
        for end in [seen.y] if self.is_exact else [seen.lower, seen.upper]:
            likelihood.check_fitted(end[:, None], eta[used])
        return {}

    def log_density(self, y: Floats, parameters: Parameters) -> Floats:
        return self._call("logpdf", y, parameters)

    def cdf(self, y: Floats, parameters: Parameters) -> Floats:
        return self._call("cdf", y, parameters)

    def guesses(self, sample: Sample) -> dict[str, float]:
        return self._initial

    def to_dict(self) -> dict[str, Any]:
        """A description without code. It cannot restore the family, but it can recognise it."""
        support = self.support.description
        return {"kind": "custom", "name": self.name, "links": dict(self.links), "support": support}

    def _row_likelihood(self, bounds: Floats) -> CompiledLikelihood:
        return CompiledLikelihood(self, bounds, self._functions, self._is_compiled)

    def _call(self, role: str, y: Floats, parameters: Parameters) -> Floats:
        values = np.asarray(self._functions[role](y, **parameters))
        if values.shape != y.shape or values.dtype.kind not in "fiub":
            raise ValueError(
                f"{role} of the {self.name} family must return a real number for each y: it got "
                f"{len(y):,} and returned {values.dtype} of shape {values.shape}"
            )
        return values.astype(float, copy=False)

    def _check_cdf(self, eta: Floats) -> None:
        if self.has_cdf:
            distribution = Distribution(self, self.inverse_link(eta))
            check_ends(distribution)
            check_density(distribution)

    def _check_definition(self) -> None:
        for name, value in self._initial.items():
            self.check_parameter(name)
            if not self.allows(name, np.array(value, float)):
                raise ValueError(
                    f"initial[{name!r}] is {value!r}, which the {self.links[name]} link cannot give"
                )
        for role, function in self._functions.items():
            try:
                inspect.signature(function).bind("y", **dict.fromkeys(self.parameters))
            except TypeError as error:
                raise TypeError(
                    f"{role} must be a function of (y, {', '.join(map(str, self.parameters))}): "
                    f"{error}"
                ) from None


def _support(ends: tuple[float, float] | None, discrete: bool) -> Support:
    if discrete:
        if ends is not None and tuple(ends) != (0, np.inf):
            raise ValueError(
                "a discrete family is on 0, 1, 2, ... and takes no support; let logpdf give -inf "
                "for counts that cannot occur"
            )
        return COUNTS
    ends = (-np.inf, np.inf) if ends is None else ends
    if np.shape(ends) != (2,) or not ends[0] < ends[1]:
        raise ValueError(f"support must be two rising numbers, such as (0, np.inf), not {ends!r}")
    return between(*map(float, ends))
