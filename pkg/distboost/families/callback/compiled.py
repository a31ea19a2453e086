"""A custom family's likelihood with exact derivatives, which the core computes.

A function that cannot be recorded, and a row for which its program gives a value that is not
finite, are left to the differences of `rows`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost.families.callback.density import DensityFamily
from distboost.families.callback.graph import Graph, Node, Program
from distboost.families.callback.rows import CallbackLikelihood
from distboost.families.callback.tracing import COMPOSED, trace
from distboost.families.links import LINK_RANGES

_INVERSE_LINKS: dict[str, Callable[[Node], Node]] = {
    "identity": lambda eta: eta,
    "log": lambda eta: eta.apply("exp"),
    "logshiftto1": lambda eta: 1 + eta.apply("exp"),
    "logshiftto2": lambda eta: 2 + eta.apply("exp"),
    "logit": COMPOSED["expit"],
    "probit": lambda eta: eta.apply("ndtr"),
    "cloglog": lambda eta: -(-eta.apply("exp")).apply("expm1"),
}
#: A smaller tail of a cdf may have lost half of its digits.
_LEAST_TAIL = 1e-8
#: A program is held to the function itself on about so many rows, and on the extreme responses.
_CHECKED_ROWS = 256


class CompiledLikelihood(CallbackLikelihood):
    def __init__(
        self, family: DensityFamily, bounds: Floats, functions: Mapping[str, Callable[..., Any]]
    ) -> None:
        super().__init__(family, bounds)
        self._functions = functions
        self._programs: dict[tuple[str, bool], Program | None] = {}

    def columns(self, kind: str, response: Floats, eta: Floats, with_slopes: bool) -> Floats:
        if (key := (kind, with_slopes)) not in self._programs:
            self._programs[key] = self._checked_program(kind, response, eta, with_slopes)
        if (program := self._programs[key]) is None:
            return super().columns(kind, response, eta, with_slopes)
        values, is_finite = _core.run_program(*program, response, eta)
        if not is_finite:
            rows = np.flatnonzero(~np.isfinite(values).all(axis=1))
            values[rows] = super().columns(kind, response[rows], eta[rows], with_slopes)
        return values

    def _checked_program(
        self, kind: str, response: Floats, eta: Floats, with_slopes: bool
    ) -> Program | None:
        try:
            program = self._program(kind, with_slopes)
        except Exception:  # An error that is the function's own comes again with real arrays.
            return None
        rows = np.arange(0, len(eta), 1 + len(eta) // _CHECKED_ROWS)
        if len(rows) < len(eta):
            rows = np.append(rows, [response.argmin(), response.argmax()])
        response, eta = response[rows], eta[rows]
        found = _core.run_program(*program, response, eta)[0][:, 0]
        if not (known := np.isfinite(found)).any():
            return program
        given = super().columns(kind, response[known], eta[known], False)[:, 0]
        return (
            program if (np.abs(found[known] - given) < 1e-6 * (1 + np.abs(given))).all() else None
        )

    def _program(self, kind: str, with_slopes: bool) -> Program:
        graph = Graph(1 + len(self.lower))
        y, *etas = graph.inputs
        insides = [
            eta if np.isinf(ends).all() else eta.apply("maximum", ends[0]).apply("minimum", ends[1])
            for eta, *ends in zip(etas, self.lower, self.upper, strict=True)
        ]
        value, is_valid = self._value(kind, y, insides)
        slopes, curvatures = [], []
        for eta, inside in zip(etas, insides, strict=True) if with_slopes else ():
            known: dict[Node, Node] = {}
            slope = graph.derivative(value, inside, known)
            slopes.append(slope if inside is eta else slope * inside.apply("equal", eta))
            if kind == "density":
                second = graph.derivative(slope, inside, known)
                curvatures.append((slope * slope).apply("maximum", -second))
        return graph.program([is_valid.apply("where", value, math.nan), *slopes, *curvatures])

    def _value(self, kind: str, y: Node, etas: list[Node]) -> tuple[Node, Node]:
        """With whether the function may be asked there, and its answer be trusted."""
        family, support, parameters = self.family, self.family.support, {}
        is_valid = (y > support.lower - support.discrete) * (y < support.upper)
        if support.discrete:
            is_valid *= y.apply("equal", y.apply("floor"))
        for (name, link), eta in zip(family.links.items(), etas, strict=True):
            parameters[name] = own = _INVERSE_LINKS[link](eta)
            if link != "identity":
                is_valid *= (own > LINK_RANGES[link][0]) * (own < LINK_RANGES[link][1])
        function = self._functions["logpdf" if kind == "density" else "cdf"]
        value, comparisons = trace(function, y, parameters)
        for truth, operands in comparisons:
            is_valid *= self._is_settled(truth, operands, y, etas)
        if kind == "density":
            return value, is_valid
        logit = COMPOSED["logit"](value)
        is_valid *= (value > _LEAST_TAIL) * (value < 1 - _LEAST_TAIL)
        return logit if kind == "logit" else logit.apply("normal_score"), is_valid

    def _is_settled(self, truth: Node, operands: list[Node], y: Node, etas: list[Node]) -> Node:
        """Whether a comparison picks the branch that gives the function's value and its slopes."""
        graph = y.graph
        # The core gives NaN for what it does not know, and a comparison would hide that.
        checks = [own.apply("equal", own) for own in operands if own.arguments]
        # A branch for one value of a parameter, such as Box-Cox's power of 0, has no slope in it.
        for eta, step in () if graph.depends(truth, y) else zip(etas, self.steps, strict=True):
            if graph.depends(truth, eta):
                checks.append(truth.apply("equal", graph.replaced(truth, eta, eta + step)))
        return math.prod(checks, start=graph.of(1.0))
