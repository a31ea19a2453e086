"""Training rows that stay in Parquet files, as they are too many to hold.

The specification comes from a sample with all their extremes. For a fit they are dealt into random
samples on disk, so that their order in the files does not matter.
"""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NoReturn

import numpy as np
import pandas as pd

from distboost._util.limits import MAX_LEVELS, check_limit
from distboost._util.messages import listing, quoted
from distboost._util.temporary import temporary_space
from distboost.data import Frame, Labels, Numbers, Rows, as_frame, tidy
from distboost.data.parquet import Outcome, ParquetData, blaming
from distboost.data.rows import feature_frame
from distboost.families import Family
from distboost.families.sample import Sample
from distboost.fit.training import TrainingData
from distboost.fit.trees.start import feature_rows
from distboost.formula import outcomes, read_model
from distboost.formula.algebra import Expander
from distboost.formula.censoring import count_note
from distboost.formula.ends import open_ended
from distboost.formula.genotypes import check_variants
from distboost.formula.sides import read_sides, split_responses
from distboost.records import Training
from distboost.records.base import count_events
from distboost.records.boosted_trees import Scheme
from distboost.terms import Call, Name, Node, columns_of
from distboost.terms.expressions import evaluate_numbers
from distboost.terms.functions import FACTOR_CALLS
from distboost.terms.registry import FEATURES

_PILES_PER_PART = 8
#: What is held at once: so many values, within these numbers of rows.
_PART_VALUES, _LEAST_PART_ROWS, _MOST_PART_ROWS = 8_000_000, 50_000, 400_000


@dataclass(frozen=True)
class NeededColumns:
    """The columns that a formula reads."""

    #: A row is dropped if it lacks all the values of one of these sets.
    essential: tuple[tuple[str, ...], ...]
    responses: tuple[str, ...]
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
        responses, trials = split_responses(left, family)
        others = [*columns_of(*filter(None, [trials]), *offsets)]
        others += [tidy(name) for name in named if isinstance(name, str)]
        essential = [names for node in responses for names in outcomes.Outcome.of(node).dropping()]
        essential += [(name,) for name in others]
        expander = Expander(header, {*columns_of(left), *others})
        terms = [term for side in sides.values() for term in expander.sum(side.summands).values()]
        nodes = [atom.node for term in terms for atom in term]
        columns = tuple(dict.fromkeys([*columns_of(left), *others, *columns_of(*nodes)]))
        for name in columns:
            header.require(name)
        classes = [
            node for node, own in zip(responses, family.margins, strict=True) if own.has_classes
        ]
        declared = frozenset([*_declared(nodes), *columns_of(*classes)])
        return cls(tuple(essential), columns_of(left), columns, declared)

    def complete(self, batch: Frame, missing: str = "drop") -> Frame:
        dropped = np.zeros(len(batch), np.bool_)
        for names in self.essential:
            dropped |= batch.all_missing(names)
            if missing != "drop" and dropped.any():
                raise ValueError(
                    f"Values are missing in {listing(names)}. Use missing='drop' to drop them."
                )
        return batch.take(~dropped)


class SpecSample:
    """A random share of the rows, and the first rows with each level and each new extreme."""

    def __init__(self, needs: NeededColumns, share: float, missing: str) -> None:
        self.n_kept = 0
        self._needs, self._share, self._missing = needs, share, missing
        self._random = np.random.default_rng(0)
        self._ranges = dict.fromkeys(needs.columns, (np.inf, -np.inf))
        self._levels: dict[str, set[str]] = {name: set() for name in needs.columns}

    def sample(self, batch: Frame) -> Frame:
        batch = self._needs.complete(batch, self._missing)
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
        read = open_ended if name in self._needs.responses else evaluate_numbers
        values = read(Name(name), batch)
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


class Spill(Sequence[Rows]):
    """Parts of about ``part_rows`` rows each, after a smaller first one to hold out.

    Each batch is shuffled and dealt round the piles, which have their own stretches of the file.
    """

    def __init__(self, file: IO[bytes], most_rows: int, part_rows: int, seed: int) -> None:
        piles = max(math.ceil(_PILES_PER_PART * most_rows / part_rows), _PILES_PER_PART)
        held = 2 if piles >= 3 * _PILES_PER_PART else 1
        parts = math.ceil((piles - held) / _PILES_PER_PART)
        self._parts = [np.arange(held), *np.array_split(np.arange(held, piles), parts)]
        self._file, self._capacity = file, math.ceil(most_rows / piles)
        self._sizes = np.zeros(piles, dtype=np.int64)
        self._random = np.random.default_rng(seed)
        #: Where a stored row's features, responses, weight and offsets end.
        self._ends: list[int] = []

    def add(self, rows: Rows) -> None:
        pieces = [*rows.features, *rows.response.T, rows.weights, *rows.offsets.T]
        widths = [len(rows.features), rows.response.shape[1], 1, rows.offsets.shape[1]]
        self._ends = np.cumsum(widths).tolist()
        table, order = np.array(pieces).T, self._random.permutation(len(rows))
        table, piles, dealt = np.ascontiguousarray(table), len(self._sizes), int(self._sizes.sum())
        for turn in range(min(piles, len(rows))):
            pile, hand = (dealt + turn) % piles, table[order[turn::piles]]
            self._seek(pile, self._sizes[pile])
            self._file.write(hand.data)
            self._sizes[pile] += len(hand)

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, part: Any) -> Any:
        piles, width = self._parts[part], self._ends[-1]
        columns, first = np.empty((width, self._sizes[piles].sum())), 0
        for pile, size in zip(piles, self._sizes[piles], strict=True):
            self._seek(pile, 0)
            stored = np.frombuffer(self._file.read(8 * width * size)).reshape(size, width)
            columns[:, first : first + size] = stored.T
            first += size
        features, response, weights, offsets = np.split(columns, self._ends[:-1])
        return Rows(feature_frame(features, first), response.T, weights[0], offsets.T)

    def _seek(self, pile: int, row: int) -> None:
        self._file.seek(8 * self._ends[-1] * (int(pile) * self._capacity + int(row)))


def part_rows(needs: NeededColumns) -> int:
    return min(max(_PART_VALUES // len(needs.columns), _LEAST_PART_ROWS), _MOST_PART_ROWS)


@dataclass(frozen=True, eq=False, kw_only=True)
class Stream(TrainingData):
    files: ParquetData
    needs: NeededColumns
    #: The rows that have a response, a weight and offsets.
    n_rows: int
    notes: tuple[str, ...]

    @property
    def rows(self) -> NoReturn:
        raise ValueError(
            f"This needs all the training rows at once, and {self.files.path} is too "
            "large for that. Pass some rows as data."
        )

    def each(self, work: Callable[[Frame], Outcome]) -> Iterator[Outcome]:
        return self.files.each(
            lambda b: work(self.spec.new_rows(self.needs.complete(b))),
            self.needs.columns,
        )

    @contextmanager
    def parts(self, scheme: Scheme) -> Iterator[tuple[Sequence[Rows], Training]]:
        """The temporary file has no name, so no copy of the rows can outlive the process."""
        size = max(part_rows(self.needs), 2 * (scheme.batch_size or 0))
        with temporary_space(), tempfile.TemporaryFile() as file:
            spill, batches, events = Spill(file, self.n_rows, size, scheme.seed), [], []
            for rows in filter(len, self.each(self._read)):
                spill.add(rows)
                sample = Sample(rows.response[:, 0], rows.weights)
                batches.append((sample.weights.sum(), sample.mean, sample.sd))
                events.append(count_events(self.spec, rows))
            yield spill, self._pooled(batches, tuple(map(sum, zip(*events, strict=True))))

    def _read(self, batch: Frame) -> Rows:
        check_variants(batch, self.spec.loci, self.spec.loci, {})
        rows = feature_rows(self.spec, self.spec.rows(batch))
        self.family.check_support(rows.response, self.spec.response_names)
        return rows

    def _pooled(
        self, batches: Sequence[tuple[float, float, float]], events: tuple[int, ...]
    ) -> Training:
        weights, means, sds = np.transpose(batches)
        total = float(weights.sum())
        mean = float(weights / total @ means)
        sd = math.hypot(*(np.sqrt(weights / total) * np.hypot(sds, means - mean)))
        return Training(
            self.n_rows, self.files.n_rows - self.n_rows, total, mean, sd, self.notes, events
        )


def read_parquet(formula: Any, path: Any, family: Family, options: dict[str, Any]) -> TrainingData:
    """All the rows if they can be held, or else a `Stream` whose terms come from a sample."""
    files = ParquetData(path)
    needs = NeededColumns.of(formula, files, family, options)

    def read(frame: Frame) -> TrainingData:
        with blaming(files.path):
            return TrainingData.checked(
                family, read_model(formula, frame, family, FEATURES, **options)
            )

    if files.n_rows <= part_rows(needs):
        return read(files.read(needs.columns))
    if options["groups"] is not None:
        raise ValueError(
            f"{files.path} is too large to hold, so groups cannot be kept whole. Leave out "
            "groups, and pass whole groups as validation."
        )
    for name in ("weights", "bd"):
        if np.ndim(options[name]):
            raise TypeError(f"{files.path} is too large to hold, so {name} must name a column.")
    sampler = SpecSample(needs, part_rows(needs) / 4 / files.n_rows, options["missing"])
    data = read(files.join(list(files.each(sampler.sample, needs.columns))))
    rows = data.rows
    of_sample = set(map(count_note, rows.spec.outcomes, data.family.observed(rows.response)))
    notes = tuple(note for note in rows.notes if note not in of_sample)
    if sampler.n_kept < files.n_rows:
        names = list(dict.fromkeys(name for own in needs.essential for name in own))
        notes += (f"Rows were dropped for missing values in {listing(names)}.",)
    return Stream(
        data.family, rows.spec, files=files, needs=needs, n_rows=sampler.n_kept, notes=notes
    )
