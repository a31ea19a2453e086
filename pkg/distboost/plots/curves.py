"""A value along one covariate, with a line or a set of points for each group."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost.plots import canvas
from distboost.plots.canvas import BLUE, GREY, MOST_STYLES, PLAIN, Axes, Words, short
from distboost.plots.times import is_time, mark_dates, positions

#: A factor with more levels is sorted by its values, and only some levels are named.
_MOST_LEVELS = 20
_MARKERS = "os^"
_RUG_TICKS = 400


def has_levels(column: pd.Series) -> bool:
    return not (pd.api.types.is_numeric_dtype(column) or is_time(column))


def draw_curves(
    ax: Axes, table: pd.DataFrame, x: str, value: str, by: str | None, said: Words
) -> list[tuple[Any, str]]:
    """Draw any bands too. Gives the entries for a legend, if the groups can have one."""
    mark_dates(ax.xaxis, table[x])
    table = table.assign(**{x: positions(table[x])}) if is_time(table[x]) else table
    groups = [(said(name), own) for name, own in canvas.parts(table, by)]
    entries: list[tuple[Any, str]] = []
    if has_levels(table[x]):
        entries = _draw_levels(ax, table, groups, x, value, said)
    elif len(groups) > MOST_STYLES:
        _draw_bundle(ax, groups, x, value)
    else:
        for i, (name, own) in enumerate(groups):
            looks = canvas.style(i)
            (line,) = ax.plot(own[x], own[value], marker="o" if len(own) == 1 else "", **looks)
            if "lower" in own:
                limits = own["lower"], own["upper"]
                ax.fill_between(own[x], *limits, color=looks["color"], alpha=0.2, linewidth=0)
            entries.append((line, name))
    if "lower" in table and np.isfinite(table[value]).all() and table[value].any():
        canvas.note_gaps(ax, table["upper"] - table["lower"], "interval")
    canvas.note_gaps(ax, table[value], value)
    return entries if by is not None and len(groups) <= MOST_STYLES else []


def draw_rug(ax: Axes, x: pd.Series, observed: pd.Series) -> None:
    """A tick wherever a row lies, since a curve through few rows says little."""
    from matplotlib.collections import LineCollection

    if has_levels(x) or not len(observed) or x.min() == x.max():
        return
    span = positions(x).min(), positions(x).max()
    counts, edges = np.histogram(positions(observed), _RUG_TICKS, span)
    ticks = [[(place, 0), (place, 0.025)] for place in (edges[:-1] + edges[1:])[counts > 0] / 2]
    rug = LineCollection(ticks, colors=GREY, lw=0.5, transform=ax.get_xaxis_transform())
    ax.add_collection(rug, autolim=False)


def _draw_levels(
    ax: Axes,
    table: pd.DataFrame,
    groups: list[tuple[str, pd.DataFrame]],
    x: str,
    value: str,
    said: Words,
) -> list[tuple[Any, str]]:
    means = table.groupby(x, sort=False, observed=True)[value].mean()
    levels = (means.sort_values() if len(means) > _MOST_LEVELS else means).index.astype(str)
    is_dense = len(levels) * len(groups) > 40
    entries = []
    for i, (name, own) in enumerate(groups):
        place = levels.get_indexer(own[x].astype(str)) + 0.6 * ((i + 0.5) / len(groups) - 0.5)
        own_style = i if len(groups) <= MOST_STYLES else 0
        colour, marker = canvas.style(own_style)["color"], _MARKERS[own_style % len(_MARKERS)]
        if "lower" in own:
            limits = own["lower"], own["upper"]
            ax.vlines(place, *limits, color=colour, alpha=0.45, lw=1 if is_dense else 2.5)
        (points,) = ax.plot(place, own[value], marker, color=colour, ms=3 if is_dense else 5.5)
        entries.append((points, name))
    canvas.name_levels(ax, list(map(said, levels)))
    return entries


def _draw_bundle(ax: Axes, groups: list[tuple[str, pd.DataFrame]], x: str, value: str) -> None:
    """Too many lines to tell apart: those that end highest and lowest are named."""
    from matplotlib.collections import LineCollection

    lines = [own[[x, value]].to_numpy() for _, own in groups]
    opacity = float(np.clip(3 / np.sqrt(len(lines)), 0.05, 1))
    ax.add_collection(LineCollection(lines, colors=BLUE, linewidths=0.8, alpha=opacity))
    ax.autoscale_view()
    order = np.argsort([line[-1, 1] for line in lines])
    for i, side in ((order[0], "top"), (order[-1], "bottom")):
        ax.annotate(
            short(groups[i][0], 16), lines[i][-1], (3, 0), textcoords="offset points",
            va=side, fontsize="small", **PLAIN,
        )  # fmt: skip
