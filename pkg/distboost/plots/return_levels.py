"""Return levels against the log of their period."""

from __future__ import annotations

from typing import Any

import pandas as pd

from distboost.plots import canvas
from distboost.plots.canvas import BLACK, Figure, Words, figure_of, label
from distboost.plots.curves import draw_curves


def plot_return_levels(
    table: pd.DataFrame, observed: pd.DataFrame | None, caption: str, said: Words, ax: Any
) -> Figure:
    """A curve for each combination of the columns that come before ``response``."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    (panel,) = axes = canvas.panels(ax, 1, size=(5.2, 3.8))
    keys = table.iloc[:, : list(table).index("response")]
    by, title = ", ".join(map(said, keys)) or None, said(table["response"].iloc[0])
    if by is not None:
        names = [", ".join(map(said, row)) for row in keys.map(_shown).to_numpy()]
        curves = (table["period"] == table["period"].iloc[0]).cumsum()
        if len(set(names)) < curves.max():
            names = [f"{name} ({number})" for name, number in zip(names, curves, strict=True)]
        table = table.assign(response=names)
    entries = draw_curves(panel, table, "period", "level", by and "response", said)
    if observed is not None:
        (points,) = panel.plot(observed["period"], observed["level"], "o", color=BLACK, ms=2.5)
        entries.append((points, "Observed"))
    panel.set_xscale("log")
    is_short = table["period"].max() <= 2e3 * table["period"].min()
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_short else (1,)))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda period, _: f"{period:g}"))
    panel.xaxis.set_minor_formatter(NullFormatter())
    label(panel, said("Return period"), said("Return level"), title)
    if entries:
        canvas.legend(panel, entries, by)
    if "lower" in table:
        canvas.note_below(panel, f"Shaded: {caption}")
    return figure_of(axes)


def _shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
