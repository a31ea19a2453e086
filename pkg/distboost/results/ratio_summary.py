"""The table of time ratios and hazard ratios in the summary of a joint fit."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from distboost._util.messages import listing, quoted, shorten
from distboost.inference.estimates import LISTED, estimates
from distboost.inference.time_ratios import time_scales
from distboost.records import CONSTANT
from distboost.records.joint import JointRecord
from distboost.results.tables import Table


def ratio_tables(
    record: JointRecord, alpha: float, limits: list[str], most: int | None
) -> Iterator[Table]:
    """Of the slopes and levels of columns that only stretch time."""
    if not (scales := time_scales(record)):
        return
    times = estimates(record, alpha)
    hazards = estimates(record, alpha, [own for own in scales if own.has_hazard_ratios])
    for scale in scales:
        terms = (j for k, j in record.updates() if k == scale.k and j != CONSTANT)
        plain = [
            j
            for j in terms
            if record.term(scale.k, j).kind in LISTED
            and scale.shape_columns.isdisjoint(record.spec.terms[j].columns)
        ]
        is_shown = (times["k"] == scale.k) & times["j"].isin(plain)
        shown = times[is_shown & times["status"].isin(["kept", "penalised", "selected"])]
        parts = {"time ratio": times} | (
            {"hazard ratio": hazards} if scale.has_hazard_ratios else {}
        )
        rows = [
            [record.label(line.j) + f"[{line.level}]" * bool(line.level)]
            + [cell for table in parts.values() for cell in _cells(table.loc[line.Index])]
            for line in shown.iloc[:most].itertuples()
        ]
        headers = ["term", *(cell for name in parts for cell in (name, *limits))]
        if rows and len(rows) < len(shown):
            rows.append([f"({len(shown) - len(rows):,} more)", *[""] * (len(headers) - 1)])
        if rows:
            title = f"{shorten(scale.response, 30)}, {' and '.join(f'{name}s' for name in parts)}"
            yield Table(title, headers, rows)


def ratio_notes(record: JointRecord) -> Iterator[str]:
    for scale in (own for own in time_scales(record) if own.shape_columns):
        first, columns = record.family.parameters[scale.k], listing(sorted(scale.shape_columns))
        yield (
            f"The shape of {quoted(scale.response)} changes with {columns}, for which there is "
            f"no one time ratio{', and hazards are not proportional' * scale.is_weibull}. "
            f"A dict of formulas with terms for {first} alone keeps the shape constant."
        )


def _cells(line: pd.Series) -> list[str]:
    """With as many digits as tell the limits apart."""
    with np.errstate(all="ignore"):
        logs = line[["estimate", "lower", "upper"]].to_numpy(float)
        digits = int(np.clip(np.nan_to_num(3 - np.log10(logs[2] - logs[1])), 4, 9))
        return [f"{value:#.{digits}g}".rstrip(".").replace("nan", "NaN") for value in np.exp(logs)]
