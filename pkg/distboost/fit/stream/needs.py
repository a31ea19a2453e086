"""What a formula reads of its data, as far as that is known before any row is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.messages import listing, quoted
from distboost.data import Frame, as_frame, tidy
from distboost.families import Family
from distboost.formula.algebra import Atom, Expander
from distboost.formula.outcomes import Outcome
from distboost.formula.sides import read_sides, split_responses
from distboost.terms import Call, Chain, Name, Node, columns_of
from distboost.terms.functions import SPREAD_OF, STATISTICS, function_name
from distboost.terms.registry import Vocabulary, check_calls, joins_columns, kind_of
from distboost.terms.syntax import added_parts, data_children


@dataclass(frozen=True)
class NeededColumns:
    #: A row is dropped if it lacks all the values of one of these sets.
    essential: tuple[tuple[str, ...], ...]
    columns: tuple[str, ...]
    #: Those that only ``.`` brought in. If constant, they are left out and drop no row.
    swept: frozenset[str]
    #: The expressions that each term reads, and then each offset.
    inputs: tuple[tuple[Node, ...], ...]
    #: The responses' own expressions, and all the columns that they read.
    measured: tuple[Node, ...]
    responses: tuple[str, ...]
    #: The expressions whose numbers are levels.
    declared: tuple[Node, ...]
    weights: str | None
    groups: str | None

    @classmethod
    def of(
        cls,
        formula: Any,
        names: list[str],
        family: Family,
        vocabulary: Vocabulary,
        options: dict[str, Any],
    ) -> NeededColumns:
        header = as_frame(pd.DataFrame(columns=names))
        left, sides = read_sides(formula, family, header, options.get("context") or {}, [])
        offsets = [node for side in sides.values() for node in side.offsets]
        weights, bd, groups = (
            tidy(own) if isinstance(own := options[name], str) else None
            for name in ("weights", "bd", "groups")
        )
        responses, trials = split_responses(left, family)
        outcomes = [Outcome.of(node) for node in responses]
        others = [*columns_of(*filter(None, [trials]), *offsets)]
        others += filter(None, [weights, bd, groups])
        expander = Expander(header, {*columns_of(left), *others})
        terms = [term for side in sides.values() for term in expander.sum(side.summands).values()]
        atoms = [atom for term in terms for atom in term]
        covariates = columns_of(*(atom.node for atom in atoms))
        columns = tuple(dict.fromkeys([*columns_of(left), *others, *covariates]))
        for name in columns:
            header.require(name)
        for term in terms:
            for atom in term:
                check_calls(atom.node, is_whole_term=len(term) == 1)
        essential = [names for outcome in outcomes for names in outcome.dropping()]
        required = [*others, *(() if vocabulary.term_class.allows_missing else covariates)]
        typed = {*others, *columns_of(*(atom.node for atom in atoms if not atom.swept))}
        declared: list[Node] = [Name(groups)] if groups else []
        for atom in atoms:
            if (kind := kind_of(atom.node)) and kind.takes_levels and isinstance(atom.node, Call):
                declared += _crossed(atom.node.arguments)
        for outcome, margin in zip(outcomes, family.margins, strict=True):
            declared += outcome.measured if margin.has_classes else ()
        inputs = {tuple(n.key for n in own): own for term in terms for own in _inputs(term)}
        return cls(
            tuple(dict.fromkeys([*essential, *((name,) for name in required)])),
            columns,
            frozenset(covariates).difference(typed),
            (*inputs.values(), *((node,) for node in offsets)),
            tuple(node for outcome in outcomes for node in outcome.measured),
            columns_of(left),
            tuple(declared),
            weights,
            groups,
        )

    def leaving_out(self, names: set[str]) -> NeededColumns:
        return replace(self, essential=tuple(o for o in self.essential if names.isdisjoint(o)))

    def complete(self, batch: Frame) -> Frame:
        return self.sift(batch)[0]

    def sift(self, batch: Frame) -> tuple[Frame, dict[tuple[str, ...], int]]:
        """The rows that are kept, and how many lack each set of values."""
        dropped, counts = np.zeros(len(batch), np.bool_), {}
        for names in self.essential:
            dropped |= (mask := batch.all_missing(names))
            counts[names] = int(np.count_nonzero(mask))
        return batch.take(~dropped) if dropped.any() else batch, counts

    def refuse_statistics(self, source: str) -> None:
        """Those of a sample would give other coefficients than those of all the rows."""
        for node in _within([*self.measured, *(node for own in self.inputs for node in own)]):
            name = (
                function_name(node) if isinstance(node, Call) and len(node.arguments) == 1 else ""
            )
            if name in STATISTICS or name in SPREAD_OF:
                raise ValueError(
                    f"{quoted(node.text)} needs all the rows at once, and {source} is too large "
                    f"for that. Write out the numbers, or transform {listing(columns_of(node))} "
                    "beforehand."
                )


def _inputs(term: Sequence[Atom]) -> list[tuple[Node, ...]]:
    """A term of many columns side by side is as many terms."""
    if joins_columns(first := term[0].node):
        return [(part,) for node in data_children(first) for part in added_parts(node)]
    nodes = (_crossed(data_children(a.node)) if kind_of(a.node) else [a.node] for a in term)
    return [tuple(node for own in nodes for node in own)]


def _crossed(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield from node.children if isinstance(node, Chain) and ":" in node.operators else [node]


def _within(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _within(node.children)
