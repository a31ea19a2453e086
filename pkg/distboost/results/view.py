"""What every group of a result's methods reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from statsmodels.base.model import Results

from distboost.data import Frame, frame_from_rows
from distboost.data.genotypes.genome import genome_of
from distboost.data.parquet import ParquetData, is_path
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
            data = ParquetData(data).read({*self._columns_read(), *also})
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


def _lazily(terms: Callable[[], Iterable[int]]) -> Iterator[int]:
    """Only a genotype file asks for them, and one-row predictions should not wait."""
    yield from terms()
