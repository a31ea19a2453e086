"""Tells which alleles a single row counts.

pandas gives all values of a row one dtype, so the row loses its columns' loci. It does keep the
frame's ``attrs``, which therefore hold a copy.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import pandas as pd

from distboost.data.calls import GenotypeArray
from distboost.data.variants import Locus

_KEY = "distboost.variants"


class _Note(str):
    """JSON text, since pandas copies ``attrs`` in every operation and writes them to files."""

    __slots__ = ()

    def __deepcopy__(self, memo: Any) -> _Note:
        return self

    def __eq__(self, other: object) -> bool:
        # pd.concat keeps the first frame's attrs only if all are equal, and its alleles do hold.
        return isinstance(other, str)

    __hash__ = str.__hash__


def note_loci(data: pd.DataFrame, columns: Mapping[str, GenotypeArray]) -> None:
    loci = {name: locus.saved() for name, own in columns.items() if (locus := own.dtype.locus)}
    data.attrs[_KEY] = _Note(json.dumps(loci, separators=(",", ":")))


def loci_of_row(data: Any) -> Mapping[str, Locus]:
    """Empty unless this is a single row that was taken from a frame of `read_plink`."""
    is_row = isinstance(data, pd.Series) or (isinstance(data, pd.DataFrame) and len(data) == 1)
    return _parsed(str(data.attrs[_KEY])) if is_row and _KEY in data.attrs else {}


@lru_cache(maxsize=1)
def _parsed(note: str) -> Mapping[str, Locus]:
    return {name: Locus.from_saved(saved) for name, saved in json.loads(note).items()}
