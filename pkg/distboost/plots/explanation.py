"""The shares of one prediction as a waterfall, and the strongest interactions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import whole_number
from distboost._util.messages import count_of
from distboost.diagnostics.explanation import BASE
from distboost.plots import canvas
from distboost.plots.canvas import BLUE, GREY, GUIDE, VERMILION, Axes, Figure, Titles, Words

_MOST_BARS = 200


def plot_waterfall(
    shares: pd.Series, values: Mapping[str, str], scales: Titles, top: int, said: Words, ax: Any
) -> Figure:
    """A panel for each parameter in ``shares``. ``values`` has the row's own, as text."""
    top, names = whole_number("top", top, least=1, most=_MOST_BARS), shares.index.unique(0)
    longest = min(max(len(shares[name]) for name in names), top + 2)
    axes = canvas.panels(ax, len(names), size=(5.4, 1.5 + 0.27 * longest))
    for panel, name in zip(axes, names, strict=True):
        base, own = shares[name][BASE], shares[name].drop(BASE)
        own = own.iloc[np.argsort(-own.abs().to_numpy(), kind="stable")]
        shown = own.iloc[: top + (len(own) == top + 1)]
        labels = [f"{said(n)} = {said(values[n])}" if n in values else n for n in shown.index]
        steps = shown.tolist()
        if rest := len(own) - len(shown):
            labels.append(count_of(rest, "other column"))
            steps.append(own.iloc[len(shown) :].sum())
        _draw_steps(panel, base, steps, labels)
        title = f"From {base:.4g} on average to {base + own.sum():.4g}"
        canvas.label(panel, scales[name], title=title)
    return canvas.figure_of(axes)


def _draw_steps(ax: Axes, base: float, steps: list[float], labels: list[str]) -> None:
    ends, places = base + np.cumsum([0.0, *steps]), np.arange(len(steps))
    ax.use_sticky_edges = False
    ax.barh(places, steps, 0.6, ends[:-1], color=[VERMILION if s > 0 else BLUE for s in steps])
    ax.vlines(ends[1:], places - 0.3, places + 1.3, GREY, linewidth=0.7)
    ax.axvline(base, **GUIDE)
    for place, step in enumerate(steps):
        ax.annotate(
            f"{step:+.3g}", (ends[place : place + 2].max(), place), (4, 0),
            textcoords="offset points", va="center", fontsize="small", **canvas.PLAIN,
        )  # fmt: skip
    ax.margins(x=0.2)
    _name_bars(ax, labels, "Constant")


def plot_interactions(
    table: pd.DataFrame, scales: Titles, top: int, said: Words, ax: Any
) -> Figure:
    """A panel for each parameter of ``scales`` that has any interaction."""
    top = whole_number("top", top, least=1, most=_MOST_BARS)
    names = table["parameter"].unique().tolist() or list(scales)[:1]
    longest = min(max(table["parameter"].value_counts(), default=0), top)
    axes = canvas.panels(ax, len(names), size=(5.4, 1.5 + 0.27 * longest))
    for panel, name in zip(axes, names, strict=True):
        own = table[table["parameter"] == name].head(top)
        bars = panel.barh(range(len(own)), own["sd"], 0.6, color=BLUE)
        shares = [f"{share:.1%}" for share in own["share"]]
        panel.bar_label(bars, shares, padding=4, fontsize="small", **canvas.PLAIN)
        panel.axvline(0, color=GREY, linewidth=0.9)
        panel.set_xlim(0, 1.25 * max(own["sd"], default=1.0))
        words = (own[side].map(lambda n: canvas.short(said(n), 13)) for side in ("first", "second"))
        _name_bars(panel, [" : ".join(pair) for pair in zip(*words, strict=True)], "No interaction")
        canvas.label(panel, "Interaction's sd, and share of the variance", title=scales[name])
    return canvas.figure_of(axes)


def _name_bars(ax: Axes, labels: list[str], if_none: str) -> None:
    canvas.name_ticks(ax.yaxis, labels, _MOST_BARS + 2, fontsize="small")
    ax.set_ylim(max(len(labels), 3) - 0.4, -0.6)
    if not labels:
        canvas.remark(ax, if_none)
