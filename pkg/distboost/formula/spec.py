"""A model's specification: all that is needed to turn new rows into its design."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from distboost._arrays import Bools, Floats
from distboost._util.limits import MAX_DESIGN_BYTES
from distboost._util.messages import count_of, listing, shorten
from distboost.data import Frame, Rows, frame_from_rows
from distboost.data.genotypes.genome import GENOME, genome_of, with_matched
from distboost.data.genotypes.single_rows import loci_of_row
from distboost.data.rows import WEIGHTS_COLUMN, read_weights
from distboost.data.sources import frame_from_exog
from distboost.data.summaries import ColumnSummary, check_clocks
from distboost.data.variants import Locus, MixedLocus
from distboost.families.observed import Observed, Scheme, join_response
from distboost.formula.genotypes import (
    allele_frequencies,
    check_variants,
    is_case_control,
    known_cases,
    with_packed,
    with_variants,
)
from distboost.formula.outcomes import Outcome
from distboost.formula.spellings import check_spellings
from distboost.terms import Name, Node, Number, Term, columns_of
from distboost.terms.base import variables_of
from distboost.terms.expressions import evaluate_numbers
from distboost.terms.syntax import Literal
from distboost.terms.unseen import scorable_rows
from distboost.terms.variables import VariantSet

#: The column in which training rows keep trials that were passed as an array.
TRIALS_COLUMN = "(trials)"
#: For each parameter, the terms that it may choose from.
Candidates = tuple[tuple[int, ...], ...]
AnyTerm = TypeVar("AnyTerm", bound=Term, covariant=True)


@dataclass(frozen=True, eq=False)
class ModelSpec(Generic[AnyTerm]):
    """The responses, terms and offsets of a model. It holds no training rows."""

    #: As typed.
    formula: str | dict[str, str]
    parameters: tuple[str, ...]
    response_names: tuple[str, ...]
    weights_name: str | None
    #: Each distinct term once.
    terms: tuple[AnyTerm, ...]
    #: Positions in ``terms``, in the formula's order and without the intercept.
    terms_of: dict[str, tuple[int, ...]]
    intercept: dict[str, bool]
    #: For each column that a term or an offset reads.
    column_summaries: dict[str, ColumnSummary]
    #: For each column read from a genotype file.
    loci: dict[str, Locus]
    #: See `Frame.array_width`.
    array_width: int | None
    response_nodes: tuple[Node, ...]
    #: Of a model with one response.
    trials_node: Node | None
    offset_nodes: dict[str, tuple[Node, ...]]
    #: "frequency" or "sampling"; None if the weights themselves must tell.
    weight_type: str | None = None
    #: Of a model that has its rows: for each parameter, the terms in ``keep()``.
    kept: Candidates = ()
    #: Likewise: splines for columns of ``bbs(.)`` that have too few values for small steps.
    short_splines: Mapping[int, AnyTerm] = field(default_factory=dict)
    #: Likewise: the `Fileset.identity` of its variants, whose strands there are not in doubt.
    fileset: object = None

    def __post_init__(self) -> None:
        for name, locus in self.loci.items():
            if isinstance(locus, MixedLocus):
                raise locus.refusal(name)

    @cached_property
    def for_joint_fit(self) -> ModelSpec[AnyTerm]:
        terms = tuple(self.short_splines.get(j, term) for j, term in enumerate(self.terms))
        return replace(self, terms=terms, short_splines={}) if self.short_splines else self

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        first, *others = map(Outcome.of, self.response_nodes)
        return replace(first, trials=first.trials or self.trials_node), *others

    @property
    def schemes(self) -> tuple[Scheme, ...]:
        return tuple(outcome.scheme for outcome in self.outcomes)

    @property
    def variants(self) -> dict[str, tuple[str, int]]:
        """The chromosome and position of each column that was read from a genotype file."""
        return {name: (locus.chromosome, locus.position) for name, locus in self.loci.items()}

    @cached_property
    def allele_frequencies(self) -> dict[str, float]:
        """Of each variant's counted allele in the training rows, where it is remembered."""
        return allele_frequencies(self.loci, self.column_summaries)

    @cached_property
    def variant_set(self) -> VariantSet | None:
        """The variants of a ridge that was fitted from a file."""
        variables = variables_of(self.terms).values() if GENOME in self.column_summaries else ()
        return next((own for own in variables if isinstance(own, VariantSet)), None)

    @property
    def offset_columns(self) -> set[str]:
        return set(columns_of(*(node for nodes in self.offset_nodes.values() for node in nodes)))

    @property
    def candidates(self) -> Candidates:
        return tuple(self.terms_of[name] for name in self.parameters)

    @property
    def has_offsets(self) -> bool:
        return any(self.offset_nodes.values())

    @property
    def columns_read(self) -> set[str]:
        """By the terms, the offsets, the responses, the trials and the weights."""
        nodes = [*self.response_nodes, *filter(None, [self.trials_node])]
        return {*self.column_summaries, *columns_of(*nodes), *filter(None, [self.weights_name])}

    def columns_used(self, terms: Iterable[int] | None) -> set[str]:
        """By the offsets and these terms, or all."""
        chosen = self.terms if terms is None else [self.terms[index] for index in terms]
        return {name for term in chosen for name in term.columns} | self.offset_columns

    def rows(self, frame: Frame) -> Rows:
        return Rows(frame, self.response(frame), self.weights(frame), self.offsets(frame))

    def usable_rows(self, validation: Any) -> Rows:
        """The `scorable_rows`, of which there must be some."""
        if not len(rows := self.scorable_rows(validation)):
            raise ValueError("validation has no row without missing values and of positive weight.")
        return rows

    def scorable_rows(self, data: Any) -> Rows:
        """The rows that can be scored in a frame, or in an (endog, exog) pair."""
        rows = self.rows(self.new_rows(data))
        usable = self.complete(rows.frame) & ~np.isnan(rows.response).any(axis=1)
        return rows.take(np.flatnonzero(usable & (rows.weights > 0)))

    def new_rows(self, data: Any, terms: Iterable[int] | None = None) -> Frame:
        """Rows to predict for. As in statsmodels, a Series or a vector may be a single row.

        A file's variants must match only if these ``terms`` (by default all) use them.
        """
        row_loci = loci_of_row(data) if self.loci or self.variant_set else {}
        if isinstance(data, pd.Series) and any(
            name in data.index for name in (*self.column_summaries, *row_loci)
        ):
            data = data.to_frame().T
        frame = frame_from_rows(data)
        if frame.array_width == 1 and len(frame) == self.array_width and np.ndim(data) == 1:
            frame = frame_from_exog(np.asarray(data, dtype=object).reshape(1, -1))
        if genome := genome_of(frame):
            if genome.files.identity == self.fileset:
                frame = frame.assign({GENOME: replace(genome, checks_strand=False)})
            used, frequencies = self.columns_used(terms), self.allele_frequencies
            frame = with_matched(frame, self.loci, used, frequencies)
        elif GENOME not in frame and (variants := self.variant_set):
            frame = with_packed(frame, variants, self.column_summaries[GENOME], row_loci)
        return with_variants(frame, self.loci, self.column_summaries, row_loci)

    def response(self, frame: Frame) -> Floats:
        """As `families.observed` lays it out. A missing response is NaN in its first column."""
        return join_response(self.observed(frame), self.schemes)

    def observed(self, frame: Frame) -> list[Observed]:
        if frame.array_width and not all(n in frame for n in columns_of(*self.response_nodes)):
            raise ValueError(
                f"This needs the response {listing(self.response_names)} too. Pass a pair "
                "(endog, exog) named as in the fit, or a data frame."
            )
        self._check_trials_known(frame)
        nodes = [*self.response_nodes, *filter(None, [self.trials_node])]
        check_spellings(nodes, frame)
        first, *others = (own.read(frame.together(j)) for j, own in enumerate(self.outcomes))
        if is_case_control(self.response_nodes[0], self.trials_node):
            first = Observed.of(known_cases(self.response_names[0], first.y))
        return [first, *others]

    def trials(self, frame: Frame) -> Floats | None:
        """The trials in each row, with a column per response if there are several; or None."""
        self._check_trials_known(frame)
        nodes = [outcome.trials for outcome in self.outcomes]
        if not any(nodes):
            return None
        check_spellings(filter(None, nodes), frame)
        columns = [evaluate_numbers(node or Literal(1.0), frame) for node in nodes]
        return np.array(columns[0]) if len(columns) == 1 else np.column_stack(columns)

    def _check_trials_known(self, frame: Frame) -> None:
        node = self.trials_node
        if node is not None and columns_of(node) == (TRIALS_COLUMN,) and TRIALS_COLUMN not in frame:
            raise ValueError(
                "The trials were passed as an array, so those of new rows are unknown. "
                "Fit with the name of a column as bd."
            )

    def weights(self, frame: Frame) -> Floats:
        """The weights column if the frame has it, else ones; NaN where missing."""
        name = WEIGHTS_COLUMN if self.weights_name is None else self.weights_name
        return read_weights(name, frame)

    def offsets(self, frame: Frame) -> Floats:
        """A column per parameter. If the model has no offset, the zeros take no memory."""
        shape = len(frame), len(self.parameters)
        if not self.has_offsets:
            return np.broadcast_to(0.0, shape)
        offsets = np.zeros(shape, order="F")
        for k, parameter in enumerate(self.parameters):
            check_spellings(self.offset_nodes[parameter], frame, self.column_summaries)
            for node in self.offset_nodes[parameter]:
                offsets[:, k] += evaluate_numbers(node, frame)
        return offsets

    def complete(self, frame: Frame, terms: Sequence[int] | None = None) -> Bools:
        """The rows in which the offsets and these terms (by default all) can be computed.

        Absent columns, wrong types and infinite values are refused. A row with a level that
        training lacked is not among them, and a warning says so.
        """
        if None not in (widths := {self.array_width, frame.array_width}) and len(widths) > 1:
            raise ValueError(
                f"exog has {count_of(frame.array_width or 0, 'column')}, but the model was fitted "
                f"to {self.array_width}."
            )
        chosen = self.terms if terms is None else [self.terms[index] for index in terms]
        for variable in variables_of(chosen).values():
            variable.check(frame)
        check_spellings((n for term in chosen for n in term.nodes), frame, self.column_summaries)
        used = self.columns_used(terms)
        check_clocks(self.column_summaries, frame, used - self.loci.keys())
        if self.loci:
            check_variants(frame, self.loci, used, self.allele_frequencies)
        names = {name for term in chosen if not term.allows_missing for name in term.columns}
        complete = ~frame.missing(names - self.imputed) & scorable_rows(chosen, frame)
        if self.has_offsets:
            complete &= ~np.isnan(self.offsets(frame)).any(axis=1)
        return complete

    @cached_property
    def imputed(self) -> set[str]:
        numbers = (v for v in variables_of(self.terms).values() if isinstance(v, Number))
        return {v.node.name for v in numbers if v.fill is not None and isinstance(v.node, Name)}


def check_design_size(terms: Sequence[Term], n_rows: int) -> None:
    total = sum(term.design_bytes(n_rows) for term in terms)
    if total > MAX_DESIGN_BYTES:
        largest = max(terms, key=lambda term: term.design_bytes(n_rows))
        raise ValueError(
            f"The design of {count_of(len(terms), 'term')} on {count_of(n_rows, 'row')} would take "
            f"{total / 2**30:,.0f} GiB; the limit is {MAX_DESIGN_BYTES // 2**30} GiB. "
            f"The largest term is {shorten(largest.label)}."
        )
