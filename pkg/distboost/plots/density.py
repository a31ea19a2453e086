"""The joint distribution of two responses: contours, curves by class, or tiles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import as_list, checked_share
from distboost.diagnostics.density import Scale
from distboost.plots import canvas
from distboost.plots.canvas import BLUE, COLOURS, PLAIN, Axes, Figure, Words, figure_of, label
from distboost.plots.distributions import draw_observed, group_title

#: Up to this many tiles show their probabilities.
_MOST_NUMBERS = 42


def plot_density(
    table: pd.DataFrame,
    scales: Sequence[Scale],
    levels: Any,
    observed: pd.DataFrame | None,
    said: Words,
    ax: Any,
) -> Figure:
    """The regions of highest density that hold the probabilities ``levels``."""
    levels = sorted({checked_share("A level", level) for level in as_list(levels)})
    if not levels:
        raise ValueError("Give at least one level.")
    names = list(table.columns[:2])
    by = None if table.columns[2] == "density" else table.columns[2]
    groups = list(canvas.parts(table, by))
    # The grid has every value of such a response, where it has only some of a large count's.
    is_stepped = [
        scale.is_discrete and (bool(scale.names) or all(_has_all(own[name]) for _, own in groups))
        for name, scale in zip(names, scales, strict=True)
    ]
    if not any(is_stepped):
        return _plot_contours(table, by, scales, levels, observed, said, ax)
    side = is_stepped.index(True)
    has_curves = not all(is_stepped) and table[names[side]].nunique() <= len(COLOURS)
    axes = canvas.panels(ax, len(groups))
    for panel, (group, own) in zip(axes, groups, strict=True):
        if has_curves:
            _draw_curves(panel, own, side, scales, levels, observed if by is None else None, said)
        else:
            _draw_tiles(
                panel, own, is_stepped, scales, levels, observed if by is None else None, said
            )
        label(panel, title=group_title(by, group, said))
    for axis in "xy":
        canvas.same_limits(axes, axis)
    return figure_of(axes)


def _has_all(counts: pd.Series) -> bool:
    return bool(counts.nunique() > counts.max() - counts.min())


def _shown(table: pd.DataFrame, levels: list[float]) -> pd.DataFrame:
    return table[table["probability"] <= (1 + 2 * levels[-1]) / 3]


def _plot_contours(
    table: pd.DataFrame,
    by: str | None,
    scales: Sequence[Scale],
    levels: list[float],
    observed: pd.DataFrame | None,
    said: Words,
    ax: Any,
) -> Figure:
    from matplotlib.lines import Line2D

    (first, second), groups = table.columns[:2], list(canvas.parts(table, by))
    is_overlaid = len(groups) <= 4
    axes = canvas.panels(ax, 1 if is_overlaid else len(groups))
    if observed is not None and is_overlaid:
        draw_observed(axes[0], observed)
    inside = _shown(table, levels)
    for panel in axes:
        panel.set(xlim=_padded(inside[first]), ylim=_padded(inside[second]))
    entries = []
    for i, (group, own) in enumerate(groups):
        panel, looks = (axes[0], canvas.style(i)) if is_overlaid else (axes[i], canvas.style(0))
        on_first, on_second = own[first].isin(scales[0].atoms), own[second].isin(scales[1].atoms)
        named = i == 0 or not is_overlaid
        _draw_contours(panel, own[~on_first & ~on_second], levels, looks, named)
        _draw_atoms(panel, own, scales, levels, looks["color"])
        entries.append((Line2D([], [], **looks), said(group)))
        title = None if is_overlaid else group_title(by, group, said)
        label(panel, said(first), said(second), title)
    if by is not None and is_overlaid:
        canvas.legend(axes[0], entries, said(by))
    if any(scale.atoms for scale in scales):
        canvas.note_below(axes[0], "Bars: the same shares of the rows on a point mass")
    return figure_of(axes)


def _draw_atoms(
    ax: Axes, table: pd.DataFrame, scales: Sequence[Scale], levels: list[float], colour: str
) -> None:
    """Along each point mass, a bar for each level; the smallest region's is the thickest."""
    names = list(table.columns[:2])
    for name, scale in zip(names, scales, strict=True):
        for atom in scale.atoms:
            line = table[table[name] == atom]
            for level, width in zip(levels, np.linspace(6, 2, len(levels)), strict=True):
                x, y = line[names].where(line["probability"] < level).to_numpy().T
                ax.plot(x, y, color=colour, linewidth=width, alpha=0.5, solid_capstyle="round")


def _draw_curves(
    ax: Axes,
    table: pd.DataFrame,
    side: int,
    scales: Sequence[Scale],
    levels: list[float],
    observed: pd.DataFrame | None,
    said: Words,
) -> None:
    """For each value of one response, the joint density along the other."""
    stepped, along, atoms = table.columns[side], table.columns[1 - side], scales[1 - side].atoms
    entries = []
    for colour, (value, own) in zip(COLOURS, table.groupby(stepped), strict=False):
        is_atom = own[along].isin(atoms)
        x, height, probability = own.loc[~is_atom, [along, "density", "probability"]].to_numpy().T
        (line,) = ax.plot(x, height, color=colour)
        for level in levels:
            ax.fill_between(x, height, where=probability < level, color=colour, alpha=0.12, lw=0)
        masses = own.loc[is_atom, [along, "density"]].to_numpy()
        text = "".join(f", {100 * mass:.1f}% at {atom:g}" for atom, mass in masses)
        entries.append((line, said(scales[side].names.get(value, f"{value:g}")) + text))
        if observed is not None:
            ends = observed.to_numpy().reshape(-1, 2, 2)
            seen = ends[(ends[:, side] == value).all(axis=1), 1 - side]
            exact = seen[seen[:, 0] == seen[:, 1], 0][:1000]
            place = np.full(len(exact), 0.015 + 0.03 * (len(entries) - 1))
            ax.plot(
                exact, place, "|", c=colour, ms=4, alpha=0.4, transform=ax.get_xaxis_transform()
            )
    ax.set(xlim=_padded(_shown(table, levels)[along]), ylim=(0, None))
    label(ax, said(along), "Joint density")
    canvas.legend(ax, entries, said(stepped))
    canvas.note_below(ax, f"Shaded: the regions of {_percentages(levels)}")


def _draw_tiles(
    ax: Axes,
    table: pd.DataFrame,
    is_stepped: list[bool],
    scales: Sequence[Scale],
    levels: list[float],
    observed: pd.DataFrame | None,
    said: Words,
) -> None:
    """The darker a tile, the more of the regions hold it."""
    from matplotlib.colors import LinearSegmentedColormap

    first, second = names = list(table.columns[:2])
    cells = table.pivot(index=second, columns=first, values="probability")
    depths = len(levels) - np.searchsorted(levels, cells.to_numpy(), side="right")
    shades = LinearSegmentedColormap.from_list("regions", ["white", BLUE])
    x, y = cells.columns, cells.index
    ax.pcolormesh(x, y, depths, shading="nearest", cmap=shades, vmin=0, vmax=1.4 * len(levels))
    _draw_atoms(ax, table, scales, levels, BLUE)
    inside = _shown(table, levels)
    for axis, name, scale, stepped in zip(
        (ax.xaxis, ax.yaxis), names, scales, is_stepped, strict=True
    ):
        values = table[name] if scale.names else inside[name]
        limits = (values.min() - 0.5, values.max() + 0.5) if stepped else _padded(values)
        ax.set(**{"xlim" if axis is ax.xaxis else "ylim": limits})
        if scale.names:
            axis.set_ticks(
                list(scale.names),
                [canvas.short(said(text), 20) for text in scale.names.values()],
                **PLAIN,
            )
        elif stepped:
            canvas.whole_ticks(axis)
    if all(is_stepped) and len(table) <= _MOST_NUMBERS:
        for at, up, mass in table[[*names, "density"]].to_numpy():
            ax.text(at, up, f"{100 * mass:.1f}%", ha="center", va="center", size=9, clip_on=True)
    elif observed is not None:
        # Spread over their tile, lest they cover each other.
        shifts = np.random.default_rng(0).uniform(-0.4, 0.4, (len(observed), 2)) * is_stepped
        draw_observed(ax, observed + shifts.repeat(2, axis=1))
    label(ax, said(first), said(second))
    canvas.note_below(ax, f"From dark to light: the regions of {_percentages(levels)}")


def _percentages(levels: list[float]) -> str:
    return ", ".join(f"{100 * level:g}%" for level in levels)


def _draw_contours(
    ax: Axes, table: pd.DataFrame, levels: list[float], looks: dict[str, Any], named: bool
) -> None:
    cells = table.pivot(index=table.columns[1], columns=table.columns[0], values="density")
    ranked = table.sort_values("probability")
    heights = np.interp(levels, ranked["probability"], ranked["density"])
    names = {height: f"{100 * level:g}%" for height, level in zip(heights, levels, strict=True)}
    lines = ax.contour(
        cells.columns, cells.index, cells, sorted(names),
        colors=looks["color"], linestyles=looks["linestyle"], linewidths=1.3,
    )  # fmt: skip
    if named:
        for text in ax.clabel(lines, fmt=names, fontsize=8, inline=False):
            text.set(bbox={"facecolor": "white", "linewidth": 0, "pad": 1}, **PLAIN)


def _padded(values: pd.Series) -> tuple[float, float]:
    margin = 0.1 * (values.max() - values.min()) or 0.5
    return values.min() - margin, values.max() + margin
