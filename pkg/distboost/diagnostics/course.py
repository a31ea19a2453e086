"""How a fit came about: its risk and coefficients by step, and what each term contributed."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost.boosting.path import CONSTANT
from distboost.diagnostics.arguments import checked_names
from distboost.results.additive import AdditiveRecord
from distboost.results.record import FitRecord
from distboost.selection.deselection import deselection


def risk_table(record: FitRecord) -> pd.DataFrame:
    """Risks for each unit of weight, by stop. A curve that ends before another has NaN."""
    curves = {"training": _risk_by_stop(record) / record.training.total_weight}
    stop = record.stop
    if stop.curve is not None:
        curves["held_out"] = stop.curve
    if stop.fold_curves is not None and len(stop.fold_curves) > 1:
        curves |= {f"fold_{i}": curve for i, curve in enumerate(stop.fold_curves, start=1)}
    table = pd.DataFrame({name: pd.Series(curve) for name, curve in curves.items()})
    return table.rename_axis("step").reset_index()


def step_name(record: FitRecord) -> str:
    """What a stop counts: rounds if each parameter has its turn, and otherwise updates."""
    if isinstance(record, AdditiveRecord) and not record.settings.cyclic:
        return "Update"
    return getattr(record, "step_name", "Round")


def _risk_by_stop(record: FitRecord) -> Floats:
    if not isinstance(record, AdditiveRecord):
        return record.risk[:: max((len(record.risk) - 1) // max(record.mstop, 1), 1)]
    if not record.settings.cyclic:
        return record.risk
    turns = record.settings.turns(record.planned, record.family.parameters)
    round_ends = np.flatnonzero(np.diff(turns, append=-1) <= 0) + 1
    return record.risk[np.searchsorted(record.path.turn, [0, *round_ends])]


def coefficient_paths(record: AdditiveRecord, parameter: Any = None) -> pd.DataFrame:
    """A row for each coefficient of the term that an update moved, with its value after it."""
    parameters, path = record.family.parameters, record.path
    wanted = checked_names(parameter, parameters, "parameter")
    columns: dict[str, list[Any]] = {"update": [], "parameter": [], "term": [], "coefficient": []}
    values: list[Floats] = [np.zeros(0)]
    totals: dict[tuple[int, int], Floats] = {}
    steps = np.split(path.steps, path.sizes.cumsum())
    pairs = zip(path.parameter.tolist(), path.term.tolist(), steps, strict=False)
    for update, (k, j, step) in enumerate(pairs, start=1):
        if j == CONSTANT or parameters[k] not in wanted:
            continue
        totals[k, j] = totals.get((k, j), 0.0) + step
        _, names, reported = record.spec.terms[j].report(totals[k, j])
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
        kept, reduction = deselection(record, 0.01 if tau is None else tau)
    pairs = {
        (name, record.label(term))
        for name, terms in zip(record.family.parameters, kept, strict=True)
        for term in terms
    }
    table = judged.importance()
    table = table[table["term"] != "1"].reset_index(drop=True)
    stays = [pair in pairs for pair in zip(table["parameter"], table["term"], strict=True)]
    return table.assign(threshold=reduction.threshold, kept=np.array(stays, dtype=bool))
