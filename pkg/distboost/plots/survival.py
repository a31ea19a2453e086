"""Survival and hazard curves, over the Kaplan-Meier estimate."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost.plots import canvas
from distboost.plots.canvas import GREY, MOST_STYLES, Axes, Figure, Words, figure_of, label
from distboost.plots.curves import draw_curves

#: Of more censored rows in a group, none is marked.
_MOST_MARKS = 300


def plot_survival(
    table: pd.DataFrame,
    form: str,
    estimates: dict[str, pd.DataFrame],
    caption: str,
    said: Words,
    ax: Any,
) -> Figure:
    """A panel for each response. ``estimates`` has the Kaplan-Meier tables of some of them."""
    by = None if table.columns[0] == "response" else table.columns[0]
    responses = list(canvas.parts(table, "response"))
    axes = canvas.panels(ax, len(responses), size=(4.8, 3.8))
    for panel, (response, own) in zip(axes, responses, strict=True):
        entries = draw_curves(panel, own, "time", form, by, said)
        if response in estimates:
            entries.append(_overlay(panel, estimates[response], form, by, own))
        panel.set_xlim(*own["time"].agg(["min", "max"]) if own["time"].nunique() > 1 else ())
        if form != "restricted_mean":
            panel.set_ylim(0, 1.02 if form == "survival" else None)
        name = form.replace("_", " ").capitalize()
        label(panel, said(response), said(name))
        if entries and panel is axes[-1]:
            canvas.legend(panel, entries, None if by is None else said(by))
    if "lower" in table:
        canvas.note_below(axes[0], f"Shaded: {caption}")
    return figure_of(axes)


def _overlay(
    ax: Axes, table: pd.DataFrame, form: str, by: str | None, fitted: pd.DataFrame
) -> tuple[Any, str]:
    """Thin steps in each group's colour. Gives the entry for a legend."""
    from matplotlib.lines import Line2D

    places = {name: i for i, (name, _) in enumerate(canvas.parts(fitted, by))}
    is_turnbull = "since" in table
    for name, own in canvas.parts(table, by and table.columns[0]):
        is_named = name in places and len(places) <= MOST_STYLES
        colour = canvas.style(places[name])["color"] if is_named else GREY
        # Turnbull's estimate says only between which times it falls, so there it slopes.
        times = own[["since" if is_turnbull else "time", "time"]].to_numpy().ravel()
        times = np.append(min(fitted["time"].min(), times[0]), times)
        levels = np.r_[1.0, 1.0, own["survival"].to_numpy().repeat(2)[:-1]]
        if form == "cumulative_hazard":
            levels = -np.log(np.where(levels > 0, levels, np.nan))
        ax.plot(np.where(np.isinf(times), np.nan, times), levels, color=colour, linewidth=0.9)
        if not is_turnbull and (marked := own["censored"].to_numpy() > 0).sum() <= _MOST_MARKS:
            ax.plot(own["time"][marked], levels[2::2][marked], "|", color=colour, ms=4, mew=0.6)
    return Line2D([], [], color=GREY, lw=0.9), "Turnbull" if is_turnbull else "Kaplan-Meier"
