"""What a formula reads of its data, as far as that is known before any row is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from distboost.data import Frame, as_frame, tidy
from distboost.data.frame import Given
from distboost.families import Family
from distboost.formula.algebra import Atom, expand_sides
from distboost.formula.outcomes import Outcome
from distboost.formula.sides import read_sides, split_responses
from distboost.formula.surv import Surv
from distboost.terms import Call, Chain, Name, Node, columns_of, ungrouped
from distboost.terms.functions import FACTOR_CALLS
from distboost.terms.registry import Vocabulary, check_calls, joins_columns, kind_of
from distboost.terms.syntax import added_parts, data_children

#: The stand-in has about so many values, and its tallies between these numbers of bins.
_STAND_IN_VALUES, _LEAST_BINS, _MOST_BINS = 4_000_000, 512, 4096


@dataclass(frozen=True)
class Response:
    #: Its value first, and then all that this is compared with: ends, limits and trials.
    ordered: tuple[Node, ...]
    events: tuple[Node, ...]
    #: Whether text such as "<0.5" is read as a censored number.
    may_be_marked: bool

    @classmethod
    def of(cls, outcome: Outcome) -> Response:
        surv = outcome.value if isinstance(outcome.value, Surv) else None
        limits = [own.nodes for own in (outcome.censoring, outcome.truncation) if own]
        others = [
            surv.entry if surv else None,
            outcome.trials,
            *(node for own in limits for node in own),
        ]
        ordered = {ungrouped(n).key: n for n in (*outcome.measured, *filter(None, others))}
        event = surv.event if surv else None
        events = (event,) if event and ungrouped(event).key not in ordered else ()
        return cls(tuple(ordered.values()), events, bool(outcome.censoring) and not surv)


@dataclass(frozen=True)
class NeededColumns:
    #: A row is dropped if it lacks all the values of one of these sets.
    essential: tuple[tuple[str, ...], ...]
    columns: tuple[str, ...]
    #: Those that only ``.`` brought in. If constant, they are left out and drop no row.
    swept: frozenset[str]
    #: The columns that are not just a response's.
    tallied: tuple[str, ...]
    #: The expressions that terms and offsets read, and those of each product.
    inputs: tuple[Node, ...]
    crossed: tuple[tuple[Node, ...], ...]
    responses: tuple[Response, ...]
    #: The keys of the inputs that are taken as factors, and of all whose every value matters.
    declared: frozenset[str]
    levelled: frozenset[str]
    weights: str | None
    groups: str | None
    #: A number with more distinct values gets a histogram.
    most_values: int
    #: As `Given` has them.
    statistics: Mapping[tuple[str, str], float] = field(default_factory=dict)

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
        outcomes[0] = replace(outcomes[0], trials=trials or (Name(bd) if bd else None))
        others = [*columns_of(*filter(None, [trials]), *offsets)]
        others += filter(None, [weights, bd, groups])
        formulas = expand_sides(sides.values(), header, {*columns_of(left), *others})
        terms = [term for formula in formulas.values() for term in formula.values()]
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
        factors = [tuple(_factors(atom.node)) for atom in atoms]
        declared = {node.key for own in factors for node in own}
        products = [tuple(atom.node for atom in term) for term in terms]
        inputs = {node.key: node for term in terms for node in _inputs(term)}
        inputs |= {node.key: node for node in offsets}
        levelled = [*(node for own in factors for node in own), *map(Name, filter(None, [groups]))]
        levelled += [node.children[0] for node in inputs.values() if _is_factor_call(node)]
        for outcome, margin in zip(outcomes, family.margins, strict=True):
            levelled += outcome.measured if margin.has_classes else ()
        read = tuple(map(Response.of, outcomes))
        nodes = (ungrouped(node) for own in read for node in (*own.ordered, *own.events))
        only_read = {node.name for node in nodes if isinstance(node, Name)}
        only_read -= {*columns_of(*inputs.values()), weights, groups}
        return cls(
            tuple(dict.fromkeys([*essential, *((name,) for name in required)])),
            columns,
            frozenset(covariates).difference(typed),
            tuple(name for name in columns if name not in only_read),
            tuple(inputs.values()),
            tuple(own for own in (*factors, *products) if len(own) > 1),
            read,
            frozenset(declared),
            frozenset(ungrouped(node).key for node in levelled),
            weights,
            groups,
            min(max(_STAND_IN_VALUES // 2 // len(columns), _LEAST_BINS), _MOST_BINS),
        )

    @property
    def expressions(self) -> list[Node]:
        return [*self.inputs, *(n for own in self.responses for n in (*own.ordered, *own.events))]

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
        batch = Frame(batch.columns, batch.__getitem__, batch.index, Given(self.statistics))
        return batch.take(~dropped) if dropped.any() else batch, counts


def _inputs(term: Sequence[Atom]) -> Iterator[Node]:
    for node in (atom.node for atom in term):
        if joins_columns(node):
            yield from (part for own in data_children(node) for part in added_parts(own))
        else:
            yield from _crossed(data_children(node)) if kind_of(node) else [node]


def _factors(node: Node) -> Iterator[Node]:
    """What a term takes as factors, whatever the columns hold."""
    if (kind := kind_of(node)) and kind.takes_levels and isinstance(node, Call):
        yield from _crossed(node.arguments)


def _is_factor_call(node: Node) -> bool:
    return isinstance(node, Call) and node.function in FACTOR_CALLS and bool(node.children)


def _crossed(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in map(ungrouped, nodes):
        yield from node.children if isinstance(node, Chain) and ":" in node.operators else [node]
