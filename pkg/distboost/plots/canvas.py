"""Panels, colours and text that all plots share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from distboost.diagnostics.groups import distinct_texts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    Axes = Figure = Any

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK = "#CC79A7", "#56B4E9", "#000000"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK)
NAVY, GREY, PALE = "#08306B", "#666666", "#BBBBBB"
DASHES = ("-", "--", "-.")
#: As many lines as colours and dashes can tell apart.
MOST_STYLES = len(COLOURS) * len(DASHES)

#: Text properties under which users' names are never read as TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
#: For lines that mark a reference value.
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": "--", "zorder": 1.5}

#: For each parameter, what a panel calls it.
Titles = Mapping[str, str]
#: Gives the user's words for a name or a level.
Words = Callable[[str], str]

_MOST_PANELS = 48


def panels(
    ax: Any, count: int, *, columns: int | None = None, size: tuple[float, float] = (4.2, 3.3)
) -> list[Axes]:
    """New axes, each of this size in inches, or the user's. A single one is divided if need be."""
    import matplotlib.pyplot as plt
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    if count > _MOST_PANELS:
        raise ValueError(f"The plot would have {count:,} panels; the limit is {_MOST_PANELS}.")
    columns = columns or (2 if count == 4 else min(count, 3 if count <= 9 else 4))
    rows = math.ceil(count / columns)
    if ax is None:
        width, height = max(size[0] * columns, 6.0), max(size[1] * rows, 4.0 if count == 1 else 0)
        layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.06)
        figure = plt.figure(figsize=(width, height), layout=layout)
        axes = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
        for each in axes:
            each.spines[["top", "right"]].set_visible(False)
        return axes
    axes = list(np.ravel(ax))
    if not all(isinstance(each, plt.Axes) for each in axes):
        raise TypeError(f"ax must be Matplotlib axes, or a list of them, not {ax!r}")
    if len(axes) >= count:
        return axes[:count]
    place = axes[0].get_subplotspec() if len(axes) == 1 else None
    if place is None:
        raise ValueError(f"The plot has {count} panels, but ax has {len(axes)}.")
    cells = place.subgridspec(rows, columns)
    axes[0].set_subplotspec(cells[0])
    return [axes[0], *(axes[0].figure.add_subplot(cells[i]) for i in range(1, count))]


def room_for(ax: Any, most: int) -> int:
    """How many panels a plot may choose to have: ``most``, or as many as a list of axes holds."""
    return min(np.size(ax), _MOST_PANELS) if np.size(ax) > 1 else most


def note_omitted(figure: Figure, shown: int, count: int, plural: str) -> None:
    """Say so if a plot has only the most useful of its terms or covariates."""
    if shown < count:
        text = f"The {shown:,} most useful of {count:,} {plural}; name others to see them"
        figure.supxlabel(text, fontsize="medium", color=GREY, **PLAIN)


def figure_of(axes: Sequence[Axes]) -> Figure:
    """The whole figure, even for axes in a subfigure."""
    return axes[0].figure.figure


def corner(axes: Sequence[Axes]) -> Axes:
    """The panel at the top right, beside which a legend covers nothing."""
    return max(axes, key=lambda panel: (panel.get_position().x1, panel.get_position().y1))


def whole_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def same_limits(axes: Sequence[Axes], axis: str) -> None:
    limits = np.array([getattr(ax, f"get_{axis}lim")() for ax in axes])
    for ax in axes:
        ax.set(**{f"{axis}lim": (limits[:, 0].min(), limits[:, 1].max())})


def short(text: object, width: int = 32) -> str:
    """One line of text. A long one loses its middle, as names often differ at their ends."""
    line = " ".join(str(text).split())
    half = (width - 1) // 2
    return line if len(line) <= width else f"{line[:half]}…{line[-half:]}"


def label(ax: Axes, x: object = None, y: object = None, title: object = None) -> None:
    if x is not None:
        ax.set_xlabel(short(x, 48), **PLAIN)
    if y is not None:
        ax.set_ylabel("\n".join(textwrap.wrap(short(y, 64), 36)), **PLAIN)
    if title is not None:
        lines = title if isinstance(title, list) else [title]
        ax.set_title("\n".join(short(line, 48) for line in lines), fontsize="medium", **PLAIN)


def name_ticks(axis: Any, names: Sequence[object], most: int = 30, **text: Any) -> None:
    """Label the positions 0, 1, ...; of more than ``most``, both ends and some between."""
    step = max(math.ceil(len(names) / most), 1)
    shown = np.linspace(0, len(names) - 1, (len(names) - 1) // step + 1).round().astype(int)
    axis.set_ticks(shown, [short(names[i], 28) for i in shown], **PLAIN, **text)


def name_levels(ax: Axes, levels: Sequence[object]) -> None:
    """Level names along the x axis, slanted if they would touch."""
    is_crowded = len(levels) * max(len(str(level)) + 2 for level in levels) > 44
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor", "fontsize": "small"}
    name_ticks(ax.xaxis, levels, 20, **(slant if is_crowded else {}))
    ax.set_xlim(-0.6, len(levels) - 0.4)


def legend(
    ax: Axes, entries: Sequence[tuple[Any, object]], title: object = None, loc: str = "best"
) -> None:
    """The texts go in afterwards, as Matplotlib would hide any that starts with an underscore."""
    places: dict[str, dict[str, Any]] = {
        "beside": {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + len(entries) // 14},
        "above": {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": len(entries)},
        "below": {"loc": "outside lower center", "ncols": min(len(entries), 4)},
    }
    if loc == "below" and not ax.figure.get_constrained_layout():
        loc = "best"
    box = (ax.figure if loc == "below" else ax).legend(
        [handle for handle, _ in entries], ["x"] * len(entries),
        title=None if title is None else short(title), fontsize="small", title_fontsize="small",
        edgecolor="none", alignment="left", **places.get(loc, {"loc": loc}),
    )  # fmt: skip
    box.get_title().set(**PLAIN)
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set(text=short(name, 48), **PLAIN)


def style(index: int) -> dict[str, Any]:
    """Neighbours differ in both colour and dashes, so a line that covers another hides nothing."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def parts(table: pd.DataFrame, column: str | None) -> Iterator[tuple[str, pd.DataFrame]]:
    """The table's groups with their names, as they first appear. Without a column, the whole."""
    if column is None:
        yield "", table
        return
    groups = list(table.groupby(column, sort=False, observed=True))
    keys = [key for key, _ in groups]
    names = distinct_texts(keys) if pd.api.types.is_float_dtype(table[column]) else map(str, keys)
    if table[column].dtype.kind in "Mm":
        names = [name.removesuffix(" 00:00:00") for name in names]
    yield from zip(names, (part for _, part in groups), strict=True)


def note_gaps(ax: Axes, values: pd.Series, name: str) -> None:
    """Say why a line breaks off, as it does where a distribution has no mean."""
    if not np.isfinite(values).all():
        text = f"Gaps: no finite {name}"
        ax.text(0.02, 0.98, text, transform=ax.transAxes, va="top", size=8, color=GREY, **PLAIN)


def remark(ax: Axes, text: str) -> None:
    """Say in the middle of a panel why it is empty."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GREY)


def note_below(ax: Axes, caption: str) -> None:
    ax.annotate(
        caption, (0, 0), (0, -3),
        xycoords=("axes fraction", ax.xaxis.label), textcoords="offset points",
        va="top", fontsize=8, color=GREY, usetex=False,
    )  # fmt: skip
