"""Centiles as a growth reference prints them: a row for each age, and a section for each group."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distboost._util.arguments import as_list, is_number
from distboost.diagnostics.grid import Covariates
from distboost.diagnostics.made_up import stated_trials
from distboost.plots.canvas import parts
from distboost.plots.distributions import group_title
from distboost.records import FitRecord
from distboost.results.journal import JournalTable
from distboost.results.labels import said
from distboost.results.number_format import number
from distboost.terms import columns_of

#: The letters of Cole and Green's method, in their order.
_LMS = {"Box-Cox power": "L", "median": "M", "relative spread": "S"}
#: Further out, a percentage no longer tells z-scores apart.
_FURTHEST = 4.5
_MOST_HELD = 8


def centiles_at(z_scores: Any) -> list[float]:
    scores = as_list(z_scores)
    if not scores or not all(is_number(z) and abs(z) <= _FURTHEST for z in scores):
        raise ValueError(f"z_scores must lie from -{_FURTHEST} to {_FURTHEST}, not {z_scores!r}")
    return (100 * special.ndtr(scores)).tolist()


def named_by_scores(table: pd.DataFrame, z_scores: Any) -> pd.DataFrame:
    """A table of `centiles_at` these scores, with columns such as ``-2 SD``."""
    pairs = zip(centiles_at(z_scores), as_list(z_scores), strict=True)
    names = {f"{centile:g}%": f"{z:+g} SD" if z else "Median" for centile, z in pairs}
    ends = ("", " lower", " upper")
    return table.rename(columns={a + end: b + end for a, b in names.items() for end in ends})


def round_values(record: FitRecord, x: str) -> list[Any]:
    """About ten, within the training range."""
    from matplotlib.ticker import MaxNLocator

    ends = Covariates(record.spec, None).span(x, 2)
    if not pd.api.types.is_numeric_dtype(ends):
        return list(ends)
    ticks = np.array(MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(ends[0], ends[-1]))
    slack = 0.005 * (ends[-1] - ends[0])
    return ticks[(ticks >= ends[0] - slack) & (ticks <= ends[-1] + slack)].round(12).tolist()


def centile_layout(
    record: FitRecord,
    table: pd.DataFrame,
    at: Mapping[str, Any],
    labels: Mapping[Any, str] | None,
    digits: int | None,
    title: str,
    alpha: float,
) -> JournalTable:
    """``table`` is that of ``centiles``, followed by any columns of the family's parameters."""
    x, first = table.columns[0], table.columns.get_loc("response")
    by = table.columns[1] if first == 2 else None
    values = [n for n in table.columns[first + 1 :] if not n.endswith((" lower", " upper"))]
    curves = [name for name in values if name not in record.family.parameters]
    sections = []
    for response, rows in parts(table, "response"):
        columns = _parameter_names(record, response, values) | dict(
            zip(curves, curves, strict=True)
        )
        decimals = _decimals(rows[curves]) if digits is None else digits
        for group, own in parts(rows, by):
            words = said(labels, response)
            words += f", {group_title(by, group, partial(said, labels))}" * (by is not None)
            cells = [[said(labels, value) for value, _ in parts(own, x)]]
            cells += [_cells(own, name, decimals if name in curves else None) for name in columns]
            lines = [[said(labels, x), *columns.values()], *map(list, zip(*cells, strict=True))]
            sections.append(([words, *[""] * len(columns)], lines))
    # Two margins may differ in their number of parameters.
    width = max(len(heading) for heading, _ in sections)
    for heading, lines in sections:
        for line in (heading, *lines):
            line += [""] * (width - len(line))
    notes = list(_notes(record, table, {x, by}, at, labels, alpha))
    header = []
    if all(lines[0] == sections[0][1][0] for _, lines in sections):
        header = [(text, 1) for text in sections[0][1][0]]
        sections = [(heading, lines[1:]) for heading, lines in sections]
    return JournalTable(table, header, sections, title, notes)


def _parameter_names(record: FitRecord, response: str, columns: Sequence[str]) -> dict[str, str]:
    own = record.meanings.values()
    nouns = {
        m.noun: m.parameter for m in own if m.responses == (response,) and m.parameter in columns
    }
    letters = {nouns.pop(noun): _LMS[noun] for noun in _LMS} if "Box-Cox power" in nouns else {}
    return letters | {name: noun[0].upper() + noun[1:] for noun, name in nouns.items()}


def _decimals(curves: pd.DataFrame) -> int:
    """Three digits of a typical value, and two of a typical spread; none for counts."""
    values = curves.to_numpy(np.float64)
    values = values[np.isfinite(values)]
    if (values == values.round()).all():
        return 0
    size = min(np.median(np.abs(values)) or np.inf, 10 * np.ptp(values) or np.inf)
    return int(np.clip(2 - np.floor(np.log10(size)), 0, 8)) if np.isfinite(size) else 2


def _cells(table: pd.DataFrame, name: str, decimals: int | None) -> list[str]:
    """A parameter, which has no ``decimals``, gets enough to work out z-scores from."""
    if decimals is None:
        decimals = int(np.clip(3 - np.floor(np.log10(table[name].abs().max() or 1)), 0, 8))
    texts = [
        [number(value, decimals) for value in table[own]]
        for own in (name, f"{name} lower", f"{name} upper")
        if own in table
    ]
    return texts[0] if len(texts) == 1 else list(map("{} ({} to {})".format, *texts))


def _notes(
    record: FitRecord,
    table: pd.DataFrame,
    free: set[str | None],
    at: Mapping[str, Any],
    labels: Mapping[Any, str] | None,
    alpha: float,
) -> Iterator[str]:
    yield f"Family: {record.family.name}, fitted to {record.training.nobs:,} observations."
    if record.calibration is not None:
        yield f"The centiles are {record.calibration.describe()}."
    if any(name.endswith(" lower") for name in table.columns):
        yield f"In brackets, {100 - 100 * alpha:g}% confidence intervals."
    found = [meaning for meaning in record.meanings.values() if meaning.parameter in table]
    if any(meaning.noun == "Box-Cox power" for meaning in found):
        yield "L, Box-Cox power; M, median; S, relative spread."
    if any(record.spec.terms[j].kind == "random" for j in record.used_terms()) and found:
        yield "The parameters are those within a group, so they need not give these centiles."
    if record.spec.trials_node is not None:
        names = columns_of(record.spec.trials_node)
        if free.isdisjoint(names):
            covariates = Covariates(record.spec, {name: at[name] for name in names if name in at})
            trials = stated_trials(record, covariates.hold(covariates.typical_row(), ()))
            yield f"Successes in this many trials: {np.max(trials):g}."
    used = (name for j in record.used_terms() for name in record.spec.terms[j].columns)
    if held := [name for name in dict.fromkeys(used) if name not in free]:
        covariates = Covariates(record.spec, {name: at[name] for name in held if name in at})
        row = covariates.hold(covariates.typical_row(), ())
        shown = (
            f"{said(labels, name)}, {said(labels, row[name].labels().compact().levels[0])}"
            for name in held[:_MOST_HELD]
        )
        rest = "; the others at their medians or commonest levels" * (len(held) > _MOST_HELD)
        yield f"Held still: {'; '.join(shown)}{rest}."
