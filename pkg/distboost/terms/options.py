"""The options of a base-learner call, checked."""

from __future__ import annotations

from typing import Any, NoReturn

from distboost._util.messages import quoted, suggestion
from distboost.design import Smoothness
from distboost.terms.expressions import constant
from distboost.terms.syntax import Call, Literal, Node

#: Spellings for those who cannot write R's in Python.
_ALIASES = {"lam": "lambda", "lambda_": "lambda", "boundary_knots": "boundary.knots"}


class Options:
    """Reads options by type. Unknown ones are refused at once, and NULL means the default."""

    def __init__(self, call: Call, own: tuple[str, ...]) -> None:
        self._nodes: dict[str, Node] = {}
        allowed = ("by", "df", "lambda", *own)
        for spelling, node in call.keywords.items():
            name = _ALIASES.get(spelling, spelling)
            if name not in allowed:
                advice = suggestion(name, allowed, "options")
                if name == "constraint":
                    advice = "For a constrained effect write bmono()."
                raise ValueError(f"{call.function}() has no option {quoted(name)}. {advice}")
            if name in self._nodes:
                raise ValueError(f"the option {quoted(name)} is given twice.")
            if not (isinstance(node, Literal) and node.value is None):
                self._nodes[name] = node

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def node(self, name: str) -> Node | None:
        return self._nodes.get(name)

    def value(self, name: str, default: Any = None) -> Any:
        return constant(self._nodes[name]) if name in self._nodes else default

    def flag(self, name: str, default: bool) -> bool:
        value = self.value(name, default)
        if value not in (True, False):
            self.refuse(name, "TRUE or FALSE")
        return bool(value)

    def whole(self, name: str, default: int, most: int) -> int:
        value = self.value(name, default)
        if not is_whole(value, most):
            self.refuse(name, f"a whole number from 0 to {most:,}")
        return int(value)

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        value = self.value(name, choices[0])
        if value not in choices:
            self.refuse(name, " or ".join(map(repr, choices)))
        return str(value)

    def smoothness(self, default_df: float | None) -> Smoothness:
        df, lam = self.value("df", default_df), self.value("lambda")
        if lam is not None and not (isinstance(lam, float) and lam >= 0):
            self.refuse("lambda", "a number that is not negative")
        if df is not None and not (isinstance(df, float) and df > 0):
            self.refuse("df", "a positive number")
        # mboost's bols has lambda = 0 as its default, which does not override a df.
        if lam is None or (lam == 0 and default_df is None):
            return Smoothness(df=df)
        return Smoothness(lam=lam)

    def refuse(self, name: str, wanted: str) -> NoReturn:
        raise ValueError(f"{name} must be {wanted}, not {quoted(self._nodes[name].text)}.")


def is_whole(value: Any, most: int) -> bool:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and 0 <= value <= most and value == int(value)
