"""A pandas column type for genotypes: a byte per call, missing calls and the variant.

Because all three live in the column, they survive any indexing, splitting or joining of a frame,
and the way through Arrow.
"""

from __future__ import annotations

import json
import operator
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache, reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype, register_extension_dtype, take
from pandas.api.indexers import check_array_indexer

from distboost.data.variants import Locus, MixedLocus, common_locus

#: The int8 value that marks a missing call, as in bed-reader.
MISSING_CALL = -127
#: The Arrow extension type: int8 with nulls, and the variant as its metadata.
ARROW_NAME = "distboost.genotype"


@register_extension_dtype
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

    def __str__(self) -> str:
        # pyarrow stores this text in files, and pandas refuses a file with a dtype that it does not
        # know. It offers no other hook by which the file could open where distboost is absent.
        is_for_file = sys._getframe(1).f_globals.get("__name__") == "pyarrow.pandas_compat"
        return "Int8" if is_for_file else self.name

    def __eq__(self, other: object) -> bool:
        return other == self.name if isinstance(other, str) else super().__eq__(other)

    __hash__ = ExtensionDtype.__hash__

    @classmethod
    def construct_array_type(cls) -> Any:
        return GenotypeArray

    def _get_common_dtype(self, dtypes: list[Any]) -> Any:
        if all(isinstance(dtype, GenotypeDtype) for dtype in dtypes):
            return GenotypeDtype(reduce(common_locus, (dtype.locus for dtype in dtypes)))
        numeric = all(pd.api.types.is_numeric_dtype(dtype) for dtype in dtypes)
        return np.dtype(np.float64) if numeric else None

    def __from_arrow__(self, values: Any) -> GenotypeArray:
        return GenotypeArray(_as_calls(values.cast("int8").fill_null(MISSING_CALL)), self.locus)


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
        locus = getattr(dtype, "locus", None)
        if isinstance(scalars, GenotypeArray):
            return cls(scalars._counting(locus).copy(), locus or scalars.dtype.locus)
        # Single calls of several variants are a row, which is not a column of mixed ones.
        return cls(_as_calls(scalars), None if isinstance(locus, MixedLocus) else locus)

    @classmethod
    def _from_factorized(cls, values: Any, original: GenotypeArray) -> GenotypeArray:
        return cls._from_sequence(values, dtype=original.dtype)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[GenotypeArray]) -> GenotypeArray:
        return concatenate_calls(to_concat)

    def _like(self, calls: NDArray[np.int8]) -> GenotypeArray:
        return GenotypeArray(calls, self._dtype.locus)

    def _counting(self, locus: Locus | None) -> NDArray[np.int8]:
        """The calls as copies of that record's allele, if it is of the same variant."""
        own = self._dtype.locus
        if locus is None or own is None or isinstance(common_locus(locus, own), MixedLocus):
            return self.calls
        return other_allele(self.calls) if locus.is_swapped(own) else self.calls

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
        given = value.array if isinstance(value, pd.Series) else value
        if isinstance(given, GenotypeArray):
            given = given._counting(self._dtype.locus)
        self.calls[check_array_indexer(self, key)] = _as_calls(given)

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow as pa

        counts = pa.array(self.calls, mask=self.isna())
        if type is not None and not isinstance(type, pa.ExtensionType):
            return counts.cast(type)
        return _arrow_type_of(self._dtype.locus).wrap_array(counts)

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

    def value_counts(self, dropna: bool = True) -> pd.Series:
        return pd.Series(np.asarray(self)).value_counts(sort=False, dropna=dropna)

    def _values_for_factorize(self) -> tuple[NDArray[Any], float]:
        return np.asarray(self), np.nan

    def _reduce(
        self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any
    ) -> Any:
        result = getattr(pd.Series(np.asarray(self)), name)(skipna=skipna, **options)
        return np.array([result]) if keepdims else result

    def _accumulate(self, name: str, *, skipna: bool = True, **options: Any) -> Any:
        return getattr(pd.Series(np.asarray(self)), name)(skipna=skipna, **options).to_numpy()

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
    __truediv__, __rtruediv__ = _on_floats(operator.truediv), _on_floats(operator.truediv, True)
    __pow__, __rpow__ = _on_floats(operator.pow), _on_floats(operator.pow, reflected=True)
    __floordiv__, __mod__ = _on_floats(operator.floordiv), _on_floats(operator.mod)

    def __neg__(self) -> NDArray[Any]:
        return -np.asarray(self)

    def __abs__(self) -> NDArray[Any]:
        return np.asarray(self)


def concatenate_calls(parts: Sequence[GenotypeArray]) -> GenotypeArray:
    """End to end, all counting the allele that the first part does."""
    locus = reduce(common_locus, (part.dtype.locus for part in parts))
    return GenotypeArray(np.concatenate([part._counting(locus) for part in parts]), locus)


def other_allele(calls: NDArray[np.int8]) -> NDArray[np.int8]:
    """The copies of the allele that these calls do not count."""
    return np.where(calls == MISSING_CALL, calls, 2 - calls)


def allele_frequency(calls: NDArray[np.int8]) -> tuple[float, int]:
    """That of the counted allele, and the number of people who have a call."""
    present = calls[calls != MISSING_CALL]
    return float(present.mean()) / 2 if len(present) else 0.5, len(present)


def _as_calls(values: Any) -> NDArray[np.int8]:
    counts = np.asarray(values)
    counts = np.where(pd.isna(counts), MISSING_CALL, counts).astype(np.float64)
    if not np.isin(counts, (0, 1, 2, MISSING_CALL)).all():
        raise ValueError("A genotype call is 0, 1, 2 or missing. For dosages, use astype(float).")
    return counts.astype(np.int8)


def from_polars(series: Any) -> GenotypeArray | None:
    """If it has the Arrow type, which Polars keeps from version 2 on."""
    if not hasattr(series.dtype, "ext_name") or series.dtype.ext_name() != ARROW_NAME:
        return None
    locus = json.loads(series.dtype.ext_metadata(), object_hook=_locus)
    return GenotypeArray(_as_calls(series.ext.storage().to_numpy()), locus)


@cache
def _arrow_type() -> Any:
    import pyarrow as pa

    class GenotypeType(pa.ExtensionType):
        def __init__(self, locus: Locus | None = None) -> None:
            self.locus = locus
            super().__init__(pa.int8(), ARROW_NAME)

        def __arrow_ext_serialize__(self) -> bytes:
            return json.dumps(self.locus and asdict(self.locus)).encode()

        @classmethod
        def __arrow_ext_deserialize__(cls, storage: Any, serialized: bytes) -> GenotypeType:
            return _read_arrow_type(serialized)

        def __eq__(self, other: object) -> bool:
            # By default the metadata do not count, and tables would be joined whatever they count.
            return isinstance(other, GenotypeType) and self.locus == other.locus

        def __ne__(self, other: object) -> bool:
            return not self == other

        def __hash__(self) -> int:
            return hash(self.locus)

        def __reduce__(self) -> tuple[Any, ...]:
            return _arrow_type_of, (self.locus,)

        def to_pandas_dtype(self) -> GenotypeDtype:
            return GenotypeDtype(self.locus)

    return GenotypeType


def _arrow_type_of(locus: Locus | None) -> Any:
    return _arrow_type()(locus)


@cache
def _read_arrow_type(serialized: bytes) -> Any:
    """It is kept, as the process aborts if one of Arrow's threads frees it while Python exits."""
    return _arrow_type_of(json.loads(serialized, object_hook=_locus))


def _locus(fields: dict[str, Any]) -> Locus:
    return MixedLocus(**fields) if "second" in fields else Locus(**fields)


# pyarrow is optional, but must know the type before the user reads a file. A notebook that
# reloads this module has registered it already.
with suppress(ImportError, KeyError):
    import pyarrow

    pyarrow.register_extension_type(_arrow_type_of(None))
