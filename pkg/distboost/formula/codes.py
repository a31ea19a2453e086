"""A response's classes, written into its expression so that new rows get the same numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.messages import quoted, suggestion
from distboost.data import Frame, Numbers
from distboost.terms import Call, Factor, Node
from distboost.terms.expressions import constant, evaluate
from distboost.terms.syntax import Literal
from distboost.terms.variables import MISSING, factor_column

#: Only the reader writes this call.
_FUNCTION = "class.value"


@dataclass(frozen=True)
class Coded:
    expression: Node
    names: tuple[str, ...]
    values: tuple[float, ...]
    #: Whether a number is taken as it is, since the end of an interval need be no class.
    keeps_numbers: bool = False

    @classmethod
    def of(cls, node: Node) -> Coded | None:
        if not (isinstance(node, Call) and node.function == _FUNCTION and len(node.arguments) == 4):
            return None
        names, values, keeps_numbers = map(constant, node.arguments[1:])
        if not (isinstance(names, list) and np.shape(values) == (len(names),)):
            return None
        return cls(node.arguments[0], tuple(map(str, names)), tuple(values), bool(keeps_numbers))

    @property
    def name(self) -> str:
        return self._factor.name

    @property
    def node(self) -> Node:
        lists = [Call("c", list(map(Literal, own))) for own in (self.names, self.values)]
        arguments = [self.expression, *lists, Literal(self.keeps_numbers)]
        return Call(_FUNCTION, arguments, text=self.name)

    def read(self, frame: Frame) -> tuple[Floats, Bools, str]:
        """The rows' values; and those whose class training lacked, with advice on the first."""
        if self.keeps_numbers and isinstance(own := evaluate(self.expression, frame), Numbers):
            return own.decimals(), np.zeros(len(frame), np.bool_), ""
        factor, column = self._factor, factor_column(self.expression, frame)
        is_unseen = np.array([*(not factor.knows(level) for level in column.levels), False])
        if (unseen := is_unseen[column.codes]).any():
            level = column.levels[column.codes[unseen.argmax()]]
            advice = f"It is {quoted(level)}. {suggestion(level, self.names, 'classes')}"
            return np.full(len(frame), np.nan), unseen, advice
        codes = factor.codes(frame)
        return np.where(codes == MISSING, np.nan, np.array(self.values)[codes]), unseen, ""

    @property
    def _factor(self) -> Factor:
        return Factor(self.expression.key, self.expression, self.names)
