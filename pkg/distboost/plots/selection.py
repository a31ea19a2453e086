"""Which terms stay: contributions, stability frequencies and the deselection path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import checked_count
from distboost.plots import canvas
from distboost.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    PALE,
    VERMILION,
    Axes,
    Figure,
    Titles,
    figure_of,
    label,
    legend,
)

_CUT: dict[str, Any] = {"color": VERMILION, "linestyle": "--", "linewidth": 1.1}


def plot_importance(table: pd.DataFrame, titles: Titles, top: int, ax: Any) -> Figure:
    """A bar for each term, in which its contributions to the parameters are stacked."""
    from matplotlib.patches import Patch

    table = table[table["term"] != "1"]
    parts = table.pivot(index="term", columns="parameter", values="risk_reduction")
    parts = parts.reindex(columns=[name for name in titles if name in parts]).fillna(0.0)
    shown = parts.loc[parts.sum(axis=1).nlargest(checked_count("top", top)).index]
    (ax,) = canvas.panels(ax, 1, size=(7.5, min(1.2 + 0.19 * len(shown), 40)))
    starts, entries = shown.cumsum(axis=1) - shown, []
    for name in shown:
        turn, i = divmod(list(titles).index(name), len(COLOURS))
        looks: dict[str, Any] = {"fc": COLOURS[i], "hatch": "///" * turn, "ec": "white", "lw": 0.4}
        ax.barh(range(len(shown)), shown[name], 0.7, starts[name], **looks)
        entries.append((Patch(**looks), titles[name]))
    canvas.name_ticks(ax.yaxis, shown.index.tolist(), 200, fontsize="small")
    ax.set_xlim(0, 1.05 * shown.to_numpy().sum(axis=1).max(initial=0) or 1.0)
    ax.set_ylim(max(len(shown), 4) - 0.4, -0.6)
    if entries:
        legend(ax, entries, loc="beside")
    else:
        canvas.remark(ax, "No term was selected")
    count = f"Top {len(shown):,} of {len(parts):,} terms" if len(shown) < len(parts) else None
    label(ax, "Log-likelihood contribution", title=count)
    return figure_of([ax])


def plot_contributions(table: pd.DataFrame, titles: Titles, top: int, ax: Any) -> Figure:
    shares = [f"{share:.1%}" if share >= 0.02 else f"{share:.2%}" for share in table["share"]]
    bars = table.assign(length=table["risk_reduction"], note=shares)
    threshold = float(table["threshold"].max()) if len(table) else 0.0
    names = ("Kept", "Dropped", f"Threshold {threshold:.3g}")
    axes = _ranked_bars(bars, titles, threshold, names, top, ax)
    for panel in axes:
        label(panel, "Log-likelihood contribution")
    return figure_of(axes)


def plot_stability(
    frequencies: pd.DataFrame, cutoff: float, titles: Titles, top: int, ax: Any
) -> Figure:
    length = frequencies["frequency"]
    bars = frequencies.assign(length=length, kept=frequencies["stable"], note="")[length > 0]
    names = ("Stable", "Not stable", f"Cutoff {cutoff:.3g}")
    axes = _ranked_bars(bars, titles, cutoff, names, top, ax)
    for panel in axes:
        panel.set_xlim(0, 1)
        label(panel, "Selection frequency")
    return figure_of(axes)


def plot_deselection_path(table: pd.DataFrame, ax: Any) -> Figure:
    """The terms kept and the held-out risk, side by side."""
    axes = canvas.panels(ax, 2)
    table = table.sort_values("tau")
    positive = table["tau"][table["tau"] > 0]
    names = {"terms": "Terms kept", "held_out_risk": "Held-out risk per row"}
    for panel, (column, name) in zip(axes, names.items(), strict=True):
        panel.plot(table["tau"], table[column], "o-", color=BLUE, markersize=4)
        if len(positive):
            # Logarithmic, but with room for tau = 0.
            least = 10 ** np.floor(np.log10(positive.min()))
            panel.set_xscale("symlog", linthresh=least, linscale=0.5)
            panel.set_xlim(table["tau"].min() - least / 5, 1.3 * positive.max())
        panel.xaxis.set_major_formatter(lambda tau, _: f"{tau:g}")
        label(panel, "Deselection threshold tau", name)
    canvas.whole_ticks(axes[0].yaxis)
    axes[0].set_ylim(bottom=0)
    return figure_of(axes)


def _ranked_bars(
    bars: pd.DataFrame,
    titles: Titles,
    cut: float,
    names: Sequence[str],
    top: int,
    ax: Any,
) -> list[Axes]:
    """A panel of the longest bars for each parameter, all on one scale."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    bars = bars.sort_values("length", ascending=False, kind="stable")
    groups = {name: bars[bars["parameter"] == name] for name in titles}
    top = checked_count("top", top)
    slots = max(min(top, max(map(len, groups.values()))), 4)
    widest = min(max(map(len, bars["term"]), default=0), 28)
    size = (3.3 + 0.07 * widest + 1.4 / min(len(groups), 3), min(1.2 + 0.19 * slots, 40))
    axes = canvas.panels(ax, len(groups), size=size)
    reach = 1.2 * max(bars["length"].to_numpy().max(initial=0), cut) or 1.0
    for panel, (name, own) in zip(axes, groups.items(), strict=True):
        shown = own.head(top)
        colours = np.where(shown["kept"], BLUE, PALE).tolist()
        panel.barh(range(len(shown)), shown["length"], 0.7, color=colours)
        for row, (length, note) in enumerate(zip(shown["length"], shown["note"], strict=True)):
            place = max(length, cut) + reach / 60
            panel.text(place, row, note, va="center", size=8, color=GREY, **canvas.PLAIN)
        canvas.name_ticks(panel.yaxis, shown["term"].tolist(), 200, fontsize="small")
        panel.axvline(cut, **_CUT)
        panel.set(xlim=(0, reach), ylim=(slots - 0.4, -0.6))
        if own.empty:
            canvas.remark(panel, "No term")
        count = [f"Top {len(shown):,} of {len(own):,} terms"] * (len(own) > top)
        label(panel, title=[titles[name], *count])
    handles = Patch(color=BLUE), Patch(color=PALE), Line2D([], [], **_CUT)
    legend(canvas.corner(axes), list(zip(handles, names, strict=True)), loc="beside")
    return axes
