"""One column from the parts of it that several frames or files hold."""

from __future__ import annotations

import decimal
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from distboost._util.messages import quoted
from distboost.data.calls import MISSING_CALL, GenotypeArray, concatenate_calls
from distboost.data.columns import (
    NUMERAL,
    Column,
    Labels,
    Numbers,
    is_empty,
    labels_from,
)


def concatenate(name: str, parts: Sequence[Column]) -> Column:
    """One column from several, whose levels or number types may differ.

    A part with no value at all has no say in the column's type.
    """
    if hasattr(parts[0], "followed_by"):
        return parts[0].followed_by(parts[1:])
    typed = [part for part in parts if not is_empty(part)] or list(parts)
    if all(isinstance(part, Numbers) for part in typed):
        filled = [
            part if isinstance(part, Numbers) else Numbers(np.full(len(part.codes), np.nan))
            for part in parts
        ]
        return _join_numbers(name, filled, [part for part in typed if isinstance(part, Numbers)])
    first = next(part for part in typed if isinstance(part, Labels))
    return _join_labels([part.labels() for part in parts], first)


def _join_numbers(name: str, parts: list[Numbers], typed: list[Numbers]) -> Numbers:
    first, calls = typed[0], any(part.calls for part in parts)
    nouns = dict.fromkeys(part.clock.noun if part.clock else "numbers" for part in typed)
    if len(nouns) > 1:
        raise ValueError(f"Column {quoted(name)} holds both {' and '.join(nouns)}.")
    if calls and any(part.values.dtype != np.int8 for part in typed):
        return Numbers(np.concatenate([part.floats() for part in parts]))
    if calls:
        joined = concatenate_calls([_as_calls(part) for part in parts])
        return Numbers(joined.calls, True, joined.dtype.locus)
    if len({part.precision for part in typed}) > 1:
        values, first = (
            np.concatenate([p.decimals() for p in parts]),
            replace(first, precision=None),
        )
    else:
        values = np.concatenate([part.values for part in parts])
    exact = None
    if values.dtype.kind == "f" and any(part.exact or part.has_long_numbers() for part in typed):
        exact = _join_labels([part.labels() for part in parts], first.labels())
    return replace(first, values=values, exact=exact)


def _as_calls(part: Numbers) -> GenotypeArray:
    """Any part that is not int8 is empty."""
    is_int8 = part.values.dtype == np.int8
    values = part.values if is_int8 else np.full(len(part.values), MISSING_CALL, np.int8)
    return GenotypeArray(values, part.locus)


def _join_labels(parts: list[Labels], first: Labels) -> Labels:
    names = [level for part in parts for level in part.levels]
    starts = np.cumsum([0, *(len(part.levels) for part in parts[:-1])])
    codes = [np.where(p.codes < 0, -1, p.codes + i) for p, i in zip(parts, starts, strict=True)]
    lists = dict.fromkeys(part.listed or part.levels for part in parts)
    listed = _merged_order(list(lists)) if first.listed or first.ordered else ()
    if first.ordered:
        order = list(listed)
    elif all(map(NUMERAL.fullmatch, names)) and all(_ascend(part.levels) for part in parts):
        order = sorted(dict.fromkeys(names), key=decimal.Decimal)
    else:
        order = sorted(set(names))
    is_mixed = first.origin == "boolean" and not set(names) <= {"False", "True"}
    joined = labels_from(np.concatenate(codes), names, order, "text" if is_mixed else first.origin)
    return replace(joined, ordered=first.ordered, listed=listed)


def _ascend(numerals: tuple[str, ...]) -> bool:
    return list(numerals) == sorted(numerals, key=decimal.Decimal)


def _merged_order(lists: list[tuple[str, ...]]) -> tuple[str, ...]:
    """An order that agrees with each list. If they contradict each other, the first decides."""
    levels = dict.fromkeys(level for own in lists for level in own)
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(levels, ()))
    for earlier, later in (pair for own in lists for pair in pairwise(own)):
        sorter.add(later, earlier)
    try:
        return tuple(sorter.static_order())
    except CycleError:
        return tuple(levels)
