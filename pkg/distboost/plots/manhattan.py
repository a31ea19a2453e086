"""The Manhattan plot of absolute coefficients, or of the variants' scores."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import checked_count
from distboost.plots import canvas
from distboost.plots.canvas import GREY, NAVY, PLAIN, SKY, Axes, Figure, figure_of, label, short

#: Without positions, the axis names the terms if there are at most this many.
_MOST_NAMED = 40
#: The share of the axis that one character of a small label takes, roughly.
_CHARACTER = 0.009

#: Beyond so many points in a panel, they are thinned on a grid that is finer than a point.
_MOST_POINTS, _SPOTS = 20_000, {"x": 2000, "before": 400}
_GENOME_WIDE = 5e-8

#: The stretch of the axis that each chromosome takes.
Spans = dict[str, tuple[float, float]]


def plot_manhattan(table: pd.DataFrame, labels: int, titles: canvas.Titles, ax: Any) -> Figure:
    """A panel per parameter, in which up to ``labels`` of the highest points are named."""
    labels = checked_count("labels", labels, 0)
    if table.empty and "chi2" in table:
        raise ValueError("No variant has a score to show. A saved fit keeps those of p < 0.001.")
    if table.empty:
        raise ValueError("These parameters have no linear term, so there are no slopes to show.")
    terms = [] if "chromosome" in table else table["term"].unique().tolist()
    x, spans, axis_name = _places(table, terms)
    parameters = list(canvas.parts(table.assign(x=x), "parameter"))
    axes = canvas.panels(ax, len(parameters), columns=1, size=(9, 1.9))
    is_named = axis_name is None
    margin = 0.01 * (x.max() - x.min()) + (0.5 if is_named or x.nunique() == 1 else 0)
    for panel, (name, own) in zip(axes, parameters, strict=True):
        panel.set_xlim(x.min() - margin, x.max() + margin)
        if "chi2" in own:
            own = _thinned(own.assign(before=-own["log10_p"]))
        entries = (_draw_scores if "chi2" in own else _draw_points)(panel, own)
        _name_peaks(panel, own, 0 if is_named else labels)
        if spans:
            _draw_chromosomes(panel, spans)
        elif is_named:
            canvas.name_ticks(panel.xaxis, terms, _MOST_NAMED, rotation=90, fontsize="small")
            panel.tick_params(labelbottom=panel is axes[-1])
        label(panel, y="-log10 p" if "chi2" in own else "|coefficient|")
        panel.set_title(short(titles.get(name, name), 60), loc="left", fontsize="medium", **PLAIN)
    if len(entries) > 1:
        canvas.legend(axes[0], entries, loc="above")
    label(axes[-1], axis_name)
    return figure_of(axes)


def _places(table: pd.DataFrame, terms: list[str]) -> tuple[pd.Series, Spans, str | None]:
    """Each row's place on the axis, and the axis' name; None if it is to name each term."""
    if "chromosome" not in table:
        order = pd.Series(pd.Index(terms).get_indexer(table["term"]), table.index)
        return order, {}, None if len(terms) <= _MOST_NAMED else "Term, in the formula's order"
    if table["chromosome"].nunique() == 1 and table["position"].nunique() > 1:
        return table["position"] / 1e6, {}, f"Chromosome {table['chromosome'].iloc[0]} (Mb)"
    return *_along_genome(table), "Chromosome"


def _along_genome(table: pd.DataFrame) -> tuple[pd.Series, Spans]:
    by_chromosome = table.groupby("chromosome", sort=False, observed=True)
    ends = by_chromosome["position"].agg(["min", "max"]).astype(float)
    lengths = ends["max"] - ends["min"]
    widths = lengths + (0.01 * lengths.sum() or 1.0)
    starts = widths.cumsum() - widths
    offsets = starts + (widths - lengths) / 2 - ends["min"]
    spans = {name: (starts[name], starts[name] + widths[name]) for name in ends.index}
    return table["position"] + table["chromosome"].map(offsets).astype(float), spans


def _draw_chromosomes(ax: Axes, spans: Spans) -> None:
    for start, end in list(spans.values())[1::2]:
        ax.axvspan(start, end, color="black", alpha=0.05, linewidth=0, zorder=0)
    names = [short(name.removeprefix("chr"), 12) for name in spans]
    middles = np.mean(list(spans.values()), axis=1)
    shown = _spaced(ax, middles.tolist(), names, len(names))
    ax.set_xticks(middles[shown], [names[i] for i in shown], fontsize="small", **PLAIN)
    ax.tick_params(axis="x", length=0)


def _draw_points(ax: Axes, table: pd.DataFrame) -> list[tuple[Any, str]]:
    """The stages differ in size and lightness as well as in hue."""
    stages: dict[str, tuple[str, dict[str, Any]]] = {
        "before": ("Boosting", {"s": 9, "color": NAVY, "linewidths": 0, "zorder": 4}),
        "after": ("After deselection", {"s": 42, "color": SKY, "linewidths": 0, "zorder": 3}),
    }
    entries = []
    for stage, (name, looks) in stages.items():
        if stage in table:
            chosen = table[table[stage] > 0]
            entries.append((ax.scatter(chosen["x"], chosen[stage], **looks), name))
    highest = table.filter(stages).to_numpy().max()
    ax.set_ylim(0, 1.3 * highest or 1)
    if not highest:
        canvas.remark(ax, "None selected")
        ax.set_yticks([])
    return entries


def _thinned(table: pd.DataFrame) -> pd.DataFrame:
    """Of many points that fall on one spot, only the highest is drawn, and any that is selected."""
    if len(table) <= _MOST_POINTS:
        return table
    table = table.sort_values("before", ascending=False, kind="stable")
    spots = {name: pd.cut(table[name], count, labels=False) for name, count in _SPOTS.items()}
    return table[~pd.DataFrame(spots).duplicated() | table["selected"]]


def _draw_scores(ax: Axes, table: pd.DataFrame) -> list[tuple[Any, str]]:
    chosen, significant = table[table["selected"]], -np.log10(_GENOME_WIDE)
    others = ax.scatter(table["x"], table["before"], s=4, color=SKY, linewidths=0, rasterized=True)
    selected = ax.scatter(chosen["x"], chosen["before"], s=12, color=NAVY, linewidths=0, zorder=4)
    line = ax.axhline(significant, color=GREY, linewidth=0.7, linestyle="--")
    ax.set_ylim(0, 1.3 * max(table["before"].max(), significant))
    return [(others, "Variant"), (selected, "Selected"), (line, f"p = {_GENOME_WIDE:g}")]


def _name_peaks(ax: Axes, table: pd.DataFrame, most: int) -> None:
    stage = "after" if "after" in table else "before"
    # Only selected variants are named for their score, as their neighbours rise with them.
    peaks = table[(table[stage] > 0) & table.get("selected", True)].nlargest(3 * most, stage)
    names = [short(term, 20) for term in peaks["term"]]
    heights = table.filter(["before", "after"]).max(axis=1)
    places, (left, right) = peaks["x"].to_numpy(), ax.get_xlim()
    halves = _CHARACTER * (right - left) * np.array([*map(len, names)]) / 2
    middles = np.clip(places, left + halves, right - halves)
    for i in _spaced(ax, middles.tolist(), names, most):
        # The name stands clear of all points beneath it, and a line leads down to its own.
        beneath = (table["x"] - middles[i]).abs() <= 1.01 * halves[i]
        height = heights[beneath].max() + 0.06 * ax.get_ylim()[1]
        ax.plot([places[i]] * 2, [peaks[stage].iloc[i], height], color=GREY, linewidth=0.5)
        ax.text(middles[i], height, names[i], ha="center", va="bottom", fontsize=8, **PLAIN)


def _spaced(ax: Axes, places: list[float], names: list[str], most: int) -> list[int]:
    """The first labels that keep clear of all earlier ones."""
    unit = _CHARACTER * np.ptp(ax.get_xlim())
    shown: list[int] = []
    for i, (place, name) in enumerate(zip(places, names, strict=True)):
        room = (abs(place - places[j]) / unit - (len(name) + len(names[j])) / 2 for j in shown)
        if len(shown) < most and all(gap > 0.7 for gap in room):
            shown.append(i)
    return shown
