"""The choices behind an additive fit, and the order of updates that follows from them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from distboost._arrays import Ints
from distboost._util.arguments import check_choice, checked_nu, is_number, whole_number
from distboost._util.saved import Unsaved

#: A number of updates, or for a cyclic fit the number of each parameter.
Mstop = int | dict[str, int]

MAX_MSTOP = 10_000_000
ANY_PARAMETER = -1

DEFAULT_NU = {"optimal": 0.3, "fixed": 0.1}


@dataclass(frozen=True)
class Settings:
    nu: float
    method: str = "noncyclic"
    step: str = "optimal"
    #: Constants on the link scale. The others start at their maximum likelihood.
    start: dict[str, float] = field(default_factory=dict)
    stabilization: str = "none"
    #: Skip learners that provably cannot win. It changes the speed alone.
    skip_hopeless: Unsaved[bool] = True

    @classmethod
    def checked(
        cls,
        parameters: Sequence[str],
        nu: Any,
        method: Any,
        step: Any,
        start: Any,
        stabilization: Any,
    ) -> Settings:
        """Settings from what a user passed to ``fit``."""
        check_choice("method", method, ("noncyclic", "cyclic"))
        check_choice("step", step, DEFAULT_NU)
        check_choice("stabilization", stabilization, ("none", "MAD", "L2"))
        if stabilization != "none" and step != "fixed":
            raise ValueError('stabilization is for step="fixed"; optimal steps are free of scale')
        nu = checked_nu(DEFAULT_NU[step] if nu is None else nu)
        return cls(nu, method, step, checked_start(start, parameters), stabilization)

    @property
    def cyclic(self) -> bool:
        return self.method == "cyclic"

    def checked_mstop(self, mstop: Any, parameters: Sequence[str]) -> Mstop:
        if not isinstance(mstop, Mapping):
            return whole_number("mstop", mstop, least=0, most=MAX_MSTOP)
        if not self.cyclic:
            raise ValueError('A dict for mstop needs method="cyclic"; a noncyclic fit has one stop')
        stops = _by_parameter("mstop", mstop, parameters)
        if absent := [name for name in parameters if name not in stops]:
            raise ValueError(f"mstop has no entry for the parameter {absent[0]!r}")
        return {
            name: whole_number(f"mstop[{name!r}]", stops[name], least=0, most=MAX_MSTOP)
            for name in parameters
        }

    def count_turns(self, mstop: Mstop, parameters: Sequence[str]) -> int:
        if isinstance(mstop, dict):
            return sum(mstop.values())
        return mstop * (len(parameters) if self.cyclic else 1)

    def turns(self, mstop: Mstop, parameters: Sequence[str]) -> Ints:
        """For each turn, the parameter to update, or `ANY_PARAMETER`."""
        if not self.cyclic:
            assert isinstance(mstop, int)
            return np.full(mstop, ANY_PARAMETER, dtype=np.int32)
        stops = [mstop[name] if isinstance(mstop, dict) else mstop for name in parameters]
        return np.nonzero(np.arange(max(stops))[:, None] < stops)[1].astype(np.int32)

    def stop_turns(self, mstop: Mstop, parameters: Sequence[str]) -> Ints:
        """The turns taken at each stop from zero on: after each update, or if cyclic each round."""
        turns = self.turns(mstop, parameters)
        return np.append(0, np.flatnonzero(np.diff(turns, append=-1) <= 0) + 1)


def checked_start(start: Any, parameters: Sequence[str]) -> dict[str, float]:
    start = {} if start is None else _by_parameter("start", start, parameters)
    for name, value in start.items():
        if not is_number(value) or not math.isfinite(value):
            raise ValueError(f"start[{name!r}] must be a finite number, not {value!r}")
    return {name: float(value) for name, value in start.items()}


def _by_parameter(argument: str, values: Any, parameters: Sequence[str]) -> dict[str, Any]:
    if not hasattr(values, "items"):
        raise TypeError(f"{argument} must be a dict by parameter, not {type(values).__name__}")
    values = dict(values.items())
    for name in values:
        if name not in parameters:
            raise ValueError(
                f"{argument} names the unknown parameter {name!r}; "
                f"the family has {', '.join(parameters)}"
            )
    return values
