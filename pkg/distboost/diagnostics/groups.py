"""Splits rows by a column."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pandas as pd

from distboost._arrays import Ints
from distboost.data import Frame, Labels, Numbers

#: A number column with more distinct values is cut at its quartiles.
_MOST_VALUES = 12


def split_rows(frame: Frame, by: str) -> dict[str, Ints]:
    """The positions of each group's rows. A row where ``by`` is missing is in none."""
    column = frame[by]
    if isinstance(column, Numbers) and pd.Series(column.floats()).nunique() > _MOST_VALUES:
        column = _quarters(column)
    labels = column.labels().compact()
    order = np.argsort(labels.codes, kind="stable")
    ends = np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1).cumsum()
    return dict(zip(labels.levels, np.split(order, ends)[1:-1], strict=True))


def _quarters(column: Numbers) -> Labels:
    values, clock = column.floats(), column.clock
    edges = np.unique(np.nanquantile(values, [0, 0.25, 0.5, 0.75, 1], method="lower"))
    if len(edges) == 2:
        # Ties fill three quarters, as zeros may. The other rows make a second group.
        commonest = np.nanmedian(values)
        (name,) = map(clock.show, [commonest]) if clock else distinct_texts([float(commonest)])
        codes = np.where(np.isnan(values), -1, values != commonest)
        return Labels(codes.astype(np.int32), (name, f"not {name}"), "category")
    codes = np.where(np.isnan(values), -1, edges[1:-1].searchsorted(values))
    # Each edge is rounded to a hundredth of the gap beside it, or finer.
    gaps = np.fmin(np.diff(edges, prepend=np.nan), np.diff(edges, append=np.nan))
    decimals = np.maximum(2 - np.floor(np.log10(gaps)), 0).astype(int).tolist()
    names = distinct_texts(
        [round(e, d) + 0.0 for e, d in zip(edges.tolist(), decimals, strict=True)]
    )
    names = [clock.show(edge) for edge in edges] if clock else names
    levels = tuple(f"{low} to {high}" for low, high in pairwise(names))
    return Labels(codes.astype(np.int32), levels, "category")


def distinct_texts(numbers: list[float]) -> list[str]:
    """Distinct numbers, with at least three digits and as many as tell them apart."""
    for digits in range(3, 18):
        texts = [
            f"{number:.0f}" if 10**digits <= abs(number) + 0.5 < 1e9 else f"{number:.{digits}g}"
            for number in numbers
        ]
        if len(set(texts)) == len(texts):
            break
    return texts
