"""The table of cutpoints in the summary of an ordinal fit."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from distboost._util.messages import coefficient, decimals_for, shorten
from distboost.inference.cutpoints import cutpoint_table, implied_by_cutpoints
from distboost.records import FitRecord
from distboost.results.tables import Table


def cutpoint_tables(record: FitRecord, alpha: float, most: int | None) -> Iterator[Table]:
    if not implied_by_cutpoints(record)[0]:
        return
    headers = ["cutpoint", "coef", "std err", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
    for response, own in cutpoint_table(record, alpha).groupby("response", sort=False):
        figures = own.drop(columns="response")
        decimals = decimals_for(figures.to_numpy()[:, :2].ravel())
        rows = [
            [shorten(name, 40), *("NaN" if np.isnan(x) else coefficient(x, decimals) for x in line)]
            for name, *line in figures.iloc[:most].itertuples()
        ]
        if len(rows) < len(own):
            rows.append([f"({len(own) - len(rows):,} more)", *[""] * figures.shape[1]])
        yield Table(f"{shorten(response, 30)}, cutpoints", headers[: len(rows[0])], rows)
