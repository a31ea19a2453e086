"""The kinds of term, and which of them each kind of model takes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import cast

from distboost._util.messages import shorten
from distboost.terms.base import AdditiveTerm, Term
from distboost.terms.builder import Builder, TermKind
from distboost.terms.functions import check_function
from distboost.terms.kinds import bbs, bmono, bmrf, bols, brandom, btree, ridge
from distboost.terms.kinds.bare import bare_term
from distboost.terms.kinds.feature import Feature, feature_term
from distboost.terms.syntax import Call, Node, columns_of, data_children
from distboost.terms.variables import VariableSource

KINDS = {
    kind.name: kind
    for kind in (
        bols.BOLS,
        bbs.BBS,
        brandom.BRANDOM,
        bbs.BSPATIAL,
        bmono.BMONO,
        bmrf.BMRF,
        btree.BTREE,
        ridge.RIDGE,
    )
}


def kind_of(node: Node) -> TermKind | None:
    return KINDS.get(node.function) if isinstance(node, Call) else None


def joins_columns(node: Node) -> bool:
    return (kind := kind_of(node)) is not None and kind.joins_columns


@dataclass(frozen=True)
class Vocabulary:
    """What a kind of model makes of a formula's terms."""

    term_class: type[Term]
    #: Builds whatever is not one of the ``calls``.
    bare: Callable[[Builder], Term]
    calls: Collection[str]
    #: If not, each part of an interaction is a term of its own.
    has_interactions: bool
    #: A bare term with fewer different values is left out, as the start constant covers it.
    least_values: int
    #: Why it takes no other calls.
    refusal: str = ""

    def build(self, label: str, nodes: tuple[Node, ...], source: VariableSource) -> Term:
        """The term for an interaction of ``nodes``, or for one base-learner call."""
        builder = Builder(label, nodes, source)
        kind = kind_of(nodes[0]) if len(nodes) == 1 else None
        takes = kind.name in self.calls if kind else self.has_interactions or len(nodes) == 1
        try:
            if not takes:
                raise ValueError(self.refusal)
            return builder.call(kind, cast(Call, nodes[0])) if kind else self.bare(builder)
        except ValueError as error:
            if len(nodes) == 1 and not nodes[0].children:
                raise
            raise ValueError(f"Term {shorten(label)}: {error}") from None


BASE_LEARNERS = Vocabulary(AdditiveTerm, bare_term, KINDS, has_interactions=True, least_values=2)
FEATURES = Vocabulary(
    Feature, feature_term, (), has_interactions=False, least_values=1,
    refusal="trees find curves and interactions themselves, so they take plain features, "
    "not base-learners.",
)  # fmt: skip


def check_calls(node: Node, is_whole_term: bool) -> None:
    """Refuse a misspelt or nested base-learner, which to an expression is just unknown."""
    if isinstance(node, Call) and not (is_whole_term and kind_of(node)) and columns_of(node):
        check_function(node, KINDS)
    for child in data_children(node):
        check_calls(child, False)
