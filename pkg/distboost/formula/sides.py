"""From the formula argument to the responses and to each parameter's right side."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

from distboost._util.limits import MAX_FORMULA_LENGTH, check_limit
from distboost._util.messages import count_of, listing, quoted, suggestion
from distboost.data import Frame, tidy
from distboost.data.times import TIME_TYPES, time_text
from distboost.families import Family
from distboost.families.classes import Ordinal
from distboost.families.roles import LOCATION, SCALE, groups, roles
from distboost.formula.algebra import Side, split_side
from distboost.formula.outcomes import Outcome, trials_of
from distboost.formula.parser import parse_formula
from distboost.formula.surv import Surv
from distboost.terms import Call, Chain, Name, Node, columns_of, ungrouped
from distboost.terms.registry import kind_of
from distboost.terms.syntax import Literal, data_options, rewrite

_CONSTANTS = {"pi": math.pi, "np.pi": math.pi, "math.pi": math.pi, "np.e": math.e}
_OPEN_LIMITS = {"Inf", "np.inf", "math.inf", "None", "NULL", "NA"}


def read_sides(
    formula: Any, family: Family, frame: Frame, context: Mapping[str, Any], notes: list[str]
) -> tuple[Node, dict[str, Side]]:
    """The left side, and a right side for every parameter."""
    texts = _texts(formula, family)
    left_of: dict[str, Node] = {}
    side_of: dict[str, Side] = {}
    for text in dict.fromkeys(texts.values()):
        left, right = parse_formula(text)
        if left is not None:
            left_of[text] = left
        side_of[text] = split_side(_resolve(right, frame, context))
    left = _one_left({name: left_of[t] for name, t in texts.items() if t in left_of}, family)
    names = (*family.parameters, *texts)
    sides = {name: side_of[texts[name]] if name in texts else Side() for name in names}
    _keep_cutpoints(sides, family)
    if isinstance(formula, str) and side_of[formula].offsets:
        _keep_offsets_in_locations(sides, family, notes)
    return _resolve(rewrite(left, _without_open_limits), frame, context), sides


def split_responses(left: Node, family: Family) -> tuple[tuple[Node, ...], Node | None]:
    """The responses, and the trials if the left side is ``cbind(successes, failures)``."""
    nodes = _listed(left)
    if family.has_trials and len(nodes) == 2 and isinstance(ungrouped(left), Call):
        return nodes[:1], trials_of(*nodes)
    if family.censoring == "dependent":
        return _with_censoring_time(left), None
    if len(nodes) != family.n_responses:
        advice = (
            "Several responses need a db.Copula family; for their sum write I(a + b), and for a "
            "censored time the formula Surv(time, event) ~."
        )
        if family.n_responses > 1:
            advice = f"Write '{' + '.join(f'y{j + 1}' for j in range(family.n_responses))} ~ ...'."
        raise ValueError(
            f"The family {family.name} takes {count_of(family.n_responses, 'response')}, but "
            f"{quoted(left.text)} names {len(nodes)}. {advice}"
        )
    if len({node.key for node in nodes}) < len(nodes) or not all(map(columns_of, nodes)):
        raise ValueError(f"In {quoted(left.text)}, each response must be a different column.")
    for node, margin in zip(nodes, family.margins, strict=True):
        if Outcome.of(node).trials is not None and not margin.has_trials:
            raise ValueError(
                f"{quoted(node.text)} gives numbers of trials, which {margin.name} has not."
            )
    return nodes, Outcome.of(nodes[0]).trials if family.has_trials else None


def _with_censoring_time(left: Node) -> tuple[Node, Node]:
    """Only the earlier of the two times is seen, and it censors the other."""
    surv = Outcome.of(left).value
    is_whole = isinstance(surv, Surv) and surv.call is ungrouped(left)
    if not (
        isinstance(surv, Surv) and is_whole and surv.event and surv.type in ("right", "counting")
    ):
        raise ValueError(
            "Dependent censoring takes one right-censored response, Surv(time, event) or "
            f"Surv(entry, time, event), not {quoted(left.text)}."
        )
    return left, surv.of_censoring()


def _without_open_limits(node: Node) -> Node:
    if not isinstance(node, Call) or node.function not in ("censored", "truncated"):
        return node
    limits = {k: v for k, v in node.keywords.items() if v.key.lstrip("+-") not in _OPEN_LIMITS}
    return Call(node.function, node.arguments, limits, node.text)


def shared_parameters(family: Family) -> tuple[int, ...]:
    """Those that a single formula is for."""
    like = groups(family)
    constant = [k in own.constant_parameters for own in family.margins for k in own.parameters]
    # The odds are proportional, unless a dict gives terms to the cutpoints.
    named = enumerate(zip_longest(family.parameters, roles(family), constant))
    return tuple(j for j, (k, role, held) in named if not (held or (role == SCALE and k in like)))


def _texts(formula: Any, family: Family) -> dict[str, str]:
    like = groups(family)
    if isinstance(formula, str):
        return {family.parameters[k]: formula for k in shared_parameters(family)}
    if not isinstance(formula, Mapping) or not all(isinstance(t, str) for t in formula.values()):
        raise TypeError("The formula must be a string, or a dict of strings by parameter.")
    if any(getattr(margin, "classes", None) == () for margin in family.margins):
        return dict(formula)
    for name in formula:
        if name not in family.parameters and name not in like.values():
            raise ValueError(
                f"The family {family.name} has no parameter {quoted(name)}. "
                f"{suggestion(str(name), family.parameters, 'parameters')}"
            )
    texts = {name: formula.get(name, formula.get(like.get(name))) for name in family.parameters}
    return {name: text for name, text in texts.items() if text is not None}


def _keep_cutpoints(sides: dict[str, Side], family: Family) -> None:
    """They are the constants of OL, which ``0 +`` does not take away."""
    for margin, own in family.margin_slices():
        for name in family.parameters[own] if isinstance(margin, Ordinal) else ():
            sides[name] = Side(True, sides[name].offsets, sides[name].summands)


def _one_left(lefts: dict[str, Node], family: Family) -> Node:
    """The left side that the parameters agree on. A copula's margins may each name their own."""

    def distinct(names: Iterable[str]) -> list[Node]:
        own = (lefts[name] for name in names if name in lefts)
        return list({tuple(node.key for node in _listed(left)): left for left in own}.values())

    every = distinct(lefts)
    margins = [distinct(family.parameters[own]) for _, own in family.margin_slices()]
    if not every:
        raise ValueError("The formula has no response. Name it before the '~', as in 'y ~ x'.")
    if len(every) == 1:
        return every[0]
    if len(every) == family.n_responses and all(len(own) == 1 for own in margins):
        return Call("cbind", [left for (left,) in margins])
    raise ValueError(
        f"The formulas name different responses, {listing([left.text for left in every])}. "
        "Give the whole left side once, and start the other formulas with '~'."
    )


def _listed(left: Node) -> tuple[Node, ...]:
    left = ungrouped(left)
    if isinstance(left, Call) and left.function in ("cbind", "c") and not left.keywords:
        return left.arguments
    return left.children if isinstance(left, Chain) and set(left.operators) == {"+"} else (left,)


def _keep_offsets_in_locations(sides: dict[str, Side], family: Family, notes: list[str]) -> None:
    """A shared formula's offset is an exposure or a baseline: no part of a scale or shape."""
    locations = {family.parameters[k] for k in np.flatnonzero(roles(family) == LOCATION)}
    if family.hurdle:
        mu, offset = family.parameters[0], sides[family.hurdle].offsets[0].text
        raise ValueError(
            f"Which parameter of {family.name} is offset({offset}) for? {mu} is the size of a "
            f"response that is not zero, and {family.hurdle} the chance of a zero. Give a dict of "
            "formulas: for an exposure, which makes zeros rarer, "
            f"{{'{mu}': 'y ~ x', '{family.hurdle}': '~ x + offset(-({offset}))'}}; for a size that "
            f"grows with it, put offset({offset}) in the formula of {mu}."
        )
    others = [name for name in set(sides) - locations if sides[name].offsets]
    for name in others:
        sides[name] = Side(sides[name].intercept, [], sides[name].summands)
    if others:
        notes.append(
            f"The offset applies to {' and '.join(sorted(locations))} only; "
            "a dict of formulas can give one to any parameter."
        )


def _resolve(node: Node, frame: Frame | None, context: Mapping[str, Any]) -> Node:
    """Write the values of names that are not columns into the tree. Options have no ``frame``."""
    if isinstance(node, Literal) and isinstance(node.value, str):
        return Literal(tidy(node.value), node.text)  # As the levels that it is set against are.
    if isinstance(node, Name):
        if frame is not None and node.name in frame:
            return node
        known = {"T": True, "F": False} if frame is None else {}
        for values in (context, _CONSTANTS, known):
            if node.name in values:
                return _literal(values[node.name], node.name)
        return node
    if not isinstance(node, Call):
        return node.with_children([_resolve(child, frame, context) for child in node.children])
    children = [_resolve(child, frame, context) for child in node.arguments]
    readers = kind.readers if (kind := kind_of(node)) else {}
    for option, child in node.keywords.items():
        if option in readers and isinstance(child, Name) and child.name in context:
            children.append(_literal(readers[option](context[child.name]), child.name))
        elif option == "by" and isinstance(child, Literal) and isinstance(child.value, str):
            children.append(Name(tidy(child.value)))
        else:
            children.append(
                _resolve(child, frame if option in data_options(node) else None, context)
            )
    node = node.with_children(children)
    check_limit(
        len(node.key), MAX_FORMULA_LENGTH, f"Written out, {quoted(node.text)}", "characters"
    )
    return node


def _literal(value: Any, name: str) -> Node:
    if isinstance(value, TIME_TYPES):
        value = time_text(value)
    # A list of NumPy's dates would be one of plain numbers.
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind not in "mM":
        value = value.tolist()
    if value is None or isinstance(value, str | bool):
        return Literal(tidy(value) if isinstance(value, str) else value, name)
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return Literal(float(value), name)
    if isinstance(value, Mapping):
        return Call("list", [], {str(k): _literal(v, name) for k, v in value.items()}, name)
    if np.iterable(value):
        return Call("c", [_literal(item, name) for item in value], text=name)
    raise ValueError(
        f"context[{quoted(name)}] must hold finite numbers, text, lists or dicts, "
        f"not {quoted(value)}."
    )
