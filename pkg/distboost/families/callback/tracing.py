"""Records a user's function as a graph, by calling it with stand-ins for its arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from distboost.families.callback.graph import Node, log_beta

_ROOT_2 = math.sqrt(2)
#: Beyond these a Normal tail underflows and log-gammas cancel, so the row is left to SciPy.
_LEAST_SCORE, _MOST_SHAPES = -37.0, 1e8


def _power(x: Node, exponent: Node) -> Node:
    """Small whole powers are products, which also hold at zero and below."""
    size = exponent.constant()
    if size == 0.5:
        return x.apply("sqrt")
    if size not in range(-16, 17):
        return (exponent * x.apply("log")).apply("exp")
    product = math.prod([x] * abs(int(size)), start=x.graph.of(1.0))
    return 1 / product if size < 0 else product


def _log_add(a: Node, b: Node) -> Node:
    """It has no kink where they are equal, so it must not use their maximum."""
    high, low = (a < b).apply("where", b, a), (a < b).apply("where", a, b)
    return high + (low - high).apply("exp").apply("log1p")


def _log_normal_cdf(z: Node) -> Node:
    below = (z > _LEAST_SCORE).apply("where", z.apply("ndtr").apply("log"), math.nan)
    return (z < 0).apply("where", below, (-(-z).apply("ndtr")).apply("log1p"))


def _log_beta(a: Node, b: Node) -> Node:
    return (a + b < _MOST_SHAPES).apply("where", log_beta(a, b), math.nan)


def _arcsinh(x: Node) -> Node:
    sign = (x < 0).apply("where", -1.0, 1.0)
    return sign * (sign * x + x * x / (1 + (1 + x * x).apply("sqrt"))).apply("log1p")


def _expit(x: Node) -> Node:
    return 1 / (1 + (-x).apply("exp"))


def _logit(p: Node) -> Node:
    return (p / (1 - p)).apply("log")


def _gamma_logit(a: Node, x: Node) -> Node:
    return a.apply("gamma_logit", (x / a).apply("log"))


def _student_cdf(df: Node, t: Node) -> Node:
    tail = _expit((df / 2).apply("beta_logit", 0.5, (df / (t * t)).apply("log"))) / 2
    return (t < 0).apply("where", tail, 1 - tail)


def _times(x: Node, factor: Node) -> Node:
    """Zero where x is, even if the factor is infinite."""
    return (x.apply("equal", 0.0) * (1 - _is_finite(factor))).apply("where", 0.0, x * factor)


def _is_finite(x: Node) -> Node:
    return x.apply("absolute") < math.inf


#: The functions of NumPy and of scipy.special that are the core's operations of the same name.
_DIRECT = (
    "add", "subtract", "multiply", "divide", "maximum", "minimum", "absolute", "floor", "sqrt",
    "exp", "expm1", "log", "log1p", "gammaln", "ndtr",
)  # fmt: skip
#: Those that are made of them.
COMPOSED: dict[str, Callable[..., Node]] = {
    "positive": lambda x: x,
    "negative": lambda x: -x,
    "reciprocal": lambda x: 1 / x,
    "square": lambda x: x * x,
    "fabs": lambda x: x.apply("absolute"),
    "sign": lambda x: x.apply("equal", x).apply("where", (x > 0) - (x < 0), x),
    "power": _power,
    "float_power": _power,
    "hypot": lambda a, b: (a * a + b * b).apply("sqrt"),
    "log2": lambda x: x.apply("log") / math.log(2),
    "log10": lambda x: x.apply("log") / math.log(10),
    "logaddexp": _log_add,
    "sinh": lambda x: (x.apply("expm1") - (-x).apply("expm1")) / 2,
    "cosh": lambda x: (x.apply("exp") + (-x).apply("exp")) / 2,
    "tanh": lambda x: (grown := (2 * x).apply("expm1")) / (grown + 2),
    "arcsinh": _arcsinh,
    "expit": _expit,
    "log_expit": lambda x: -_log_add(x.graph.of(0.0), -x),
    "logit": _logit,
    "xlogy": lambda x, y: _times(x, y.apply("log")),
    "xlog1py": lambda x, y: _times(x, y.apply("log1p")),
    "gamma": lambda x: x.apply("gammaln").apply("exp"),
    "loggamma": lambda x: x.apply("gammaln"),
    "betaln": _log_beta,
    "beta": lambda a, b: _log_beta(a, b).apply("exp"),
    "erf": lambda x: 2 * (x * _ROOT_2).apply("ndtr") - 1,
    "erfc": lambda x: 2 * (x * -_ROOT_2).apply("ndtr"),
    "log_ndtr": _log_normal_cdf,
    "gammainc": lambda a, x: _expit(_gamma_logit(a, x)),
    "gammaincc": lambda a, x: _expit(-_gamma_logit(a, x)),
    "pdtr": lambda k, mu: _expit(-_gamma_logit(k.apply("floor") + 1, mu)),
    "betainc": lambda a, b, x: _expit(a.apply("beta_logit", b, _logit(x))),
    "stdtr": _student_cdf,
}
#: Those that compare numbers, and those that join the truth values that they give.
_COMPARISONS: dict[str, Callable[..., Node]] = {
    "less": lambda a, b: a < b,
    "greater": lambda a, b: a > b,
    "less_equal": lambda a, b: a.apply("less_equal", b),
    "greater_equal": lambda a, b: b.apply("less_equal", a),
    "equal": lambda a, b: a.apply("equal", b),
    "not_equal": lambda a, b: 1 - a.apply("equal", b),
    "isfinite": _is_finite,
}
_LOGIC: dict[str, Callable[..., Node]] = {
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda a, b: a * b),
    **dict.fromkeys(("logical_or", "bitwise_or"), lambda a, b: a + b - a * b),
    **dict.fromkeys(("logical_not", "invert"), lambda a: 1 - a),
}


@dataclass
class Recording:
    """What the stand-ins of one call note beside the graph."""

    #: Each comparison's result and operands.
    comparisons: list[tuple[Node, list[Node]]] = field(default_factory=list)
    #: The function may catch the error, and go on as it never would with arrays.
    has_refused: bool = False


class Traced(NDArrayOperatorsMixin):
    """Stands for a vector. Whatever needs its values, or is not listed above, raises an error."""

    def __init__(self, node: Node, recording: Recording, is_truth: bool = False) -> None:
        self.node, self.recording, self.is_truth = node, recording, is_truth

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *given: Any, out: Any = None, **options: Any
    ) -> Traced:
        name, nodes = ufunc.__name__, [self._node_of(own) for own in given]
        # NumPy's arithmetic on truth values alone is not that of 0 and 1.
        are_truths = all(map(_is_truth, given))
        rules = _LOGIC if are_truths else _COMPARISONS if name in _COMPARISONS else COMPOSED
        if method != "__call__" or options:
            self._refuse()
        if name in _DIRECT and not are_truths:
            node = nodes[0].apply(name, *nodes[1:])
        else:
            node = rules.get(name, self._refuse)(*nodes)
        if rules is _COMPARISONS:
            self.recording.comparisons.append((node, nodes))
        if out is None:
            return Traced(node, self.recording, rules is not COMPOSED)
        if not isinstance(out[0], Traced) or out[0].is_truth != (rules is not COMPOSED):
            self._refuse()
        out[0].node = node
        return out[0]

    def __array_function__(self, function: Any, _: Any, given: Any, options: Any) -> Traced:
        if function in (np.zeros_like, np.ones_like) and not (
            options or given[1:] or self.is_truth
        ):
            return Traced(self.node.graph.of(function is np.ones_like), self.recording)
        if options or len(given) != 3 or function not in (np.where, np.clip):
            self._refuse()
        if function is np.clip:
            x, low, high = given
            x = x if low is None else np.maximum(x, low)
            return np.positive(x) if high is None else np.minimum(x, high)
        if all(map(_is_truth, given[1:])):
            self._refuse()
        if not _is_truth(condition := given[0]) and isinstance(condition, Traced):
            given = condition != 0, *given[1:]
        return Traced(self.node.graph.node("where", *map(self._node_of, given)), self.recording)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        self.recording.has_refused = True
        raise NotImplementedError("this cannot be recorded")

    __array__ = __bool__ = __float__ = __len__ = __getitem__ = __setitem__ = _refuse

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this, whenever its answer for a stand-in would be no."""
        self.recording.has_refused = True
        return Traced

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(np.ndarray, name):
            self._refuse()
        raise AttributeError(name)

    def _node_of(self, value: Any) -> Node:
        if isinstance(value, Traced):
            return value.node
        if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub":
            self._refuse()
        return self.node.graph.of(value)


def _is_truth(value: Any) -> bool:
    return value.is_truth if isinstance(value, Traced) else np.asarray(value).dtype.kind == "b"


def trace(
    function: Callable[..., Any], y: Node, parameters: dict[str, Node]
) -> tuple[Node, list[tuple[Node, list[Node]]]]:
    """Of ``function(y, **parameters)``, with the comparisons that it made."""
    own = Recording()
    result = function(Traced(y, own), **{k: Traced(node, own) for k, node in parameters.items()})
    if own.has_refused or not isinstance(result, Traced):
        raise NotImplementedError("the result was not made by recorded operations alone")
    return result.node, own.comparisons
