"""How a model reads genotypes: its variants in new rows, and PLINK's cases and controls."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import listing, quoted, warn
from distboost.data import Column, Frame, Numbers
from distboost.data.calls import MISSING_CALL, allele_frequency, other_allele
from distboost.data.genotypes.genome import GENOME, PackedGenome, genome_of
from distboost.data.genotypes.phenotypes import check_zeros_are_missing
from distboost.data.genotypes.products import Genotypes
from distboost.data.genotypes.stores import Calls
from distboost.data.summaries import ColumnSummary
from distboost.data.variants import (
    OTHER_BUILD,
    Locus,
    MixedLocus,
    chromosome_key,
    difference,
    has_only_moved,
    is_other_build,
    strand,
)
from distboost.terms.syntax import Chain, Literal, Name, Node, is_one
from distboost.terms.variables import VariantSet

#: In Hardy-Weinberg equilibrium, the frequency nearest to a half at which a call is the commonest.
_FREQUENCY_IF_COMMONEST = {"0": 1 / 3, "1": 1 / 2, "2": 2 / 3}


def holds_calls(summary: ColumnSummary) -> bool:
    return summary.kind == "number" and {summary.min, summary.max} <= {0, 1, 2}


def allele_frequencies(
    loci: Mapping[str, Locus], summaries: Mapping[str, ColumnSummary]
) -> dict[str, float]:
    frequencies = {}
    for name in loci.keys() & summaries.keys():
        summary = summaries[name]
        if summary.kind == "factor":
            frequencies[name] = _FREQUENCY_IF_COMMONEST.get(summary.commonest, 0.5)
        elif summary.kind == "number" and summary.mean is not None:
            frequencies[name] = summary.mean / 2
    return frequencies


def with_variants(
    frame: Frame,
    loci: Mapping[str, Locus],
    summaries: Mapping[str, ColumnSummary],
    row_loci: Mapping[str, Locus],
) -> Frame:
    """New rows with the model's names and alleles for its variants, and missing calls as such.

    ``row_loci`` are those of a single row, whose values have lost them.
    """
    coded = {name for name, summary in summaries.items() if name in loci or holds_calls(summary)}
    if not coded:
        return frame

    def read(name: str, own: str = "") -> Column:
        column = frame[name]
        if not isinstance(column, Numbers):
            return column
        if column.calls and own in loci:
            column = _as_counted(column, loci[own])
        # A row's values may have been changed since its loci were noted, so they are only checked.
        if name in row_loci and column.locus is None:
            column = replace(column, locus=row_loci[name])
        is_variant = name in coded or column.locus is not None
        if is_variant and not column.calls and (missing := column.values == MISSING_CALL).any():
            column = replace(column, values=np.where(missing, np.nan, column.values))
        return column

    sources = _other_names(Frame(frame.columns, read, frame.index), loci)
    rows = Frame((*frame.columns, *sources), lambda n: read(sources.get(n, n), n), frame.index)
    rows.array_width = frame.array_width
    return rows


def with_packed(
    frame: Frame, variants: VariantSet, summary: ColumnSummary, row_loci: Mapping[str, Locus]
) -> Frame:
    """New rows whose columns stand for the file that a ridge was fitted from."""

    def read(name: str) -> Column:
        if name != GENOME:
            return frame[name]
        loci = variants.loci
        rows = with_variants(frame, loci, dict.fromkeys(loci, summary), row_loci)
        if absent := [name for name in loci if name not in rows]:
            raise ValueError(
                f"The data lack the variants {listing(absent)} of the model's ridge(). Give these "
                "rows by open_plink(), or by read_plink(..., variants=result)."
            )
        check_variants(rows, loci, loci, variants.frequencies)
        return PackedGenome.of(Genotypes.of_columns([_hard_calls(n, rows[n]) for n in loci]))

    return Frame((*frame.columns, GENOME), read, frame.index)


def _hard_calls(name: str, column: Column) -> Calls:
    if isinstance(column, Numbers) and column.calls:
        return column.values
    values = column.floats() if isinstance(column, Numbers) else None
    if values is None or (values % 1 > 0).any():
        raise ValueError(
            f"Column {quoted(name)} must hold 0, 1, 2 or NaN, as the model's ridge() was fitted "
            "to the calls of a file."
        )
    return np.where(np.isnan(values), MISSING_CALL, values).astype(np.int8)


def _as_counted(column: Numbers, trained: Locus) -> Numbers:
    """Recounted to the model's allele, unless it may be the other strand or another indel."""
    found = column.locus
    if found is None or isinstance(found, MixedLocus) or not trained.is_swapped(found):
        return column
    if (both := trained.completed_by(found)).is_palindromic or both.is_indel:
        return column
    return replace(column, values=other_allele(column.values), locus=found.swapped())


def _other_names(frame: Frame, loci: Mapping[str, Locus]) -> dict[str, str]:
    """For each variant that the frame lacks by name, the one column that is the same variant."""
    absent = [name for name, locus in loci.items() if name not in frame and locus.position]
    if not absent:
        return {}
    columns: dict[object, list[str]] = {}
    for name in frame.columns:
        if name not in loci and (locus := _locus(frame, name)) is not None:
            columns.setdefault(_identity(locus), []).append(name)
    found = {name: columns.get(_identity(loci[name]), []) for name in absent}
    return {name: own[0] for name, own in found.items() if len(own) == 1}


def _identity(locus: Locus) -> object:
    alleles = locus.alleles if locus.is_indel else frozenset(locus.alleles)
    return chromosome_key(locus.chromosome), locus.position, alleles


def _locus(frame: Frame, name: str) -> Locus | None:
    # A column that cannot be read is no variant, and no error unless the model uses it.
    with suppress(ValueError):
        return getattr(frame[name], "locus", None)
    return None


def check_variants(
    frame: Frame, loci: Mapping[str, Locus], used: Collection[str], frequencies: Mapping[str, float]
) -> None:
    """Refuse ``used`` columns that are not the model's variants, counted as in training."""
    moved, flipped = [], []
    for name in sorted(loci.keys() & used):
        column, trained = frame[name], loci[name]
        if not isinstance(column, Numbers):
            continue
        if not column.calls:
            _check_counts(name, column)
        if (found := column.locus) is None:
            continue
        if found != trained:
            _check_alleles(name, trained, found)
            moved += [] if trained.at_place_of(found) else [name]
        if column.calls and found.is_palindromic and name in frequencies:
            frequency, count = allele_frequency(column.values)
            # Rows that all have one genotype were probably chosen for it.
            if 0 < frequency < 1 and strand(frequencies[name], frequency, count) == "other":
                flipped.append(name)
    if moved:
        _check_build(frame, loci, moved[0])
    if flipped:
        warn(
            f"The frequencies of the A/T or C/G variants {listing(flipped, 20)} mirror those in "
            "training, as on the other strand. read_plink(..., variants=result) flips them."
        )


def _check_counts(name: str, column: Numbers) -> None:
    if len(wrong := column.values[(column.values < 0) | (column.values > 2)]):
        raise ValueError(
            f"Column {quoted(name)} has the value {wrong[0]:g}, but the model was fitted to counts "
            "of an allele, from 0 to 2. Give a missing call as NaN."
        )


def _check_alleles(name: str, trained: Locus, found: Locus) -> None:
    if isinstance(found, MixedLocus):
        raise found.refusal(name)
    swapped = trained.is_swapped(found)
    if swapped is None or not (trained.at_place_of(found) or has_only_moved(name, trained, found)):
        raise ValueError(f"Column {quoted(name)} {difference(trained, found)}")
    if swapped:
        raise ValueError(
            f"Column {quoted(name)} counts allele {found.completed_by(trained).allele}, but the "
            f"model was fitted to counts of {trained.completed_by(found).allele}. Read the file "
            "with read_plink(..., variants=result)."
        )


def _check_build(frame: Frame, loci: Mapping[str, Locus], moved: str) -> None:
    found = {name: _locus(frame, name) for name in loci if name in frame}
    pairs = {name: (loci[name], locus) for name, locus in found.items() if locus is not None}
    if not is_other_build(pairs):
        raise ValueError(f"Column {quoted(moved)} {difference(*pairs[moved])}")
    warn(OTHER_BUILD)


def as_case_control(
    frame: Frame, responses: tuple[Node, ...], trials: Node | None, notes: list[str]
) -> tuple[Frame, tuple[Node, ...]]:
    """Beside genotypes, a response of one trial that has a 2 is in PLINK's coding."""
    if not is_one(trials) or not isinstance(node := responses[0], Name):
        return frame, responses
    if not isinstance(column := frame[node.name], Numbers) or column.calls:
        return frame, responses
    values = column.floats()
    is_coded = {1, 2} <= set(np.unique(values[~np.isnan(values)])) <= {0, 1, 2}
    if not is_coded or not (genome_of(frame) or any(_locus(frame, n) for n in frame.columns)):
        return frame, responses
    check_zeros_are_missing(node.name, values)
    notes.append(f"{quoted(node.name)} was read as in PLINK: 2 is a case, 1 a control, 0 missing.")
    known = frame.assign({node.name: Numbers(np.where(values == 0, np.nan, values))})
    return known, (Chain([node, Literal(1.0)], ["-"], node.name), *responses[1:])


def is_case_control(node: Node, trials: Node | None) -> bool:
    """Whether `as_case_control` made this response, which is then -1 where it is missing."""
    if not isinstance(node, Chain) or node.operators != ("-",):
        return False
    name, one = node.children
    return isinstance(name, Name) and is_one(one) and is_one(trials)


def known_cases(name: str, values: Floats) -> Floats:
    """The values of such a response, with NaN where it is missing."""
    if (missing := values == -1).any() and (values == 0).any() and not (values == 1).any():
        raise ValueError(
            f"Column {quoted(name)} holds 0 and 1, but the model was fitted to PLINK's coding: "
            "2 for a case, 1 for a control and 0 if it is missing."
        )
    check_zeros_are_missing(name, values + 1)
    return np.where(missing, np.nan, values)
