"""Refuses groups whose operators mean one thing in a formula and another in arithmetic."""

from __future__ import annotations

from distboost._util.messages import quoted
from distboost.terms.functions import FACTOR_CALLS, function_name
from distboost.terms.syntax import Call, Chain, Node, Unary, added_parts, columns_of, ungrouped

_OF_FORMULAS = {"+", "-", "*", "/", "^", ":", "%in%"}
_BARS = {"|", "||"}
#: These only name values as levels, so they do not say that arithmetic is meant.
_OF_LEVELS = {*FACTOR_CALLS, "interaction"}


def check_groups(node: Node, function: str) -> None:
    """Numeric codes would be added or divided, and the result taken for the groups."""
    node = ungrouped(node)
    if isinstance(node, Unary) and node.operator != "!":
        check_groups(node.children[0], function)
    if isinstance(node, Call) and function_name(node) in _OF_LEVELS:
        for argument in node.arguments if node.function == "interaction" else node.arguments[:1]:
            check_groups(argument, function)
    if not isinstance(node, Chain) or not {*node.operators} & (_OF_FORMULAS | _BARS):
        return
    parts = [own for own in node.children if columns_of(own)]
    if len(parts) < 2 and node.operators[0] not in _BARS:
        for part in parts:
            check_groups(part, function)
        return
    advice = _as_random_effects(node) if function == "brandom" else "Give one column of regions."
    raise ValueError(
        f"{quoted(node.text)} would be computed, and its values taken as the groups. {advice} "
        f"If you do mean to compute it, write I({node.text})."
    )


def _as_random_effects(node: Chain) -> str:
    """What lme4 would make of it."""
    names, signs = [own.text for own in node.children], set(node.operators)
    if signs <= _BARS:
        slopes = [own.text for own in added_parts(node.children[0]) if columns_of(own)]
        is_bare = any(own.key == "0.0" for own in added_parts(node.children[0]))
        purpose, groups = "a random effect", [] if is_bare and slopes else [names[-1]]
        groups += [f"{names[-1]}, by={slope}" for slope in slopes]
    elif signs == {"/"}:
        purpose, groups = "nested groups", [":".join(names[: k + 1]) for k in range(len(names))]
    elif signs == {"+"}:
        purpose, groups = "crossed groups", names
    elif signs == {"*"} and len(names) == 2:
        purpose, groups = "crossed groups and their cells", [*names, ":".join(names)]
    else:
        purpose, groups = "the columns' combinations", [":".join(columns_of(node))]
    return f"For {purpose} write {' + '.join(f'brandom({own})' for own in groups)}."
