"""The reliability plot and the hanging rootogram."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost.plots import canvas
from distboost.plots.canvas import BLUE, GREY, GUIDE, PALE, VERMILION, Figure, Words, figure_of

#: Of more events, this many are shown, evenly spaced.
_MOST_EVENTS = 12


def plot_reliability(table: pd.DataFrame, alpha: float, said: Words, ax: Any) -> Figure:
    """A panel for each event."""
    events = list(table.groupby(["response", "event"], sort=False))
    count = min(len(events), canvas.room_for(ax, _MOST_EVENTS))
    axes = canvas.panels(ax, count, size=(3.6, 3.4))
    for panel, place in zip(axes, np.linspace(0, len(events) - 1, count).round(), strict=True):
        (response, event), own = events[int(place)]
        sign, _, name = event.partition(" ")
        panel.axline((0, 0), slope=1, **GUIDE)
        panel.vlines(own["predicted"], own["lower"], own["upper"], color=BLUE, linewidth=1)
        panel.plot(own["predicted"], own["observed"], "o-", color=BLUE, linewidth=1, markersize=4)
        top = min(1.08 * own[["predicted", "upper"]].to_numpy().max(), 1.0)
        panel.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
        title = f"{said(response)} {sign} {said(name)}" if name else said(response)
        canvas.label(panel, "Predicted probability", "Observed share", title)
    omitted = f"; {count} of {len(events):,} events" * (count < len(events))
    canvas.note_below(axes[-1], f"Bars: {_level(alpha)} Wilson intervals{omitted}")
    return figure_of(axes)


def plot_rootogram(table: pd.DataFrame, alpha: float, said: Words, ax: Any) -> Figure:
    """Each bar hangs from its expected frequency, and should end between the limits."""
    responses = list(canvas.parts(table, "response"))
    axes = canvas.panels(ax, len(responses), size=(5.2, 3.8))
    for panel, (response, own) in zip(axes, responses, strict=True):
        x, roots = np.arange(len(own)), np.sqrt(own[["observed", "expected", "lower", "upper"]])
        bottoms = roots["expected"] - roots["observed"]
        panel.bar(x, roots["observed"], 0.85, bottoms, color=PALE, edgecolor=GREY, linewidth=0.5)
        panel.plot(x, roots["expected"], "o-", color=VERMILION, linewidth=1.2, markersize=3)
        panel.axhline(0, color=GREY, linewidth=0.9)
        for limit in ("lower", "upper"):
            panel.stairs(
                roots["expected"] - roots[limit], np.append(x, len(x)) - 0.5, baseline=None, **GUIDE
            )
        names = list(map(_counts, own["first"], own["last"]))
        canvas.name_ticks(panel.xaxis, names, max(40 // (max(map(len, names)) + 1), 2))
        canvas.label(panel, said(response), "Square root of the frequency")
    canvas.note_below(axes[0], f"Line: expected. Dashed: {_level(alpha)} limits of each bar's end")
    return figure_of(axes)


def _counts(first: float, last: float) -> str:
    if np.isinf(last):
        return f"{first:.0f}+"
    return f"{first:.0f}" if first == last else f"{first:.0f}\N{EN DASH}{last:.0f}"


def _level(alpha: float) -> str:
    return f"{100 - 100 * alpha:g}%"
