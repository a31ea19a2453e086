"""Training rows that stay in Parquet files, as they are too many to hold."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from distboost.data import Frame
from distboost.data.messages import listing
from distboost.data.parquet import Outcome, ParquetData, blaming
from distboost.families.base import Family
from distboost.formula import ModelFrame, read_model
from distboost.formula.spec import ModelSpec
from distboost.results.record import Training
from distboost.trees.outline import Needs, Outline
from distboost.trees.rows import Rows
from distboost.trees.scheme import Scheme
from distboost.trees.spill import Spill

#: What is held at once: so many values, within these numbers of rows.
_PART_VALUES, _LEAST_PART_ROWS, _MOST_PART_ROWS = 8_000_000, 50_000, 400_000


def part_rows(needs: Needs) -> int:
    return min(max(_PART_VALUES // len(needs.columns), _LEAST_PART_ROWS), _MOST_PART_ROWS)


@dataclass(frozen=True, eq=False)
class Stream:
    data: ParquetData
    needs: Needs
    family: Family
    spec: ModelSpec
    #: The rows that have a response, a weight and offsets.
    n_rows: int
    notes: tuple[str, ...]

    @classmethod
    def open(
        cls, formula: Any, data: ParquetData, needs: Needs, family: Family, options: dict[str, Any]
    ) -> tuple[Stream, ModelFrame]:
        """One pass over the files. Also gives the sample that the terms were made from."""
        if options["groups"] is not None:
            raise ValueError(
                f"{data.path} is too large to hold, so groups cannot be kept whole. Leave out "
                "groups, and pass whole groups as validation."
            )
        for name in ("weights", "bd"):
            if np.ndim(options[name]):
                raise TypeError(f"{data.path} is too large to hold, so {name} must name a column.")
        outline = Outline(needs, part_rows(needs) / 4 / data.n_rows, options["missing"])
        sample = data.join(list(data.each(outline.sample, needs.columns)))
        with blaming(data.path):
            rows = read_model(formula, sample, family, trees=True, **options)
        notes = list(rows.notes)
        if outline.n_kept < data.n_rows:
            notes.append(f"Rows were dropped for missing values in {listing(needs.essential)}.")
        return cls(data, needs, family, rows.spec, outline.n_kept, tuple(notes)), rows

    def each(self, work: Callable[[Frame], Outcome]) -> Iterator[Outcome]:
        """What ``work`` makes of each batch of the training rows."""
        return self.data.each(lambda b: work(b.take(self.needs.kept(b))), self.needs.columns)

    @contextmanager
    def parts(self, scheme: Scheme) -> Iterator[tuple[Sequence[Rows], Training]]:
        """The temporary file has no name, so no copy of the rows can outlive the process."""
        size = max(part_rows(self.needs), 2 * (scheme.batch_size or 0))
        with tempfile.TemporaryFile() as file:
            spill, batches = Spill(file, self.n_rows, size, scheme.seed), []
            for rows in filter(len, self.each(self._read)):
                spill.add(rows)
                batches.append(Training.of_values(rows.response[:, 0], rows.weights))
            yield spill, self._pooled(batches)

    def _read(self, batch: Frame) -> Rows:
        spec = self.spec
        rows = Rows.read(spec, batch, spec.response(batch), spec.weights(batch))
        self.family.check_support(rows.response, spec.response_names)
        return rows

    def _pooled(self, batches: Sequence[Training]) -> Training:
        weights, means, sds = np.transpose(
            [(each.total_weight, each.response_mean, each.response_sd) for each in batches]
        )
        total = float(weights.sum())
        mean = float(weights / total @ means)
        sd = math.hypot(*(np.sqrt(weights / total) * np.hypot(sds, means - mean)))
        return Training(self.n_rows, self.data.n_rows - self.n_rows, total, mean, sd, self.notes)
