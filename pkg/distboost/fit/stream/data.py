"""Training rows that stay in Parquet files or in a Dask frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from distboost.data import Frame, Rows
from distboost.data.batches import Batches, Outcome, same
from distboost.data.hashes import Hashes, row_hashes
from distboost.families import Family
from distboost.fit.stream.needs import NeededColumns
from distboost.fit.stream.totals import Totals
from distboost.fit.training import TrainingData
from distboost.formula import ModelFrame, ModelSpec
from distboost.formula.genotypes import check_variants
from distboost.records import Training
from distboost.terms import Number
from distboost.terms.base import variables_of

#: What is held at once: so many values, within these numbers of rows.
_PART_VALUES, _LEAST_PART_ROWS, _MOST_PART_ROWS = 8_000_000, 50_000, 400_000


def part_rows(needs: NeededColumns) -> int:
    return min(max(_PART_VALUES // len(needs.columns), _LEAST_PART_ROWS), _MOST_PART_ROWS)


@dataclass(frozen=True, eq=False, kw_only=True)
class Stream(TrainingData):
    source: Batches
    needs: NeededColumns
    stand_in: ModelFrame
    #: The rows that were read, those that were kept, and the sum of those ones' hashes.
    n_read: int
    n_rows: int
    fingerprint: int
    notes: tuple[str, ...]
    totals: Totals | None = None
    far: Mapping[str, Hashes] | None = None

    @property
    def rows(self) -> NoReturn:
        self.refuse("This", "Pass some rows as data, if it takes any.")

    @property
    def sample(self) -> ModelFrame:
        return self.stand_in

    @property
    def training(self) -> Training:
        assert self.totals is not None
        return self.totals.training(self.spec, self.n_read, self.notes)

    @property
    def far_rows(self) -> Mapping[str, Hashes]:
        assert self.far is not None
        return self.far

    def on(self, rows: ModelFrame) -> Stream:
        return replace(self, spec=rows.spec, stand_in=rows)

    def refuse(self, what: str, advice: str) -> NoReturn:
        raise ValueError(
            f"{what} needs all the training rows at once, but {self.source.name} is read in "
            f"parts. {advice}"
        )

    def each(self, work: Callable[[Frame], Outcome]) -> Iterator[Outcome]:
        return self.source.each(partial(_on_kept, self.needs, self.spec, work), self.needs.columns)

    def total(
        self,
        work: Callable[[Frame], Any],
        finish: Callable[[Any], Any] = same,
        without: Hashes | None = None,
    ) -> Any:
        """The rows with the keys ``without`` are left out."""
        work = partial(_on_present, self.needs, self.spec, work, without)
        return self.source.total(work, self.needs.columns, finish)

    def surveyed(self) -> Stream:
        """With its totals and far rows, after a pass in which every row is checked."""
        work = partial(_survey, self.needs, self.family, self.spec, _bulk_limits(self.stand_in))
        totals, far = self.source.total(work, self.needs.columns)
        return replace(self, totals=totals, far={k: np.concatenate(own) for k, own in far.items()})


def checked_rows(family: Family, spec: ModelSpec, batch: Frame) -> Rows:
    check_variants(batch, spec.loci, spec.loci, {})
    rows = spec.rows(batch)
    family.check_support(rows.response, spec.response_names)
    return rows


def _bulk_limits(stand_in: ModelFrame) -> list[tuple[Number, float, float]]:
    """For each number with far values, the middles of their gaps to all the others."""
    limits, numbers = [], variables_of(stand_in.spec.terms)
    for key, rows in stand_in.outliers.by_number.items():
        number = numbers[key]
        assert isinstance(number, Number)
        values, is_bulk = number.values(stand_in.frame), stand_in.weights > 0
        is_bulk[rows] = False
        low, high, far = values[is_bulk].min(), values[is_bulk].max(), values[rows]
        below, above = far[far < low].max(initial=-np.inf), far[far > high].min(initial=np.inf)
        limits.append((number, low / 2 + below / 2, high / 2 + above / 2))
    return limits


def _survey(
    needs: NeededColumns,
    family: Family,
    spec: ModelSpec,
    limits: list[tuple[Number, float, float]],
    batch: Frame,
) -> tuple[Totals, dict[str, list[Hashes]]]:
    rows, far = checked_rows(family, spec, spec.new_rows(kept := needs.complete(batch))), {}
    for number, low, high in limits:
        values = number.values(rows.frame)
        is_far = ((values < low) | (values > high)) & (rows.weights > 0)
        far[number.key] = [row_hashes(kept.take(is_far), needs.columns)]
    return Totals.of(spec, rows), far


def _on_kept(
    needs: NeededColumns, spec: ModelSpec, work: Callable[[Frame], Outcome], batch: Frame
) -> Outcome:
    return work(spec.new_rows(needs.complete(batch)))


def _on_present(
    needs: NeededColumns,
    spec: ModelSpec,
    work: Callable[[Frame], Any],
    without: Hashes | None,
    batch: Frame,
) -> Any:
    kept = needs.complete(batch)
    if without is not None and len(without):
        kept = kept.take(~np.isin(row_hashes(kept, needs.columns), without))
    return work(spec.new_rows(kept)) if len(kept) else None
