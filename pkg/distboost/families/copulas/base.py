"""What a copula states about itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats


class Link(NamedTuple):
    name: str
    value: Callable[[Floats], Floats]
    eta: Callable[[Floats], Floats]
    allows: Callable[[Floats], Bools]
    domain: str


def at_least_one(value: Floats) -> Bools:
    return (value >= 1) & (value < np.inf)


def _of_core(name: str, allows: Callable[[Floats], Bools], domain: str) -> Link:
    return Link(name, partial(_core.inverse_link, name), partial(_core.link, name), allows, domain)


IDENTITY = _of_core("identity", np.isfinite, "finite")
LOG = _of_core("log", lambda value: (value > 0) & (value < np.inf), "positive")
ABOVE_ONE = _of_core("logshiftto1", at_least_one, "at least 1")
#: The core's links are those of margins, and none has this one.
ATANH = Link("atanh", np.tanh, np.arctanh, lambda value: np.abs(value) < 1, "between -1 and 1")


@dataclass(frozen=True)
class Dependence:
    """One parameter of a copula."""

    name: str
    link: Link
    #: The columns of ``Family.bounds``. For theta, Kendall's tau is about 0.9999 at a hard bound
    #: and 0.95 at a soft one. At the lower end of a one-sided copula it is about 1e-9 and 0.005.
    bounds: tuple[float, float, float, float, float]
    noun: str = "dependence"
    #: On the link scale. Theta has none, as it starts from Kendall's tau.
    start: float | None = None
    #: The places of its two responses. It is given those before the first of them.
    pair: tuple[int, int] = (0, 1)


@dataclass(frozen=True)
class CopulaFamily:
    """One exchangeable copula, without rotation."""

    name: str
    #: Theta is the first, unless there is none.
    parameters: tuple[Dependence, ...]
    #: A function of theta alone, which rises with it.
    kendall_tau: Callable[[Floats], Floats]
    #: True if it has positive dependence only. Those are the copulas that rotate.
    one_sided: bool = False

    @property
    def title(self) -> str:
        return "Student t" if self.name == "t" else self.name.capitalize()

    def check(self, params: dict[str, Floats]) -> None:
        for own in self.parameters:
            values = params[own.name]
            if (wrong := values[~(own.link.allows(values) | np.isnan(values))]).size:
                raise ValueError(
                    f"{own.name} of the {self.name} copula must be {own.link.domain}, "
                    f"not {wrong[0]:g}"
                )
