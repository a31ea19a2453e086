"""Each figure, drawn, beside one with a line on as many axes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import matplotlib.pyplot as plt

from calls.entries import SIZES, Entry
from calls.methods import models


def drawn(figure: Any) -> None:
    figure.canvas.draw()
    plt.close(figure)


@cache
def lines_on(count: int) -> Callable[[], None]:
    """The job of drawing so many axes with a line on each."""

    def job() -> None:
        figure, axes = plt.subplots(1, count, layout="constrained", squeeze=False)
        for own in axes.flat:
            own.plot([0, 1])
        drawn(figure)

    return job


def figure_entry(name: str, make: Callable[[], Any]) -> Entry:
    panels = []

    def job() -> None:
        panels.append(len((figure := make()).axes))
        drawn(figure)

    return Entry(name, job, "a line on as many axes", lambda: lines_on(panels[0])())


def plots() -> Iterator[Entry]:
    for count in SIZES:
        for case, _, figures in models(count):
            for name, use in figures.items():
                yield figure_entry(f"{name}: {case.name}", case.job(use))
