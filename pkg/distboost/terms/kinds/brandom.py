"""``brandom``: a random effect."""

from __future__ import annotations

from distboost.terms.base import Term
from distboost.terms.builder import Builder, Options, TermKind, only_argument
from distboost.terms.syntax import Call, Chain


def _brandom(builder: Builder, call: Call, options: Options) -> Term:
    options.choice("contrasts.arg", ("contr.dummy",))
    node = only_argument(call)
    crossed = isinstance(node, Chain) and node.operators[0] == ":"
    factors = tuple(builder.grouping(own, call) for own in (node.children if crossed else [node]))
    groups = builder.groups(factors)
    return builder.all_groups("random", groups, options.smoothness(4.0), builder.by(options))


BRANDOM = TermKind("brandom", ("contrasts.arg",), _brandom, takes_levels=True)
