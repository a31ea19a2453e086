"""Refuses a value that a condition would miss only for its spelling."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from distboost._util.messages import quoted
from distboost.data import Frame, Labels
from distboost.data.checks import fold, spelling_advice
from distboost.data.summaries import ColumnSummary
from distboost.formula.ends import refuse_rows
from distboost.terms import Chain, Node, columns_of, ungrouped
from distboost.terms.expressions import constant, evaluate_where_defined, is_among
from distboost.terms.freezing import freeze
from distboost.terms.syntax import Literal, data_children
from distboost.terms.variables import is_declared, subject_of


def check_spellings(
    nodes: Iterable[Node], frame: Frame, trained: Mapping[str, ColumnSummary] | None = None
) -> None:
    """Under ``status == "dead"``, a row with "Dead" would pass for alive.

    An expression may name both, and ``C(status)`` keeps them apart. A level that a model was
    ``trained`` on keeps the meaning that it had there.
    """
    for node in (own for own in nodes if own.children):
        compared: dict[str, tuple[Node, list[str]]] = {}
        for side, text in _comparisons(node):
            compared.setdefault(side.key, (side, []))[1].append(text)
        for side, texts in compared.values():
            if not is_declared(side) and _reads_labels(side, frame):
                known = getattr((trained or {}).get(subject_of(side)), "levels", ())
                _check(freeze(side, frame), texts, frame, known)


def _comparisons(node: Node) -> Iterator[tuple[Node, str]]:
    """Each expression that is set against text, with that text."""
    if isinstance(node, Chain) and node.operators in (("==",), ("!=",), ("%in%",)):
        for side, other in (node.children, node.children[::-1]):
            if isinstance(other, Literal) or (
                node.operators == ("%in%",) and not columns_of(other)
            ):
                values = own if isinstance(own := constant(other), list) else [own]
                yield from ((ungrouped(side), text) for text in values if isinstance(text, str))
    for child in data_children(node):
        yield from _comparisons(child)


def _reads_labels(node: Node, frame: Frame) -> bool:
    return any(isinstance(frame[name], Labels) for name in columns_of(node))


def _check(side: Node, texts: list[str], frame: Frame, known: tuple[str, ...]) -> None:
    if not isinstance(column := evaluate_where_defined(side, frame)[0], Labels):
        return
    folded = {fold(text): text for text in texts}
    for code, level in enumerate(column.levels):
        if level not in texts and (meant := folded.get(fold(level))) and level not in known:
            wrong = (column.codes == code) & (is_among(side, texts, frame) == 0)
            problem = (
                f"Column {quoted(subject_of(side))} is {quoted(level)} and not {quoted(meant)}"
            )
            refuse_rows(wrong, frame, problem, advice=f"They {spelling_advice(side.text)}")
