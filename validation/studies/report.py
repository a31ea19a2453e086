"""The study's scores as Markdown tables and as a figure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from replicate import METHODS

_DESIGN = ["copula", "effects", "p"]
_COLOURS = {"joint": "#009E73", "optimal": "#0072B2", "fixed": "#D55E00"}
#: Each column of the figure: its title, and its ticks, between which a logarithm spaces it.
_MEASURES = {
    "true": ("True terms, of 7", None),
    "false": ("False terms", [0, 1, 3, 10, 30, 100]),
    "excess": ("Excess test risk", [0, 30, 100, 300, 1000]),
    "seconds": ("CPU seconds", [0.01, 0.1, 1, 10, 100]),
}


def tables(scores: pd.DataFrame) -> Iterator[str]:
    """For each design, the means over its replicates."""
    headers = ["Step", "Method", "Runs", "True", "by parameter", "False", "by parameter"]
    headers += ["All 7", "Test NLL", "Excess", "Seconds"]
    for design, own in _with_totals(scores).groupby(_DESIGN, sort=False):
        rows = [headers, ["---"] * len(headers)]
        for (steps, method), runs in own.groupby(["steps", "method"], sort=False):
            rows.append([
                steps, method, str(len(runs)), *_counts(runs, "true"), *_counts(runs, "false"),
                f"{(runs['true'] == 7).mean():.0%}", f"{runs['nll'].mean():.3f}",
                f"{runs['excess'].mean():.0f} ± {runs['excess'].sem():.0f}",
                f"{runs['seconds'].mean():.2f}",
            ])  # fmt: skip
        lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        yield f"### {_title(*design)}\n\n{lines}"


def checks(scores: pd.DataFrame) -> Iterator[str]:
    """Whether the deselected joint fit reaches its targets on the smooth Gumbel designs."""
    targets = "copula == 'gumbel' and effects == 'smooth' and steps == 'joint'"
    chosen = _with_totals(scores).query(f"{targets} and method == 'deselection'")
    for p, runs in chosen.groupby("p"):
        limits = [
            ("true terms", runs["true"].mean(), 6.9, 7),
            ("false terms", runs["false"].mean(), 0, 0.25),
            ("excess risk", runs["excess"].mean(), -np.inf, 27),
        ]
        verdicts = (
            f"{name} {value:.3g} ({'met' if least <= value <= most else 'MISSED'})"
            for name, value, least, most in limits
        )
        yield f"Targets of deselection, p = {p:,}: {', '.join(verdicts)}."


def figure(scores: pd.DataFrame) -> Figure:
    """A row for each design and a column for each measure; a dot is a replicate, a bar the mean."""
    designs = _with_totals(scores).groupby(_DESIGN, sort=False)
    methods = [method for method in METHODS if method in set(scores["method"])]
    picture = Figure(figsize=(10, 0.9 + 1.7 * len(designs)), layout="constrained")
    grid = picture.subplots(len(designs), len(_MEASURES), sharex="col", sharey=True, squeeze=False)
    random = np.random.default_rng(0)
    for axes, (design, own) in zip(grid, designs, strict=True):
        axes[0].set_ylabel(_title(*design).replace(", p", "\np"), size="small")
        for (steps, method), runs in own.groupby(["steps", "method"]):
            level = methods.index(method) + 0.28 * (list(_COLOURS).index(steps) - 1)
            heights = level + random.uniform(-0.08, 0.08, len(runs))
            for ax, name in zip(axes, _MEASURES, strict=True):
                ax.plot(runs[name], heights, ".", color=_COLOURS[steps], alpha=0.4, ms=4, mew=0)
                ax.plot(runs[name].mean(), level, "|", color=_COLOURS[steps], ms=7, mew=2)
    for axes, (title, ticks) in zip(grid.T, _MEASURES.values(), strict=True):
        axes[0].set_title(title, size="medium")
        if ticks:
            scale = {} if ticks[0] else {"linthresh": ticks[1], "linscale": 0.5}
            axes[0].set_xscale("symlog" if scale else "log", **scale)
            axes[0].set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
            axes[0].minorticks_off()
        for ax in axes:
            ax.grid(axis="x", color="0.9")
            ax.tick_params(labelsize="small")
    grid[0, 0].set_yticks(range(len(methods)), methods)
    grid[0, 0].set_ylim(len(methods) - 0.5, -0.5)
    handles = [Line2D([], [], color=c, label=f'step="{steps}"') for steps, c in _COLOURS.items()]
    picture.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    return picture


def _with_totals(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.assign(**{k: scores.filter(like=f"{k}_").sum(axis=1) for k in ("true", "false")})


def _counts(runs: pd.DataFrame, kind: str) -> Iterable[str]:
    each = runs.filter(like=f"{kind}_").mean()
    return f"{runs[kind].mean():.2f}", " / ".join(f"{mean:.1f}" for mean in each)


def _title(copula: str, effects: str, p: int) -> str:
    return f"{copula.capitalize()}, {effects}, p = {p:,}"
