"""What an engine is given: a family, a specification and, unless they were removed, rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distboost.data import Frame, Rows
from distboost.data.batches import Outcome
from distboost.data.columns import Labels
from distboost.data.parquet import ParquetData, is_path
from distboost.families import Family
from distboost.fit.offsets import check_offsets
from distboost.formula import ModelFrame, ModelSpec
from distboost.formula.proportions import as_successes
from distboost.records import Training


@dataclass(frozen=True, eq=False)
class TrainingData:
    family: Family
    spec: ModelSpec
    #: None for a loaded result, after ``remove_data()``, or if the rows stay in their files.
    held: ModelFrame | None = None
    #: What standard errors are clustered by, if not the rows' own groups.
    clusters: Labels | None = None

    @classmethod
    def checked(cls, family: Family, rows: ModelFrame) -> TrainingData:
        data = cls.with_response_checked(family, rows)
        check_offsets(data.family, data.rows, data.total)
        return data

    @classmethod
    def with_response_checked(cls, family: Family, rows: ModelFrame) -> TrainingData:
        rows = as_successes(rows)
        family = (rows.family or family).observing(rows.spec.schemes)
        count, needed = np.count_nonzero(rows.weights), len(family.parameters) + 1
        if count < needed:
            dropped = f" after dropping {rows.n_dropped:,} with missing values"
            raise ValueError(
                f"Too few rows: {family.name} needs at least {needed} of positive weight, "
                f"and there are {count}{dropped * bool(rows.n_dropped)}."
            )
        family.check_response(rows.response, rows.weights, rows.spec.response_names)
        return cls(family, rows.spec, rows)

    @property
    def rows(self) -> ModelFrame:
        """The training rows, without those dropped for missing values."""
        if self.held is None:
            raise ValueError(
                "This needs the training rows, which a loaded result or one after remove_data() "
                "does not have. Pass data if this method takes any; otherwise fit the model again."
            )
        return self.held

    @property
    def sample(self) -> ModelFrame:
        """What the terms were learnt from: the rows or, if those are streamed, a stand-in."""
        return self.rows

    @property
    def training(self) -> Training:
        return Training.of(self.rows)

    @property
    def far_rows(self) -> Mapping[str, NDArray[Any]]:
        """For each number that has far values, the keys of their rows."""
        return self.rows.outliers.by_number

    def on(self, rows: ModelFrame) -> TrainingData:
        """With another form of its `sample`."""
        return replace(self, spec=rows.spec, held=rows)

    def for_joint_fit(self) -> TrainingData:
        return replace(self, spec=self.spec.for_joint_fit)

    def each(self, work: Callable[[Frame], Outcome]) -> Iterator[Outcome]:
        """What ``work`` makes of each batch of the training rows."""
        return iter([work(self.rows.frame)])

    def total(self, work: Callable[[Frame], Any]) -> Any:
        """The sum of that, as `add` has it. No batch is empty."""
        return work(self.rows.frame)

    def validation_rows(self, validation: Any) -> Rows:
        if is_path(validation):
            validation = ParquetData(validation).read(self.spec.columns_read)
        rows = self.spec.usable_rows(validation)
        self.family.check_support(rows.response, self.spec.response_names)
        return rows
