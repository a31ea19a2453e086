"""A model's specification: all that is needed to turn new rows into its design."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Bools, Floats
from distboost.data.calls import Locus
from distboost.data.frame import Frame
from distboost.data.limits import MAX_DESIGN_BYTES
from distboost.data.messages import count_of, listing, quoted, shorten
from distboost.data.sources import frame_from_exog, frame_from_rows
from distboost.data.summaries import ColumnSummary
from distboost.formula.expressions import evaluate_numbers, missing_rows
from distboost.formula.storage import spec_fields, spec_to_dict
from distboost.formula.syntax import Name, Node, columns_of
from distboost.formula.terms import Feature, Term
from distboost.formula.variables import Number

#: The columns in which training rows keep weights and trials that were passed as arrays.
WEIGHTS_COLUMN, TRIALS_COLUMN = "(weights)", "(trials)"


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """The responses, terms and offsets of a model. It holds no training rows."""

    #: As typed.
    formula: str | dict[str, str]
    parameters: tuple[str, ...]
    response_names: tuple[str, ...]
    weights_name: str | None
    #: Each distinct term once.
    terms: tuple[Term, ...]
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
    trials_node: Node | None
    offset_nodes: dict[str, tuple[Node, ...]]

    @property
    def variants(self) -> dict[str, tuple[str, int]]:
        """The chromosome and position of each column that was read from a genotype file."""
        return {name: (locus.chromosome, locus.position) for name, locus in self.loci.items()}

    def new_rows(self, data: Any) -> Frame:
        """Rows to predict for. As in statsmodels, a Series or a vector may be a single row."""
        if isinstance(data, pd.Series) and any(
            name in data.index for name in self.column_summaries
        ):
            data = data.to_frame().T
        frame = frame_from_rows(data)
        if frame.array_width == 1 and len(frame) == self.array_width and np.ndim(data) == 1:
            return frame_from_exog(np.asarray(data, dtype=object).reshape(1, -1))
        return frame

    def response(self, frame: Frame) -> Floats:
        """A column per response, then the trials if there are any; NaN where missing."""
        if frame.array_width and not all(n in frame for n in columns_of(*self.response_nodes)):
            raise ValueError(
                f"This needs the response {listing(self.response_names)} too. Pass a pair "
                "(endog, exog) named as in the fit, or a data frame."
            )
        columns = [evaluate_numbers(node, frame) for node in self.response_nodes]
        trials = self.trials(frame)
        return np.array(columns if trials is None else [*columns, trials]).T

    def trials(self, frame: Frame) -> Floats | None:
        """The number of trials in each row, or None if the family has none."""
        if self.trials_node is None:
            return None
        if columns_of(self.trials_node) == (TRIALS_COLUMN,) and TRIALS_COLUMN not in frame:
            raise ValueError(
                "The trials were passed as an array, so those of new rows are unknown. "
                "Fit with the name of a column as bd."
            )
        return np.array(evaluate_numbers(self.trials_node, frame))

    def weights(self, frame: Frame) -> Floats:
        """The weights column if the frame has it, else ones; NaN where missing."""
        name = WEIGHTS_COLUMN if self.weights_name is None else self.weights_name
        return read_weights(name, frame)

    def offsets(self, frame: Frame) -> Floats | None:
        """A column per parameter, or None if the model has no offset."""
        if not any(self.offset_nodes.values()):
            return None
        offsets = np.zeros((len(frame), len(self.parameters)), order="F")
        for k, parameter in enumerate(self.parameters):
            for node in self.offset_nodes[parameter]:
                offsets[:, k] += evaluate_numbers(node, frame)
        return offsets

    def complete(self, frame: Frame, terms: Iterable[int] | None = None) -> Bools:
        """The rows in which the offsets and these terms (by default all) can be computed.

        Absent columns, wrong types and infinite values are refused.
        """
        if None not in (widths := {self.array_width, frame.array_width}) and len(widths) > 1:
            raise ValueError(
                f"exog has {count_of(frame.array_width or 0, 'column')}, but the model was fitted "
                f"to {self.array_width}."
            )
        chosen = self.terms if terms is None else [self.terms[index] for index in terms]
        for variable in {v.key: v for term in chosen for v in term.variables}.values():
            variable.check(frame)
        if self.loci:
            self._check_alleles(frame, {name for term in chosen for name in term.columns})
        names = {name for term in chosen if not isinstance(term, Feature) for name in term.columns}
        complete = ~missing_rows(list(names - self._imputed), frame)
        offsets = self.offsets(frame)
        return complete if offsets is None else complete & ~np.isnan(offsets).any(axis=1)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        return spec_to_dict(self)

    @classmethod
    def from_dict(cls, saved: Any) -> ModelSpec:
        """The inverse of `to_dict`. Anything else raises ValueError."""
        spec = cls(**spec_fields(saved))
        check_design_size(spec.terms, 0)
        return spec

    def _check_alleles(self, frame: Frame, names: set[str]) -> None:
        for name in sorted(names & self.loci.keys()):
            locus, allele = getattr(frame[name], "locus", None), self.loci[name].allele
            if locus is not None and locus.allele != allele:
                raise ValueError(
                    f"Column {quoted(name)} counts allele {locus.allele}, but the model was fitted "
                    f"to counts of {allele}. Read the file with read_plink(..., variants=result)."
                )

    @cached_property
    def _imputed(self) -> set[str]:
        numbers = (v for term in self.terms for v in term.variables if isinstance(v, Number))
        return {v.node.name for v in numbers if v.fill is not None and isinstance(v.node, Name)}


def read_weights(name: str, frame: Frame) -> Floats:
    if name not in frame:
        return np.ones(len(frame))
    weights = np.array(evaluate_numbers(Name(name), frame))
    if negative := int(np.count_nonzero(weights < 0)):
        where = "weights" if name == WEIGHTS_COLUMN else f"weights in column {quoted(name)}"
        raise ValueError(f"The {where} are negative in {count_of(negative, 'row')}.")
    return weights


def check_design_size(terms: Sequence[Term], n_rows: int) -> None:
    total = sum(term.design_bytes(n_rows) for term in terms)
    if total > MAX_DESIGN_BYTES:
        largest = max(terms, key=lambda term: term.design_bytes(n_rows))
        raise ValueError(
            f"The design of {count_of(len(terms), 'term')} on {count_of(n_rows, 'row')} would take "
            f"{total / 2**30:,.0f} GiB; the limit is {MAX_DESIGN_BYTES // 2**30} GiB. "
            f"The largest term is {shorten(largest.label)}."
        )
