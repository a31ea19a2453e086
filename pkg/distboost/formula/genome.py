"""Models of variants that stay in their file, for which ``.`` sweeps a single column."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.messages import listing, warn
from distboost.data import Frame, as_frame
from distboost.data.genotypes.genome import GENOME, Genome, GenomeColumn, genome_of
from distboost.data.genotypes.table import PlinkTable
from distboost.data.screened import ScreenedData
from distboost.families import Family
from distboost.formula.expansion import imputation_notes, is_constant
from distboost.formula.parser import parse_formula
from distboost.formula.reader import ModelFrame, read_model
from distboost.formula.spec import ModelSpec
from distboost.terms import Name, Node, Term, columns_of
from distboost.terms.registry import BASE_LEARNERS, Vocabulary
from distboost.terms.syntax import Dot
from distboost.terms.training import TrainingVariables

_ONLY_LINES = (
    "From a file, BoostedGAMLSS takes them as plain lines, by '.', or in ridge(.). "
    "For anything else, name the variants in the formula, or choose fewer."
)


def read_any_model(
    formula: Any, data: Any, family: Family, vocabulary: Vocabulary, **options: Any
) -> ModelFrame:
    """As `read_model`, which sees only those variants of a file that the formula names."""
    genome = genome_of(as_frame(data)) if isinstance(data, PlinkTable | Frame) else None
    if genome is None:
        rows = read_model(formula, data, family, vocabulary, **options)
        if isinstance(data, ScreenedData):
            _check_adjusted(data, rows.spec)
        return rows
    rows = _read_lazily(formula, as_frame(data), genome, family, vocabulary, options)
    return replace(rows, spec=replace(rows.spec, fileset=genome.files.identity))


def _read_lazily(
    formula: Any,
    frame: Frame,
    genome: GenomeColumn,
    family: Family,
    vocabulary: Vocabulary,
    options: dict[str, Any],
) -> ModelFrame:
    frame, rest = _with_named(frame, genome, formula)
    if vocabulary is BASE_LEARNERS or not len(rest.places):
        rows = read_model(formula, frame, family, vocabulary, **options)
        if (cause := _needs_every_line(rows.spec)) is None:
            return _without_line(rows)
        rest.check_fits(cause, _ONLY_LINES)
    elif _sweeps(formula):
        rest.check_fits("A model of trees", _ONLY_LINES)
    else:
        rest = rest.select(rest.places < 0)
    frame = _without(frame, GENOME).assign(rest.columns())
    return read_model(formula, frame, family, vocabulary, **options)


def with_lines(rows: ModelFrame, variants: GenomeColumn) -> ModelFrame:
    """The model with a term for each of these variants, in place of all in its file."""
    assert rows.genome is not None
    spec, columns = rows.spec, variants.columns()
    columns = {name: own for name, own in columns.items() if not is_constant(own)}
    frame = rows.frame.assign(columns)
    variables = TrainingVariables(frame, rows.weights, set(columns))
    nodes = [Name(name, name) for name in columns]
    terms = [BASE_LEARNERS.build(node.text, (node,), variables) for node in nodes]
    new = tuple(range(len(spec.terms), len(spec.terms) + len(terms)))
    summaries = {node.name: variables.summary(node, columns[node.name]) for node in nodes}
    spec = replace(
        spec,
        terms=(*spec.terms, *terms),
        terms_of={
            name: spec.terms_of[name] + new * (k in rows.genome.parameters)
            for k, name in enumerate(spec.parameters)
        },
        column_summaries=spec.column_summaries | summaries,
        loci=spec.loci | {name: own.locus for name, own in columns.items() if own.locus},
    )
    names = (name for name in frame.columns if name != GENOME or name in spec.column_summaries)
    frame = Frame.from_columns({name: frame[name] for name in names}, frame.index)
    notes = [*rows.notes, *imputation_notes(columns.values())]
    return replace(rows, frame=frame, spec=spec, notes=notes, genome=None)


def with_all_lines(rows: ModelFrame, subject: str, advice: str = "") -> ModelFrame:
    if rows.genome is None:
        return rows
    rows.genome.column.check_fits(subject, advice or "Choose fewer in open_plink.")
    return with_lines(rows, rows.genome.column)


def _check_adjusted(data: ScreenedData, spec: ModelSpec) -> None:
    if others := [name for name in data.covariates if name not in spec.columns_read]:
        warn(
            f"The screening was adjusted for {listing(others)}, but the model is not, so it may "
            "lack variants that act on both. Give screen_plink the model's covariates."
        )


def _trees(formula: Any) -> list[Node]:
    texts = formula.values() if isinstance(formula, Mapping) else [formula]
    distinct = dict.fromkeys(text for text in texts if isinstance(text, str))
    return [node for text in distinct for node in parse_formula(text) if node is not None]


def _sweeps(formula: Any) -> bool:
    def has_dot(node: Node) -> bool:
        return isinstance(node, Dot) or any(map(has_dot, node.children))

    return any(map(has_dot, _trees(formula)))


def _with_named(frame: Frame, genome: GenomeColumn, formula: Any) -> tuple[Frame, GenomeColumn]:
    """The variants that the formula names become columns, and `GENOME` stands for the rest."""
    named = genome.files.names.get_indexer(pd.Index(columns_of(*_trees(formula)), dtype=object))
    is_named = np.isin(genome.places, named)
    rest = genome.select(~is_named)
    frame = frame.assign({GENOME: rest, **genome.select(is_named).columns()})
    return frame if len(rest.places) else _without(frame, GENOME), rest


def _without(frame: Frame, name: str) -> Frame:
    return Frame((own for own in frame.columns if own != name), frame.__getitem__, frame.index)


def _is_line(term: Term) -> bool:
    return len(term.nodes) == 1 and isinstance(node := term.nodes[0], Name) and node.name == GENOME


def _needs_every_line(spec: ModelSpec) -> str | None:
    """What the formula does with `GENOME`, if it is more than to select among its variants."""
    for name, kept in zip(spec.parameters, spec.kept, strict=True):
        terms = {j: spec.terms[j] for j in spec.terms_of[name]}
        has_constant = spec.intercept[name] or any(own.has_intercept for own in terms.values())
        for j, term in terms.items():
            if GENOME not in term.columns or term.kind == "ridge":
                continue
            if not _is_line(term):
                return term.label.replace(GENOME, ".")
            if j in kept or not has_constant:
                return "keep(.)" if j in kept else "A predictor without a constant"
    return None


def _without_line(rows: ModelFrame) -> ModelFrame:
    """The line in `GENOME` only showed which parameters have the variants."""
    spec: ModelSpec = rows.spec
    line = next((j for j, term in enumerate(spec.terms) if _is_line(term)), None)
    if line is None:
        return rows
    column = genome_of(rows.frame)
    assert column is not None

    def moved(terms: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(j - (j > line) for j in terms if j != line)

    genome = Genome(column, tuple(k for k, own in enumerate(spec.candidates) if line in own))
    terms = spec.terms[:line] + spec.terms[line + 1 :]
    is_read = any(GENOME in term.columns for term in terms)
    spec = replace(
        spec,
        terms=terms,
        terms_of={name: moved(own) for name, own in spec.terms_of.items()},
        column_summaries={n: s for n, s in spec.column_summaries.items() if is_read or n != GENOME},
        kept=tuple(map(moved, spec.kept)),
        short_splines={j - (j > line): own for j, own in spec.short_splines.items()},
    )
    return replace(rows, spec=spec, genome=genome)
