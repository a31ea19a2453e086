"""A custom family's likelihood with exact derivatives, which the core computes.

A function that cannot be recorded, and a row for which its program gives a value that is not
finite, are left to the differences of `rows`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from distboost import _core
from distboost._arrays import Floats
from distboost.families.callback.density import DensityFamily, Distribution
from distboost.families.callback.graph import Graph, Node, Program, inverse_link
from distboost.families.callback.rows import CallbackLikelihood
from distboost.families.callback.tracing import COMPOSED, trace
from distboost.families.links import LINK_RANGES

_ROLES = {"density": "logpdf", "logit": "cdf", "normal_score": "cdf"}
#: A smaller tail of a cdf may have lost half of its digits.
_LEAST_TAIL = 1e-8
#: A program and its function may differ by this share, or by so many times its rounding error.
_AGREEMENT, _NOISE = 1e-6, 100
#: They are first compared up to so many steps of the differences away, on at least so many rows.
_REACH, _LEAST_ROWS = 8192, 256


class Expression(NamedTuple):
    """A function as it was recorded."""

    value: Node
    #: The same, but NaN where it is left to the function itself.
    trusted: Node
    #: The predictors within their bounds.
    insides: list[Node]
    #: Of the trusted value alone.
    program: Program


class CompiledLikelihood(CallbackLikelihood):
    """A function can tell stand-ins from arrays, so it is compared with its program on all rows.

    That is done before a program's first use, with predictors scattered at random, and again at
    the end of a fit. ``is_used`` tells that later comparison which kinds ever had a program.
    """

    def __init__(
        self,
        family: DensityFamily,
        bounds: Floats,
        functions: Mapping[str, Callable[..., Any]],
        is_used: dict[str, bool],
    ) -> None:
        super().__init__(family, bounds)
        self._functions, self._is_used = functions, is_used
        self._programs: dict[tuple[str, bool], Program | None] = {}
        self._checked: dict[str, Expression | None] = {}

    def check_fitted(self, response: Floats, eta: Floats) -> None:
        # A fit in another process leaves no word here, but has needed the density.
        for kind, is_used in ({"density": True} | self._is_used).items():
            recorded = self._recorded(kind) if is_used else None
            if recorded is not None and not self._agrees(recorded, kind, response, eta):
                raise ValueError(
                    f"{_ROLES[kind]} of the {self.family.name} family gives other values at the "
                    "fitted parameters than it did when its operations were recorded. It must "
                    "depend on its arguments' values alone, and not on their type or on earlier "
                    "calls. To keep it from being recorded, begin it with y = np.asarray(y)."
                )

    def columns(self, kind: str, response: Floats, eta: Floats, with_slopes: bool) -> Floats:
        if kind not in self._checked:
            self._checked[kind] = self._checked_recording(kind, response, eta)
        if (key := (kind, with_slopes)) not in self._programs:
            self._programs[key] = self._program(kind, with_slopes)
        if (program := self._programs[key]) is None:
            return super().columns(kind, response, eta, with_slopes)
        values, is_finite = _core.run_program(*program, response, eta)
        if not is_finite:
            rows = np.flatnonzero(~np.isfinite(values).all(axis=1))
            values[rows] = super().columns(kind, response[rows], eta[rows], with_slopes)
        return values

    def _checked_recording(self, kind: str, response: Floats, eta: Floats) -> Expression | None:
        if (recorded := self._recorded(kind)) is not None:
            rows = np.resize(np.arange(len(eta)), max(len(eta), _LEAST_ROWS) * bool(len(eta)))
            shares = np.random.default_rng(0).uniform(-1, 1, (len(rows), eta.shape[1]))
            scattered = eta[rows] + _REACH * self.steps * shares
            if not self._agrees(recorded, kind, response[rows], scattered):
                recorded = None
        self._is_used[kind] = recorded is not None or self._is_used.get(kind, False)
        return recorded

    def _recorded(self, kind: str) -> Expression | None:
        graph = Graph(1 + len(self.lower))
        y, *etas = graph.inputs
        insides = [
            eta if np.isinf(ends).all() else eta.apply("maximum", ends[0]).apply("minimum", ends[1])
            for eta, *ends in zip(etas, self.lower, self.upper, strict=True)
        ]
        try:
            value, is_valid = self._value(kind, y, insides)
            trusted = is_valid.apply("where", value, math.nan)
        except Exception:  # An error that is the function's own comes again with real arrays.
            return None
        return Expression(value, trusted, insides, graph.program([trusted]))

    @np.errstate(all="ignore")
    def _agrees(self, recorded: Expression, kind: str, response: Floats, eta: Floats) -> bool:
        program, eta = recorded.program, eta.clip(self.lower + self.steps, self.upper - self.steps)
        found = _core.run_program(*program, response, eta)[0][:, 0]
        if not (known := np.isfinite(found)).any():
            return True
        response, eta, found = response[known], eta[known], found[known]
        own, y = Distribution(self.family, self.family.inverse_link(eta)), response[:, 0]
        if kind == "density":
            given = own.log_density(y)
        else:
            given = (special.logit if kind == "logit" else special.ndtri)(own.cdf(y))
        sizes = 1 + np.abs(found)
        if (worst := (np.abs(found - given) / sizes).max()) <= _AGREEMENT:
            return True
        # Where the formula cancels, a tiny move changes the rounding error of its value.
        up, down = (
            _core.run_program(*program, response, eta + sign * 1e-6 * self.steps)[0][:, 0]
            for sign in (1, -1)
        )
        noise = np.fmax.reduce(np.abs(up + down - 2 * found) / sizes, initial=0)
        return bool(worst <= _NOISE * noise)

    def _program(self, kind: str, with_slopes: bool) -> Program | None:
        if (recorded := self._checked[kind]) is None or not with_slopes:
            return recorded and recorded.program
        graph, slopes, curvatures = recorded.value.graph, [], []
        try:
            for eta, inside in zip(graph.inputs[1:], recorded.insides, strict=True):
                known: dict[Node, Node] = {}
                slope = graph.derivative(recorded.value, inside, known)
                slopes.append(slope if inside is eta else slope * inside.apply("equal", eta))
                if kind == "density":
                    second = graph.derivative(slope, inside, known)
                    curvatures.append((slope * slope).apply("maximum", -second))
        except NotImplementedError:
            return None
        return graph.program([recorded.trusted, *slopes, *curvatures])

    def _value(self, kind: str, y: Node, etas: list[Node]) -> tuple[Node, Node]:
        """With whether the function may be asked there, and its answer be trusted."""
        family, support, parameters = self.family, self.family.support, {}
        is_valid = (y > support.lower - support.discrete) * (y < support.upper)
        if support.discrete:
            is_valid *= y.apply("equal", y.apply("floor"))
        for (name, link), eta in zip(family.links.items(), etas, strict=True):
            parameters[name] = own = inverse_link(link, eta)
            if link != "identity":
                is_valid *= (own > LINK_RANGES[link][0]) * (own < LINK_RANGES[link][1])
        function = self._functions[_ROLES[kind]]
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
