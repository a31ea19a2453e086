"""How a model reads rows that it cannot hold: its terms are learnt from a stand-in for them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from distboost._util.messages import quoted
from distboost._util.sums import Most
from distboost.data import Frame, Numbers
from distboost.data.batches import Batches
from distboost.data.hashes import column_hashes, row_hashes
from distboost.data.lint import warn_of_identifier
from distboost.data.streams import open_batches
from distboost.families import Family
from distboost.fit.offsets import check_offsets
from distboost.fit.stream.census import Census, census_of
from distboost.fit.stream.data import Stream, part_rows
from distboost.fit.stream.needs import NeededColumns
from distboost.fit.stream.stand_in import stand_in
from distboost.fit.stream.statistics import with_statistics
from distboost.fit.training import TrainingData
from distboost.formula import ModelFrame, ModelSpec, read_model
from distboost.formula.censoring import count_kinds, count_note
from distboost.formula.proportions import are_proportions, may_be_proportions, proportion_counts
from distboost.formula.reader import dropped_notes
from distboost.terms.registry import Vocabulary

#: Any share is a proportion of so many trials, to two decimals.
_MANY_TRIALS = 128.0
_COUNTED = re.compile(r"\d[\d,]*(?: of [\d,]+)? (?:different |infinite )?(?:row|value)s?\b")


def read_stream(
    formula: Any, data: Any, family: Family, vocabulary: Vocabulary, options: dict[str, Any]
) -> TrainingData:
    """All the rows if they are here and can be held, or else a `Stream`."""
    source = open_batches(data)
    needs = NeededColumns.of(formula, source.names, family, vocabulary, options)
    n_read, read = source.count(needs.columns), partial(_read, formula, family, vocabulary, options)
    if source.is_here and n_read <= part_rows(needs):
        frame = source.read(needs.columns)
        with source.blaming():
            return TrainingData.checked(family, read(frame))
    for name in ("weights", "bd", "groups"):
        if np.ndim(options[name]):
            raise TypeError(f"As {source.name} is read in parts, {name} must name a column.")
    needs, censuses, fingerprint, lacking = _count(source, needs)
    n_rows = sum(census[0] for census in censuses.values())
    counts = {" and ".join(map(quoted, names)): n for names, n in lacking.items() if n}
    with source.blaming():
        notes = dropped_notes(counts, n_rows, options["missing"])
    frame, weights = stand_in(needs, censuses)
    held = _learn(source, needs, family, read, source.named(frame))
    # The weights of proportions have become their trials.
    weights = np.sign(held.rows.weights) * (weights if held.spec.weights_name else 1.0)
    rows = replace(held.rows, weights=weights)
    _warn_of_row_numbers(rows, needs, n_rows, n_read, notes)
    observed = map(count_kinds, held.family.observed(rows.response))
    of_stand_in = set(map(count_note, rows.spec.outcomes, observed))
    notes += [note for note in rows.notes if note not in of_stand_in]
    stream = Stream(
        held.family, rows.spec, source=source, needs=needs, stand_in=rows, n_read=n_read,
        n_rows=n_rows, fingerprint=fingerprint % 2**64, notes=tuple(notes),
    )  # fmt: skip
    check_offsets(stream.family, rows, stream.total)
    return stream


def _read(
    formula: Any, family: Family, vocabulary: Vocabulary, options: dict[str, Any], frame: Frame
) -> ModelFrame:
    return read_model(formula, frame, family, vocabulary, **options)


def _learn(
    source: Batches,
    needs: NeededColumns,
    family: Family,
    read: Callable[[Frame], ModelFrame],
    frame: Frame,
) -> TrainingData:
    """An error that counts or shows rows is sought again among the real ones."""
    try:
        with source.blaming():
            if (rows := read(frame)).n_dropped:
                raise ValueError(
                    "The response codes missing values as 0, as PLINK does. In data that are read "
                    "in parts, drop those rows beforehand."
                )
        if needs.weights and may_be_proportions(rows.spec):
            counts = source.total(partial(_proportions, needs, rows.spec), needs.columns)
            unit = _MANY_TRIALS if are_proportions(counts) else 1.0
            rows = replace(rows, weights=unit * np.sign(rows.weights))
        with source.blaming():
            return TrainingData.with_response_checked(family, rows)
    except ValueError as error:
        if not (counted := _COUNTED.search(message := str(error))):
            raise
        cause = message[: counted.start()].removeprefix(f"{source.name}: ")
    source.total(partial(_raise_like, cause, family, read, source.names), needs.columns)
    raise ValueError(f"{message} Those were counted in a stand-in for the rows.")


def _raise_like(
    cause: str, family: Family, read: Callable[[Frame], ModelFrame], names: list[str], batch: Frame
) -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            rows = read(Frame(names, batch.__getitem__, batch.index))
            TrainingData.with_response_checked(family, rows)
    except ValueError as error:
        if str(error).startswith(cause):
            raise ValueError(f"{error} Those were counted in one batch of the rows.") from None


def _proportions(needs: NeededColumns, spec: ModelSpec, batch: Frame) -> tuple[int, ...]:
    rows = spec.rows(needs.complete(batch))
    return proportion_counts(rows.response[:, 0], rows.weights)


def _warn_of_row_numbers(
    rows: ModelFrame, needs: NeededColumns, n_rows: int, n_read: int, notes: list[str]
) -> None:
    """They span more rows than the stand-in has, so reading it found nothing amiss."""
    for name in sorted(needs.swept.intersection(rows.spec.column_summaries)):
        is_known = any(note.startswith(f"Column {quoted(name)} looks like") for note in rows.notes)
        if isinstance(column := rows.frame[name], Numbers) and len(rows) < n_rows and not is_known:
            distinct = replace(column, values=np.unique(column.values))
            if np.ptp(distinct.floats()) >= n_rows - 1 and len(distinct.values) > 0.9 * len(rows):
                warn_of_identifier(name, distinct, n_read, notes)


def _count(
    source: Batches, needs: NeededColumns
) -> tuple[NeededColumns, dict[bool, Census], int, dict[tuple[str, ...], int]]:
    """It takes another pass if a column with gaps proves constant, and so drops no row."""
    while True:
        needs = with_statistics(source, needs)
        censuses, fingerprint, lacking, spans = source.total(partial(_look, needs), needs.columns)
        constant = {name for name, (most, least) in spans.items() if most.value <= ~least.value}
        if not any(lacking.get((name,)) for name in constant):
            return needs, censuses, fingerprint, lacking
        needs = needs.leaving_out(constant)


def _look(needs: NeededColumns, batch: Frame) -> tuple[Any, ...]:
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
    hashes = row_hashes(kept, needs.columns)
    return census_of(needs, kept, hashes), int(hashes.sum()), lacking, spans
