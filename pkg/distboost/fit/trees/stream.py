"""Training rows that stay in Parquet files, as they are too many to hold."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from distboost._util.messages import listing
from distboost.data import Frame, Rows
from distboost.data.parquet import Outcome, ParquetData, blaming
from distboost.families import Family
from distboost.fit.training import TrainingData
from distboost.fit.trees.spec_sample import NeededColumns, SpecSample
from distboost.fit.trees.spill import Spill
from distboost.fit.trees.start import feature_rows
from distboost.formula import read_model
from distboost.records import Training
from distboost.records.scheme import Scheme
from distboost.terms.registry import FEATURES

#: What is held at once: so many values, within these numbers of rows.
_PART_VALUES, _LEAST_PART_ROWS, _MOST_PART_ROWS = 8_000_000, 50_000, 400_000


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
        return self.files.each(lambda b: work(b.take(self.needs.kept(b))), self.needs.columns)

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
        rows = feature_rows(self.spec, self.spec.rows(batch))
        self.family.check_support(rows.response, self.spec.response_names)
        return rows

    def _pooled(self, batches: Sequence[Training]) -> Training:
        weights, means, sds = np.transpose(
            [(each.total_weight, each.response_mean, each.response_sd) for each in batches]
        )
        total = float(weights.sum())
        mean = float(weights / total @ means)
        sd = math.hypot(*(np.sqrt(weights / total) * np.hypot(sds, means - mean)))
        return Training(self.n_rows, self.files.n_rows - self.n_rows, total, mean, sd, self.notes)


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
    rows = read(files.join(list(files.each(sampler.sample, needs.columns)))).rows
    notes = tuple(rows.notes)
    if sampler.n_kept < files.n_rows:
        notes += (f"Rows were dropped for missing values in {listing(needs.essential)}.",)
    return Stream(family, rows.spec, files=files, needs=needs, n_rows=sampler.n_kept, notes=notes)
