"""The new rows that cannot be scored, as they have a level that training lacked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from distboost._arrays import Bools
from distboost._util.messages import DataWarning, count_of, listing, near_names, quoted, warn
from distboost.data import Frame
from distboost.terms.base import Term
from distboost.terms.variables import Factor, factor_column

#: Only so many of a column's new levels are searched for a typing error.
_MOST_SEARCHED = 8


@dataclass(frozen=True, eq=False)
class UnseenLevels:
    rows: Bools
    #: By column, the levels that those rows have.
    levels: dict[str, tuple[str, ...]]
    #: For each level that seems to be misspelt, a question that offers the known one.
    hints: tuple[str, ...]

    def describe(self) -> str:
        found = "; ".join(f"{quoted(k)} has {listing(own)}" for k, own in self.levels.items())
        count = int(np.count_nonzero(self.rows))
        cause = (
            f"{count:,} of {count_of(len(self.rows), 'row')} cannot be predicted or scored, "
            f"for a level that was not seen in training: {found}."
        )
        return " ".join([cause, *self.hints])


def unseen_levels(terms: Iterable[Term], frame: Frame) -> UnseenLevels:
    """Random effects and trees take a new level, unless it is another spelling of a known one."""
    rows = np.zeros(len(frame), np.bool_)
    levels: dict[str, tuple[str, ...]] = {}
    hints: list[str] = []
    factors = {
        (factor.key, len(factor.levels), takes_new): (factor, takes_new)
        for term in terms
        for factor, takes_new in _factors(term)
    }
    for factor, takes_new in factors.values():
        column = factor_column(factor.node, frame)
        if column.levels == factor.levels:
            continue
        new = [name for name in column.levels if not factor.knows(name)]
        refused = dict.fromkeys(name for name in new if not takes_new or factor.misspelt(name))
        if refused:
            rows |= np.array([*(name in refused for name in column.levels), False])[column.codes]
            levels[factor.name] = tuple(dict.fromkeys([*levels.get(factor.name, ()), *refused]))
            hints += _hints(factor, list(refused)[:_MOST_SEARCHED])
    return UnseenLevels(rows, levels, tuple(dict.fromkeys(hints)))


def scorable_rows(terms: Iterable[Term], frame: Frame) -> Bools:
    """The rows that have no such level. A warning counts the others, and names their levels."""
    found = unseen_levels(terms, frame)
    if found.levels:
        warn(found.describe(), DataWarning)
    return ~found.rows


def _factors(term: Term) -> Iterator[tuple[Factor, bool]]:
    """Each factor that the term reads, and whether it takes new levels there."""
    by = getattr(term, "by", None)
    variables = term.variables
    if term.kind == "mrf":
        # A map may have regions that the data lacked.
        variables = (term.effect.regions, *filter(None, [by]))  # type: ignore[attr-defined]
    for variable in variables:
        if isinstance(variable, Factor):
            yield variable, term.allows_missing or (term.kind == "random" and variable is not by)


def _hints(factor: Factor, new: list[str]) -> Iterator[str]:
    for level in new:
        near = factor.misspelt(level)
        # Codes such as P101 and P102, or "ward A" and "ward B", are alike without being mistyped.
        if not near and all(word.isalpha() and len(word) > 3 for word in level.split()):
            near = near_names(level, factor.levels)
        if near:
            yield f"Did you mean {quoted(near[0])} for {quoted(level)}?"
