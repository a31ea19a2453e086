"""A pandas column type for genotypes: a byte per call, missing calls and the variant's place.

Because all three live in the column, they survive any indexing, splitting or joining of a frame.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take
from pandas.api.indexers import check_array_indexer

from distboost._util.saved import require

#: The int8 value that marks a missing call, as in bed-reader.
MISSING_CALL = -127


class Locus(NamedTuple):
    chromosome: str
    position: int
    #: The allele whose copies a call counts.
    allele: str

    def saved(self) -> list[Any]:
        """As JSON values, for a saved model."""
        return list(self)

    @classmethod
    def from_saved(cls, saved: Any) -> Locus:
        """The inverse of `saved`, in any format. Anything else raises ValueError."""
        require(isinstance(saved, list) and list(map(type, saved)) == [str, int, str], "variants")
        require(abs(saved[1]) < 2**53, "variants")
        return cls(*saved)


class GenotypeDtype(ExtensionDtype):
    """The dtype of a `GenotypeArray`."""

    name = "genotype"
    type = int
    na_value = np.nan
    _metadata = ("locus",)
    _is_numeric = True

    def __init__(self, locus: Locus | None = None) -> None:
        self.locus = locus

    def __repr__(self) -> str:
        return self.name

    @classmethod
    def construct_array_type(cls) -> Any:
        return GenotypeArray

    def _get_common_dtype(self, dtypes: list[Any]) -> Any:
        if all(isinstance(dtype, GenotypeDtype) for dtype in dtypes):
            return self if all(dtype == self for dtype in dtypes) else GenotypeDtype()
        numeric = all(pd.api.types.is_numeric_dtype(dtype) for dtype in dtypes)
        return np.dtype(np.float64) if numeric else None


def _on_floats(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: GenotypeArray, other: Any) -> Any:
        if isinstance(other, pd.Series | pd.Index | pd.DataFrame):
            return NotImplemented
        operands = np.asarray(self), np.asarray(other)
        return operation(*(operands[::-1] if reflected else operands))

    return method


class GenotypeArray(ExtensionArray):
    """Allele counts 0, 1 or 2 in ``calls`` (int8). Arithmetic gives floats, NaN where missing."""

    def __init__(self, calls: NDArray[np.int8], locus: Locus | None = None) -> None:
        self.calls = calls
        self._dtype = GenotypeDtype(locus)

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Any:
        return cls(_as_calls(scalars), getattr(dtype, "locus", None))

    @classmethod
    def _from_factorized(cls, values: Any, original: GenotypeArray) -> GenotypeArray:
        return cls._from_sequence(values, dtype=original.dtype)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[GenotypeArray]) -> GenotypeArray:
        return to_concat[0]._like(np.concatenate([part.calls for part in to_concat]))

    def _like(self, calls: NDArray[np.int8]) -> GenotypeArray:
        return GenotypeArray(calls, self._dtype.locus)

    @property
    def dtype(self) -> GenotypeDtype:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return self.calls.nbytes

    def __len__(self) -> int:
        return len(self.calls)

    def __getitem__(self, item: Any) -> Any:
        picked = self.calls[check_array_indexer(self, item)]
        if isinstance(picked, np.ndarray):
            return self._like(picked)
        return np.nan if picked == MISSING_CALL else int(picked)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.calls[check_array_indexer(self, key)] = _as_calls(value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        missing = self.isna()
        if dtype is not None and np.dtype(dtype).kind in "iu" and missing.any():
            raise ValueError("Missing genotype calls cannot be converted to integers.")
        return np.where(missing, np.nan, self.calls).astype(dtype, copy=False)

    def isna(self) -> NDArray[np.bool_]:
        return self.calls == MISSING_CALL

    def copy(self) -> GenotypeArray:
        return self._like(self.calls.copy())

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Any:
        fill = _as_calls(fill_value)[()] if allow_fill else None
        calls = take(self.calls, indices, allow_fill=allow_fill, fill_value=fill)
        return self._like(np.asarray(calls))

    def _values_for_factorize(self) -> tuple[NDArray[Any], float]:
        return np.asarray(self), np.nan

    def _reduce(
        self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any
    ) -> Any:
        result = getattr(pd.Series(np.asarray(self)), name)(skipna=skipna, **options)
        return np.array([result]) if keepdims else result

    def _groupby_op(self, **options: Any) -> Any:
        floats: Any = pd.array(np.asarray(self), dtype="Float64")
        return floats._groupby_op(**options)

    def _quantile(self, qs: NDArray[np.float64], interpolation: Any) -> NDArray[np.float64]:
        return np.nanquantile(np.asarray(self), qs, method=interpolation)

    __eq__, __ne__ = _on_floats(operator.eq), _on_floats(operator.ne)
    __lt__, __le__ = _on_floats(operator.lt), _on_floats(operator.le)
    __gt__, __ge__ = _on_floats(operator.gt), _on_floats(operator.ge)
    __add__ = __radd__ = _on_floats(operator.add)
    __mul__ = __rmul__ = _on_floats(operator.mul)
    __sub__, __rsub__ = _on_floats(operator.sub), _on_floats(operator.sub, reflected=True)
    __truediv__, __pow__ = _on_floats(operator.truediv), _on_floats(operator.pow)


def _as_calls(values: Any) -> NDArray[np.int8]:
    counts = np.asarray(values)
    counts = np.where(pd.isna(counts), MISSING_CALL, counts).astype(np.float64)
    if not np.isin(counts, (0, 1, 2, MISSING_CALL)).all():
        raise ValueError("A genotype call is 0, 1, 2 or missing. For dosages, use astype(float).")
    return counts.astype(np.int8)
