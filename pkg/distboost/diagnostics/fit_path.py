"""How a fit came about: its risk and coefficients by step, and what each term contributed."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import checked_names
from distboost.records import AdditiveRecord, FitRecord
from distboost.records.base import term_labels
from distboost.records.deselection import Rule
from distboost.records.joint import JointRecord


def risk_table(record: FitRecord) -> pd.DataFrame:
    """Risks for each unit of weight, by stop. A curve that ends before another has NaN.

    A joint fit also names the ``parameter`` and ``term`` that enter at each step.
    """
    curves = {"training": record.risk_by_stop() / record.training.total_weight}
    stop = record.stop
    if stop.curve is not None:
        curves["held_out"] = stop.curve
    if stop.fold_curves is not None and len(stop.fold_curves) > 1:
        curves |= {f"fold_{i}": curve for i, curve in enumerate(stop.fold_curves, start=1)}
    table = pd.DataFrame({name: pd.Series(curve) for name, curve in curves.items()})
    if isinstance(record, JointRecord):
        table = table.join(record.path_frame()[["parameter", "term"]].set_axis(table.index[1:]))
    return table.rename_axis("step").reset_index()


def coefficient_paths(record: AdditiveRecord, parameter: Any = None) -> pd.DataFrame:
    """A row for each coefficient of the term that an update moved, with its value after it."""
    parameters = record.family.parameters
    wanted = checked_names(parameter, parameters, "parameter")
    columns: dict[str, list[Any]] = {"update": [], "parameter": [], "term": [], "coefficient": []}
    values: list[Floats] = [np.zeros(0)]
    for update, (k, j), coefficients in record.running_coefficients():
        if parameters[k] not in wanted:
            continue
        names, reported = record.listed(k, j, coefficients)
        for name, key in zip(columns, (update, parameters[k], record.label(j)), strict=False):
            columns[name] += [key] * len(names)
        columns["coefficient"] += names
        values.append(reported)
    table = pd.DataFrame(columns | {"value": np.concatenate(values)})
    return table.sort_values(
        "parameter", key=pd.Index(wanted).get_indexer, kind="stable", ignore_index=True
    )


def contribution_table(record: FitRecord, tau: float | None = None) -> pd.DataFrame:
    """`FitRecord.importance` without intercepts, with the ``threshold`` and who is ``kept``.

    Unless ``tau`` is given, a deselected fit shows the fit before it and the cut that was made.
    """
    reduction = record.reduction
    if tau is None and reduction is not None and reduction.parent is not None:
        judged, kept = reduction.parent, record.candidates
    else:
        judged = record
        kept, reduction = Rule(0.01 if tau is None else tau).apply(record)
    labels = term_labels(record.spec, kept)
    pairs = {(name, term) for name, terms in labels.items() for term in terms}
    table = judged.importance()
    table = table[table["term"] != "1"].reset_index(drop=True)
    stays = [pair in pairs for pair in zip(table["parameter"], table["term"], strict=True)]
    return table.assign(threshold=reduction.threshold, kept=np.array(stays, dtype=bool))
