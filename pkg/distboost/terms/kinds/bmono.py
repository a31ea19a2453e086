"""``bmono``: a spline or an ordered factor whose shape is constrained."""

from __future__ import annotations

from distboost._util.messages import listing, quoted
from distboost.design.penalties import SHAPES
from distboost.terms.base import Term
from distboost.terms.builder import Builder, Options, TermKind
from distboost.terms.kinds.bbs import SPLINE_OPTIONS, per_axis, spline_term
from distboost.terms.kinds.bols import Columns
from distboost.terms.syntax import Call
from distboost.terms.variables import Number

_CONSTRAINTS = (*SHAPES, "none")


def _bmono(builder: Builder, call: Call, options: Options) -> Term:
    options.choice("type", ("quad.prog",))
    shapes = per_axis(
        options, "constraint", call, "increasing", lambda value: isinstance(value, list)
    )
    if not all(shape in _CONSTRAINTS for shape in shapes):
        options.refuse("constraint", f"one of {listing(_CONSTRAINTS)}")
    first = builder.source.variable(call.arguments[0])
    if isinstance(first, Number) or len(call.arguments) > 1:
        if "intercept" in options:
            raise ValueError("intercept applies only to a factor.")
        return spline_term(builder, call, options, 4.0, tuple(shapes))
    if not first.ordered:
        raise ValueError(f"{quoted(first.node.text)} must be a number or an ordered factor.")
    if any(name in options for name in SPLINE_OPTIONS):
        raise ValueError("a factor has no knots, degree or differences.")
    builder.variables.append(builder.varying(first))
    by = builder.by(options)
    effect = Columns((first,), options.flag("intercept", True), by is None, shapes[0])
    return builder.penalised("factor", effect, options.smoothness(4.0), by)


BMONO = TermKind(
    "bmono", (*SPLINE_OPTIONS, "constraint", "type", "intercept"), _bmono, smooths=True
)
