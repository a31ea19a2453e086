"""Histogram, QQ plot, worm plot, PIT histogram and interval coverage."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from distboost.plots.canvas import (
    BLUE,
    GUIDE,
    PALE,
    SKY,
    Axes,
    Figure,
    figure_of,
    label,
    panels,
    parts,
)


def plot_residuals(tables: Mapping[str, pd.DataFrame], ax: Any) -> Figure:
    """A column of panels for each kind of table, and a row for each response and group."""
    if "worm" in tables:
        tables = {**tables, "worm": tables["worm"].assign(reach=_worm_reach(tables["worm"]))}
    samples = [_samples(table) for table in tables.values()]
    count = len(tables) * len(samples[0])
    axes = panels(ax, count, columns=len(tables) if 1 < len(tables) < count else None)
    remaining = iter(axes)
    for row in zip(*samples, strict=True):
        for kind, (title, part) in zip(tables, row, strict=True):
            panel = next(remaining)
            _DRAW[kind](panel, part)
            label(panel, title=title)
    return figure_of(axes)


def _samples(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    by = None if table.columns[0] == "response" else table.columns[0]
    return [
        (response if by is None else f"{response}, {by}: {group}", part)
        for response, own in parts(table, "response")
        for group, part in parts(own, by)
    ]


def _bars(ax: Axes, table: pd.DataFrame) -> None:
    widths = table["right"] - table["left"]
    ax.bar(table["left"], table["density"], widths, align="edge", color=SKY, ec="white", lw=0.3)


def _band(ax: Axes, x: pd.Series, table: pd.DataFrame) -> None:
    ax.fill_between(x, table["lower"], table["upper"], color=PALE, alpha=0.5, linewidth=0)


def _points(ax: Axes, x: pd.Series, y: pd.Series, reach: float) -> None:
    """Values beyond the reach become triangles at the edge, so that they hide nothing else."""
    ax.plot(x[y.abs() <= reach], y[y.abs() <= reach], ".", color=BLUE, markersize=3.5)
    for sign, marker in ((1, "^"), (-1, "v")):
        if (beyond := sign * y > reach).any():
            ax.plot(x[beyond], np.full(beyond.sum(), sign * reach), marker, color=BLUE, mfc="none")


def _histogram(ax: Axes, table: pd.DataFrame) -> None:
    _bars(ax, table)
    z = np.linspace(table["left"].min(), table["right"].max(), 200)
    ax.plot(z, stats.norm.pdf(z), color="black", linewidth=1.2)
    label(ax, "Quantile residual", "Density")


def _qq(ax: Axes, table: pd.DataFrame) -> None:
    _band(ax, table["theoretical"], table)
    ax.axline((0, 0), slope=1, **GUIDE)
    _points(ax, table["theoretical"], table["residual"], 10)
    label(ax, "Normal quantile", "Quantile residual")


def _worm_reach(table: pd.DataFrame) -> float:
    """One scale for all panels, set by neither a few outliers nor the band's flaring ends."""
    largest = table["deviation"].abs().nlargest(6)
    band = 4 * table["upper"].abs().quantile(0.25)
    return min(max(min(largest.max(), 1.5 * largest.min()), band), 4.0)


def _worm(ax: Axes, table: pd.DataFrame) -> None:
    _band(ax, table["theoretical"], table)
    ax.axhline(0, **GUIDE)
    reach = table["reach"].iloc[0]
    _points(ax, table["theoretical"], table["deviation"], reach)
    ax.set_ylim(-1.15 * reach, 1.15 * reach)
    label(ax, "Normal quantile", "Deviation")


def _pit(ax: Axes, table: pd.DataFrame) -> None:
    _bars(ax, table)
    ax.axhspan(table["lower"].iloc[0], table["upper"].iloc[0], color="black", alpha=0.12, lw=0)
    ax.axhline(1, **GUIDE)
    ax.set_xlim(0, 1)
    label(ax, "Probability integral transform", "Density")


def _coverage(ax: Axes, table: pd.DataFrame) -> None:
    nominal = 100 * table["nominal"]
    excess = table[["coverage", "lower", "upper"]].mul(100).sub(nominal, axis=0)
    _band(ax, nominal, excess)
    ax.axhline(0, **GUIDE)
    ax.plot(nominal, excess["coverage"], "o-", color=BLUE, markersize=4)
    label(ax, "Central interval (%)", "Excess coverage (% points)")


_DRAW = {"histogram": _histogram, "qq": _qq, "worm": _worm, "pit": _pit, "coverage": _coverage}
