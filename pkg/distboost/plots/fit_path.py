"""Risk curves and coefficient paths."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost.plots import canvas
from distboost.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    PALE,
    VERMILION,
    Axes,
    Figure,
    Titles,
    figure_of,
    label,
    legend,
)

#: Of a term with more coefficients, only the least, the middle and the greatest are drawn.
_MOST_PATHS = 8
#: The risk of a joint fit with more terms does not name them.
_MOST_NAMED = 30


def plot_risk(table: pd.DataFrame, unit: str, titles: Titles, ax: Any) -> Figure:
    """Each fold is drawn from the mean's start, as folds differ far more in level than in shape."""
    table = table.assign(**table.select_dtypes("float").replace([np.inf, -np.inf], np.nan))
    if "term" in table:
        return _plot_risk_by_term(table, titles, ax)
    (ax,) = canvas.panels(ax, 1)
    step, marker = table["step"], "o" if table["training"].count() == 1 else ""
    (line,) = ax.plot(step, table["training"], color=BLUE, marker=marker)
    entries: list[tuple[Any, str]] = [(line, "Training")]
    if "held_out" in table:
        (line,) = ax.plot(step, table["held_out"], color=VERMILION, zorder=3)
        entries.append((line, "Held out"))
        folds = table.filter(like="fold_")
        if len(folds.columns):
            folds = folds - folds.iloc[0] + table["held_out"].iloc[0]
            low, high = ax.get_ylim()
            lines = ax.plot(step, folds, color=PALE, linewidth=0.6, zorder=1)
            # One wild fold must not flatten the rest.
            ax.set_ylim(np.clip(ax.get_ylim(), low - (high - low) / 2, high + (high - low) / 4))
            entries.append((lines[0], "Folds, from one start"))
        stop = table["training"].count() - 1
        entries.append((ax.axvline(stop, **GUIDE), f"Stop at {stop:,}"))
    legend(ax, entries)
    canvas.whole_ticks(ax.xaxis)
    label(ax, unit, "Negative log-likelihood per row")
    return figure_of([ax])


def _plot_risk_by_term(table: pd.DataFrame, titles: Titles, ax: Any) -> Figure:
    """A joint fit measures its held-out risk at both ends alone, so only those get a point."""
    is_named, step = len(table) <= _MOST_NAMED + 1, table["step"]
    (ax,) = canvas.panels(ax, 1, size=(6.4, 4.8))
    (line,) = ax.plot(step, table["training"], color=GREY, linewidth=1)
    entries: list[tuple[Any, str]] = [(line, "Training")]
    if "held_out" in table:
        ends = {"marker": "o", "markevery": [0, len(table) - 1], "linestyle": ":"}
        (line,) = ax.plot(step, table["held_out"], color=GREY, mfc="white", **ends)
        entries.append((line, "Held out (measured at the ends)"))
    for i, (parameter, title) in enumerate(titles.items()):
        if len(own := table[table["parameter"] == parameter]):
            looks = {"color": COLOURS[i % len(COLOURS)], "markersize": 5 if is_named else 3}
            (points,) = ax.plot(own["step"], own["training"], "os^"[i % 3], **looks)
            entries.append((points, title))
    legend(ax, entries)
    if is_named:
        names = ["constants", *table["term"][1:]]
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor", "fontsize": "small"}
        canvas.name_ticks(ax.xaxis, names, len(names), **slant)
    else:
        canvas.whole_ticks(ax.xaxis)
    label(ax, "Terms, in their order of entry", "Negative log-likelihood per row")
    return figure_of([ax])


def plot_paths(
    table: pd.DataFrame, ranking: pd.DataFrame, updates: int, by_term: bool, titles: Titles, ax: Any
) -> Figure:
    """A panel per parameter. The terms that come first in ``ranking`` are coloured and named.

    If ``by_term``, an update is a term's entry into a joint fit, and its values are final.
    """
    names = ("Term's place of entry", "Final coefficient") if by_term else ("Update", "Coefficient")
    parameters = list(canvas.parts(table, "parameter"))
    columns = 1 if len(parameters) < 2 else 2
    widest = min(max(map(len, ranking["term"]), default=0), 32)
    size = (4.8 + 0.07 * widest, 3.2)
    axes = canvas.panels(ax, max(len(parameters), 1), columns=columns, size=size)
    if not parameters:
        canvas.remark(axes[0], "No term was selected")
    for panel, (parameter, own) in zip(axes, parameters, strict=False):
        ranked = ranking["term"][(ranking["parameter"] == parameter) & (ranking["term"] != "1")]
        _draw_paths(panel, own, ranked.tolist(), updates + by_term)
        label(panel, *names, titles[parameter])
    return figure_of(axes)


def _draw_paths(ax: Axes, table: pd.DataFrame, ranked: list[str], updates: int) -> None:
    from matplotlib.collections import LineCollection

    paths = {term: _staircases(own, updates) for term, own in canvas.parts(table, "term")}
    entries: list[tuple[Any, str]] = []
    for term, colour in zip([term for term in ranked if term in paths], COLOURS, strict=False):
        width = 1.5 if len(paths[term]) == 1 else 1.0
        entries.append((LineCollection(paths.pop(term), colors=colour, linewidths=width), term))
    if paths:
        others = [line for lines in paths.values() for line in lines]
        rest = LineCollection(others, colors=PALE, linewidths=0.5, zorder=1)
        entries.append((rest, f"{len(paths):,} more"))
    for lines, _ in entries:
        ax.add_collection(lines)
    ax.axhline(0, **GUIDE)
    ax.autoscale_view()
    canvas.whole_ticks(ax.xaxis)
    legend(ax, entries, loc="beside")


def _staircases(table: pd.DataFrame, updates: int) -> list[Floats]:
    """The corners of each coefficient's path, for the rows of one term."""
    moves = table["update"].unique()
    values = table["value"].to_numpy().reshape(len(moves), -1)
    order = np.argsort(values[-1])
    shown = values[:, order if len(order) <= _MOST_PATHS else order[[0, len(order) // 2, -1]]]
    x = np.concatenate([[0], np.repeat(moves, 2), [updates]])
    return [np.column_stack([x, np.repeat([0.0, *path], 2)]) for path in shown.T]
