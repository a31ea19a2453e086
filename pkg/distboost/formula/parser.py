"""Formula text to a tree, in linear time and with R's precedence. Nothing is evaluated."""

from __future__ import annotations

import math
import re
import unicodedata
from typing import NamedTuple, NoReturn

from distboost._util.limits import MAX_FORMULA_LENGTH, MAX_NESTING, check_limit
from distboost._util.messages import quoted
from distboost.data import tidy
from distboost.data.sources import PLAIN_NAME, RESERVED_WORDS
from distboost.terms import Call, Chain, Name, Node
from distboost.terms.syntax import Dot, Group, Literal, Unary

_TOKEN = re.compile(
    r"(?P<space>\s+(?:#[^\n]*)?)"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)"
    rf"|(?P<name>(?:[A-Za-z]+::)?{PLAIN_NAME.pattern})"
    r"|(?P<ticked>`[^`\\]*(?:\\.[^`\\]*)*`)"
    r"""|(?P<string>"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')"""
    r"|(?P<symbol>\*\*|//|[<>=!]=|%(?:in|/|[OX+])?%|[-+*/^:~%&|!<>=(),.\[\]])",
    re.DOTALL,
)
_LEVELS = (
    ("|",),
    ("&",),
    ("==", "!=", "<", "<=", ">", ">="),
    ("+", "-"),
    ("*", "/", "//", "%"),
    ("%in%", "%%", "%/%", "%O%", "%X%", "%+%"),
    (":",),
    ("^",),
)
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
_PREFIX_BINDS = {"-": _PRECEDENCE["^"], "+": _PRECEDENCE["^"], "!": _PRECEDENCE["=="]}
_TICK_ADVICE = "Put back-ticks around a name with spaces or signs, as in `body mass`."


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def parse_formula(text: str) -> tuple[Node | None, Node]:
    """The two sides of a formula. The left one, with its ``~``, may be absent."""
    parser = _Parser(text)
    left = None if parser.accept("~") else parser.expression()
    if left is not None and not parser.accept("~"):
        parser.finish()
        return None, left
    right = parser.expression()
    parser.finish()
    return left, right


def parse_expression(text: str) -> Node:
    parser = _Parser(text)
    node = parser.expression()
    parser.finish()
    return node


class _Parser:
    def __init__(self, text: str) -> None:
        check_limit(len(text), MAX_FORMULA_LENGTH, "The formula", "characters", "Use '.'.")
        self.text = unicodedata.normalize("NFC", text)
        self.depth = 0
        self.last_end = 0
        self.token = self._scan(0)

    def accept(self, symbol: str) -> bool:
        found = self.token.kind == symbol
        if found:
            self._advance()
        return found

    def finish(self) -> None:
        if self.token.kind != "end":
            self._unexpected("an operator")

    def expression(self, lowest: int = 0) -> Node:
        check_limit(self.depth, MAX_NESTING, "The formula", "levels of nesting")
        self.depth += 1
        start = self.token.start
        node = self._operand()
        while (level := _PRECEDENCE.get(self.token.kind, -1)) >= lowest:
            operands, operators = [node], []
            while _PRECEDENCE.get(self.token.kind) == level:
                operators.append(self._advance().kind)
                operands.append(self.expression(level + 1))
            node = Chain(operands, operators, self._since(start))
        self.depth -= 1
        return node

    def _operand(self) -> Node:
        kind, text, start, _ = self.token
        if kind not in ("name", "ticked", "string", "number", ".", "(", "[", *_PREFIX_BINDS):
            self._unexpected("a term")
        self._advance()
        if kind == "name":
            if self.accept("("):
                return self._call(text.rpartition("::")[2], start, ")")
            return Literal(RESERVED_WORDS[text], text) if text in RESERVED_WORDS else Name(text)
        if kind == "ticked":
            return Name(tidy(_unquoted(text)), text)
        if kind == "string":
            return Literal(_unquoted(text), text)
        if kind == "number":
            if not math.isfinite(value := float(text.rstrip("L"))):
                self._fail(f"the number {quoted(text)} is too large.", start)
            return Literal(value, text)
        if kind == "[":
            return self._call("c", start, "]")
        if kind == "(":
            return self._bracketed(start)
        if kind == ".":
            return Dot()
        return Unary(kind, self.expression(_PREFIX_BINDS[kind]), self._since(start))

    def _bracketed(self, start: int) -> Node:
        inner = self.expression()
        if self.accept(","):
            return self._call("c", start, ")", first=inner)
        if not self.accept(")"):
            self._unexpected("')'")
        return Group(inner, self._since(start))

    def _call(self, function: str, start: int, closing: str, first: Node | None = None) -> Node:
        arguments = [] if first is None else [first]
        keywords: dict[str, Node] = {}
        while not self.accept(closing):
            node = self.expression()
            name = node.name if isinstance(node, Name) else getattr(node, "value", None)
            if isinstance(name, str) and self.accept("="):
                if name in keywords:
                    self._fail(f"the option {quoted(name)} is given twice.", start)
                keywords[name] = self.expression()
            else:
                arguments.append(node)
            if self.token.kind != closing and not self.accept(","):
                self._unexpected(f"',' or '{closing}'")
        if function == "Q" and len(arguments) == 1 and not keywords:
            name = getattr(arguments[0], "value", None)
            if isinstance(name, str):
                return Name(tidy(name), self._since(start))
        return Call(function, arguments, keywords, self._since(start))

    def _scan(self, position: int) -> _Token:
        while match := _TOKEN.match(self.text, position):
            kind, text = match.lastgroup or "", match[0]
            if kind != "space":
                kind = ("^" if text == "**" else text) if kind == "symbol" else kind
                return _Token(kind, text, position, match.end())
            position = match.end()
        if position == len(self.text):
            return _Token("end", "", position, position)
        character = self.text[position]
        if character in "`'\"":
            self._fail(f"the quote {character} is never closed.", position)
        self._fail(f"{character!r} has no meaning here. {_TICK_ADVICE}", position)

    def _advance(self) -> _Token:
        token = self.token
        self.last_end = token.end
        self.token = self._scan(token.end)
        return token

    def _since(self, start: int) -> str:
        return self.text[start : self.last_end]

    def _unexpected(self, wanted: str) -> NoReturn:
        found = "the end" if self.token.kind == "end" else quoted(self.token.text)
        advice = f" {_TICK_ADVICE}" if self.token.kind in ("name", "number", "[") else ""
        self._fail(f"expected {wanted} but found {found}.{advice}", self.token.start)

    def _fail(self, problem: str, position: int) -> NoReturn:
        near = self.text[max(position - 35, 0) : position + 35]
        raise ValueError(
            f"Cannot read the formula at character {position + 1} ({near!r}): {problem}"
        )


def _unquoted(text: str) -> str:
    return re.sub(r"""\\([\\`"'])""", r"\1", text[1:-1])
