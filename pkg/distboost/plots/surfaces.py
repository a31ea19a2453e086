"""A value over two coordinates."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost.plots import canvas
from distboost.plots.canvas import PLAIN, Axes, Figure, Words, short
from distboost.plots.curves import has_levels
from distboost.plots.times import axis_name, is_time, mark_dates, positions

#: Locations that fill at least this share of the grid of their coordinates are a raster.
_RASTER = 0.1
#: More scattered locations than this are averaged in hexagons.
_MOST_DOTS = 2000


def plot_map(table: pd.DataFrame, said: Words, ax: Any) -> Figure:
    x, y = table.columns[:2]
    if table[[x, y, "value"]].dropna().empty:
        raise ValueError("There is nothing to map: each location lacks a value.")
    quantities = list(canvas.parts(table, "quantity"))
    axes = canvas.panels(ax, len(quantities), size=(4.8, 3.8))
    for panel, (name, own) in zip(axes, quantities, strict=True):
        draw_surface(panel, own, x, y, "value", "", said, cmap="viridis")
        canvas.label(panel, title=name)
    return canvas.figure_of(axes)


def draw_signed_surface(
    ax: Axes, table: pd.DataFrame, x: str, y: str, name: str, said: Words
) -> None:
    """An effect, on a scale that is white at zero. Dotted where its band includes zero."""
    from matplotlib.colors import CenteredNorm

    norm = CenteredNorm(0, table["effect"].abs().max() or 1.0)
    draw_surface(ax, table, x, y, "effect", name, said, cmap="RdBu_r", norm=norm)
    if "lower" in table and table["lower"].notna().any():
        clearance = table.assign(effect=np.maximum(table["lower"], -table["upper"]))
        cells = clearance.pivot(index=y, columns=x, values="effect")
        ax.contourf(
            positions(cells.columns),
            positions(cells.index),
            cells,
            [-np.inf, 0],
            colors="none",
            hatches=[".."],
        )
        ax.set_xlabel(f"{short(axis_name(table[x], said), 20)} (dots: band holds 0)", **PLAIN)


def draw_surface(
    ax: Axes,
    table: pd.DataFrame,
    x: str,
    y: str,
    value: str,
    name: str,
    said: Words,
    **colours: Any,
) -> None:
    table = table[np.isfinite(table[value])].dropna(subset=[x, y])
    canvas.label(ax, axis_name(table[x], said), axis_name(table[y], said))
    if table.empty:
        canvas.remark(ax, "No finite value")
        return
    image: Any
    mark_dates(ax.xaxis, table[x])
    mark_dates(ax.yaxis, table[y])
    table = table.assign(**{n: positions(table[n]) for n in (x, y) if is_time(table[n])})
    if len(table) >= _RASTER * table[x].nunique() * table[y].nunique() and _repeats(table, x, y):
        cells = table.pivot_table(value, y, x, observed=True)
        places = (
            _places(ax.xaxis, table[x], cells.columns, said),
            _places(ax.yaxis, table[y], cells.index, said),
        )
        image = ax.pcolormesh(*places, cells, shading="nearest", rasterized=True, **colours)
    elif len(table) <= _MOST_DOTS:
        size = np.clip(20_000 / len(table), 10, 60)
        image = ax.scatter(table[x], table[y], s=size, c=table[value], linewidths=0, **colours)
    else:
        across = int(min(np.sqrt(len(table) / 5), 90))
        # Without mincnt, Matplotlib 3.8.0 takes the mean of each empty cell.
        image = ax.hexbin(
            table[x], table[y], table[value], gridsize=across, mincnt=1, lw=0.2, **colours
        )
        ax.margins(0)
    ax.figure.colorbar(image, ax=ax).set_label(short(name, 40), **PLAIN)


def _repeats(table: pd.DataFrame, x: str, y: str) -> bool:
    """Whether locations share coordinates, as a few scattered ones would not."""
    return max(table[x].nunique(), table[y].nunique()) < len(table) or any(
        has_levels(table[name]) for name in (x, y)
    )


def _places(axis: Any, column: pd.Series, values: pd.Index, said: Words) -> Floats:
    if not has_levels(column):
        return values.to_numpy(np.float64)
    turned = {"rotation": 90} if axis.axis_name == "x" and len(values) > 4 else {}
    canvas.name_ticks(axis, [said(str(level)) for level in values], 20, fontsize="small", **turned)
    return np.arange(float(len(values)))
