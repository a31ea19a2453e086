"""Which terms lean on which: ``x:z`` on ``x`` and ``z``, ``I(x^2)`` on ``x``, ``g:x`` on ``g``."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from distboost.terms.syntax import Call, Chain, Literal, Node, ungrouped

#: A product with more divisors than this is taken as it stands.
_MOST_DIVISORS = 256


@dataclass(frozen=True)
class Monomial:
    """Factors, in the order that numbers their cells, times powers of numbers."""

    factors: tuple[str, ...] = ()
    powers: tuple[tuple[str, int], ...] = ()

    @classmethod
    def of(cls, factors: tuple[str, ...], numbers: tuple[Node, ...]) -> Monomial:
        return cls(factors, tuple(sorted(sum(map(_powers, numbers), Counter()).items())))

    @property
    def degree(self) -> int:
        return len(self.factors) + sum(power for _, power in self.powers)

    def lower_powers(self) -> Iterator[Monomial]:
        """Those with the same factors that it expands into if a number's zero is moved."""
        ranges = [range(power + 1) for _, power in self.powers]
        if math.prod(map(len, ranges)) > _MOST_DIVISORS:
            ranges = [range(1)] * len(ranges)
        for lower in itertools.product(*ranges):
            powers = tuple((key, n) for (key, _), n in zip(self.powers, lower, strict=True) if n)
            if powers != self.powers:
                yield Monomial(self.factors, powers)

    def divisors(self) -> Iterator[Monomial]:
        """Those, and the same with a factor less."""
        yield from self.lower_powers()
        for left_out in self.factors:
            yield Monomial(tuple(key for key in self.factors if key != left_out), self.powers)


def _powers(node: Node) -> Counter[str]:
    node = ungrouped(node)
    if isinstance(node, Call) and len(node.children) == 1 and node.function == "I":
        return _powers(node.children[0])
    if isinstance(node, Chain) and set(node.operators) == {"*"}:
        return sum(map(_powers, node.children), Counter())
    name = node.function.rpartition(".")[2] if isinstance(node, Call) else None
    exponent = 2.0 if name == "square" else None
    if name == "power" or (isinstance(node, Chain) and node.operators == ("^",)):
        last = ungrouped(node.children[-1])
        exponent = last.value if isinstance(last, Literal) and type(last.value) is float else None
    if exponent is None or not (exponent.is_integer() and exponent > 0):
        return Counter([node.key])
    return Counter({key: n * int(exponent) for key, n in _powers(node.children[0]).items()})
