"""The tree that a formula is read into.

Every node has ``text``, as it was typed, and ``key``, a normal spelling that parses back to the
same tree. A run of operators is one node, so a long sum is not a deep tree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from distboost._util.limits import MAX_NESTING, check_limit
from distboost.data import backticked

_DATA_OPTIONS = {
    "seq": (), "Surv": ("time", "time2", "event"),
    "censored": ("left", "right"), "truncated": ("left", "right"),
}  # fmt: skip


class Node:
    __slots__ = ("children", "height", "key", "text")

    def __init__(self, key: str, text: str | None, children: Sequence[Node] = ()) -> None:
        self.key = key
        self.text = key if text is None else text
        self.children = tuple(children)
        self.height: int = 1 + max(child.height for child in children) if children else 0
        check_limit(self.height, MAX_NESTING, "The formula", "levels of nesting")

    def with_children(self, children: Sequence[Node]) -> Node:
        """A copy around other children, with the same ``text``."""
        return self


class Dot(Node):
    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(".", None)


class Name(Node):
    __slots__ = ("name",)

    def __init__(self, name: str, text: str | None = None) -> None:
        super().__init__(backticked(name), text)
        self.name = name


class Literal(Node):
    __slots__ = ("value",)

    def __init__(self, value: float | str | bool | None, text: str | None = None) -> None:
        if isinstance(value, str):
            key = _string(value)
        else:
            key = f"({value!r})" if repr(value).startswith("-") else repr(value)
        super().__init__(key, text)
        self.value = value


class Group(Node):
    """Round brackets."""

    __slots__ = ()

    def __init__(self, inner: Node, text: str | None = None) -> None:
        super().__init__(f"({inner.key})", text, [inner])

    def with_children(self, children: Sequence[Node]) -> Node:
        return Group(children[0], self.text)


class Unary(Node):
    __slots__ = ("operator",)

    def __init__(self, operator: str, operand: Node, text: str | None = None) -> None:
        super().__init__(operator + operand.key, text, [operand])
        self.operator = operator

    def with_children(self, children: Sequence[Node]) -> Node:
        return Unary(self.operator, children[0], self.text)


class Chain(Node):
    """Operands joined by operators of one precedence."""

    __slots__ = ("operators",)

    def __init__(
        self, operands: Sequence[Node], operators: Sequence[str], text: str | None = None
    ) -> None:
        rest = (f" {sign} {node.key}" for sign, node in zip(operators, operands[1:], strict=True))
        super().__init__(operands[0].key + "".join(rest), text, operands)
        self.operators = tuple(operators)

    def with_children(self, children: Sequence[Node]) -> Node:
        return Chain(children, self.operators, self.text)


class Call(Node):
    __slots__ = ("arguments", "function", "keywords")

    def __init__(
        self,
        function: str,
        arguments: Sequence[Node],
        keywords: dict[str, Node] | None = None,
        text: str | None = None,
    ) -> None:
        self.function, self.arguments, self.keywords = function, tuple(arguments), keywords or {}
        spelt = [node.key for node in arguments]
        spelt += [f"{backticked(name)}={node.key}" for name, node in self.keywords.items()]
        children = (*arguments, *self.keywords.values())
        super().__init__(f"{function}({', '.join(spelt)})", text, children)

    def with_children(self, children: Sequence[Node]) -> Node:
        split = len(self.arguments)
        keywords = dict(zip(self.keywords, children[split:], strict=True))
        return Call(self.function, children[:split], keywords, self.text)


def data_children(node: Node) -> tuple[Node, ...]:
    """The children that stand for data. Few of a call's options do."""
    if not isinstance(node, Call):
        return node.children
    options = data_options(node)
    return (*node.arguments, *(own for name, own in node.keywords.items() if name in options))


def data_options(call: Call) -> tuple[str, ...]:
    return _DATA_OPTIONS.get(call.function, ("by",))


def columns_of(*nodes: Node) -> tuple[str, ...]:
    """The names of the columns that these expressions read, each once."""
    if len(nodes) == 1 and isinstance(nodes[0], Name):
        return (nodes[0].name,)
    return tuple(dict.fromkeys(name for node in nodes for name in _names(node)))


def rewrite(node: Node, change: Callable[[Node], Node]) -> Node:
    """Apply ``change`` to every node, from the leaves up."""
    children = [rewrite(child, change) for child in node.children]
    if any(new is not old for new, old in zip(children, node.children, strict=True)):
        node = node.with_children(children)
    return change(node)


def ungrouped(node: Node) -> Node:
    while isinstance(node, Group):
        node = node.children[0]
    return node


def is_one(node: Node | None) -> bool:
    return isinstance(node, Literal) and node.value == 1


def added_parts(node: Node) -> Iterator[Node]:
    """Of a sum without a minus; or else the node itself."""
    node = ungrouped(node)
    if isinstance(node, Chain) and set(node.operators) == {"+"}:
        for child in node.children:
            yield from added_parts(child)
    else:
        yield node


def _names(node: Node) -> Iterator[str]:
    if isinstance(node, Name):
        yield node.name
    for child in data_children(node):
        yield from _names(child)


def _string(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
