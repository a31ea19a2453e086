"""What a copula states about itself, and the arithmetic that several copulas share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distboost._arrays import Bools, Floats

#: Below this, log(1 + exp(x)) and exp(x) are the same number.
_TINY_LOG = -37.0


class _Link(NamedTuple):
    theta: Callable[[Floats], Floats]
    eta: Callable[[Floats], Floats]
    allows: Callable[[Floats], Bools]
    domain: str


_LINKS = {
    None: _Link(np.zeros_like, np.zeros_like, lambda theta: theta == 0, "0"),
    "identity": _Link(np.asarray, np.asarray, np.isfinite, "finite"),
    "atanh": _Link(np.tanh, np.arctanh, lambda theta: np.abs(theta) < 1, "between -1 and 1"),
    "log": _Link(np.exp, np.log, lambda theta: (theta > 0) & (theta < np.inf), "positive"),
    "logshiftto1": _Link(
        lambda eta: 1 + np.exp(eta),
        lambda theta: np.log(theta - 1),
        lambda theta: (theta >= 1) & (theta < np.inf),
        "at least 1",
    ),
}


class CopulaFamily(ABC):
    """One exchangeable copula, without rotation.

    ``u``, ``v`` and ``w`` below are always the logits of probabilities, which keep both tails.
    Methods may overflow in branches that they discard, so callers silence NumPy's warnings.
    """

    name: str
    #: The name of theta's link; None if there is no theta.
    link: str | None
    #: True if it has positive dependence only. Those are the copulas that rotate.
    one_sided = False
    #: The columns of ``Family.bounds``. Kendall's tau is about 0.9999 at a hard bound and 0.95 at
    #: a soft one. At the lower end of a one-sided copula it is about 1e-9 and 0.005.
    bounds: tuple[float, float, float, float, float]

    def check(self, theta: Floats) -> None:
        link = _LINKS[self.link]
        if (wrong := theta[~(link.allows(theta) | np.isnan(theta))]).size:
            raise ValueError(
                f"theta of the {self.name} copula must be {link.domain}, not {wrong[0]:g}"
            )

    def theta(self, eta: Floats) -> Floats:
        return _LINKS[self.link].theta(eta)

    def eta(self, theta: Floats) -> Floats:
        return _LINKS[self.link].eta(theta)

    @abstractmethod
    def kendall_tau(self, theta: Floats) -> Floats:
        """Kendall's tau, which rises with theta."""

    @abstractmethod
    def both_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        """P(U <= u, V <= v). The three quadrants each keep their digits however small they are."""

    def both_above(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        """P(U > u, V > v). This default is for a radially symmetric copula."""
        return self.both_below(-u, -v, theta)

    def above_below(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        """P(U > u, V <= v). This default is for a copula whose mirror image is at -theta."""
        return self.both_below(-u, v, -theta)

    @abstractmethod
    def conditional(self, u: Floats, v: Floats, theta: Floats) -> Floats:
        """The logit of P(V <= v | U = u)."""

    @abstractmethod
    def conditional_quantile(self, u: Floats, w: Floats, theta: Floats) -> Floats:
        """The v at which ``conditional`` is w."""

    def coordinate(self, u: Floats) -> Floats:
        """The transform of a margin that the density in the core takes."""
        return u


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x)). At minus the logit of a probability, it is minus its log."""
    return np.logaddexp(0, x)


def log_softplus(x: Floats) -> Floats:
    return np.where(x < _TINY_LOG, x, np.log(softplus(x)))


def inverse_log_softplus(x: Floats) -> Floats:
    """log(exp(y) - 1) for y = exp(x)."""
    y = np.exp(x)
    return np.where(x < _TINY_LOG, x, y + np.log(-np.expm1(-y)))


def norm_gap(log_a: Floats, log_b: Floats, theta: Floats) -> Floats:
    """a + b - (a^theta + b^theta)^(1 / theta), without cancellation near theta = 1."""
    log_p, log_q = -softplus(log_b - log_a), -softplus(log_a - log_b)
    change = sum(np.exp(share) * np.expm1((theta - 1) * share) for share in (log_p, log_q))
    log_sum = np.where(change > -0.5, np.log1p(change), np.logaddexp(theta * log_p, theta * log_q))
    return -(np.exp(log_a) + np.exp(log_b)) * np.expm1(log_sum / theta)


def descend_to_root(newton_step: Callable[[Floats], Floats], start: Floats) -> Floats:
    """The root of a sum of two rising convex terms less a target.

    ``start`` is where the first of the two alone reaches the target. From there Newton's method
    cannot overshoot, and a fixed number of steps gives a row the same value in any batch.
    """
    for _ in range(8):
        start = start - newton_step(start)
    return start
