"""What every group of a result's methods reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from statsmodels.base.model import Results

from distboost.data import Frame, frame_from_rows
from distboost.data.genotypes.genome import genome_of
from distboost.data.parquet import ParquetData, is_path
from distboost.diagnostics.people import first_rows
from distboost.fit.training import TrainingData


@dataclass(frozen=True, eq=False, repr=False)
class View(Results):
    """Results.__init__ is not called: it would only store params, which are made on demand."""

    _model: Any
    _record: Any
    _data: TrainingData

    @property
    def model(self) -> Any:
        """The model, whose ``data.param_names`` are those of this fit's ``params``."""
        return self._model._named_as(self._record)

    def _frame(self, data: Any, also: Iterable[str] = ()) -> Frame:
        """Of a file, only the columns that the fit needs are read, and ``also`` these."""
        if data is None:
            return self._data.rows.frame
        if is_path(data):
            groups = filter(None, [self._groups_name])
            data = ParquetData(data).read({*self._columns_read(), *groups, *also})
        return self._record.spec.new_rows(data, _lazily(self._record.used_terms))

    def _columns_read(self) -> set[str]:
        groups = getattr(self._record.calibration, "groups", None)
        spec = self._record.spec
        names = spec.columns_read.union(spec.variant_set.loci if spec.variant_set else ())
        return names | (set() if groups is None else {groups.column})

    def _rows_to_show(self, data: Any) -> Frame | None:
        """The given rows, or else the training rows if they are at hand."""
        held = self._data.held
        return held.frame if data is None and held is not None else self._given(data)

    def _given(self, data: Any, by: str | None = None) -> Frame | None:
        """Rows as they are, but that a genotype file's have the model's variants."""
        if data is None:
            return None
        if is_path(data):
            return self._frame(data, [by] if isinstance(by, str) else [])
        frame = frame_from_rows(data)
        has_file = genome_of(frame) is not None or self._record.spec.variant_set is not None
        return self._frame(frame) if has_file else frame

    @property
    def _groups_name(self) -> str | None:
        return None if self._data.held is None else self._data.held.groups_name

    def _people(self, frame: Frame, by: str | None = None, at: Any = None) -> Frame:
        """The rows that count in an average."""
        is_set = isinstance(at, Mapping | pd.Series) and by in at
        return first_rows(self._record, frame, self._data.held, None if is_set else by)

    def _given_people(self, over: Any, by: str | None, at: Any) -> Frame | None:
        frame = self._given(over, by)
        return None if frame is None else self._people(frame, by, at)


def _lazily(terms: Callable[[], Iterable[int]]) -> Iterator[int]:
    """Only a genotype file asks for them, and one-row predictions should not wait."""
    yield from terms()
