"""A model's specification from data too large to hold: from a sample with all their extremes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Bools
from distboost._util.limits import MAX_LEVELS, check_limit
from distboost._util.messages import quoted
from distboost.data import Frame, Labels, Numbers, as_frame, tidy
from distboost.data.parquet import ParquetData
from distboost.families import Family
from distboost.formula.algebra import Expander
from distboost.formula.sides import read_sides
from distboost.terms import Call, Name, Node, columns_of
from distboost.terms.expressions import FACTOR_CALLS, evaluate_numbers


@dataclass(frozen=True)
class NeededColumns:
    """The columns that a formula reads."""

    #: A row is dropped if it lacks one of these.
    essential: tuple[str, ...]
    columns: tuple[str, ...]
    #: Those inside ``C()``, whose numbers are levels.
    declared: frozenset[str]

    @classmethod
    def of(
        cls, formula: Any, data: ParquetData, family: Family, options: dict[str, Any]
    ) -> NeededColumns:
        header = as_frame(pd.DataFrame(columns=data.names))
        left, sides = read_sides(formula, family, header, options.get("context") or {}, [])
        offsets = [node for side in sides.values() for node in side.offsets]
        named = [options[name] for name in ("weights", "bd", "groups")]
        essential = (*columns_of(left, *offsets), *(tidy(n) for n in named if isinstance(n, str)))
        expander = Expander(header, set(essential))
        terms = [term for side in sides.values() for term in expander.sum(side.summands).values()]
        nodes = [atom.node for term in terms for atom in term]
        columns = tuple(dict.fromkeys([*essential, *columns_of(*nodes)]))
        for name in columns:
            header.require(name)
        return cls(essential, columns, frozenset(_declared(nodes)))

    def kept(self, frame: Frame, missing: str = "drop") -> Bools:
        kept = np.ones(len(frame), dtype=bool)
        for name in self.essential:
            if (mask := frame[name].missing()) is not None:
                if missing != "drop":
                    raise ValueError(
                        f"Values are missing in {quoted(name)}. Use missing='drop' to drop them."
                    )
                kept &= ~mask
        return kept


class SpecSample:
    """A random share of the rows, and the first rows with each level and each new extreme."""

    def __init__(self, needs: NeededColumns, share: float, missing: str) -> None:
        self.n_kept = 0
        self._needs, self._share, self._missing = needs, share, missing
        self._random = np.random.default_rng(0)
        self._ranges = dict.fromkeys(needs.columns, (np.inf, -np.inf))
        self._levels: dict[str, set[str]] = {name: set() for name in needs.columns}

    def sample(self, batch: Frame) -> Frame:
        batch = batch.take(self._needs.kept(batch, self._missing))
        self.n_kept += len(batch)
        chosen = self._random.random(len(batch)) < self._share
        for name in self._needs.columns:
            column = batch[name]
            if isinstance(column, Numbers) and name not in self._needs.declared:
                chosen[self._new_extremes(name, batch)] = True
            else:
                chosen[self._new_levels(name, column.labels())] = True
        return batch.take(chosen).snapshot(self._needs.columns, np.ones(chosen.sum(), dtype=bool))

    def _new_extremes(self, name: str, batch: Frame) -> list[int]:
        values = evaluate_numbers(Name(name), batch)
        if np.isnan(values).all():
            return []
        least, most = int(np.nanargmin(values)), int(np.nanargmax(values))
        low, high = self._ranges[name]
        self._ranges[name] = min(low, values[least]), max(high, values[most])
        return [least] * bool(values[least] < low) + [most] * bool(values[most] > high)

    def _new_levels(self, name: str, column: Labels) -> list[int]:
        codes, firsts = (found.tolist() for found in np.unique(column.codes, return_index=True))
        seen = self._levels[name]
        present = (
            (column.levels[code], row) for code, row in zip(codes, firsts, strict=True) if code >= 0
        )
        new = {level: row for level, row in present if level not in seen}
        seen.update(new)
        advice = "Leave it out if it is an identifier."
        check_limit(len(seen), MAX_LEVELS, f"So far, column {quoted(name)}", "levels", advice)
        return list(new.values())


def _declared(nodes: Iterable[Node]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, Call) and node.function in FACTOR_CALLS:
            yield from (child.name for child in node.children if isinstance(child, Name))
        yield from _declared(node.children)
