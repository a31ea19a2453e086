"""Finds the classes of an ordinal or multinomial response in the training rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from distboost._arrays import Bools
from distboost._util.limits import MAX_CLASSES, MAX_NUMBER_CLASSES, MAX_PARAMETERS, check_limit
from distboost._util.messages import DataWarning, listing, quoted, shorten, warn
from distboost.data import Frame, Labels, Numbers, level_name
from distboost.data.checks import check_distinct_levels, exact_labels
from distboost.data.columns import NUMERAL, TRUTHS, natural_order
from distboost.families import Family
from distboost.families.classes import ClassFamily, Label, Ordinal
from distboost.families.observed import Observed
from distboost.formula.codes import Coded
from distboost.formula.ends import open_ended, refuse_rows
from distboost.formula.outcomes import Outcome
from distboost.formula.surv import Surv
from distboost.terms import Call, Node, columns_of, ungrouped
from distboost.terms.expressions import constant, evaluate
from distboost.terms.freezing import freeze
from distboost.terms.functions import FACTOR_CALLS
from distboost.terms.syntax import Literal

#: So many classes may be too many for the rows, but are no sign of an identifier.
_FEW_CLASSES = 20


def with_classes(family: Family, responses: Sequence[Node], frame: Frame) -> Family:
    """The family whose margins have the classes of these rows."""
    margins = list(family.margins)
    for j, (margin, node) in enumerate(zip(family.margins, responses, strict=True)):
        if isinstance(margin, ClassFamily):
            outcome = Outcome.of(node)
            margin.observing([outcome.scheme])
            margins[j] = margin.with_classes(_classes(margin, outcome, frame))
    family = family.with_margins(margins)
    check_limit(len(family.parameters), MAX_PARAMETERS, family.name, "parameters")
    return family


def coded(margin: Family, response: Node) -> Node:
    """The response, with each class in it standing for its ``values``."""
    if not isinstance(margin, ClassFamily):
        return response
    outcome, values = Outcome.of(response), tuple(margin.values.tolist())
    are_numbers = values == margin.classes
    keeps_numbers = are_numbers and isinstance(outcome.value, Surv)
    others = [own.nodes for own in (outcome.censoring, outcome.truncation) if own]
    others.append(list(filter(None, [getattr(outcome.value, "entry", None)])))
    nodes = [*outcome.measured, *(node for own in others for node in own if not are_numbers)]

    def change(node: Node) -> Node:
        if not any(node is own for own in nodes):
            return node.with_children([change(child) for child in node.children])
        if columns_of(node):
            return Coded(node, margin.names, values, keeps_numbers).node
        if (name := level_name(constant(node))) not in margin.names:
            raise ValueError(
                f"In {quoted(response.text)}, the limit {node.text} is none of the classes "
                f"{listing(margin.names)}."
            )
        return Literal(values[margin.names.index(name)], node.text)

    return change(response)


def class_notes(
    margin: Family, outcome: Outcome, seen: Observed, used: Bools, frame: Frame
) -> Iterator[str]:
    """Sentences for the summary. It refuses a class that no row may be in."""
    if not isinstance(margin, ClassFamily):
        return
    name, values = quoted(outcome.name), margin.values
    last = values.searchsorted(seen.upper, side="right")
    first = np.where(
        seen.exact, values.searchsorted(seen.y), values.searchsorted(seen.lower, "right")
    )
    problem = f"The response {name} is in none of its classes, {listing(margin.names)},"
    refuse_rows(first >= last, frame, problem, seen.y, advice=_listing_advice(outcome.name))
    starts, ends = (np.bincount(own[used], minlength=len(values) + 1) for own in (first, last))
    if len(empty := np.flatnonzero(np.cumsum(starts - ends)[:-1] == 0)):
        problem = f"The class {quoted(margin.names[empty[0]])} of the response {name} is empty"
        advice = "Drop it from the levels, as .cat.remove_unused_categories() does, or merge it."
        weightless = (first <= empty[0]) & (empty[0] < last)
        refuse_rows(weightless, frame, f"{problem}: it has weight zero", advice="Drop those rows.")
        raise ValueError(f"{problem}: no row that is used has it. {advice}")
    if isinstance(margin, Ordinal):
        yield f"The classes of {name} are {shorten(' < '.join(margin.names), 200)}."
    else:
        yield f"Each class of {name} is set against the first, {quoted(margin.names[0])}."


def _classes(margin: ClassFamily, outcome: Outcome, frame: Frame) -> list[Label]:
    nodes, name = [freeze(node, frame) for node in outcome.measured], outcome.name
    if len(nodes) > 1 and (numbers := _ends(nodes, frame)) is not None:
        column: Labels | Numbers = Numbers(numbers)
    else:
        column = evaluate(nodes[0], frame)
    name = own[0] if len(own := columns_of(*nodes)) == 1 else name
    if isinstance(column, Numbers):
        _check_numbers(margin, name, column, frame)
    labels = exact_labels(name, column)
    if labels.listed:
        labels = labels.in_listed_order() if not labels.ordered else labels
    names = labels.levels if labels.listed or _lists_levels(nodes[0]) else labels.compact().levels
    _check_count(margin, name, labels.compact())
    check_limit(len(names), MAX_CLASSES, f"The response {quoted(name)}", "classes")
    if labels.origin == "text":
        check_distinct_levels(name, labels)
    classes = _typed(names, is_text=labels.origin == "text")
    if isinstance(margin, Ordinal) and isinstance(column, Labels) and column.origin != "boolean":
        return _in_order(classes, name, column, nodes[0], frame)
    return classes


def _check_count(margin: ClassFamily, name: str, seen: Labels) -> None:
    count, rows = len(seen.levels), int(np.count_nonzero(seen.codes >= 0))
    if count < 2:
        found = f"only one in every row: {listing(seen.levels)}" if count else "no value in any row"
        raise ValueError(f"The response {quoted(name)} needs two classes or more, but has {found}.")
    if not isinstance(margin, Ordinal) and max(rows // 2, _FEW_CLASSES) < count <= MAX_CLASSES:
        raise ValueError(
            f"The response {quoted(name)} has {count:,} classes in {rows:,} rows, so many have a "
            "single row. It looks like an identifier; if it is none, merge the rare classes."
        )


def _ends(nodes: Sequence[Node], frame: Frame) -> np.ndarray | None:
    """The classes of intervals between numbers: the least lower end lies below them all."""
    if not all(isinstance(frame[name], Numbers) for name in columns_of(*nodes)):
        return None
    if any(_lists_levels(node) for node in nodes):
        return None
    lower, upper = (open_ended(node, frame) for node in nodes)
    upper = np.where(np.isfinite(upper), upper, np.nan)
    is_class = np.isfinite(lower) & (lower >= np.nanmin(upper, initial=np.inf))
    return np.concatenate([upper, np.where(is_class, lower, np.nan)])


def _check_numbers(margin: ClassFamily, name: str, column: Numbers, frame: Frame) -> None:
    values, call = column.floats(), "ordered" if isinstance(margin, Ordinal) else "factor"
    advice = (
        "For a measurement or a count use a family such as NO or NBI. If each value is a class, "
        f"write {call}({name}) ~."
    )
    problem = f"The response {quoted(name)} of {margin.name}"
    places = np.flatnonzero(values % 1 > 0)
    wrong = np.isin(np.arange(len(frame)), places % len(frame))
    shown = np.resize(values[places[:1]], len(frame))
    refuse_rows(wrong, frame, f"{problem} is not a whole number", shown, advice=advice)
    count = len(np.unique(values[~np.isnan(values)]))
    check_limit(count, MAX_NUMBER_CLASSES, problem, "different numbers", advice)


def _in_order(
    classes: list[Label], name: str, column: Labels, node: Node, frame: Frame
) -> list[Label]:
    """Only numbers have an order of their own."""
    is_given = _lists_levels(node) or (column.ordered and bool(column.listed))
    if is_given or any(getattr(frame[key], "ordered", False) for key in columns_of(node)):
        return classes
    names = [level_name(label) for label in classes]
    if all(map(NUMERAL.fullmatch, names)):
        return _typed(sorted(names, key=float), is_text=False)
    if not column.ordered:
        raise ValueError(
            f"The response {quoted(name)} has the classes {listing(names)} in no order, and OL "
            f"needs one. {_listing_advice(name)} Or make it an ordered categorical; for classes "
            "that have no order, use MN."
        )
    names.sort(key=natural_order)
    if len({re.sub(r"\d+|\b[^\W\d]\b", "", own) for own in names}) > 1:
        warn(
            f"The classes of {quoted(name)} are taken in alphabetical order, "
            f"{shorten(' < '.join(names), 200)}. {_listing_advice(name)}",
            DataWarning,
        )
    return list(names)


def _typed(names: Sequence[str], is_text: bool) -> list[Label]:
    """The labels as the column had them, so that predicted ones compare equal to it."""
    if not is_text and all(name in ("False", "True") for name in names):
        return [bool(TRUTHS[name.lower()]) for name in names]
    if not is_text and all(map(NUMERAL.fullmatch, names)):
        kind = int if all(name.lstrip("-").isdigit() for name in names) else float
        if [level_name(kind(name)) for name in names] == list(names):
            return list(map(kind, names))
    return list(names)


def _lists_levels(node: Node) -> bool:
    call = ungrouped(node)
    return isinstance(call, Call) and call.function in FACTOR_CALLS and "levels" in call.keywords


def _listing_advice(name: str) -> str:
    return f"List them from the lowest, as in ordered({name}, levels=c(...)) ~."
