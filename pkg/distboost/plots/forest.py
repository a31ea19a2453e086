"""The forest plot: estimates and their intervals, a row for each slope and level."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.messages import with_minus
from distboost.plots import canvas
from distboost.plots.canvas import COLOURS, GREY, GUIDE, PLAIN, Axes, Figure, short

_MOST_ROWS = 200
_MARKERS = "so^Dv<>"
#: In inches: a row's height for one model, and the width of a character.
_ROW, _CHARACTER = 0.22, 0.075
#: Writes an estimate with its interval.
Writer = Callable[[float, float, float], str]


def plot_forest(
    table: pd.DataFrame, alpha: float, writer: Callable[[pd.DataFrame], Writer], ax: Any
) -> Figure:
    """A panel for each parameter and scale, one above the other."""
    from matplotlib.lines import Line2D

    table = table[table["kind"].isin(["linear", "factor"])]
    if table.empty:
        axes = canvas.panels(ax, 1)
        canvas.remark(axes[0], "No slope or factor is in use; plot_effect shows smooths")
        return canvas.figure_of(axes)
    models = table["model"].unique().tolist()
    if len(models) > len(COLOURS):
        raise ValueError(f"A forest plot takes at most {len(COLOURS)} models.")
    groups = [own for _, own in table.groupby(["parameter", "meaning", "scale"], sort=False)]
    rows = [_rows(own) for own in groups]
    if (count := sum(map(len, rows))) > _MOST_ROWS:
        raise ValueError(
            f"The plot would have {count:,} rows; the limit is {_MOST_ROWS}. Name fewer in terms."
        )
    heights = [len(own) * max(1, 0.7 * len(models)) + 0.6 for own in rows]
    widest = max(len(name) for own in rows for name in own.values())
    axes = canvas.panels(ax, len(groups), columns=1)
    figure = canvas.figure_of(axes)
    is_marked = bool((table["status"] == "selected").any())
    if ax is None:
        extra = 0.85 * len(groups) + 0.3 * (is_marked + (len(models) > 1))
        figure.set_size_inches(5.4 + _CHARACTER * widest, _ROW * sum(heights) + extra)
        axes[0].get_gridspec().set_height_ratios(heights)  # type: ignore[union-attr]
    for panel, own, names in zip(axes, groups, rows, strict=True):
        _draw(panel, own, names, models, writer(own))
        meaning, scale = own[["meaning", "scale"]].iloc[0]
        canvas.label(panel, f"{scale} ({100 - 100 * alpha:g}% CI)")
        panel.set_title(short(meaning, 60), fontsize="medium", fontweight="bold", **PLAIN)
    if ratios := [panel for panel in axes if panel.get_xscale() == "log"]:
        canvas.same_limits(ratios, "x")
    for panel in ratios:
        _ratio_ticks(panel)
    # The names are flush left, so they start as far out as the longest is wide.
    widths = [text.get_window_extent().width for own in axes for text in own.get_yticklabels()]
    for panel in axes:
        panel.tick_params(axis="y", length=0, pad=max(widths) * 72 / figure.dpi + 10)
    entries: list[tuple[Any, str]] = []
    if len(models) > 1:
        entries = [(Line2D([], [], **_looks(i)), name) for i, name in enumerate(models)]
    if is_marked:
        looks = _looks(0)
        looks.update(mfc="white", color=GREY if entries else looks["color"])
        entries.append((Line2D([], [], **looks), "Given the selection"))
    if entries:
        canvas.legend(axes[-1], entries, loc="below")
    return figure


def _rows(table: pd.DataFrame) -> dict[tuple[str, str], str]:
    """The text of each row, by term and level. A factor has a row for its name."""
    rows = {}
    for term, level in zip(table["term"], table["level"], strict=True):
        rows[term, ""] = short(term, 44)
        if level:
            rows[term, level] = "    " + short(level, 40)
    return rows


def _looks(model: int) -> dict[str, Any]:
    return {"color": COLOURS[model], "marker": _MARKERS[model], "markersize": 4.5, "lw": 1.2}


def _draw(
    ax: Axes,
    table: pd.DataFrame,
    rows: dict[tuple[str, str], str],
    models: list[str],
    write: Writer,
) -> None:
    is_ratio = table["scale"].iloc[0] != "Coefficient"
    ax.axvline(1.0 * is_ratio, **GUIDE)
    places, at_edge = {key: i for i, key in enumerate(rows)}, ax.get_yaxis_transform()
    is_reference = table["status"] == "reference"
    shared = is_reference.groupby([table["term"], table["level"]]).transform("all")
    table = table[~(shared & table.duplicated(["term", "level"]))]
    by_row = table.groupby(["term", "level"])["model"]
    shifts = (by_row.cumcount() - (by_row.transform("size") - 1) / 2) * 0.84 / len(models)
    for line, shift in zip(table.itertuples(), shifts, strict=True):
        y = places[line.term, line.level] + shift
        looks, text = _looks(models.index(line.model)), "not estimable"
        if line.status == "reference":
            text = "reference"
            ax.plot(line.estimate, y, "o", color=GREY, markersize=2.5)
        elif line.status != "aliased":
            text = with_minus(write(line.estimate, line.lower, line.upper))
            # An estimate without limits, as under separation, would set the whole axis.
            if np.isfinite([line.lower, line.upper]).all() and (line.lower > 0 or not is_ratio):
                ax.plot([line.lower, line.upper], [y, y], color=looks["color"], lw=1.2)
                ax.plot(
                    line.estimate, y, mfc="white" if line.status == "selected" else None, **looks
                )
        colour = looks["color"] if len(models) > 1 and line.status != "reference" else "black"
        ax.text(1.03, y, text, transform=at_edge, va="center", size=8, color=colour, **PLAIN)
    if is_ratio:
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", nbins=5)
    ax.set_yticks(range(len(rows)), list(rows.values()), ha="left", fontsize=9, **PLAIN)
    ax.set_ylim(len(rows) - 0.2, -0.8)
    ax.spines["left"].set_visible(False)


def _ratio_ticks(ax: Axes) -> None:
    """Plain numbers on the logarithmic axis."""
    from matplotlib import ticker

    low, high = ax.get_xlim()
    if high / low < 5:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif high / low < 300:
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
    ax.xaxis.set_minor_locator(ticker.NullLocator())
