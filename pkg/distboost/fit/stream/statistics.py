"""The values of ``mean(x)``, ``scale(x)`` and the like over all the rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.sums import exact_squares
from distboost.data import Frame, Numbers
from distboost.data.batches import Batches
from distboost.data.tallies import Tally
from distboost.fit.stream.needs import NeededColumns
from distboost.terms import Call, Node
from distboost.terms.expressions import evaluate, numeric
from distboost.terms.freezing import freeze
from distboost.terms.functions import SPREAD_OF, STATISTICS, function_name


def with_statistics(source: Batches, needs: NeededColumns) -> NeededColumns:
    """A pass for each depth at which they are nested, and mostly one more for each median."""
    calls = list(_calls(needs.expressions))
    for depth in sorted(set(map(_depth, calls))):
        own = [call for call in calls if _depth(call) == depth]
        arguments = list({call.arguments[0].key: call.arguments[0] for call in own}.values())
        medians = {call.arguments[0].key for call in own if function_name(call) == "median"}
        found = dict(needs.statistics)
        sums = source.total(partial(_sums, needs, arguments), needs.columns) or {}
        for (typed, key), (tally, squares) in sums.items():
            values = {"mean": tally.mean, "min": tally.floats[0], "max": tally.floats[-1]}
            total, count = tally.sums
            squares = max(squares - total**2 / count, 0) if np.isfinite(float(squares)) else np.nan
            values["std"] = np.sqrt(float(squares / count))
            values["sd"] = np.sqrt(float(squares / (count - 1))) if count > 1 else np.nan
            if typed in medians:
                argument = next(node for node in arguments if node.key == typed)
                values["median"] = _median(source, needs, argument, tally)
            found |= {(name, key): float(value) for name, value in values.items()}
        needs = replace(needs, statistics=found)
    return needs


def _calls(nodes: Iterable[Node]) -> Iterator[Call]:
    for node in nodes:
        is_unary = isinstance(node, Call) and len(node.arguments) == 1
        if isinstance(node, Call) and is_unary and function_name(node) in STATISTICS | SPREAD_OF:
            yield node
        yield from _calls(node.children)


def _depth(call: Call) -> int:
    return 1 + max(map(_depth, _calls(call.children)), default=0)


def _values(argument: Node, batch: Frame) -> tuple[str, Floats]:
    frozen = freeze(argument, batch)
    values = numeric(evaluate(frozen, batch), frozen).decimals()
    return frozen.key, values[~np.isnan(values)]


def _sums(
    needs: NeededColumns, arguments: list[Node], batch: Frame
) -> dict[tuple[str, str], tuple[Tally, Any]]:
    """By each argument's key, as typed and once it is frozen."""
    batch, sums = needs.complete(batch), {}
    for argument in arguments if len(batch) else ():
        key, values = _values(argument, batch)
        if len(values):
            tally = Tally.of(Numbers(values), needs.most_values)
            sums[argument.key, key] = tally, exact_squares(values)
    return sums


def _median(source: Batches, needs: NeededColumns, argument: Node, tally: Tally) -> float:
    """Each pass tallies only the bins that hold the middle values."""
    ranks, below = np.array([(tally.count - 1) // 2, tally.count // 2]), 0
    while tally.bins is not None:
        first, last = tally.bins.counts.cumsum().searchsorted(ranks - below, side="right")
        below += int(tally.bins.counts[:first].sum())
        low, high = tally.bins.ends()
        work = partial(_between, needs, argument, low[first], high[last])
        (tally,) = source.total(work, needs.columns).values()
    return float(
        tally.floats[tally.counts.cumsum().searchsorted(ranks - below, side="right")].mean()
    )


def _between(
    needs: NeededColumns, argument: Node, low: float, high: float, batch: Frame
) -> dict[str, Tally]:
    if not len(batch := needs.complete(batch)):
        return {}
    key, values = _values(argument, batch)
    return {key: Tally.of(Numbers(values[(low <= values) & (values <= high)]), needs.most_values)}
