"""Effects of terms, and marginal effects."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from distboost.families.meanings import Meaning
from distboost.plots import canvas
from distboost.plots.canvas import GUIDE, Axes, Figure, Words, figure_of, label, legend
from distboost.plots.curves import draw_curves, draw_rug, has_levels
from distboost.plots.surfaces import draw_signed_surface
from distboost.plots.times import axis_name

#: Along a number with at most this many values, an effect has a line for each.
_MOST_LINES = 7

#: Gives the observed values of a column.
Rug = Callable[[str], pd.Series]


def plot_effects(
    effects: Sequence[tuple[str, pd.DataFrame]],
    meanings: Mapping[str, Meaning],
    caption: str,
    rug: Rug,
    said: Words,
    ax: Any,
) -> Figure:
    """A panel for each term's name and its table for one parameter."""
    axes = canvas.panels(ax, max(len(effects), 1))
    if not effects:
        canvas.remark(axes[0], "No term was selected")
    for panel, (term, table) in zip(axes, effects, strict=False):
        scale = meanings[table["parameter"].iloc[0]].predictor_label
        names = table.columns[: table.columns.get_loc("parameter")].tolist()
        free = [name for name in names if table[name].nunique() > 1] or names[:1]
        if len(free) > 2:
            raise ValueError(
                f"Only two columns of {term} can vary; give the others one value in at."
            )
        _draw_effect(panel, table, free, f"Effect on {scale}", rug, said)
        held = [
            f"{said(n)} = {said(next(canvas.parts(table, n))[0])}" for n in names if n not in free
        ]
        title = f"{said(term)} at {', '.join(held)}" if held else said(term)
        label(panel, title=title if table["effect"].any() else f"{title}: no effect")
    if effects and "lower" in effects[0][1]:
        _name_bands(axes, caption)
    return figure_of(axes)


def plot_marginal_effects(
    tables: Sequence[pd.DataFrame], caption: str, rug: Rug, said: Words, ax: Any
) -> Figure:
    """A column of panels for each covariate's table, and a row for each quantity."""
    quantities = [list(canvas.parts(table, "quantity")) for table in tables]
    count = len(tables) * len(quantities[0])
    by = None if tables[0].columns[1] == "quantity" else tables[0].columns[1]
    columns = len(tables) if 1 < len(tables) < count else None
    axes = canvas.panels(ax, count, columns=columns, size=(4.2 if by is None else 4.6, 3.3))
    entries: list[tuple[Any, str]] = []
    for i, row in enumerate(zip(*quantities, strict=True)):
        own = axes[i * len(tables) : (i + 1) * len(tables)]
        for panel, (name, table) in zip(own, row, strict=True):
            x = table.columns[0]
            groups = None if by is None else table.columns[1]
            drawn = draw_curves(panel, table, x, "value", groups, said)
            # A legend of lines also serves the panels of points, by their colours.
            entries = entries if entries and has_levels(table[x]) else drawn
            draw_rug(panel, table[x], rug(x))
            label(panel, axis_name(table[x], said), name)
        canvas.same_limits(own, "y")
    if entries:
        legend(canvas.corner(axes), entries, by and said(by), "beside")
    if "lower" in tables[0]:
        _name_bands(axes, caption)
    return figure_of(axes)


def _draw_effect(
    ax: Axes, table: pd.DataFrame, free: list[str], name: str, rug: Rug, said: Words
) -> None:
    groups = [n for n in free if has_levels(table[n]) or table[n].nunique() <= _MOST_LINES]
    if len(free) == 2 and not groups:
        draw_signed_surface(ax, table, free[0], free[1], name, said)
        return
    by = None
    if len(free) == 2:
        by = min(groups, key=lambda n: (not has_levels(table[n]), table[n].nunique()))
    (x,) = (n for n in free if n != by)
    ax.axhline(0, **GUIDE)
    if entries := draw_curves(ax, table, x, "effect", by, said):
        _, first = next(canvas.parts(table, by))
        if has_levels(table[by]) and table["effect"].any() and not first["effect"].any():
            entries[0] = entries[0][0], f"{entries[0][1]} (reference)"
        legend(ax, entries, by and said(by), "best" if len(entries) <= 4 else "beside")
    draw_rug(ax, table[x], rug(x))
    label(ax, axis_name(table[x], said), name)


def _name_bands(axes: Sequence[Axes], caption: str) -> None:
    """Below the panel at the bottom left."""
    corner = min(axes, key=lambda ax: (round(ax.get_position().x0, 3), ax.get_position().y0))
    canvas.note_below(corner, caption)
