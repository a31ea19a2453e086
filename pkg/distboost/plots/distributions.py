"""Centile curves over the data."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.messages import with_minus
from distboost.plots import canvas
from distboost.plots.canvas import (
    BLUE,
    GREY,
    PLAIN,
    VERMILION,
    Axes,
    Figure,
    Words,
    figure_of,
    label,
)
from distboost.plots.curves import has_levels
from distboost.plots.times import axis_name, mark_dates, positions

#: Of more observations, a fixed random sample of this many is drawn.
_MOST_POINTS = 10_000


def plot_centiles(
    table: pd.DataFrame, observed: pd.DataFrame | None, said: Words, alpha: float, ax: Any
) -> Figure:
    """A panel for each response and group. ``observed`` is `observed_along`'s."""
    x, first = table.columns[0], table.columns.get_loc("response")
    if has_levels(table[x]):
        raise ValueError(f"Centile curves run along a number, but {x!r} has levels. Pass it as by.")
    by = table.columns[1] if first == 2 else None
    curves = [n for n in table.columns[first + 1 :] if not n.endswith((" lower", " upper"))]
    responses = {name: list(canvas.parts(own, by)) for name, own in canvas.parts(table, "response")}
    axes = canvas.panels(ax, sum(map(len, responses.values())), size=(4.8, 3.8))
    remaining = iter(axes)
    for response, groups in responses.items():
        row = [next(remaining) for _ in groups]
        for panel, (group, own) in zip(row, groups, strict=True):
            mark_dates(panel.xaxis, own[x])
            if observed is not None:
                chosen = observed["response"] == response
                if by is not None:
                    chosen &= observed["group"] == own[by].iloc[0]
                draw_observed(panel, observed.loc[chosen, ["x", "x", "lower", "upper"]])
            _draw_centiles(panel, positions(own[x]), own, curves)
            label(panel, axis_name(own[x], said), said(response), group_title(by, group, said))
        canvas.same_limits(row, "y")
        for panel, (_, own) in zip(row, groups, strict=True):
            _name_curves(panel, own[curves].iloc[-1])
    if f"{curves[0]} lower" in table:
        canvas.note_below(axes[0], f"Shaded: {100 - 100 * alpha:g}% confidence bands")
    return figure_of(axes)


def draw_observed(ax: Axes, points: pd.DataFrame) -> None:
    """The columns are the ends of x, and then of y.

    A censored row is a triangle that points to where it lies, or a line across its interval.
    """
    from matplotlib.collections import LineCollection

    points = points.sample(min(len(points), _MOST_POINTS), random_state=0)
    opacity = float(np.clip(15 / np.sqrt(len(points) or 1), 0.15, 0.6))
    looks: dict[str, Any] = {"color": GREY, "alpha": opacity, "rasterized": True}
    ends = np.array([positions(points.iloc[:, j]) for j in range(4)], float).reshape(2, 2, -1)
    (dx, dy) = np.isinf(ends[:, 1]) * 1 - np.isinf(ends[:, 0])
    ends = np.where(np.isinf(ends), ends[:, ::-1], ends)
    (x, y), is_wide = ends.mean(axis=1), (ends[:, 0] < ends[:, 1]).any(axis=0)
    exact = (dx == 0) & (dy == 0) & ~is_wide
    ax.scatter(x[exact], y[exact], s=5, lw=0, **looks)
    for right, up in sorted(set(zip(dx.tolist(), dy.tolist(), strict=True)) - {(0, 0)}):
        own, angle = (dx == right) & (dy == up), np.degrees(np.arctan2(-right, up))
        ax.scatter(x[own], y[own], s=16, marker=(3, 0, angle), facecolor="none", lw=0.6, **looks)
    if is_wide.any():
        ax.add_collection(LineCollection(list(ends.T[is_wide]), lw=0.5, **looks))


def group_title(by: str | None, group: str, said: Words) -> str | None:
    """A level that the user has put into words stands alone."""
    if by is None:
        return None
    return f"{said(by)}: {group}" if said(group) == group else said(group)


def _draw_centiles(ax: Axes, x: Floats, table: pd.DataFrame, names: list[str]) -> None:
    curves, has_bands = table[names], f"{names[0]} lower" in table
    centiles = curves.drop(columns="mean", errors="ignore")
    if len(centiles.columns) > 1 and not has_bands:
        ax.fill_between(x, centiles.min(axis=1), centiles.max(axis=1), color=BLUE, alpha=0.1, lw=0)
    for name in curves:
        colour = VERMILION if name == "mean" else BLUE
        is_central = name in ("50%", "Median", "mean")
        ax.plot(x, curves[name], color=colour, linewidth=2 if is_central else 1)
        if has_bands:
            limits = table[f"{name} lower"], table[f"{name} upper"]
            ax.fill_between(x, *limits, color=colour, alpha=0.25, lw=0)
    if "mean" in curves:
        canvas.note_gaps(ax, curves["mean"], "mean")
    ax.margins(x=0)


def _name_curves(ax: Axes, ends: pd.Series) -> None:
    """Names at the right edge, moved apart where curves end close together."""
    ends = ends[np.isfinite(ends)].sort_values()
    if ends.empty:
        return
    low, high = ax.get_ylim()
    wanted = (ends.to_numpy() - low) / (high - low)
    room = 0.045 * np.arange(len(ends))
    heights = np.maximum.accumulate(wanted - room) + room
    heights -= (heights - wanted).mean()
    for name, height in zip(ends.index, heights, strict=True):
        colour = VERMILION if name == "mean" else BLUE
        ax.text(
            1.01,
            height,
            with_minus(name),
            transform=ax.transAxes,
            va="center",
            c=colour,
            size=8,
            **PLAIN,
        )
