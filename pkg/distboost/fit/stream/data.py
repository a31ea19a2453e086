"""Training rows that stay in Parquet files or in a Dask frame, and how a model reads them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import quoted
from distboost._util.sums import Most
from distboost.data import Frame, Rows
from distboost.data.batches import Batches, Outcome
from distboost.data.hashes import Hashes, column_hashes
from distboost.data.lint import warn_of_identifier
from distboost.data.parquet import ParquetData
from distboost.data.streams import open_batches
from distboost.families import Family
from distboost.fit.stream.needs import NeededColumns
from distboost.fit.stream.sample import Sample
from distboost.fit.stream.totals import Totals
from distboost.fit.training import TrainingData
from distboost.formula import ModelFrame, ModelSpec, read_model
from distboost.formula.censoring import count_kinds, count_note
from distboost.formula.genotypes import check_variants
from distboost.formula.reader import dropped_notes
from distboost.records import Training
from distboost.terms.registry import Vocabulary

#: What is held at once: so many values, within these numbers of rows.
_PART_VALUES, _LEAST_PART_ROWS, _MOST_PART_ROWS = 8_000_000, 50_000, 400_000
#: The random part of the sample. No more rows than this are simply read, even from a Dask frame.
_SAMPLE_ROWS = 30_000


def part_rows(needs: NeededColumns) -> int:
    return min(max(_PART_VALUES // len(needs.columns), _LEAST_PART_ROWS), _MOST_PART_ROWS)


@dataclass(frozen=True, eq=False, kw_only=True)
class Stream(TrainingData):
    source: Batches
    needs: NeededColumns
    #: The rows that the terms were learnt from, and their hashes.
    drawn: ModelFrame
    hashes: Hashes
    relative_weights: Floats
    #: The rows that were read, those that were kept, and the sum of those ones' hashes.
    n_read: int
    n_rows: int
    fingerprint: int
    notes: tuple[str, ...]
    totals: Totals | None = None

    @property
    def rows(self) -> NoReturn:
        self.refuse("This", "Pass some rows as data, if it takes any.")

    @property
    def sample(self) -> ModelFrame:
        return self.drawn

    @property
    def training(self) -> Training:
        assert self.totals is not None
        return self.totals.training(self.spec, self.n_read, self.notes)

    def representative(self, weights: Floats) -> Floats:
        return weights * self.relative_weights

    def on(self, rows: ModelFrame) -> Stream:
        return replace(self, spec=rows.spec, drawn=rows)

    def refuse(self, what: str, advice: str) -> NoReturn:
        raise ValueError(
            f"{what} needs all the training rows at once, and {self.source.name} is too large for "
            f"that. {advice}"
        )

    def each(self, work: Callable[[Frame], Outcome]) -> Iterator[Outcome]:
        return self.source.each(partial(_on_kept, self.needs, self.spec, work), self.needs.columns)

    def surveyed(self) -> Stream:
        """With its totals, after a pass in which every row is checked."""
        work = partial(_totals, self.needs, self.family, self.spec)
        return replace(self, totals=self.source.total(work, self.needs.columns))


def checked_rows(family: Family, spec: ModelSpec, batch: Frame) -> Rows:
    check_variants(batch, spec.loci, spec.loci, {})
    rows = spec.rows(batch)
    family.check_support(rows.response, spec.response_names)
    return rows


def read_stream(
    formula: Any, data: Any, family: Family, vocabulary: Vocabulary, options: dict[str, Any]
) -> TrainingData:
    """All the rows if they can be held, or else a `Stream` whose terms come from a sample."""
    source = open_batches(data)
    needs = NeededColumns.of(formula, source.names, family, vocabulary, options)
    n_read, is_file = source.count(needs.columns), isinstance(source, ParquetData)

    def read(frame: Frame) -> TrainingData:
        with source.blaming():
            rows = read_model(formula, frame, family, vocabulary, **options)
            return TrainingData.checked(family, rows)

    if n_read <= (part_rows(needs) if is_file else _SAMPLE_ROWS):
        return read(source.read(needs.columns))
    for name in ("weights", "bd", "groups"):
        if np.ndim(options[name]):
            raise TypeError(f"As {source.name} is too large to hold, {name} must name a column.")
    if not vocabulary.term_class.allows_missing:
        needs.refuse_statistics(source.name)
    size = min(_SAMPLE_ROWS, part_rows(needs) // 4)
    needs, sample, n_rows, fingerprint, lacking = _draw(source, needs, size, n_read)
    counts = {" and ".join(map(quoted, names)): n for names, n in lacking.items() if n}
    with source.blaming():
        notes = dropped_notes(counts, n_rows, options["missing"])
    try:
        held = read(source.named(sample.frames[0]))
    except ValueError as error:
        if not re.search(r"\d (?:row|value)s?\b", str(error)):
            raise
        raise ValueError(f"{error} Those were counted in a sample of the rows.") from None
    rows = held.rows
    _warn_of_row_numbers(rows, needs, n_read, notes)
    observed = map(count_kinds, held.family.observed(rows.response))
    of_sample = set(map(count_note, rows.spec.outcomes, observed))
    notes += [note for note in rows.notes if note not in of_sample]
    return Stream(
        held.family, rows.spec, source=source, needs=needs, drawn=rows,
        hashes=sample.hashes[rows.kept], relative_weights=sample.relative_weights[rows.kept],
        n_read=n_read, n_rows=n_rows, fingerprint=fingerprint % 2**64, notes=tuple(notes),
    )  # fmt: skip


def _warn_of_row_numbers(
    rows: ModelFrame, needs: NeededColumns, n_read: int, notes: list[str]
) -> None:
    """A sample's row numbers span more rows than it has, so reading it found nothing amiss."""
    for name in sorted(needs.swept.intersection(rows.spec.column_summaries)):
        if not any(note.startswith(f"Column {quoted(name)} looks like") for note in rows.notes):
            warn_of_identifier(name, rows.frame[name], n_read, notes)


def _draw(
    source: Batches, needs: NeededColumns, size: int, n_rows: int
) -> tuple[NeededColumns, Sample, int, int, dict[tuple[str, ...], int]]:
    """It takes another pass if a column with gaps proves constant, or many rows prove useless."""
    while True:
        work = partial(_look, needs, size / n_rows)
        sample, n_kept, n_used, fingerprint, lacking, spans = source.total(work, needs.columns)
        constant = {name for name, (most, least) in spans.items() if most.value <= ~least.value}
        if any(lacking.get((name,)) for name in constant):
            needs = needs.leaving_out(constant)
        elif 0 < n_used < n_rows / 2 and size < n_rows:
            n_rows = n_used
        else:
            return needs, sample.chosen(), n_kept, fingerprint, lacking


def _look(needs: NeededColumns, share: float, batch: Frame) -> tuple[Any, ...]:
    kept, lacking = needs.sift(batch)
    spans = {}
    for (name,) in (names for names in needs.essential if len(names) == 1):
        if lacking[name,] and getattr(batch[name], "calls", False):
            raise ValueError(
                f"{quoted(name)} has missing genotype calls, whose mean needs all the rows at "
                "once. Fill them in beforehand, or fit from the PLINK files."
            )
        if name in needs.swept:
            hashes = column_hashes(batch[name])
            present = hashes[hashes != 0]
            spans[name] = Most(present.max(initial=0)), Most((~present).max(initial=0))
    sample, fingerprint, n_used = Sample.of(needs, share, kept)
    return sample, len(kept), n_used, fingerprint, lacking, spans


def _on_kept(
    needs: NeededColumns, spec: ModelSpec, work: Callable[[Frame], Outcome], batch: Frame
) -> Outcome:
    return work(spec.new_rows(needs.complete(batch)))


def _totals(needs: NeededColumns, family: Family, spec: ModelSpec, batch: Frame) -> Totals:
    return Totals.of(spec, checked_rows(family, spec, spec.new_rows(needs.complete(batch))))
