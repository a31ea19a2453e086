"""Expressions in the core's elementwise operations: their derivatives, and their program."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partialmethod
from typing import Any, NamedTuple

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost.families.links import LINK_RANGES

_CODES = {name: code for code, name in enumerate(_core.operation_names())}
#: A function with a loop could make an expression of any length.
_MOST_NODES = 50_000


class Node:
    """An operation on earlier nodes; or an ``"input"`` or ``"constant"``, with its ``number``."""

    __slots__ = ("arguments", "graph", "number", "operation")

    def __init__(
        self, graph: Graph, operation: str, arguments: tuple[Node, ...], number: float = math.nan
    ) -> None:
        self.graph, self.operation, self.arguments = graph, operation, arguments
        self.number = number

    def apply(self, operation: str, *others: Node | float) -> Node:
        return self.graph.node(operation, self, *others)

    def _reflected(self, operation: str, other: float) -> Node:
        return self.graph.node(operation, other, self)

    __add__, __radd__ = partialmethod(apply, "add"), partialmethod(_reflected, "add")
    __sub__, __rsub__ = partialmethod(apply, "subtract"), partialmethod(_reflected, "subtract")
    __mul__, __rmul__ = partialmethod(apply, "multiply"), partialmethod(_reflected, "multiply")
    __truediv__ = partialmethod(apply, "divide")
    __rtruediv__ = partialmethod(_reflected, "divide")
    __lt__, __gt__ = partialmethod(apply, "less"), partialmethod(_reflected, "less")
    __neg__ = partialmethod(apply, "multiply", -1.0)

    def constant(self) -> float:
        """Its value, or NaN if that varies."""
        return self.number if self.operation == "constant" else math.nan


def _normal_log_density(z: Node) -> Node:
    return z * z * -0.5 - math.log(2 * math.pi) / 2


def _logit_slope(logit: Node, log_density: Node) -> Node:
    """That of the logit of a distribution function."""
    size = logit.apply("absolute")
    return (log_density + size + 2 * (-size).apply("exp").apply("log1p")).apply("exp")


def log_beta(a: Node, b: Node) -> Node:
    return a.apply("gammaln") + b.apply("gammaln") - (a + b).apply("gammaln")


def inverse_link(link: str, eta: Node) -> Node:
    """The exponential is an operation of its own, which a later log can undo."""
    if link in ("identity", "log"):
        return eta if link == "identity" else eta.apply("exp")
    return eta.apply("inverse_link", list(LINK_RANGES).index(link), 0)


def _of_link(_: Node, eta: Node, link: Node, order: Node) -> tuple[Node | float, ...]:
    if order.constant() == 2:
        raise NotImplementedError("a link has two derivatives")
    return eta.apply("inverse_link", link, order.constant() + 1), 0.0, 0.0


def _of_gamma(logit: Node, a: Node, t: Node) -> tuple[Node, ...]:
    log_density = a * (a.apply("log") + t - t.apply("exp")) - a.apply("gammaln")
    return a.apply("gamma_logit_by_shape", t), _logit_slope(logit, log_density)


def _of_beta(logit: Node, a: Node, b: Node, t: Node) -> tuple[Node, ...]:
    logs = a * (-t).apply("exp").apply("log1p") + b * t.apply("exp").apply("log1p")
    by_a, by_b = a.apply("beta_logit_by_shape", b, t), -b.apply("beta_logit_by_shape", a, -t)
    return by_a, by_b, _logit_slope(logit, -logs - log_beta(a, b))


#: The derivatives by each argument, from the node and its arguments. At a kink they are NaN.
_PARTIALS: dict[str, Callable[..., tuple[Node | float, ...]]] = {
    "add": lambda *_: (1.0, 1.0),
    "subtract": lambda *_: (1.0, -1.0),
    "multiply": lambda _, a, b: (b, a),
    "divide": lambda f, _, b: (1 / b, -1 / b * f),
    "absolute": lambda f, x: (x / f,),
    "sqrt": lambda f, _: (0.5 / f,),
    "exp": lambda f, _: (f,),
    "expm1": lambda _, x: (x.apply("exp"),),
    "log": lambda _, x: (1 / x,),
    "log1p": lambda _, x: (1 / (1 + x),),
    "gammaln": lambda _, x: (x.apply("psi"),),
    "psi": lambda _, x: (x.apply("trigamma"),),
    "ndtr": lambda _, z: (_normal_log_density(z).apply("exp"),),
    "normal_score": lambda f, logit: (1 / _logit_slope(logit, _normal_log_density(f)),),
    "inverse_link": _of_link,
    "gamma_logit": _of_gamma,
    "beta_logit": _of_beta,
}
_FLAT = ("input", "constant", "floor", "less", "less_equal", "equal")


class Program(NamedTuple):
    """As cpp/families/program.hpp describes it."""

    steps: Any
    constants: Floats
    outputs: Any
    registers: int


class Graph:
    """Holds each distinct expression once, after those that it is made of."""

    def __init__(self, inputs: int) -> None:
        self._nodes: dict[Any, Node] = {}
        self.inputs = [self._leaf("input", column) for column in range(inputs)]

    def of(self, value: Node | float) -> Node:
        return value if isinstance(value, Node) else self._leaf("constant", float(value))

    def node(self, operation: str, *given: Node | float) -> Node:
        arguments = tuple(map(self.of, given))
        first, last = arguments[0], arguments[-1]
        if operation in ("multiply", "divide") and last.constant() == 1:
            return first
        if operation == "multiply" and first.constant() == 1:
            return last
        if operation == "log" and first.operation == "exp":
            return first.arguments[0]
        if (key := (operation, *arguments)) not in self._nodes:
            if len(self._nodes) > _MOST_NODES:
                raise NotImplementedError("the expression is too long")
            self._nodes[key] = Node(self, operation, arguments)
        return self._nodes[key]

    def derivative(self, of: Node, by: Node, known: dict[Node, Node]) -> Node:
        """``known`` has earlier derivatives ``by`` this node, and gets the new ones."""
        zero, known[by] = self.of(0.0), self.of(1.0)
        for node in self._needed([of]):
            if node not in known:
                slopes = [known[own] for own in node.arguments]
                is_flat = node.operation in _FLAT or all(own is zero for own in slopes)
                known[node] = zero if is_flat else self._chained(node, slopes, zero)
        return known[of]

    def replaced(self, of: Node, old: Node, new: Node) -> Node:
        twins = {old: new}
        for node in self._needed([of]):
            if node is not old and any(own in twins for own in node.arguments):
                arguments = (twins.get(own, own) for own in node.arguments)
                twins[node] = self.node(node.operation, *arguments)
        return twins.get(of, of)

    def depends(self, of: Node, on: Node) -> bool:
        return on in self._needed([of])

    def program(self, outputs: Sequence[Node]) -> Program:
        """A register is used again once its last reader has run."""
        needed = self._needed(outputs)
        constants = [node for node in needed if node.operation == "constant"]
        registers = {node: place for place, node in enumerate([*self.inputs, *constants])}
        kept, count = {*registers, *outputs}, len(registers)
        last_reader = {own: node for node in needed for own in node.arguments}
        steps: list[list[int]] = []
        free: list[int] = []
        for node in (node for node in needed if node.arguments):
            done = (own for own in dict.fromkeys(node.arguments) if last_reader[own] is node)
            free += [registers[own] for own in done if own not in kept]
            registers[node] = free.pop() if free else (count := count + 1) - 1
            read = [registers[own] for own in node.arguments] * 3
            steps.append([_CODES[node.operation], registers[node], *read[:3]])
        return Program(
            np.array(steps, np.int32).reshape(-1, 5).T,
            np.array([node.number for node in constants], float),
            np.array([registers[node] for node in outputs], np.int32),
            count,
        )

    def _leaf(self, kind: str, number: float) -> Node:
        if (key := (kind, repr(number))) not in self._nodes:
            self._nodes[key] = Node(self, kind, (), number)
        return self._nodes[key]

    def _needed(self, outputs: Sequence[Node]) -> list[Node]:
        needed, found = set(outputs), []
        for node in reversed(self._nodes.values()):
            if node in needed:
                needed.update(node.arguments)
                found.append(node)
        return found[::-1]

    def _chained(self, node: Node, slopes: list[Node], zero: Node) -> Node:
        if node.operation == "where":
            return node.arguments[0].apply("where", *slopes[1:])
        if node.operation in ("maximum", "minimum"):
            (a, b), (if_above, if_below) = (
                node.arguments,
                slopes[:: 1 - 2 * (node.operation == "minimum")],
            )
            return (a > b).apply("where", if_above, (a < b).apply("where", if_below, math.nan))
        if node.operation not in _PARTIALS:
            raise NotImplementedError(f"{node.operation} has no derivative")
        pairs = zip(slopes, _PARTIALS[node.operation](node, *node.arguments), strict=True)
        first, *others = (slope * partial for slope, partial in pairs if slope is not zero)
        return sum(others, first)
