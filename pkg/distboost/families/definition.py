"""What Python knows about a native family. Its density and tails are in cpp/families."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from distboost._arrays import Floats
from distboost.families.observed import Observed
from distboost.families.sample import Sample
from distboost.families.support import Support

#: Hard bounds are this far out on a log or logit scale.
FAR = 25.0

Scale = Literal["identity", "log", "logit", "logit1to2"]


class Limits(NamedTuple):
    """Bounds as values of the parameter, and the largest step on its natural scale."""

    lower: float
    upper: float
    soft_lower: float
    soft_upper: float
    step: float


@dataclass(frozen=True)
class Parameter:
    name: str
    #: The scale on which the core takes it, which also says what values it may have.
    scale: Scale
    default_link: str
    #: From the sample and the starts of all parameters, by name.
    limits: Callable[[Sample, dict[str, float]], Limits]
    #: Whether the data fix its size. A start that the link cannot reach is then an error.
    follows_data: bool = False


@dataclass(frozen=True)
class Definition:
    """One family. Its functions take the parameters by name, and the trials as ``bd``."""

    name: str
    title: str
    support: Support
    parameters: tuple[Parameter, ...]
    #: What each parameter is, in the words of a heading, such as "median".
    nouns: tuple[str, ...]
    #: Rough values of the parameters for a sample.
    start: Callable[[Sample], Sequence[float]]
    mean: Callable[..., Floats]
    var: Callable[..., Floats]
    #: The closed form, at y in the support. Where it is absent or NaN, the core integrates.
    crps: Callable[..., Floats] | None = None
    #: The closed form of E min(Y, t), at a positive t. Where it is absent or NaN, quadrature.
    restricted_mean: Callable[..., Floats] | None = None
    #: Takes a generator and a shape first. Only for families whose quantiles are slow.
    sampler: Callable[..., Floats] | None = None
    #: The core's name for the family, if it differs.
    core: str | None = None
    #: Whether the response is Normal around mu, with deviation sigma, as it is or as its log.
    normal_as: Literal["identity", "log"] | None = None
    #: See `Family.hurdle`.
    hurdle: str | None = None
    #: See `MarginFamily` for these three.
    end_moves: bool = False
    constant_parameters: tuple[str, ...] = ()
    first_shape: int = 2
    #: Refuses a response, named by its column, that is plainly not what the family is for.
    check: Callable[[Observed, str], None] | None = None
    #: As `start`, across a point where a fit sticks because every sample's score vanishes.
    mirrored_start: Callable[[Sample], Sequence[float]] | None = None

    @property
    def core_name(self) -> str:
        return self.core or self.name


def location() -> Parameter:
    unlimited = Limits(-np.inf, np.inf, -np.inf, np.inf, np.inf)
    return Parameter("mu", "identity", "identity", lambda *_: unlimited, follows_data=True)


def size(name: str, link: str = "log") -> Parameter:
    """A positive mean, median or scale, whose bounds move with the data's."""

    def limits(_: Sample, start: dict[str, float]) -> Limits:
        lower, upper, soft_lower, soft_upper = start[name] * np.exp([-FAR, FAR, -20, 20])
        return Limits(lower, upper, soft_lower, soft_upper, 2.0)

    return Parameter(name, "log", link, limits, follows_data=True)


def shape(
    name: str, hard: tuple[float, float], soft: tuple[float, float], scale: Scale = "log"
) -> Parameter:
    """A parameter that is free of the response's units."""
    return Parameter(name, scale, scale, lambda *_: Limits(*hard, *soft, 1.0))


def degrees_of_freedom(name: str) -> Parameter:
    return shape(name, hard=(0.1, 1e6), soft=(1.0, 100.0))


def power(name: str) -> Parameter:
    """The exponent of a power exponential.

    Below 1 every observation is a local maximum in mu. Far above 10 the density is a box: only
    the rows at its edges have a score, and a new row just outside is all but impossible.
    """
    return shape(name, hard=(0.2, 20.0), soft=(0.7, 10.0))


def skewness(name: str) -> Parameter:
    """The stretch of a two-piece family."""
    return shape(name, hard=(0.01, 100.0), soft=(0.2, 5.0))


def exponent(name: str) -> Parameter:
    """The power of y / mu in a Box-Cox family. The skewness goes as its product with sigma."""

    def limits(_: Sample, start: dict[str, float]) -> Limits:
        unit = 1 + 1 / start["sigma"]
        return Limits(-20 * unit, 20 * unit, -unit, unit, unit / 2)

    return Parameter(name, "identity", "identity", limits)


def proportion(name: str) -> Parameter:
    """A mean or a scale between 0 and 1."""
    lower, upper, soft_lower, soft_upper = expit([-FAR, FAR, -20, 20])
    limits = Limits(lower, upper, soft_lower, soft_upper, 2.0)
    return Parameter(name, "logit", "logit", lambda *_: limits, follows_data=True)


def rare(name: str, scale: Scale = "logit") -> Parameter:
    """The chance or the odds of a point mass, which the data may not need at all."""
    lower, upper, soft_upper = (expit if scale == "logit" else np.exp)([-FAR, FAR, 20])

    def limits(_: Sample, start: dict[str, float]) -> Limits:
        return Limits(lower, upper, max(min(0.005, start[name]), lower), soft_upper, 2.0)

    return Parameter(name, scale, scale, limits)
