"""Expressions together with what training taught about them: a range, or levels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats
from distboost._util.limits import MAX_LEVELS, check_limit
from distboost._util.messages import quoted, suggestion
from distboost._util.saved import Added, Codec, Unsaved, Vector, require, require_below, structure
from distboost.data import Frame, Labels, Numbers, level_name
from distboost.data.checks import exact_labels, fold
from distboost.data.columns import recode
from distboost.data.genotypes.genome import (
    GENOME,
    GenomeColumn,
    MeanGenome,
    PackedGenome,
    genome_of,
)
from distboost.data.genotypes.products import Genotypes
from distboost.data.precision import rounded_to
from distboost.data.summaries import require_levels
from distboost.data.times import Clock, standard_spelling
from distboost.data.variant_list import VariantList
from distboost.data.variants import Locus
from distboost.terms.expressions import evaluate, evaluate_numbers
from distboost.terms.functions import FACTOR_CALLS
from distboost.terms.syntax import Call, Name, Node, columns_of, ungrouped

Codes = NDArray[np.int32]
MISSING, UNSEEN = -1, -2
_AS_LIST = Codec(
    lambda saved: np.array(structure(saved, tuple[int, ...], "seen"), np.int64), np.ndarray.tolist
)


@dataclass(frozen=True, eq=False)
class Number:
    """A numeric expression and its training range. ``fill`` replaces a missing genotype call."""

    kind: Literal["number"] = field(default="number", kw_only=True)
    node: Unsaved[Node]
    low: float
    high: float
    fill: float | None = None
    clock: Added[Clock | None] = None

    @property
    def key(self) -> str:
        return self.node.key

    @property
    def cycle(self) -> tuple[float, float] | None:
        """Where its values come round again, if their type says so."""
        return (0.0, 24.0) if self.clock == Clock("time") else None

    def show(self, value: float) -> str:
        """One of its values for a message: a date as a date."""
        return f"{value:g}" if self.clock is None else self.clock.show(value)

    def read(self, option: Any) -> Any:
        """An option that may list its values, with dates as their numbers."""
        if self.clock is None or not isinstance(option, list):
            return option
        return [self.clock.number(value) for value in option]

    def values(self, frame: Frame) -> Floats:
        values = evaluate_numbers(self.node, frame)
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        return np.ascontiguousarray(values)

    def compact_values(self, frame: Frame) -> Floats | NDArray[np.int8]:
        """The column itself if it is int8, missing calls and all; otherwise `values`."""
        column = self._int8_column(frame)
        if column is None or (column.calls and self.fill is None):
            return self.values(frame)
        return np.ascontiguousarray(column.values)

    def check(self, frame: Frame) -> None:
        if self._int8_column(frame) is None:
            self.values(frame)

    def _int8_column(self, frame: Frame) -> Numbers | None:
        column = frame[self.node.name] if isinstance(self.node, Name) else None
        return column if isinstance(column, Numbers) and column.values.dtype == np.int8 else None

    def validate(self) -> None:
        require(self.low <= self.high, "low")


@dataclass(frozen=True, eq=False, kw_only=True)
class VariantSet(Number):
    """The variants of a file, for which one column stands."""

    variants: VariantList
    #: They replace missing calls. A saved model that does not use them has forgotten them.
    means: Vector

    @property
    def key(self) -> str:
        return variants_key(self.node)

    def genotypes(self, frame: Frame) -> Genotypes | None:
        """Counting the alleles of training, whatever the file. None if all are at their means."""
        self.check(frame)
        if isinstance(packed := frame[GENOME], PackedGenome):
            return packed.genotypes
        column = genome_of(frame)
        return None if column is None else column.matched(self.variants, self.means)

    def check(self, frame: Frame) -> None:
        kinds = GenomeColumn, PackedGenome, MeanGenome
        if not (GENOME in frame and isinstance(frame[GENOME], kinds)):
            raise ValueError(
                f"The model's ridge() needs its {len(self.variants):,} variants, so give these "
                "rows by open_plink() or read_plink()."
            )

    @cached_property
    def loci(self) -> dict[str, Locus]:
        return {at.name: at for at in self.variants.loci()}

    @property
    def frequencies(self) -> dict[str, float]:
        return dict(zip(self.loci, (self.means / 2).tolist(), strict=True))

    def validate(self) -> None:
        require(len(self.means) == len(self.variants) > 0, "means")
        require(bool(((self.means >= 0) & (self.means <= 2)).all()), "means")


@dataclass(frozen=True, eq=False)
class Factor:
    """An expression and its training levels. Only an ordered one has ``shares`` of the weight."""

    kind: Literal["factor"] = field(default="factor", kw_only=True)
    key: Unsaved[str]
    node: Unsaved[Node]
    levels: tuple[str, ...]
    shares: tuple[float, ...] | None = None
    #: The level that a categorical listed first, against which tables report the others.
    reference: Added[int] = 0

    @property
    def ordered(self) -> bool:
        return self.shares is not None

    @property
    def name(self) -> str:
        """For messages: its column, or its expression if that reads several."""
        return subject_of(self.node)

    @property
    def is_of_column(self) -> bool:
        """Whether the levels are a column's own values."""
        return isinstance(self.node.children[0] if is_declared(self.node) else self.node, Name)

    def codes(self, frame: Frame, allow_unseen: bool = False) -> Codes:
        """Each row's position in ``levels``, or `MISSING`, or `UNSEEN` if that is allowed."""
        column = factor_column(self.node, frame)
        if column.levels == self.levels:
            return column.codes
        return recode(column.codes, [self._code(level, allow_unseen) for level in column.levels])

    def knows(self, level: str) -> bool:
        """Whether this is one of ``levels``, perhaps as another spelling of the same number."""
        if level in self._positions:
            return True
        return len(self._lookalikes.get(_as_number(level) or "", [])) == 1

    def misspelt(self, level: str) -> list[str]:
        """The levels that differ from a new one only in case, spaces or a full stop.

        In ``C(x)`` such differences count, so there are none.
        """
        key = _as_number(level) or fold(level)
        return [] if is_declared(self.node) else self._lookalikes.get(key, [])

    def check(self, frame: Frame) -> None:
        evaluate(self.node, frame)

    def validate(self) -> None:
        require_levels(self.levels)
        require(0 <= self.reference < len(self.levels), "reference")
        if self.shares is not None:
            require(len(self.shares) == len(self.levels), "shares")
            require(all(0 <= share <= 1 for share in self.shares), "shares")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _lookalikes(self) -> dict[str, list[str]]:
        lookalikes: dict[str, list[str]] = {}
        for level in self.levels:
            lookalikes.setdefault(_as_number(level) or fold(level), []).append(level)
        return lookalikes

    def _code(self, level: str, allow_unseen: bool) -> int:
        if level in self._positions:
            return self._positions[level]
        number = _as_number(level)
        twins = self._lookalikes.get(number or fold(level), [])
        if number and len(twins) == 1:
            return self._positions[twins[0]]
        if allow_unseen and not self.misspelt(level):
            return UNSEEN
        raise ValueError(
            f"Column {quoted(self.name)} has the level {quoted(level)}, which was not "
            f"seen in training. {suggestion(level, twins or self.levels, 'levels')}"
        )


@dataclass(frozen=True, eq=False)
class Cells:
    """The combinations of several factors' levels that occurred in training."""

    kind: Literal["cells"] = field(default="cells", kw_only=True)
    factors: Unsaved[tuple[Factor, ...]]
    #: Sorted positions in the grid of all combinations.
    seen: Annotated[NDArray[np.int64], _AS_LIST]

    @property
    def key(self) -> str:
        return cells_key(self.factors)

    @cached_property
    def levels(self) -> tuple[str, ...]:
        parts = np.unravel_index(self.seen, [len(factor.levels) for factor in self.factors])
        return tuple(
            ":".join(factor.levels[code] for factor, code in zip(self.factors, cell, strict=True))
            for cell in zip(*parts, strict=True)
        )

    def codes(self, frame: Frame, allow_unseen: bool = False) -> Codes:
        """As for a factor, but a new combination of known levels is always `UNSEEN`."""
        cells = grid_positions(self.factors, frame, allow_unseen)
        codes = self.seen.searchsorted(cells).clip(max=len(self.seen) - 1)
        return np.where(self.seen[codes] == cells, codes, UNSEEN).astype(np.int32)

    def check(self, frame: Frame) -> None:
        """The factors are checked in their own right."""

    def validate(self) -> None:
        require(0 < len(self.seen) <= MAX_LEVELS, "seen")
        require_below(self.seen, np.append(self.seen[1:], check_grid(self.factors)), "seen")


Variable = Number | Factor | Cells


class VariableSource(Protocol):
    """Where terms get their variables: from training rows, or from a saved model."""

    def variable(self, node: Node, as_factor: bool = False) -> Number | Factor: ...

    def cells(self, factors: tuple[Factor, ...]) -> Cells: ...

    def variants_of(self, node: Node) -> VariantSet | None: ...


def factor_column(node: Node, frame: Frame) -> Labels:
    return exact_labels(subject_of(node), evaluate(node, frame)).compact()


def variable_key(node: Node, as_factor: bool) -> str:
    return f"levels of {node.key}" if as_factor else node.key


def variants_key(node: Node) -> str:
    return f"each of {node.key}"


def cells_key(factors: Sequence[Factor]) -> str:
    return " by ".join(factor.key for factor in factors)


def check_grid(factors: Sequence[Factor]) -> int:
    """The number of combinations of levels, which must fit an integer in JSON."""
    size = math.prod(len(factor.levels) for factor in factors)
    check_limit(size, 2**53, quoted(cells_key(factors)), "possible combinations of levels")
    return size


def grid_positions(
    factors: Sequence[Factor], frame: Frame, allow_unseen: bool
) -> NDArray[np.int64]:
    frame = frame.together(frozenset(ungrouped(factor.node).key for factor in factors))
    positions = np.zeros(len(frame), np.int64)
    for factor in factors:
        codes = factor.codes(frame, allow_unseen)
        positions = np.where(
            (codes < 0) | (positions < 0), -1, positions * len(factor.levels) + codes
        )
    return positions


def is_declared(node: Node) -> bool:
    return isinstance(node, Call) and node.function in FACTOR_CALLS


def subject_of(node: Node) -> str:
    columns = columns_of(node)
    return columns[0] if len(columns) == 1 else node.text


def _as_number(level: str) -> str | None:
    """The same text for "1", "1.0", "01" and "True", and for all spellings of a date.

    None if the level is neither a number nor a date.
    """
    text = {"true": "1", "false": "0"}.get(level.lower(), level)
    sign, digits = ("-", text[1:]) if text.startswith("-") else ("", text)
    whole, _, fraction = digits.partition(".")
    if whole.isdecimal() and not fraction.strip("0"):
        return sign + whole.lstrip("0") if whole.strip("0") else "0"
    try:
        number = float(text)
    except ValueError:
        return standard_spelling(level)
    if not (fraction or sign or "e-" in text):
        return None
    # A float32 may have been widened on its way here, or before a model was saved.
    is_widened = len(fraction) > 8 and abs(number) < 1e30 and float(np.float32(number)) == number
    return level_name(rounded_to(number, np.float32) if is_widened else number)
